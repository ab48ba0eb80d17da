//go:build unix

package e2e

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

// A service is a running `gpuctl serve`.
type service struct {
	t       testing.TB
	address string
	stop    func() // sends SIGTERM, and waits for the end

	mu  sync.Mutex
	log strings.Builder
}

// serve starts `gpuctl serve` on a free port. When the test ends, SIGTERM must stop it cleanly.
func (u *user) serve(t testing.TB, flags ...string) *service {
	t.Helper()
	cmd := u.command(append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	stderr, err := cmd.StderrPipe()
	expect.OK(t, err)
	expect.OK(t, cmd.Start())

	s, ended := &service{t: t}, make(chan struct{})
	go func() {
		defer close(ended)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			s.mu.Lock()
			fmt.Fprintln(&s.log, lines.Text())
			s.mu.Unlock()
		}
	}()
	s.stop = func() {
		expect.OK(t, cmd.Cancel())
		<-ended
	}
	t.Cleanup(func() {
		<-ended
		_ = cmd.Wait()
		if !cmd.ProcessState.Success() { // Wait's own error only says that the test's context ended.
			t.Errorf("serve ended with %v:\n%s", cmd.ProcessState, s.logged())
		}
	})
	lab.Await(t, "serve to listen", func() bool {
		if match := regexp.MustCompile(`address=(\S+)`).FindStringSubmatch(s.logged()); match != nil {
			s.address = match[1]
		}
		return s.address != ""
	})
	return s
}

func (s *service) logged() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

func get(t testing.TB, client *http.Client, url string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	expect.OK(t, err)
	reply, err := client.Do(request)
	expect.OK(t, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	expect.OK(t, err)
	return reply.StatusCode, string(text)
}

// await scrapes until the metrics have a line that matches, and returns them.
func (s *service) await(line string) (metrics string) {
	s.t.Helper()
	lab.Await(s.t, line, func() bool {
		_, metrics = get(s.t, http.DefaultClient, "http://"+s.address+"/metrics")
		return regexp.MustCompile("(?m)^" + line + "$").MatchString(metrics)
	})
	return metrics
}

func TestServeOffersTLSAndPasswords(t *testing.T) {
	tlsServer := httptest.NewTLSServer(nil) // Only its certificate and its client are used.
	defer tlsServer.Close()
	certificate := tlsServer.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	expect.OK(t, err)
	hash, err := bcrypt.GenerateFromPassword([]byte("sesame"), bcrypt.MinCost)
	expect.OK(t, err)
	dir := t.TempDir()
	for name, content := range map[string][]byte{
		"cert.pem": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}),
		"key.pem":  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		"web.yaml": fmt.Appendf(nil, "tls_server_config: {cert_file: cert.pem, key_file: key.pem}\nbasic_auth_users: {prometheus: %q}", hash),
	} {
		expect.OK(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}

	s := newUser(t, "--demo", "--nodes", "8").serve(t, "--web-config", filepath.Join(dir, "web.yaml"))
	lab.Await(t, "the first poll", func() bool {
		_, body := get(t, tlsServer.Client(), "https://prometheus:sesame@"+s.address+"/metrics")
		return strings.Contains(body, "gpuctl_info")
	})
	for prefix, want := range map[string]int{
		"http://prometheus:sesame@":  http.StatusBadRequest,
		"https://":                   http.StatusUnauthorized,
		"https://prometheus:barley@": http.StatusUnauthorized,
		"https://prometheus:sesame@": http.StatusOK,
	} {
		status, body := get(t, tlsServer.Client(), prefix+s.address+"/metrics")
		expect.Equal(t, []any{prefix, status, strings.Contains(body, "gpuctl_info")}, []any{prefix, want, want == http.StatusOK})
	}
}

func TestServeRefusesWhatItCannotDo(t *testing.T) {
	u := newUser(t, "--demo", "--nodes", "8")
	_, stderr := u.run(1, "serve", "--listen", u.serve(t).address)
	expect.Contains(t, stderr, "--listen", "address already in use")
	_, stderr = u.run(1, "serve", "--listen", "127.0.0.1:0", "--web-config", filepath.Join(u.home, "web.yaml"))
	expect.Contains(t, stderr, "--web-config", "web.yaml", "no such file")
	_, stderr = u.run(2, "serve", "--listen", "9837")
	expect.Contains(t, stderr, "127.0.0.1:9837")
	_, stderr = newUser(t).run(2, "serve", "--replay", "any.gpurec")
	expect.Contains(t, stderr, "leave out --replay")

	help, _ := u.run(0, "serve", "--help")
	expect.Contains(t, help, `(default "127.0.0.1:9837")`)
}

func testServe(t *testing.T, l *lab.Lab) {
	gpus := lab.Eight(lab.BusyGPU(40, 1830))
	gpus[7] = lab.GPU{ECCUncorrected: 2}
	expect.OK(t, l.SetGPUs("gpu0002", gpus))
	l.AwaitJob(t, l.Submit(t, "alice", "-w", "gpu0002", "--gres=gpu:2"), "RUNNING")
	l.Submit(t, "bob", "--hold", "--gres=gpu:3")

	s := sshUser(t, l, "olga", "--prometheus", "http://127.0.0.1:1").configure("poll: {scheduler: 10m}").serve(t)
	for _, line := range []string{
		`gpuctl_mfu_ratio\S+ 0.4`,
		`gpuctl_findings\S+rule="ecc-uncorrectable",state="open",verdict="drain"} 1`,
		`gpuctl_queue_wait_pending_gpus\S+scope="cluster"} 3`,
		`gpuctl_source_up\S+source="slurm"} 1`,
		`gpuctl_source_up\S+source="accounting"} 1`,
		`gpuctl_source_up\S+source="prometheus"} 0`,
	} {
		s.await(line)
	}
	lab.Await(t, "the cause in the log", func() bool { return strings.Contains(s.logged(), "cannot reach http://127.0.0.1:1") })

	polled := regexp.MustCompile(`gpuctl_source_last_success\S+source="slurm"} \S+`)
	before, rpcs := polled.FindString(s.await(polled.String())), l.RPCs(t, "olga")
	for range 50 {
		expect.Equal(t, polled.FindString(s.await(polled.String())), before)
	}
	if more := l.RPCs(t, "olga") - rpcs; more >= 10 { // One of gpuctl's own less frequent polls may run during the scrapes.
		t.Errorf("50 scrapes cost %d RPCs", more)
	}
}
