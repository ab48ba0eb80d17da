// Package prometheus reads dcgm-exporter's and node_exporter's series from a
// Prometheus server. No text from the cluster is ever part of a query.
package prometheus

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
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
	NodeLabel string        // the label that names a node; empty to try the usual ones
	TTL       time.Duration // how old a sample may be and still count as fresh

	// Dial opens connections. If it is nil they are made directly.
	Dial func(ctx context.Context, network, addr string) (net.Conn, error)
}

// A Source reads one Prometheus.
type Source struct {
	api        promapi.API
	transport  *http.Transport
	where      string // the URL without a password
	nodeLabels []model.LabelName
	ttl        time.Duration
}

// New returns a source. It connects only when polled.
func New(opts Options) (*Source, error) {
	u, err := url.Parse(opts.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, errors.New("the Prometheus address must be a URL such as http://prometheus:9090")
	}
	s := &Source{
		where: u.Redacted(), ttl: opts.TTL,
		// dcgm-exporter changed the first to the second in 2026.
		nodeLabels: []model.LabelName{"Hostname", "hostname", "node", instanceLabel},
		transport:  &http.Transport{DialContext: opts.Dial, MaxIdleConnsPerHost: concurrency, IdleConnTimeout: 2 * time.Minute},
	}
	if opts.Dial == nil {
		s.transport.Proxy = http.ProxyFromEnvironment
	}
	if opts.NodeLabel != "" {
		if !model.LegacyValidation.IsValidLabelName(opts.NodeLabel) {
			return nil, fmt.Errorf("prometheus.node_label %q is not a label name", opts.NodeLabel)
		}
		s.nodeLabels = []model.LabelName{model.LabelName(opts.NodeLabel), instanceLabel}
	}
	client, err := api.NewClient(api.Config{Address: opts.URL, RoundTripper: s.transport})
	if err != nil {
		return nil, fmt.Errorf("set up the client of %s: %w", s.where, err)
	}
	s.api = promapi.NewAPI(client)
	return s, nil
}

// Close drops the idle connections.
func (s *Source) Close() error {
	s.transport.CloseIdleConnections()
	return nil
}

const concurrency = 2

// answers holds one poll's replies.
type answers struct {
	gpus, gpuAges, peaks            model.Vector
	ports, portAges, sent, received model.Vector
	hostAges                        model.Vector
}

// Poll implements the Source contract.
func (s *Source) Poll(ctx context.Context, want cluster.Want) (cluster.Update, error) {
	var a answers
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	for into, query := range map[*model.Vector]string{
		&a.gpus:     s.gpuQuery(),
		&a.gpuAges:  s.ageQuery("DCGM_FI_DEV_GPU_TEMP", "DCGM_FI_DEV_POWER_USAGE", "DCGM_FI_DEV_GPU_UTIL"),
		&a.peaks:    s.peakQuery(),
		&a.ports:    s.portQuery(),
		&a.portAges: s.ageQuery(portStateSeries),
		&a.sent:     s.rateQuery(sentSeries),
		&a.received: s.rateQuery(receivedSeries),
		&a.hostAges: s.ageQuery(hostSeries),
	} {
		group.Go(func() (err error) {
			*into, err = s.query(ctx, query)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return cluster.Update{}, err
	}
	return s.update(&a, want)
}

func (s *Source) update(a *answers, want cluster.Want) (cluster.Update, error) {
	names := newNames(want.Known, s.nodeLabels, a.gpus)
	origins := func(via string, ages model.Vector) *origins {
		return newOrigins(cluster.Origin{Source: source, Via: via, At: want.Now, TTL: s.ttl, Monitored: true}, ages, names)
	}
	u := cluster.Update{Reports: gpuReports(a, names, origins(`{__name__=~"DCGM_FI_…"}`, a.gpuAges))}
	gpuNodes := len(u.Reports)
	u.Reports = append(u.Reports, portReports(a, names, origins(`{__name__=~"node_infiniband_…"}`, a.portAges))...)
	for node, origin := range origins(hostSeries, a.hostAges).byNode {
		u.Reports = append(u.Reports, cluster.Report{Node: node, Subsystem: cluster.HostSubsystem, Origin: origin})
	}
	switch {
	case len(a.gpus) == 0:
		return u, fmt.Errorf("%s has no current DCGM_FI_* series; check that it scrapes dcgm-exporter", s.where)
	case gpuNodes == 0:
		return u, fmt.Errorf("no GPU series names a node of this cluster (one is %v); set prometheus.node_label to the label that does",
			names.describe(a.gpus[0].Metric))
	default:
		return u, nil
	}
}

func (s *Source) query(ctx context.Context, query string) (model.Vector, error) {
	value, _, _, err := s.api.Query(ctx, query, time.Time{}) // at the server's own present
	if vector, ok := value.(model.Vector); ok && err == nil {
		return vector, nil
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("cannot reach %s (%w); check that Prometheus is up and that the URL is right", s.where, urlErr.Err)
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("%s did not answer in time; check its load", s.where)
	}
	if apiErr, ok := errors.AsType[*promapi.Error](err); ok && (apiErr.Type == promapi.ErrExec || apiErr.Type == promapi.ErrTimeout) {
		return nil, fmt.Errorf("%s could not run a query: %w", s.where, err)
	}
	return nil, fmt.Errorf("%s does not answer as Prometheus does (%v); check the URL's path and any login it needs", s.where, err) //nolint:errorlint // err may be nil
}

// by returns "max by (node labels, more…)", which drops labels that change as
// jobs come and go, and the repeats of a GPU that two jobs share.
func (s *Source) by(more ...string) string {
	for _, label := range s.nodeLabels {
		more = append(more, string(label))
	}
	return "max by (" + strings.Join(more, ",") + ")"
}

// ageQuery asks how old each node's samples are, by the server's clock.
func (s *Source) ageQuery(series ...string) string {
	return "time() - " + s.by() + " (timestamp(" + strings.Join(series, ") or timestamp(") + "))"
}

func anyOf(names []string) string { return `{__name__=~"` + strings.Join(names, "|") + `"}` }
