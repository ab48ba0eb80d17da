package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/prometheus"
)

func (o *opener) addPrometheus(context.Context) error {
	if o.Prometheus.URL == "" {
		return nil
	}
	const scrapeInterval = time.Minute // a sample can be one scrape interval old when it is read
	opts := prometheus.Options{
		URL: o.Prometheus.URL, NodeLabel: o.Prometheus.NodeLabel, Selector: o.Prometheus.Selector, Aliases: o.Prometheus.Aliases,
		Access: o.Prometheus.access(), Dial: o.dialer(), TTL: ttl(o.Poll.Prometheus) + scrapeInterval, Interval: o.Poll.Prometheus,
	}
	if o.Prometheus.Via == "ssh" && o.conn == nil {
		return errors.New("prometheus.via: ssh needs a login node; give one with --ssh")
	}
	source, err := prometheus.New(opts)
	if err != nil {
		return err
	}
	o.add(Feed{
		Source: source, Name: "prometheus", Role: cluster.TelemetryRole, Reads: "GPUs, fabric, hosts",
		Interval: o.Poll.Prometheus, Timeout: 10 * time.Minute, // enough to read a large fleet in full; each query has its own timeout
	})
	o.add(Feed{
		Source: source.Plots(), Name: "plots", Role: cluster.PlotRole, Reads: "data for charts, from Prometheus",
		Interval: time.Second, Timeout: time.Minute,
	})
	if o.set.Drainer != nil { // the history is used only to assess jobs, which needs a scheduler
		o.add(Feed{
			Source: source.Activity(), Name: "history", Role: cluster.HistoryRole, Reads: "past GPU activity, from Prometheus",
			Interval: 15 * time.Minute, Timeout: time.Hour, // enough for months of a busy fleet; each query has its own timeout
		})
	}
	return nil
}

func (p *Prometheus) access() prometheus.Access {
	return prometheus.Access{
		BearerTokenFile: p.BearerTokenFile, Username: p.Username, PasswordFile: p.PasswordFile,
		CAFile: p.CAFile, CertFile: p.CertFile, KeyFile: p.KeyFile, Headers: p.Headers,
	}
}

// dialer returns the function that connects to the site's web servers. It returns nil if they are reached directly from this machine.
func (o *opener) dialer() func(ctx context.Context, network, addr string) (net.Conn, error) {
	switch {
	case o.conn == nil || o.Prometheus.Via == "direct":
		return nil
	case o.Prometheus.Via == "ssh":
		return o.conn.DialContext
	default:
		return o.dialEitherWay
	}
}

// dialEitherWay connects from this machine, and if that fails, from the login node.
func (o *opener) dialEitherWay(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, direct := (&net.Dialer{Timeout: 3 * time.Second}).DialContext(ctx, network, addr)
	if direct == nil {
		return conn, nil
	}
	conn, err := o.conn.DialContext(ctx, network, addr)
	if err != nil {
		return nil, fmt.Errorf("%w; nor from %s", cmp.Or(errors.Unwrap(direct), direct), o.SSH.Host)
	}
	return conn, nil
}
