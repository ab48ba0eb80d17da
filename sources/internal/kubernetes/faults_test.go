package kubernetes_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/conformance"
	"gpuctl/sources/internal/kubernetes"
	"gpuctl/test/expect"
	"gpuctl/test/lab"
	"gpuctl/test/lab/kubelab"
)

func status(code int) string {
	return fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","status":"Failure","message":%q,"code":%d}`, http.StatusText(code), code)
}

func reply(w http.ResponseWriter, code int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Retry-After", "0")
	w.WriteHeader(code)
	_, _ = io.WriteString(w, body)
}

func ofNodes(r *http.Request) (list, watch bool) {
	nodes := r.URL.Path == "/api/v1/nodes"
	return nodes && !r.URL.Query().Has("watch"), nodes && r.URL.Query().Has("watch")
}

func testPages(t *testing.T, l *kubelab.Lab) {
	for i := range 5 {
		l.AddNode(t, kubelab.Node{Name: fmt.Sprint("gpu-", i)})
	}
	var pages atomic.Int32
	r := open(t, l.ViaHandler(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if list, _ := ofNodes(r); list {
			r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "limit=500", "limit=2", 1)
			switch pages.Add(1) {
			case 1:
				reply(w, http.StatusTooManyRequests, status(http.StatusTooManyRequests))
				return
			case 3: // the second page comes too late
				reply(w, http.StatusGone, status(http.StatusGone))
				return
			}
		}
		server.ServeHTTP(w, r)
	}))
	expect.Equal(t, len(r.read().Nodes), 5)
	for i := range 4 {
		l.Delete(t, fmt.Sprint("/api/v1/nodes/gpu-", i))
	}
	l.AddPod(t, kubelab.Pod{Name: "train", Node: "gpu-4", GPUs: 8})
	r.await(nodes, "gpu-4 allocated 8/8")
	expect.Equal(t, pages.Load(), 6)
}

func testBrokenWatch(t *testing.T, l *kubelab.Lab) {
	for name, watch := range map[string]func(http.ResponseWriter){
		"too old": func(w http.ResponseWriter) {
			reply(w, http.StatusOK, `{"type":"ERROR","object":`+status(http.StatusGone)+`}`)
		},
		"forbidden": func(w http.ResponseWriter) { reply(w, http.StatusForbidden, status(http.StatusForbidden)) },
		"empty":     func(w http.ResponseWriter) { reply(w, http.StatusOK, "") },
		"cut short": func(w http.ResponseWriter) { reply(w, http.StatusOK, `{"type":"ADDED","object":{"meta`) },
	} {
		t.Run(name, func(t *testing.T) {
			defer l.Reset(t)
			var failing atomic.Bool
			r := open(t, l.ViaHandler(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				switch lists, watches := ofNodes(r); {
				case watches:
					watch(w)
				case lists && failing.Load():
					reply(w, http.StatusInternalServerError, status(http.StatusInternalServerError))
				default:
					server.ServeHTTP(w, r)
				}
			}))
			r.read()
			l.AddNode(t, kubelab.Node{Name: "gpu-1"})
			r.await(nodes, "gpu-1 idle 0/8")

			failing.Store(true)
			lab.Await(t, "the poll to fail", func() bool {
				u, err := r.poll(cluster.SchedulerRole)
				return err != nil && u.Empty() && strings.Contains(err.Error(), "would not list nodes (500)")
			})
		})
	}
}

func testWatchDuration(t *testing.T, l *kubelab.Lab) {
	var sinceList, stalls atomic.Int32
	var stalling atomic.Bool
	client, err := kubernetes.Open(l.ViaHandler(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch list, watch := ofNodes(r); {
		case list:
			sinceList.Store(0)
		case watch && stalling.Load():
			stalls.Add(1)
			<-r.Context().Done()
			return
		case watch:
			sinceList.Add(1)
		}
		server.ServeHTTP(w, r)
	}), "")
	expect.OK(t, err)
	client.SetWatchDuration(2 * time.Second)
	source := kubernetes.New(client, kubernetes.Options{})
	defer source.Close()
	listed := func() int {
		u, err := source.Poll(t.Context(), cluster.PollRequest{Now: time.Now()})
		expect.OK(t, err)
		return len(u.Inventory.Machines)
	}
	lab.Await(t, "one watch to follow another without a list", func() bool { return listed() == 0 && sinceList.Load() > 1 })
	stalling.Store(true)
	lab.Await(t, "a watch to stall", func() bool { return listed() == 0 && stalls.Load() > 0 })
	l.AddNode(t, kubelab.Node{Name: "gpu-1"})
	lab.Await(t, "the stall to be noticed", func() bool { return listed() == 1 })
}

func testBadReplies(t *testing.T, l *kubelab.Lab) {
	for _, c := range []struct {
		path          string
		code          int
		body, wantErr string
	}{
		{"/api/v1/nodes", 200, "", "an empty reply"},
		{"/api/v1/pods", 200, "{}", "it is not a list"},
		{"/api/v1/pods", 200, `{"metadata":{"resourceVersion":"1"},"items":[{"metad`, "a broken reply"},
		{"/api/v1/pods", 200, `{"metadata":{"resourceVersion":"1","continue":"x"}}`, "the same page came twice"},
		{"/version", 200, "<html>Sign in</html>", "is the API server"},
		{"/api/v1/pods", 429, status(429), "too busy to list pods (429)"},
		{"/api/v1/nodes", 502, "no upstream for Bearer " + l.Token, "(502)"},
		{"/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", 201, "{}", "a broken reply"},
	} {
		r := open(t, l.ViaHandler(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.URL.Path == c.path {
				reply(w, c.code, c.body)
			} else {
				server.ServeHTTP(w, r)
			}
		}))
		conformance.Refused(t, r.Set, c.wantErr, l.Token)
	}
}

func testRenewal(t *testing.T, l *kubelab.Lab) {
	l.AddNode(t, kubelab.Node{Name: "gpu-1"})
	file := l.Expired(t)
	r := open(t, file)
	conformance.Refused(t, r.Set, "log in again")

	good, err := os.ReadFile(l.Admin)
	expect.OK(t, err)
	elsewhere, err := os.ReadFile(l.ViaHandler(t, func(http.ResponseWriter, *http.Request, http.Handler) { t.Error("it has moved to another server") }))
	expect.OK(t, err)
	expect.OK(t, os.WriteFile(file, elsewhere, 0o600))
	conformance.Refused(t, r.Set, "log in again")
	expect.OK(t, os.WriteFile(file, good, 0o600))
	expect.Equal(t, len(r.read().Nodes), 1)

	// A plugin's first token is refused, and its second is good.
	plugin := filepath.Join(t.TempDir(), "login")
	expect.OK(t, os.WriteFile(plugin, fmt.Appendf(nil, `token=old; [ -e "$0.ran" ] && token=%s; : >"$0.ran"
echo '{"apiVersion":"client.authentication.k8s.io/v1beta1","kind":"ExecCredential","status":{"token":"'$token'"}}'`, l.Token), 0o600))
	exec := fmt.Appendf(nil, "exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: sh, args: [%q]}", plugin)
	expect.OK(t, os.WriteFile(file, bytes.Replace(good, fmt.Appendf(nil, "token: %q", l.Token), exec, 1), 0o600))
	expect.Equal(t, len(open(t, file).read().Nodes), 1)
}

func testKueueFails(t *testing.T, l *kubelab.Lab) {
	l.AddPod(t, kubelab.Pod{Name: "train", GPUs: 1})
	for _, c := range []struct {
		path          string
		code          int
		body, wantErr string
	}{
		{"/apis/kueue.x-k8s.io/v1beta2/workloads", 500, status(500), "pending Kueue Workloads are missing"},
		{"/apis/kueue.x-k8s.io", 200, `{"versions":[{"version":"v9"}]}`, "serves kueue.x-k8s.io/v9, which this gpuctl cannot read"},
	} {
		u, err := open(t, l.ViaHandler(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.URL.Path == c.path {
				reply(w, c.code, c.body)
			} else {
				server.ServeHTTP(w, r)
			}
		})).poll(cluster.SchedulerRole)
		expect.Fails(t, err, c.wantErr)
		expect.Equal(t, len(u.Queue.Jobs), 1)
	}
}

func TestBadKubeconfigs(t *testing.T) {
	const context = "contexts: [{name: a, context: {cluster: c, user: u}}]\n"
	for text, wantErr := range map[string]string{
		"":                               "there is no context",
		"{hunter2":                       "cannot be read as a kubeconfig",
		context:                          "has no current context; choose one with --kube-context: a",
		context + "current-context: b":   `has no context "b"; it has a`,
		context + "current-context: a\n": `names the cluster "c", which is not there`,
		"users: [{name: u, user: {token: hunter2}}, {name: u, user: {token: hunter2}}]":            `duplicate name "u"`,
		context + "current-context: a\nclusters: [{name: c, cluster: {server: 'x://u:hunter2@'}}]": "must be a URL",
		context + "current-context: a\nclusters: [{name: c, cluster: {}}]":                         "no server",
	} {
		file := filepath.Join(t.TempDir(), "config")
		expect.OK(t, os.WriteFile(file, []byte(text), 0o600))
		_, err := kubernetes.Open(file, "")
		expect.Fails(t, err, wantErr)
		expect.Equal(t, strings.Contains(err.Error(), "hunter2"), false)
	}
	_, err := kubernetes.Open(filepath.Join(t.TempDir(), "missing"), "")
	expect.Fails(t, err, "does not exist")
}
