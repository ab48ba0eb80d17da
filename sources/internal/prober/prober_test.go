//go:build unix

package prober

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/formats/linux"
	"gpuctl/sources/internal/shell"
	"gpuctl/sources/internal/shell/shelltest"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

var probes = []cluster.Probe{
	{Name: "plain", On: cluster.OnNodes, Command: "printf 'a\\nb'; echo oops >&2; exit 3"},
	{Name: "flood", On: cluster.OnNodes, Command: "yes"},
	{Name: "late", On: cluster.OnNodes, Command: "exit 124"},
	{Name: "path", On: cluster.OnLogin, Command: `echo "$FROM"`},
	{Name: "web", On: cluster.OnGrafana, Command: "/api/health"},
}

// A route counts its sessions, and runs them locally unless it is down.
type route struct {
	sessions atomic.Int32
	down     bool
}

func (r *route) Run(ctx context.Context, script string, stdout io.Writer) error {
	r.sessions.Add(1)
	if r.down {
		return errors.New("no route")
	}
	return shell.Local{}.Run(ctx, script, stdout)
}

func probe(t *testing.T, r *route, dir string, probes []cluster.Probe, now, since time.Time) (probed *cluster.ProbeResults) {
	t.Helper()
	p := New(Options{
		Login: shell.Local{}, Environment: func(context.Context) (string, error) { return "export FROM=here", nil },
		Routes: func(string) []shell.Runner { return []shell.Runner{r} }, Visit: "all", Concurrency: 2, CacheDir: dir,
	})
	defer p.Close()
	inventory := &cluster.Inventory{Origin: new(cluster.Origin), Machines: []cluster.Machine{clustertest.Machine("n1")}}
	snapshot := new(cluster.Snapshot).Merge(cluster.Update{Inventory: inventory})
	for again := true; again; again = probed != nil && probed.Asked < probed.Of {
		u, err := p.Poll(t.Context(), cluster.PollRequest{Now: now, Snapshot: snapshot, Probes: probes, ProbedSince: since})
		expect.OK(t, err)
		probed = cmp.Or(u.ProbeResults, probed)
	}
	return probed
}

func TestEachProbeHasItsOwnAnswerFromOneSession(t *testing.T) {
	r, noon := new(route), clustertest.Noon()
	probed := probe(t, r, "", probes, noon, noon)
	expect.Equal(t, probed.Nodes["n1"].ByProbe, map[string]cluster.Answer{
		"plain": {Out: "a\nb", Stderr: "oops", Code: 3}, "flood": {Problem: "it printed over 64 kB"}, "late": {Problem: "it did not answer in 10 seconds"},
	})
	expect.Equal(t, probed.Login.ByProbe, map[string]cluster.Answer{"path": {Out: "here\n"}, "web": {Problem: notConfigured}})
	expect.Equal(t, r.sessions.Load(), 1)
}

func TestAnswersAreKeptUntilTheyAreTooOldOrTheProbesChange(t *testing.T) {
	r, dir, noon := new(route), t.TempDir(), clustertest.Noon()
	later := noon.Add(time.Hour)
	expect.Equal(t, probe(t, r, dir, probes[:1], noon, time.Time{}), nil) // nobody has asked for them
	probe(t, r, dir, probes[:1], noon, noon)
	expect.Equal(t, []any{probe(t, r, dir, probes[:1], later, noon).Nodes["n1"].ByProbe["plain"].Code, r.sessions.Load()}, []any{3, int32(1)})

	r.down = true
	expect.Equal(t, []any{probe(t, r, dir, probes[:1], later, later).Nodes["n1"].Problem, r.sessions.Load()}, []any{"no route", int32(2)})
	expect.Equal(t, probe(t, r, dir, probes[:2], later, noon).Nodes["n1"].Problem, "no route")
}

func TestAnAnswerThatIsNotGivenAgainIsKeptAsUnconfirmed(t *testing.T) {
	r, dir, now := new(route), t.TempDir(), clustertest.Noon()
	script := filepath.Join(dir, "script")
	asked := []cluster.Probe{{Name: "node", On: cluster.OnNodes, Command: ". " + script}, {Name: "login", On: cluster.OnLogin, Command: ". " + script}}
	round := func(text string) *cluster.ProbeResults {
		expect.OK(t, os.WriteFile(script, []byte(text), 0o600))
		now = now.Add(time.Hour)
		return probe(t, r, dir, asked, now, now)
	}
	first := round("echo first").Nodes["n1"]
	for _, loss := range []struct {
		script string
		down   bool
	}{{"exit 124", false}, {"exit 126", false}, {"exit 124", true}} {
		r.down = loss.down
		p := round(loss.script)
		node, kept := p.Nodes["n1"], p.Nodes["n1"].Unconfirmed["node"]
		expect.Equal(t, []string{node.ByProbe["node"].Out, kept.Answer.Out, p.Login.Unconfirmed["login"].Answer.Out}, []string{"", "first\n", "first\n"})
		expect.Equal(t, kept.Origin.At.Equal(first.Origin.At), true)
	}
	r.down = false
	p := round("echo again")
	expect.Equal(t, len(p.Nodes["n1"].Unconfirmed)+len(p.Login.Unconfirmed), 0)
}

func TestAProbeLeavesTheGPUsAloneDuringAReset(t *testing.T) {
	machine := shelltest.WithOwnResetMarker{Marker: filepath.Join(t.TempDir(), "reset.")}
	asked := []cluster.Probe{{Name: "gpus", Command: "printf ran", OpensGPUs: true}, {Name: "other", Command: "printf ran"}}
	answers := &cluster.Answers{ByProbe: map[string]cluster.Answer{}}
	expect.OK(t, run(t.Context(), machine, "", asked, cluster.OnNodes, answers))
	expect.Equal(t, answers.ByProbe["gpus"].Out, "ran")

	expect.OK(t, os.WriteFile(machine.Marker+"0", nil, 0o600))
	expect.OK(t, run(t.Context(), machine, "", asked, cluster.OnNodes, answers))
	expect.Equal(t, answers.ByProbe, map[string]cluster.Answer{"gpus": {Problem: linux.ResetProblem}, "other": {Out: "ran"}})
}
