// Package prometheus reads GPUs, fabric ports and hosts from the series that
// exporters put in a Prometheus server. It asks for every name that it knows, so
// no exporter has to be named. Text from the cluster is part of a query only
// as a quoted string.
package prometheus

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/prometheus/client_golang/api"
	promapi "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"

	"gpuctl/internal/cluster"
)

const source = "prometheus"

// Options say where Prometheus is.
type Options struct {
	URL       string
	NodeLabel string            // the label that names a node; empty to try the usual ones
	Selector  string            // label matchers that pick one cluster among many
	Aliases   map[string]string // from a site's own name for a series to the usual one
	Access
	TTL time.Duration // how old a sample may be and still count as fresh

	// Dial opens connections. If it is nil they are made directly.
	Dial func(ctx context.Context, network, addr string) (net.Conn, error)
}

// A Source reads one Prometheus.
type Source struct {
	api        *alignedAPI
	http       *http.Client
	where      string // the URL without a password
	nodeLabels []model.LabelName
	matchers   string
	series     map[string]field
	ttl        time.Duration

	polls int // that have worked
	xids  map[xidKey]cluster.Xid
}

// New returns a source. It connects only when polled.
func New(opts Options) (*Source, error) {
	u, err := url.Parse(opts.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, errors.New("the Prometheus address must be a URL such as http://prometheus:9090")
	}
	s := &Source{
		where: u.Redacted(), ttl: opts.TTL, series: knownSeries(),
		// dcgm-exporter changed the first to the second in 2026.
		nodeLabels: []model.LabelName{"Hostname", "hostname", "node", instanceLabel},
	}
	if opts.NodeLabel != "" {
		if !model.LegacyValidation.IsValidLabelName(opts.NodeLabel) {
			return nil, fmt.Errorf("prometheus.node_label %q is not a label name", opts.NodeLabel)
		}
		s.nodeLabels = []model.LabelName{model.LabelName(opts.NodeLabel), instanceLabel}
	}
	for alias, usual := range opts.Aliases {
		if s.series[alias] = s.series[usual]; s.series[alias].exporter == nil || !model.LegacyValidation.IsValidMetricName(alias) {
			return nil, fmt.Errorf("prometheus.aliases: %q must be a series' name, and %q one that gpuctl reads, such as DCGM_FI_DEV_GPU_TEMP", alias, usual)
		}
	}
	if s.matchers, err = parseSelector(opts.Selector); err != nil {
		return nil, err
	}
	if s.http, err = newHTTPClient(opts.Access, opts.Dial); err != nil {
		return nil, err
	}
	client, err := api.NewClient(api.Config{Address: opts.URL, Client: s.http})
	if err != nil {
		return nil, fmt.Errorf("set up the client of %s: %w", s.where, err)
	}
	s.api = &alignedAPI{API: promapi.NewAPI(client)}
	return s, nil
}

// Close drops the idle connections.
func (s *Source) Close() error {
	s.http.CloseIdleConnections()
	return nil
}

// answers holds one poll's replies.
type answers struct {
	gpus, gpuAges, peaks, xids      model.Vector
	ports, portAges, sent, received model.Vector
	rises                           [len(pasts)]model.Vector
	hosts, hostAges, cpus, stalls   model.Vector
	memoryErrors, sensors           model.Vector
}

// Poll implements the Source contract.
func (s *Source) Poll(ctx context.Context, want cluster.Want) (cluster.Update, error) {
	const concurrency = 2
	s.api.align(ctx, want.Now)
	var a answers
	group, querying := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	for into, query := range map[*model.Vector]string{
		&a.gpus:         s.gpuQuery(),
		&a.gpuAges:      s.ageQuery(s.seriesOf(cluster.TempCelsius, cluster.UtilPercent, cluster.Lost)...),
		&a.peaks:        s.peakQuery(),
		&a.xids:         s.xidQuery(),
		&a.ports:        s.portQuery(),
		&a.portAges:     s.ageQuery(portSeriesFor(cluster.PortState)...),
		&a.sent:         s.rateQuery(cluster.TxBytes),
		&a.received:     s.rateQuery(cluster.RxBytes),
		&a.hosts:        s.hostQuery(),
		&a.hostAges:     s.ageQuery(memorySeries),
		&a.cpus:         s.cpuQuery(),
		&a.memoryErrors: s.memoryErrorQuery(),
		&a.sensors:      s.sensorQuery(),
		&a.stalls:       s.stallQuery(),
	} {
		group.Go(func() (err error) {
			*into, err = s.query(querying, query)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return cluster.Update{}, err
	}
	if s.polls++; s.polls <= 2 { // the first may come before the nodes are listed
		for i, past := range pasts {
			a.rises[i], _ = s.query(ctx, s.riseQuery(past)) // without the past, growth shows as it happens
		}
	}
	return s.update(ctx, &a, want)
}

func (s *Source) update(ctx context.Context, a *answers, want cluster.Want) (u cluster.Update, err error) {
	names := newNames(want.Known, s.nodeLabels, a.gpus)
	origins := func(via string, ages model.Vector) *origins {
		return newOrigins(cluster.Origin{Source: source, Via: via, At: want.Now, TTL: s.ttl, Monitored: true}, ages, names)
	}
	nodes := s.gather(a, names, origins("", a.gpuAges))
	for node, n := range nodes {
		u.Reports = append(u.Reports, n.report(node))
	}
	s.addXids(ctx, u.Reports, nodes, a, names, want.Now)
	u.Reports = slices.Concat(u.Reports,
		portReports(a, names, origins("the series of node_exporter or gpuctl-agent", a.portAges)),
		hostReports(a, names, origins("the series of node_exporter", a.hostAges)))
	s.api.alignBoots(u.Reports)
	switch {
	case len(a.gpus) == 0 && s.matchers != "":
		return u, fmt.Errorf("%s has no current GPU series with {%s}; check prometheus.selector", s.where, s.matchers)
	case len(a.gpus) == 0:
		return u, fmt.Errorf("%s has no current GPU series; check that it scrapes dcgm-exporter, gpuctl-agent or another GPU exporter", s.where)
	case len(nodes) == 0:
		return u, fmt.Errorf("no GPU series names a node of this cluster (one is %v); set prometheus.node_label to the label that does",
			names.describe(a.gpus[0].Metric))
	default:
		return u, nil
	}
}
