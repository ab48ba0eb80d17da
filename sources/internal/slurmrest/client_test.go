package slurmrest

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/test/expect"
	"gpuctl/test/lab/fakerest"
)

func tokenOf(user string, lasts time.Duration) string {
	return fakerest.Token(user, time.Now().Add(lasts))
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	expect.OK(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func tokenFile(t *testing.T, text string) string {
	t.Helper()
	return write(t, filepath.Join(t.TempDir(), "token"), text)
}

func connect(t *testing.T, opts Options) *Client {
	t.Helper()
	c, err := NewClient(opts, "")
	expect.OK(t, err)
	t.Cleanup(func() { expect.OK(t, c.Close()) })
	return c
}

func as(t *testing.T, s *fakerest.Server, user string) *Client {
	t.Helper()
	return connect(t, Options{URL: s.URL, TokenFile: tokenFile(t, tokenOf(user, time.Hour))})
}

func want() cluster.PollRequest { return cluster.PollRequest{Now: time.Now(), History: 30 * time.Hour} }

func poll(t *testing.T, c *Client) cluster.Update {
	t.Helper()
	u, err := NewController(c, time.Minute).Poll(t.Context(), want())
	expect.OK(t, err)
	return u
}

// failure checks that a poll reports no nodes, and returns its error.
func failure(t *testing.T, c *Client) error {
	t.Helper()
	u, err := NewController(c, time.Minute).Poll(t.Context(), want())
	expect.Equal(t, u.Empty() && !errors.Is(err, cluster.ErrAbsent), true)
	return err
}

// answer makes the server give one reply to every path with the given suffix.
func answer(s *fakerest.Server, path string, status int, body string) {
	s.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, path) {
			return false
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, strings.ReplaceAll(body, "TOKEN", r.Header.Get("X-SLURM-USER-TOKEN")))
		return true
	})
}

func TestABadReplyIsNeverAnEmptyCluster(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, says string
	}{
		{500, `{"errors": [{"error": "Unspecified error", "errno": -1}], "nodes": []}`, "refused the token in"},
		{200, fakerest.Failure(1007, "Protocol authentication error"), "refused the token in"},
		{500, fakerest.Failure(5005, "Zero Bytes were transmitted or received"), "refused the token in"},
		{500, fakerest.Failure(2002, "Access/permission denied"), "AdminLevel=Operator"},
		{502, fakerest.Failure(1800, "Unable to contact slurm controller"), "Unable to contact slurm controller"},
		{500, fakerest.Reply("nodes"), "500 Internal Server Error"},
		{401, "Authentication failure", "refused the token in"},
		{403, "<p>TOKEN is not welcome</p>", "forbids this to alice (403 <p>[token] is not"},
		{302, "", "redirect"},
		{200, "", "does not look like slurmrestd"},
		{200, "<html>Sign in</html>", "does not look like slurmrestd"},
		{200, `{"nodes": []}`, "does not look like slurmrestd"},
		{200, fakerest.Reply("nodes"), "lists no node"},
		{200, fakerest.Reply("machines"), "has no list of nodes"},
		{200, fakerest.Reply("nodes", `{"name": "n1", "status": "idle"}`), "without its name or state"},
		{200, fakerest.Reply("nodes", `{"name": "n1", "state": ["IDLE"], "gres": {"gpu": 8}}`), "cannot be read"},
		{200, `{"errors": [], "nodes": [` + fakerest.Node("n1"), "cut short"},
		{200, `{"errors": [], "nodes": [` + fakerest.Node("n1") + "]", "cut short"},
	} {
		s := fakerest.Start(t, "v0.0.44")
		answer(s, "/nodes", c.status, c.body)
		expect.Fails(t, failure(t, as(t, s, "alice")), c.says)
		expect.Equal(t, len(s.Requests("GET /elsewhere")), 0)
	}
}

func TestAQueueThatCannotBeReadIsNotEmpty(t *testing.T) {
	for _, body := range []string{fakerest.Failure(1007, "Protocol authentication error"), fakerest.Reply("tasks"), fakerest.Reply("jobs", `{"job_id": 1}`)} {
		s := fakerest.Start(t, "v0.0.44")
		answer(s, "/jobs", http.StatusOK, body)
		u, err := NewController(as(t, s, "alice"), time.Minute).Poll(t.Context(), want())
		expect.Equal(t, []bool{err != nil, u.Queue == nil, u.Inventory != nil}, []bool{true, true, true})
	}
}

func TestVersions(t *testing.T) {
	s := fakerest.Start(t, "v0.0.41")
	c := as(t, s, "alice")
	expect.Equal(t, poll(t, c).Inventory.Origin.Via, "GET /slurm/v0.0.41/nodes")
	s.Upgrade("v0.0.44")
	expect.Fails(t, failure(t, c), "no longer serves")
	expect.Equal(t, poll(t, c).Inventory.Origin.Via, "GET /slurm/v0.0.44/nodes")

	s.Upgrade("v0.0.37")
	expect.Fails(t, failure(t, as(t, s, "alice")), "serves only [v0.0.37]", "22.05")
	s.Upgrade("v0.0.49")
	expect.Fails(t, failure(t, as(t, s, "alice")), "serves [v0.0.49]", "upgrade gpuctl", "slurmrestd.version")
	opts := Options{URL: s.URL, TokenFile: tokenFile(t, tokenOf("alice", time.Hour)), Version: "v0.0.49"}
	expect.Equal(t, len(poll(t, connect(t, opts)).Inventory.Machines), 2)
	opts.Version = "v0.0.42"
	expect.Fails(t, failure(t, connect(t, opts)), "and not v0.0.42")
	opts.URL, opts.Version = s.URL+"/slurm", ""
	expect.Fails(t, failure(t, connect(t, opts)), "ends before /slurm")
}

func TestTooManyRequests(t *testing.T) {
	s := fakerest.Start(t, "v0.0.45")
	limit := func(pause string, times int) {
		s.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			times--
			if times >= 0 {
				w.Header().Set("Retry-After", pause)
				w.WriteHeader(http.StatusTooManyRequests)
			}
			return times >= 0
		})
	}
	c := as(t, s, "alice")
	limit("1", 1)
	expect.Equal(t, len(poll(t, c).Inventory.Machines), 2)

	limit("200", 1)
	expect.Fails(t, failure(t, c), "limiting requests", "3m")
	sent := len(s.Requests(""))
	expect.Fails(t, failure(t, c), "limiting requests")
	expect.Equal(t, len(s.Requests("")), sent)
}

func TestATokenIsRenewed(t *testing.T) {
	s := fakerest.Start(t, "v0.0.45")
	file := tokenFile(t, tokenOf("alice", -time.Hour))
	c := connect(t, Options{URL: s.URL, TokenFile: file})
	expect.Fails(t, failure(t, c), "the token in "+file+" expired 1h", "write it there")
	write(t, file, "SLURM_JWT="+tokenOf("alice", time.Hour)+"\n")
	expect.Equal(t, poll(t, c).Site.User, "alice")

	// This client's first token has not expired, but the server refuses it.
	runs := filepath.Join(t.TempDir(), "runs")
	c = connect(t, Options{URL: s.URL, TokenCommand: fmt.Sprintf("if [ -e %[1]s ]; then cat %s; else echo %s; fi; echo >>%[1]s",
		runs, file, tokenOf("alice", time.Hour)+"-revoked")})
	poll(t, c)
	poll(t, c)
	count, err := os.ReadFile(runs)
	expect.OK(t, err)
	expect.Equal(t, len(count), 2)
}

func TestNoErrorHoldsAToken(t *testing.T) {
	s, token := fakerest.Start(t, "v0.0.45"), tokenOf("alice", time.Hour)
	t.Setenv("SLURM_JWT", "")
	t.Setenv("OPAQUE", "signed-for-tests")
	for says, opts := range map[string]Options{
		"SLURM_JWT is not set":                   {},
		"there is no JWT in OPAQUE":              {TokenEnv: "OPAQUE"},
		"holds the token itself":                 {TokenFile: token},
		"set only one of":                        {TokenFile: "a", TokenCommand: "b"},
		"slurmrestd.token_file: open":            {TokenFile: filepath.Join(t.TempDir(), "none")},
		"token_command: [token] is locked":       {TokenCommand: "echo " + token + "; echo " + token + " is locked >&2; exit 3"},
		"is damaged":                             {TokenCommand: "echo " + strings.Replace(token, ".", ".x", 1)},
		"set slurmrestd.user":                    {TokenCommand: "echo " + tokenOf("", time.Hour)},
		"refused the token from slurmrestd":      {TokenCommand: "echo " + token, User: "olga"},
		"no user, password or query":             {URL: "http://me:signed-for-tests@127.0.0.1:1"},
		"begins with http://":                    {URL: "me:signed-for-tests@127.0.0.1:1"},
		`version is "42"; it must be v0.0.38 or`: {Version: "42"},
		"holds no certificate":                   {TokenEnv: "OPAQUE", CAFile: tokenFile(t, token)},
	} {
		if opts.URL == "" {
			opts.URL = s.URL
		}
		c, err := NewClient(opts, "")
		if err == nil {
			err = failure(t, c)
		}
		expect.Fails(t, err, says)
		expect.Equal(t, strings.Contains(err.Error(), "signed-for-tests"), false)
	}
}

func TestAPrivateCA(t *testing.T) {
	s := fakerest.New(t, "v0.0.45")
	s.StartTLS()
	opts := Options{URL: s.URL, TokenFile: tokenFile(t, tokenOf("alice", time.Hour))}
	expect.Fails(t, failure(t, connect(t, opts)), "is not trusted", "slurmrestd.ca_file")
	opts.CAFile = tokenFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})))
	expect.Equal(t, poll(t, connect(t, opts)).Site.Name, "north")
}

func TestAnotherClustersServerIsNeitherReadNorChanged(t *testing.T) {
	s := fakerest.Start(t, "v0.0.45")
	c, err := NewClient(Options{URL: s.URL, TokenFile: tokenFile(t, tokenOf("olga", time.Hour))}, "south")
	expect.OK(t, err)
	const says = `serves only the cluster north, and not "south"`
	expect.Fails(t, failure(t, c), says)
	_, err = NewAccounting(c, time.Minute).Poll(t.Context(), want())
	expect.Fails(t, err, says)
	expect.Fails(t, c.Apply(t.Context(), []cluster.Change{{Node: "n1", Action: cluster.Drain, Reason: "hot"}}), says)
	expect.Equal(t, len(s.Requests("POST")), 0)
}
