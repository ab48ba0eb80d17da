// Package metrics serves the agent's latest sample to Prometheus. A scrape never calls the driver.
package metrics

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"gpuctl/formats/stream"
)

// A Server is safe for concurrent use.
type Server struct {
	Addr net.Addr

	http   *http.Server
	failed chan error
	host   string

	mu     sync.Mutex
	sample *stream.Sample
	xids   map[xidKey]time.Time // the latest of each
}

type xidKey struct {
	uuid string
	code int
}

// Listen starts a server, which has no metrics until one sample is published.
func Listen(ctx context.Context, addr string) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	s := &Server{Addr: listener.Addr(), failed: make(chan error, 1), sample: new(stream.Sample), xids: map[xidKey]time.Time{}}
	s.host, _ = os.Hostname() // without it, gpuctl identifies the node by the address that was scraped
	registry, mux := prometheus.NewRegistry(), http.NewServeMux()
	registry.MustRegister(prometheus.CollectorFunc(s.collect))
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
	s.http = &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second}
	go func() { s.failed <- s.http.Serve(listener) }()
	return s, nil
}

// Close stops the server.
func (s *Server) Close() error { return s.http.Close() }

// Publish replaces the sample. It returns an error if the server has failed.
func (s *Server) Publish(sample *stream.Sample) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sample = sample
	for _, x := range sample.Xids {
		s.xids[xidKey{x.UUID, x.Code}] = time.Now().Add(-time.Duration(x.AgeSeconds * float64(time.Second)))
	}
	select {
	case err := <-s.failed:
		return fmt.Errorf("serve metrics: %w", err)
	default:
		return nil
	}
}

// An emitter sends metrics that share some labels.
type emitter struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels
}

func (e emitter) with(more prometheus.Labels) emitter {
	maps.Copy(more, e.labels)
	return emitter{e.out, more}
}

func (e emitter) emit(name, help string, v float64) {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	if m, err := prometheus.NewConstMetric(prometheus.NewDesc(name, help, nil, e.labels), kind, v); err == nil { // a label may not be UTF-8
		e.out <- m
	}
}

func emitFields[M ~uint8](e emitter, prefix string, fields []stream.Field[M], readings map[string]float64) {
	for _, f := range fields {
		if v, ok := readings[f.Name]; ok {
			e.emit(prefix+f.Name, f.Help, v)
		}
	}
}

func (s *Server) collect(out chan<- prometheus.Metric) {
	s.mu.Lock()
	sample, xids := s.sample, maps.Clone(s.xids)
	s.mu.Unlock()
	node := emitter{out, prometheus.Labels{"hostname": s.host}}
	for _, g := range sample.GPUs {
		e := node.with(prometheus.Labels{"gpu": strconv.Itoa(g.Index), "uuid": g.UUID})
		minor := ""
		if g.Minor != nil {
			minor = strconv.Itoa(*g.Minor)
		}
		e.with(prometheus.Labels{
			"model": g.Model, "minor": minor, "serial": g.Serial, "pci_bus_id": g.BusID,
			"driver_version": sample.Driver, "vbios_version": g.VBIOS, "nvlink_domain": g.Domain,
		}).emit(stream.GPUInfo, "Always 1. The labels say what the GPU is.", 1)
		if sample.Paused {
			e.emit(stream.Paused, "1 while the GPU is not read, because gpuctl is resetting a GPU of this node.", 1)
		} else {
			emitFields(e, stream.GPUPrefix, stream.GPUFields, g.Readings)
		}
	}
	for x, at := range xids {
		node.with(prometheus.Labels{"uuid": x.uuid, "xid": strconv.Itoa(x.code)}).
			emit(stream.LastXid, "When the GPU last reported this Xid.", float64(at.Unix()))
	}
	for _, p := range sample.Ports {
		e := node.with(prometheus.Labels{"device": p.Device, "port": strconv.Itoa(p.Number)})
		e.with(prometheus.Labels{"board_id": p.Adapter, "firmware_version": p.Firmware, "link_layer": p.LinkLayer}).
			emit(stream.PortInfo, "Always 1. The labels say what the port is.", 1)
		emitFields(e, stream.PortPrefix, stream.PortFields, p.Readings)
	}
}
