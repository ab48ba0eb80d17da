//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

func TestLabFailures(t *testing.T) {
	t.Parallel()
	lab.Start(t).Each(t, map[string]func(*testing.T, *lab.Lab){
		"an ECC error is charged to its node": testECCError,
		"an Xid explains a timeout":           testXidBehindTimeout,
		"a step fails in a completed job":     testFailedStep,
		"a private log stays private":         testPrivateFailure,
	})
}

// A cause is what a report says about why a job failed.
type cause struct {
	Kind, Nodes, Ranks string
	ExitCode           any
}

func causeOf(item map[string]any) cause {
	return cause{fmt.Sprint(item["cause_kind"]), fmt.Sprint(item["cause_nodes"]), fmt.Sprint(item["cause_ranks"]), item["exit_code"]}
}

// crashOn returns a job of two ranks. The rank on gpu0002 prints an error, and the other then prints thousands of echoes.
func crashOn(t *testing.T, l *lab.Lab, message string) (id string) {
	t.Helper()
	writeHome(t, l, map[string]string{"rank.sh": `if [ $SLURM_PROCID = 1 ]; then echo "` + message + `" >&2; exit 1; fi
sleep 1; yes 'RuntimeError: Connection closed by peer [127.0.0.12]:4242' | head -5000 >&2; exit 1`})
	return l.Submit(t, "alice", "-w", "gpu[0001-0002]", "--gres=gpu:8", "--output=%j.out", "--error=%j.err", "--wrap=sleep 2; srun --label sh rank.sh")
}

func testECCError(t *testing.T, l *lab.Lab) {
	id := crashOn(t, l, "RuntimeError: CUDA error: uncorrectable ECC error encountered")
	awaitAccounting(t, l, id, "FAILED")
	want := cause{Kind: "hardware", Nodes: "[gpu0002]", Ranks: "[1]", ExitCode: 1.0}
	alice, olga := sshUser(t, l, "alice"), sshUser(t, l, "olga")
	got := alice.job(id)
	expect.Equal(t, causeOf(got), want)
	expect.Equal(t, got["lost_to_application_gpu_hours"], 0.0)
	out, _ := alice.run(0, "job", id)
	expect.Contains(t, out, "--exclude=gpu0002", id+".err, line ")

	expect.Equal(t, causeOf(olga.report("jobs", "--since", "1h", "--filter", "id="+id).Items[0]), want)
	expect.Equal(t, column(olga.report("goodput", "--failures", "node", "--filter", "jobs="+id), "node"), []any{"gpu0002"})
	expect.Equal(t, column(olga.report("goodput", "--failures", "cause", "--filter", "jobs="+id), "cause_kind"), []any{"hardware"})
}

func testXidBehindTimeout(t *testing.T, l *lab.Lab) {
	id := crashOn(t, l, "[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9)")
	l.AwaitJob(t, id, "RUNNING")
	awaitLog(t, l, id+".err", "Watchdog")
	expect.OK(t, l.LogXid("gpu0001", 5, 79, fallenOffBus))
	awaitAccounting(t, l, id, "FAILED")
	got := sshUser(t, l, "olga").job(id)
	expect.Equal(t, causeOf(got), cause{Kind: "hardware", Nodes: "[gpu0001]", Ranks: "[]", ExitCode: 1.0})
	expect.Contains(t, fmt.Sprint(got["cause"]), "Xid 79")
}

func testFailedStep(t *testing.T, l *lab.Lab) {
	id := l.Submit(t, "alice", "--gres=gpu:1", "--output=%j.out", `--wrap=srun sh -c 'echo "OSError: [Errno 122] Disk quota exceeded"; exit 3'; echo done`)
	awaitAccounting(t, l, id, "COMPLETED")
	got := sshUser(t, l, "alice").job(id)
	expect.Equal(t, []any{got["state"], got["cause_kind"], got["exit_code"]}, []any{"completed", "storage", 3.0})
}

func testPrivateFailure(t *testing.T, l *lab.Lab) {
	id := l.Submit(t, "alice", "--gres=gpu:1", "--output=%j.out", "--wrap=echo 'KeyError: "+planted+"'; sleep 1; exit 1")
	awaitAccounting(t, l, id, "FAILED")
	olga := sshUser(t, l, "olga")
	expect.Contains(t, fmt.Sprint(olga.job(id)["cause_line"]), planted)
	path := filepath.Join(t.TempDir(), "x.rec")
	olga.run(0, "record", path, "--for", "3s", "--job", id)
	expect.Equal(t, strings.Contains(recorded(t, path), planted), false)
	expect.Equal(t, newUser(t, "--replay", path).job(id)["cause_kind"], "code")

	expect.OK(t, os.Chmod(l.Path("home/alice/"+id+".out"), 0o600))
	got := sshUser(t, l, "olga").job(id) // Her first home has the cause in its history, without the line.
	expect.Equal(t, got["cause_kind"], "unknown")
	expect.Contains(t, fmt.Sprint(got["cause_notes"]), "you may not read it")
	expect.Equal(t, strings.Contains(fmt.Sprint(got, olga.job(id), olga.report("jobs", "--since", "1h")), planted), false)
}
