package prometheus

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	promapi "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"gpuctl/internal/cluster"
	"gpuctl/internal/stream"
)

// dcgm-exporter's gauge holds a GPU's last Xid until the exporter restarts, long
// after any recovery. So it is read as an event, dated from when it took its value.

type xidKey struct {
	uuid  string
	code  int
	stamp model.SampleValue // the agent's, which tells one Xid of a code from the next
}

func (s *Source) xidQuery() string {
	return s.by("uuid", "xid") + " (" + s.selector([]string{stream.LastXid}) + ")"
}

// addXids gives each Xid the same time at every poll.
func (s *Source) addXids(ctx context.Context, reports []cluster.Report, nodes map[string]*gathering, a *answers, names *names, now time.Time) {
	byNode, dated := map[string][]xidKey{}, map[xidKey]cluster.Xid{}
	for _, sample := range a.xids {
		code, _ := strconv.Atoi(string(sample.Metric["xid"]))
		key, node := xidKey{string(sample.Metric["uuid"]), code, sample.Value}, names.node(sample.Metric)
		byNode[node] = append(byNode[node], key)
		if at := s.api.ours(time.Unix(int64(sample.Value), 0)); at.Before(now) {
			dated[key] = cluster.Xid{At: at}
		} else {
			dated[key] = cluster.Xid{At: now}
		}
	}
	var fresh []xidKey
	for node, n := range nodes {
		for _, g := range n.gpus {
			if key := (xidKey{uuid: g.UUID, code: g.xid}); g.xid > 0 && g.UUID != "" {
				if byNode[node] = append(byNode[node], key); s.xids[node][key].At.IsZero() {
					fresh = append(fresh, key)
				}
			}
		}
	}
	s.date(ctx, fresh, now, dated)

	for i := range reports {
		r, kept := &reports[i], map[xidKey]cluster.Xid{}
		for _, key := range byNode[r.Node] {
			x, ok := s.xids[r.Node][key]
			if !ok {
				x, ok = dated[key]
			}
			if x.Code, x.UUID, x.Origin = key.code, key.uuid, r.Origin; ok {
				kept[key], r.Xids = x, append(r.Xids, x)
			}
		}
		if s.xids[r.Node] = kept; len(kept) == 0 {
			delete(s.xids, r.Node)
		}
	}
}

// plainUUID admits nothing that means anything to PromQL or to a regular expression.
var plainUUID = regexp.MustCompile(`^[A-Za-z0-9-]+$`)

// date looks up when some gauges changed. Those that it cannot get to are left for the next poll.
func (s *Source) date(ctx context.Context, keys []xidKey, now time.Time, into map[xidKey]cluster.Xid) {
	const most, span = 100, 24 * time.Hour
	keys = slices.DeleteFunc(keys, func(k xidKey) bool { return !plainUUID.MatchString(k.uuid) })
	if keys = keys[:min(len(keys), most)]; len(keys) == 0 {
		return
	}
	var uuids []string
	for _, k := range keys {
		uuids = append(uuids, k.uuid)
	}
	// A GPU with no Xid may have no such series, so its temperature stands for "it was there, with none".
	var terms []string
	for _, term := range []struct {
		metric cluster.GPUMetric
		factor int
	}{{lastXid, 1}, {cluster.TempCelsius, 0}} {
		for _, label := range []string{"UUID", "uuid"} {
			selector := s.selector(s.seriesOf(term.metric), label+`=~"`+strings.Join(uuids, "|")+`"`)
			terms = append(terms, fmt.Sprintf(`%d * max by (id) (label_replace(%s, "id", "$1", %q, "(.*)"))`, term.factor, selector, label))
		}
	}
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	value, _, _, err := s.api.QueryRange(ctx, strings.Join(terms, " or "), promapi.Range{Start: now.Add(-span), End: now, Step: 30 * time.Second})
	matrix, _ := value.(model.Matrix)
	if err != nil {
		return
	}
	for _, k := range keys {
		x := cluster.Xid{At: now, Undated: true}
		if at := slices.IndexFunc(matrix, func(s *model.SampleStream) bool { return string(s.Metric["id"]) == k.uuid }); at >= 0 {
			x = began(matrix[at].Values, k.code, now)
		}
		into[k] = x
	}
}

// began finds the start of the run of code with which the values end. One that was there from the first has no date.
func began(values []model.SamplePair, code int, now time.Time) cluster.Xid {
	x := cluster.Xid{At: now, Undated: true}
	for _, v := range slices.Backward(values) {
		if int(v.Value) != code {
			x.Undated = false
			break
		}
		x.At = v.Timestamp.Time()
	}
	return x
}
