//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

// A chat is an incoming webhook that keeps the texts that it gets.
type chat struct {
	t   testing.TB
	url string

	mu    sync.Mutex
	texts []string
}

func startChat(t testing.TB) *chat {
	t.Helper()
	c := &chat{t: t}
	const path = "/hooks/" + planted
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message struct{ Text string }
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil || r.URL.Path != path {
			http.NotFound(w, r)
			return
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.texts = append(c.texts, message.Text)
	}))
	t.Cleanup(server.Close)
	c.url = server.URL + path
	return c
}

func (c *chat) all() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return strings.Join(c.texts, "\n\n")
}

func (c *chat) await(text string) {
	c.t.Helper()
	lab.Await(c.t, "a message with "+text, func() bool { return strings.Contains(c.all(), text) })
}

// startAlertmanager starts a real Alertmanager, and returns its URL once it listens.
func startAlertmanager(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	expect.OK(t, err)
	expect.OK(t, listener.Close())
	address := listener.Addr().String()
	cmd := exec.CommandContext(t.Context(), "prometheus-alertmanager",
		"--config.file=config.yml", "--storage.path=data", "--cluster.listen-address=", "--web.listen-address="+address)
	cmd.Dir = t.TempDir()
	expect.OK(t, os.WriteFile(filepath.Join(cmd.Dir, "config.yml"), []byte("route: {receiver: nobody}\nreceivers: [{name: nobody}]"), 0o600))
	expect.OK(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The context kills it when the test ends.
	lab.Await(t, "Alertmanager to listen", func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "http://" + address
}

// awaitAlerts waits until Alertmanager has just these alerts, each written as "severity id". It returns their descriptions.
func awaitAlerts(t *testing.T, url string, want ...string) (descriptions string) {
	t.Helper()
	lab.Await(t, fmt.Sprint("the alerts ", want), func() bool {
		var alerts []struct{ Labels, Annotations map[string]string }
		_, body := get(t, http.DefaultClient, url+"/api/v2/alerts")
		expect.OK(t, json.Unmarshal([]byte(body), &alerts))
		var got []string
		descriptions = ""
		for _, a := range alerts {
			got = append(got, a.Labels["severity"]+" "+a.Labels["id"])
			descriptions += a.Annotations["description"]
		}
		slices.Sort(got)
		return slices.Equal(got, want)
	})
	return descriptions
}

func testNotifications(t *testing.T, l *lab.Lab) {
	job := l.Submit(t, "alice", "-w", "gpu0002", "--gres=gpu:8", "--job-name=@channel <!here> example.org")
	l.AwaitJob(t, job, "RUNNING")
	chat, alertmanager := startChat(t), startAlertmanager(t)
	u := sshUser(t, l, "olga").configure(fmt.Sprintf("poll: {scheduler: 1s, nodes: 1s}\nnotify: {webhook: %q, alertmanager: %q}", chat.url, alertmanager))
	first := u.serve(t)
	first.await(`gpuctl_source_gpus_read\S+ 32`)

	expect.OK(t, l.LogXid("gpu0002", 5, 79, fallenOffBus))
	chat.await("gpu0002: GPU 5 fell off the bus (Xid 79)")
	for _, text := range []string{awaitAlerts(t, alertmanager, "critical gpu-lost/gpu0002"), chat.all()} {
		expect.Contains(t, text, "Evidence: ", "Impact: stalls 8 GPUs: job "+job+" ＠channel ‹!here› example[.]org", "Next step: ")
	}

	first.stop()
	faulty := lab.Eight(lab.IdleGPU())
	faulty[7].ECCUncorrected = 2
	expect.OK(t, l.SetGPUs("gpu0003", faulty))
	second := u.serve(t)
	awaitAlerts(t, alertmanager, "critical ecc-uncorrectable/gpu0003", "critical gpu-lost/gpu0002")
	chat.await("CRITICAL in lab: gpu0003")

	expect.OK(t, l.SetGPUs("gpu0003", lab.Eight(lab.IdleGPU())))
	chat.await("ENDED in lab: gpu0003")
	awaitAlerts(t, alertmanager, "critical gpu-lost/gpu0002")
	expect.Equal(t, strings.Count(chat.all(), "in lab: gpu0002"), 1)
	expect.Equal(t, strings.Count(chat.all(), "in lab: gpu0003"), 2)

	shown, _ := u.run(0, "config", "show")
	state, err := os.ReadFile(filepath.Join(u.home, ".local/state/gpuctl/notify-lab.json"))
	expect.OK(t, err)
	expectNoSecret(t, "the log, the config or the state", first.logged()+second.logged()+shown+string(state))
}

// Only a ping gives these messages. The poll's own, which take a minute, begin with the name of a command.
func testServeWithoutController(t *testing.T, l *lab.Lab) {
	for _, c := range []struct {
		breakDaemon func(testing.TB, ...string)
		why         string
	}{{l.Freeze, "slurmctld does not answer within"}, {l.Stop, "slurmctld does not answer;"}} {
		c.breakDaemon(t, lab.Controller)
		s := sshUser(t, l, "olga").serve(t, "--socket", l.Path("down.sock"))
		s.await(`gpuctl_source_up\S+source="slurm"} 0`)
		lab.Await(t, "the cause in the log", func() bool { return strings.Contains(s.logged(), `source=slurm state=failed why="`+c.why) })
		s.stop()
		l.RestoreDaemons(t)
	}
}

func TestTheDemoSendsNoNotifications(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.yaml")
	chat := startChat(t)
	expect.OK(t, os.WriteFile(path, fmt.Appendf(nil, "notify: {webhook: %q}", chat.url), 0o600))
	s := newUser(t, "--demo", "--nodes", "8", "--speed", "60", "--scenario", "xid", "--config", path).serve(t)
	s.await(`gpuctl_findings_open_by_severity\S+severity="critical"} 1`)
	s.stop()
	expect.Equal(t, strings.Contains(s.logged(), "Sending notifications"), false)
	expect.Equal(t, chat.all(), "")
}

func TestServeRefusesAWrongURLWithoutShowingIt(t *testing.T) {
	for _, config := range []string{"notify: {webhook: localhost/%s}", "notify: {alertmanager: [http://localhost/%s]}", "notify: http://localhost/%s"} {
		_, stderr := newUser(t).configure(fmt.Sprintf(config, planted)).run(1, "serve", "--listen", "127.0.0.1:0")
		expect.Contains(t, stderr, "notify")
		expectNoSecret(t, config, stderr)
	}
}

func BenchmarkXidToWebhook(b *testing.B) {
	l := lab.Start(b)
	var slowest time.Duration
	for b.Loop() {
		b.StopTimer()
		l.Reset(b)
		chat := startChat(b)
		s := newUser(b, "--ssh", "login", "--ssh-config", l.SSHConfig).configure(fmt.Sprintf("notify: {webhook: %q}", chat.url)).serve(b)
		// Every node has then just been read, which is the worst time for an Xid to appear.
		s.await(`gpuctl_source_gpus_read\S+ 32`)
		b.StartTimer()
		began := time.Now()
		expect.OK(b, l.LogXid("gpu0003", 5, 79, fallenOffBus))
		chat.await("Xid 79")
		slowest = max(slowest, time.Since(began))
		s.stop()
	}
	b.ReportMetric(slowest.Seconds(), "s-at-most")
}
