//go:build linux

package hang

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/formats/ras"
	"gpuctl/sources/internal/shell"
	"gpuctl/test/expect"
	"gpuctl/test/rastest"
)

// A world is a job of four ranks on two nodes. The ranks are real processes on this machine, and the scripts really run.
type world struct {
	t       *testing.T
	job     *cluster.Job
	others  []*cluster.Job
	log     *cluster.JobLog
	opts    Options
	bin     string // comes first on the nodes' PATH
	dead    string // the node that does not answer
	refuses bool

	processes       []rastest.Process
	state           atomic.Pointer[func(query int) rastest.Job]
	port            int
	queries, logins atomic.Int32
}

type runnerFunc func(ctx context.Context, script string, stdout io.Writer) error

func (run runnerFunc) Run(ctx context.Context, script string, stdout io.Writer) error {
	return run(ctx, script, stdout)
}

func newWorld(t *testing.T, knowsJSON bool) *world {
	t.Helper()
	me, err := user.Current()
	expect.OK(t, err)
	w := &world{t: t, bin: t.TempDir(), job: newJob(me.Username, t.TempDir())}
	w.install("hostname", `echo "$ADDRESS"`)
	w.install("getent", "echo x:x:0:0::"+w.bin+":/bin/sh")
	w.port = rastest.Serve(t, knowsJSON, func() rastest.Job { return (*w.state.Load())(int(w.queries.Add(1))) })
	w.processes = w.start(w.job)
	w.counts(9, 9, 9, 9)
	w.opts = Options{Login: w.runner(""), Visit: "all", Pauses: []time.Duration{0, 0}, Routes: func(node string) []shell.Runner {
		w.logins.Add(1)
		return []shell.Runner{w.runner(node)}
	}}
	return w
}

func newJob(user, folder string) *cluster.Job {
	id := fmt.Sprint(100_000_000 + rand.IntN(800_000_000)) // no other process on this machine has it
	return &cluster.Job{
		Key: cluster.JobKey{ID: id}, ID: id, User: user, WorkDir: folder, State: cluster.Running, GPUs: 4, Nodes: []string{"n0", "n1"},
		Start: time.Now().Add(-time.Hour),
	}
}

func address(node string) string { return "127.0.1." + node[1:] }

func (w *world) install(name, script string) {
	expect.OK(w.t, os.WriteFile(filepath.Join(w.bin, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
}

func (w *world) runner(node string) shell.Runner {
	return runnerFunc(func(ctx context.Context, script string, stdout io.Writer) error {
		switch {
		case node == "":
		case w.refuses:
			return fmt.Errorf("no entry: %w", shell.ErrRefused)
		case node == w.dead:
			return errors.New("no route to host")
		default:
			script = "export ADDRESS=" + address(node) + "\n" + script
		}
		return shell.Local{}.Run(ctx, "PATH="+w.bin+":/usr/bin:/bin\n"+script, stdout)
	})
}

// start starts a job's ranks, as copies of sleep that are named python3.
func (w *world) start(j *cluster.Job) (processes []rastest.Process) {
	sleep, err := exec.LookPath("sleep")
	expect.OK(w.t, err)
	python := filepath.Join(w.t.TempDir(), "python3")
	expect.OK(w.t, exec.CommandContext(w.t.Context(), "cp", sleep, python).Run())
	for rank := range j.GPUs {
		node := j.Nodes[rank/2]
		cmd := exec.CommandContext(w.t.Context(), python, "600")
		cmd.Env = []string{
			"SLURM_JOB_ID=" + j.ID, "SLURMD_NODENAME=" + node, fmt.Sprint("SLURM_PROCID=", rank/2), fmt.Sprint("RANK=", rank), "WORLD_SIZE=4",
			fmt.Sprint("NCCL_RAS_ADDR=localhost:", w.port), "TORCH_FR_DUMP_TEMP_FILE=" + w.bin + "/elsewhere/rank_", "NOTE=a\n1/environ:RANK=7",
		}
		expect.OK(w.t, cmd.Start())
		w.t.Cleanup(func() { _ = cmd.Wait() })
		processes = append(processes, rastest.Process{Host: address(node), PID: cmd.Process.Pid})
	}
	return processes
}

func rasJob(processes []rastest.Process, counts ...int) rastest.Job {
	c := rastest.Communicator{}
	for rank, count := range counts {
		c[rank] = count
	}
	return rastest.Job{Processes: processes, Communicators: []rastest.Communicator{c}}
}

func (w *world) answer(state func(query int) rastest.Job) { w.state.Store(&state) }

func (w *world) counts(counts ...int) {
	w.answer(func(int) rastest.Job { return rasJob(w.processes, counts...) })
}

func (w *world) request(gpusPerNode int) cluster.PollRequest {
	origin := &cluster.Origin{At: time.Now()}
	u := cluster.Update{
		Inventory: &cluster.Inventory{Origin: origin, Machines: []cluster.Machine{{Name: "n0", GPUsTotal: gpusPerNode}, {Name: "n1", GPUsTotal: gpusPerNode}}},
		Queue:     &cluster.Queue{Origin: origin, Jobs: append([]*cluster.Job{w.job}, w.others...)},
	}
	if w.log != nil {
		u.Logs = map[string]*cluster.JobLog{w.job.ID: w.log}
	}
	return cluster.PollRequest{Now: time.Now(), Snapshot: new(cluster.Snapshot).Merge(u), Job: w.job.ID, Complete: true}
}

// poll reads the job once, on nodes that it shares with other jobs.
func (w *world) poll() *cluster.Hang {
	u, err := New(w.opts).Poll(w.t.Context(), w.request(8))
	expect.OK(w.t, err)
	return u.Hang
}

func (w *world) rank(rank int) []cluster.RankProcess {
	return []cluster.RankProcess{{Rank: rank, Node: w.job.Nodes[rank/2], PID: w.processes[rank].PID}}
}

func TestRAS(t *testing.T) {
	for _, knowsJSON := range []bool{true, false} {
		t.Run(fmt.Sprint("JSON ", knowsJSON), func(t *testing.T) {
			w := newWorld(t, knowsJSON)
			expect.Equal(t, w.poll().Evidence[0].Stuck, false)
			asked := int32(1)
			if !knowsJSON { // the text form names no process of a healthy job, so neither node's reply is known to be this job's
				asked = 2
			}
			expect.Equal(t, []int32{w.queries.Load(), w.logins.Load()}, []int32{asked, asked})

			w.counts(9, 9, 9, 8)
			e := w.poll().Evidence[0]
			expect.Equal(t, e.Suspects, w.rank(3))
			expect.Contains(t, e.Summary, "wait for rank 3 on n1, which stayed behind")

			w.answer(func(query int) rastest.Job { return rasJob(w.processes, query, query-1, query, query) })
			e = w.poll().Evidence[0]
			expect.Equal(t, e, cluster.HangEvidence{Source: ras.Source, Summary: e.Summary, Moving: true})
		})
	}
}

func TestRASNamesTheNodeThatDied(t *testing.T) {
	w := newWorld(t, true)
	w.dead = "n0"
	w.processes[0].Silent, w.processes[1].Silent = true, true
	w.counts(9, 9, 9, 9)
	e := w.poll().Evidence[0]
	expect.Equal(t, e.Suspects, append(w.rank(0), w.rank(1)...))
	expect.Equal(t, e.Certain, true)
}

func TestRASOfAnotherJob(t *testing.T) {
	w := newWorld(t, true)
	neighbour := w.start(newJob(w.job.User, t.TempDir()))
	w.answer(func(int) rastest.Job { return rasJob(neighbour, 9, 8, 9, 9) })
	for _, gpusPerNode := range []int{8, 2} { // on whole nodes, it is left over from an earlier job
		u, err := New(w.opts).Poll(t.Context(), w.request(gpusPerNode))
		expect.OK(t, err)
		expect.Equal(t, u.Hang.Evidence, []cluster.HangEvidence{{Source: ras.Source, Summary: "It was not read on n0: the socket belongs to another job."}})
	}

	// The kernel gives each connection to either job.
	w.answer(func(query int) rastest.Job {
		if query%2 == 0 {
			return rasJob(neighbour, 9, 8, 9, 9)
		}
		return rasJob(w.processes, 9, 9, 8, 9)
	})
	expect.Equal(t, w.poll().Evidence[0].Suspects, w.rank(2))
}

func TestRASWithUnknownProcessesCountsOnlyOnWholeNodes(t *testing.T) {
	w := newWorld(t, true)
	const noSuchPID = 1 << 23
	for i := range w.processes {
		w.processes[i].PID = noSuchPID + i
	}
	w.counts(9, 9, 8, 9)
	expect.Contains(t, w.poll().Evidence[0].Summary, "may be another job's")
	u, err := New(w.opts).Poll(t.Context(), w.request(2))
	expect.OK(t, err)
	expect.Equal(t, u.Hang.Evidence[0].Suspects, w.rank(2))
}

func TestAsksOnlyAboutAQuietOpenJob(t *testing.T) {
	w := newWorld(t, true)
	source := New(w.opts)
	poll := func(after time.Duration, job string) cluster.Update {
		req := w.request(8)
		req.Now, req.Job = req.Now.Add(after), job
		u, err := source.Poll(t.Context(), req)
		expect.OK(t, err)
		return u
	}
	logged := func(ago time.Duration) {
		w.log = &cluster.JobLog{Origin: &cluster.Origin{At: time.Now()}, SteppedAt: time.Now().Add(-ago)}
		w.log.Steps = []cluster.Step{{Number: 1}}
	}
	poll(0, "")
	logged(time.Second)
	poll(0, w.job.ID)
	expect.Equal(t, w.logins.Load(), 0)

	logged(time.Hour)
	for _, after := range []time.Duration{0, 2 * time.Second, 50 * time.Second, 70 * time.Second} {
		poll(after, w.job.ID)
	}
	expect.Equal(t, w.queries.Load(), 2)

	logged(time.Second)
	expect.Equal(t, poll(80*time.Second, w.job.ID).Hang.Evidence, nil)
}

func TestARefusedLoginIsNotRepeated(t *testing.T) {
	w := newWorld(t, true)
	w.refuses = true
	source, req := New(w.opts), w.request(8)
	for range 2 {
		u, err := source.Poll(t.Context(), req)
		expect.OK(t, err)
		expect.Contains(t, u.Hang.Evidence[0].Summary, "not read on n0: no entry")
		req.Now = req.Now.Add(time.Hour)
	}
	expect.Equal(t, w.logins.Load(), 1)
}

// writeDumps copies real dumps of three ranks, in which rank 2 hangs, and dates them.
func (w *world) writeDumps(prefix string, at time.Time) {
	expect.OK(w.t, os.MkdirAll(filepath.Dir(prefix), 0o700))
	for rank := range 3 {
		data, err := os.ReadFile(fmt.Sprint("../../../formats/flightrecorder/testdata/waiting/rank_", rank))
		expect.OK(w.t, err)
		path := fmt.Sprint(prefix, rank)
		expect.OK(w.t, errors.Join(os.WriteFile(path, data, 0o600), os.Chtimes(path, at, at)))
	}
}

func TestDumps(t *testing.T) {
	recently := time.Now().Add(-time.Minute)
	rival := func(w *world, folder string) *cluster.Job {
		w.others = []*cluster.Job{newJob(w.job.User, folder)}
		return w.others[0]
	}
	for name, c := range map[string]struct {
		setUp func(*world)
		want  string // in the summary; empty for no evidence
	}{
		"in its folder":      {func(w *world) { w.writeDumps(w.job.WorkDir+"/it's $(here)/trace_", recently) }, "Rank 2 never issued"},
		"by its environment": {func(w *world) { w.writeDumps(w.bin+"/elsewhere/rank_", recently) }, "Rank 2 never issued"},
		"PyTorch's default":  {func(w *world) { w.writeDumps(w.bin+"/.cache/torch/comm_lib_trace_rank_", recently) }, "Rank 2 never issued"},
		"of an earlier job":  {func(w *world) { w.writeDumps(w.job.WorkDir+"/trace_", w.job.Start.Add(-time.Minute)) }, ""},
		"of either job": {func(w *world) {
			rival(w, w.job.WorkDir)
			w.writeDumps(w.job.WorkDir+"/trace_", recently)
		}, "may belong to job"},
		"beside a job in another folder": {func(w *world) {
			rival(w, w.bin)
			w.writeDumps(w.job.WorkDir+"/trace_", recently)
		}, "Rank 2 never issued"},
		"named for the other job": {func(w *world) { w.writeDumps(w.job.WorkDir+"/"+rival(w, w.job.WorkDir).ID+"-rank_", recently) }, ""},
		"named for this job": {func(w *world) {
			rival(w, w.job.WorkDir)
			w.writeDumps(w.job.WorkDir+"/"+w.job.ID+"-rank_", recently)
		}, "Rank 2 never issued"},
		"one is cut short": {func(w *world) {
			w.writeDumps(w.job.WorkDir+"/trace_", recently)
			expect.OK(w.t, os.Truncate(w.job.WorkDir+"/trace_1", 500))
		}, "trace_1: it is cut short"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, true)
			expect.OK(t, os.WriteFile(w.job.WorkDir+"/log.0", []byte("epoch 1\n"), 0o600))
			c.setUp(w)
			evidence := w.poll().Evidence[1:]
			if c.want == "" {
				expect.Equal(t, evidence, []cluster.HangEvidence{})
				return
			}
			expect.Contains(t, evidence[0].Summary, c.want)
			if evidence[0].Stuck {
				expect.Equal(t, evidence[0].Suspects, []cluster.RankProcess{{Rank: 2, Node: "n1"}})
			}
		})
	}
}

func TestStacks(t *testing.T) {
	w := newWorld(t, true)
	w.opts.Stacks = true
	expect.Contains(t, w.poll().StacksProblem, "n[0-1]: py-spy is not installed")

	w.install("py-spy", `echo 'Error: Permission Denied: Try running again with elevated permissions' >&2; exit 1`)
	expect.Contains(t, w.poll().StacksProblem, "ptrace_scope")

	w.install("py-spy", fmt.Sprintf(`echo "$*" >>%s/calls; name=barrier; [ "$3" = %d ] && name=load
echo '[{"pid": 1, "os_thread_id": 2, "thread_name": "watch", "frames": []},
{"pid": 1, "os_thread_id": 1, "thread_name": null, "frames": [{"name": "'$name'", "filename": "train.py", "line": 7}]}]'`, w.bin, w.processes[2].PID))
	w.opts.Stacks = false
	w.poll()
	_, err := os.Stat(w.bin + "/calls")
	expect.Fails(t, err, "no such file")

	w.opts.Stacks = true
	expect.Equal(t, w.poll().Stacks, []cluster.Stack{
		{Frames: []string{"load (train.py:7)"}, Processes: w.rank(2)},
		{Frames: []string{"barrier (train.py:7)"}, Processes: []cluster.RankProcess{w.rank(0)[0], w.rank(1)[0], w.rank(3)[0]}},
	})
}
