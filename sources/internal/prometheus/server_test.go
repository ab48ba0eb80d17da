package prometheus

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/internal/expect"
	"gpuctl/internal/lab"
)

func needPrometheus(t testing.TB) {
	t.Helper()
	if os.Getenv("GPUCTL_LAB") == "" {
		t.Skip("needs Prometheus; scripts/test installs it")
	}
}

// serve starts a real Prometheus on loopback, over the data in a folder, and takes remote writes.
func serve(t testing.TB, dir string) (address string) {
	t.Helper()
	empty := filepath.Join(dir, "empty.yml")
	expect.OK(t, os.WriteFile(empty, nil, 0o600))
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	expect.OK(t, errors.Join(err, free.Close()))
	server := exec.CommandContext(t.Context(), "prometheus", "--config.file="+empty, "--storage.tsdb.path="+dir,
		"--web.listen-address="+free.Addr().String(), "--web.enable-remote-write-receiver")
	expect.OK(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	address = "http://" + free.Addr().String()
	s := open(t, address)
	lab.Await(t, "Prometheus", func() bool {
		_, err := s.query(t.Context(), "vector(1)")
		return err == nil
	})
	return address
}

// A site is a Prometheus that holds a fleet, behind a proxy that sets its clock.
type site struct {
	*fleet
	server, proxy string // URLs
	series        int
	now           atomic.Int64 // in Unix seconds
	traffic       atomic.Int64 // bytes between the sources and the proxy, both ways
}

func newSite(t testing.TB, f *fleet) *site {
	t.Helper()
	needPrometheus(t)
	s := &site{fleet: f, server: serve(t, t.TempDir())}
	s.series = f.load(t, s.server)
	server, err := url.Parse(s.server)
	expect.OK(t, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(server)
		r.Out.URL.RawQuery = "time=" + strconv.FormatInt(s.now.Load(), 10) // a time in the body outranks this
	}, Transport: &http.Transport{DisableCompression: true}})
	t.Cleanup(proxy.Close)
	s.proxy = proxy.URL
	return s
}

func (s *site) source(t testing.TB, instalment, batch int) *Source {
	t.Helper()
	source, err := New(Options{URL: s.proxy, TTL: time.Minute, Interval: 15 * time.Second, Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		return metered{conn, &s.traffic}, err
	}})
	expect.OK(t, err)
	t.Cleanup(func() { expect.OK(t, source.Close()) })
	source.whole, source.rotation.instalment, source.batch, source.patience = instalment, instalment, batch, time.Hour
	return source
}

// poll reads the site as it was at a scrape.
func (s *site) poll(t testing.TB, source *Source, scrape int, want cluster.Want) cluster.Update {
	t.Helper()
	want.Now = s.scrapes[scrape]
	s.now.Store(want.Now.Unix())
	u, err := source.Poll(t.Context(), want)
	expect.OK(t, err)
	u.At = want.Now
	return u
}

type metered struct {
	net.Conn
	bytes *atomic.Int64
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.Conn.Read(p)
	m.bytes.Add(int64(n))
	return n, err
}

func (m metered) Write(p []byte) (int, error) {
	n, err := m.Conn.Write(p)
	m.bytes.Add(int64(n))
	return n, err
}

// scrapesAt returns times that lie so long after half an hour ago.
func scrapesAt(offsets ...time.Duration) (times []time.Time) {
	start := time.Now().Add(-30 * time.Minute).Truncate(time.Second)
	for _, offset := range offsets {
		times = append(times, start.Add(offset))
	}
	return times
}
