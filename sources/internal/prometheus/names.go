package prometheus

import (
	"net"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"gpuctl/internal/cluster"
)

const instanceLabel = model.InstanceLabel

// names finds the node that a series is about. Exporters name a machine by
// host name, with or without its domain, or only by the address that is scraped.
type names struct {
	labels  []model.LabelName
	aliases map[string]string // "" for an alias of several nodes
	hosting map[string]string // from a machine to the node that runs on it, which outranks a node of the machine's name
	listed  *cluster.Snapshot // nil if nothing lists the nodes
}

func newNames(known *cluster.Snapshot, labels []model.LabelName, gpus model.Vector) *names {
	n := &names{labels: labels, aliases: map[string]string{}, hosting: map[string]string{}}
	if known.Inventory != nil {
		n.listed = known
		for _, node := range known.Nodes {
			n.alias(node.Host, node.Name)
			n.alias(node.Addr, node.Name)
			if node.RunsOn != "" {
				n.hosting[node.RunsOn] = node.Name
			}
		}
	}
	// node_exporter knows only its address. The GPU series from the same address tell whose it is.
	for _, sample := range gpus {
		n.alias(hostOf(sample.Metric[instanceLabel]), n.node(sample.Metric))
	}
	return n
}

func (n *names) alias(alias, node string) {
	if alias == "" || node == "" {
		return
	}
	if other, taken := n.aliases[alias]; taken && other != node {
		node = ""
	}
	n.aliases[alias] = node
}

// node returns "" for a series of no node of this cluster.
func (n *names) node(metric model.Metric) string {
	node, _ := n.find(metric)
	return node
}

// find also returns the label that names the node.
func (n *names) find(metric model.Metric) (node string, by model.LabelName) {
	for _, label := range n.labels {
		if node = n.resolve(label, hostOf(metric[label])); node != "" {
			return node, label
		}
	}
	return "", ""
}

func (n *names) resolve(label model.LabelName, host string) string {
	switch short, _, _ := strings.Cut(host, "."); {
	case host == "":
		return ""
	case n.hosting[host] != "":
		return n.hosting[host]
	case n.listed == nil && label != instanceLabel, n.listed != nil && n.listed.Node(host) != nil:
		return host
	case n.aliases[host] != "":
		return n.aliases[host]
	case n.listed == nil:
		return host
	case net.ParseIP(host) != nil:
		return ""
	case n.hosting[short] != "":
		return n.hosting[short]
	case n.listed.Node(short) != nil:
		return short
	default:
		return n.aliases[short]
	}
}

// describe returns the labels of metric that could have named a node.
func (n *names) describe(metric model.Metric) model.LabelSet {
	set := model.LabelSet{}
	for _, label := range n.labels {
		if value := metric[label]; value != "" {
			set[label] = value
		}
	}
	return set
}

func hostOf(value model.LabelValue) string {
	if strings.Contains(string(value), ":") {
		if host, _, err := net.SplitHostPort(string(value)); err == nil {
			return host
		}
	}
	return string(value)
}

// origins dates each node's values by its samples, not by the query.
type origins struct {
	undated *cluster.Origin
	byNode  map[string]*cluster.Origin
}

func newOrigins(stamp cluster.Origin, ages model.Vector, names *names) *origins {
	o := &origins{undated: &stamp, byNode: map[string]*cluster.Origin{}}
	for _, sample := range ages {
		dated := stamp
		dated.Lag = time.Duration(max(0, float64(sample.Value)) * float64(time.Second))
		dated.At = stamp.At.Add(-dated.Lag)
		if node := names.node(sample.Metric); node != "" && (o.byNode[node] == nil || dated.At.After(o.byNode[node].At)) {
			o.byNode[node] = &dated
		}
	}
	return o
}

func (o *origins) of(node string) *cluster.Origin {
	if origin := o.byNode[node]; origin != nil {
		return origin
	}
	return o.undated
}

// reports gathers series into one report for each node.
type reports struct {
	subsystem cluster.Subsystem
	origins   *origins
	list      []cluster.Report
	index     map[string]int
}

func (r *reports) of(node string) *cluster.Report {
	i, ok := r.index[node]
	if !ok {
		if r.index == nil {
			r.index = map[string]int{}
		}
		i, r.index[node] = len(r.list), len(r.list)
		r.list = append(r.list, cluster.Report{Node: node, Subsystem: r.subsystem, Origin: r.origins.of(node)})
	}
	return &r.list[i]
}
