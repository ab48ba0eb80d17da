//go:build unix

package e2e

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

func TestLabResearcher(t *testing.T) {
	t.Parallel()
	lab.Start(t).Each(t, map[string]func(*testing.T, *lab.Lab){
		"MFU from the log, in the cockpit":   testLoggedMFU,
		"MFU from the comment":               testCommentedMFU,
		"goodput after a node failure":       testGoodputAfterAFailure,
		"a QOS limit is explained":           testExplained,
		"output patterns and ended jobs":     testOutputs,
		"logs that are huge, odd or private": testUnusualLogs,
		"separate output and error files":    testSeparateErrors,
		"the model is found with no flags":   testFoundModel,
		"a recording keeps no log text":      testRecordedLog,
		"srun":                               testStep,
		"PrivateData":                        testPrivateData,
		"usage agrees with sacct":            testUsage,
	})
}

// megatron imitates a Megatron job. It takes 3 s to start, 1 s for each step and 2 s to save step 4. After a restart it resumes from step 4.
const megatron = `--wrap=now() { date '+[%F %T.%6N]'; }
sleep 3; i=0
if [ -e ckpt.$SLURM_JOB_ID ]; then i=4; echo "  successfully loaded checkpoint from ckpt at iteration 4"; fi
while sleep 1; do
	i=$((i + 1))
	echo " $(now) iteration $i/ 5000 | elapsed time per iteration (ms): 1000.0 | throughput per GPU (TFLOP/s/GPU): 421.6 | lm loss: 2.4E+00 |"
	if [ $i = 4 ]; then
		echo "$(now) saving checkpoint at iteration 4 to ckpt in torch_dist format"; sleep 2; touch ckpt.$SLURM_JOB_ID
		echo "  $(now) successfully saved checkpoint from iteration 4 to ckpt"
	fi
done`

// awaitLog waits until a file in alice's home contains the text, and returns the file's contents.
func awaitLog(t *testing.T, l *lab.Lab, name, text string) (log string) {
	t.Helper()
	lab.Await(t, name+" to have "+text, func() bool {
		data, _ := os.ReadFile(l.Path("home/alice/" + name))
		log = string(data)
		return strings.Contains(log, text)
	})
	return log
}

func (u *user) job(args ...string) map[string]any {
	u.t.Helper()
	return u.report(append([]string{"job"}, args...)...).Items[0]
}

func testLoggedMFU(t *testing.T, l *lab.Lab) {
	expect.OK(t, l.SetGPUs("gpu0001", lab.Eight(lab.BusyGPU(20, 1830))))
	l.AwaitJob(t, l.Submit(t, "bob", "-w", "gpu0002", "--gres=gpu:1", "-J", "of-bob"), "RUNNING")
	id := l.Submit(t, "alice", "-w", "gpu0001", "--gres=gpu:8", "-J", "llama", "--output=%x-%j.out", megatron)
	awaitLog(t, l, "llama-"+id+".out", "iteration 3/")

	term := sshUser(t, l, "alice").configure("poll: {logs: 1s}").open()
	term.await(`Your jobs[^$]*> ` + id + ` llama alice .* 42\.6% log`) // 421.6 of 989.5
	expect.Equal(t, strings.Contains(term.screen(), "of-bob"), false)
	term.press("a").await("of-bob")
	term.press("a\r").await(`42\.6% from its log: 421\.6 TFLOP/s per GPU, of a bf16 peak of 989\.5`)
	term.await(`The log gives 42\.6%, but the GPUs' counters only ~20\.0%`)
	term.await("Step time")
	expect.OK(t, term.press("q").cmd.Wait())
}

func testCommentedMFU(t *testing.T, l *lab.Lab) {
	id := l.Submit(t, "alice", "--gres=gpu:8", "--comment=gpuctl: params=7.5B layers=32 heads=32 head_dim=128 seq_len=8192",
		"--output=/dev/null", "--error=errors.log",
		"--wrap=for i in 1 2 3; do echo it $i at 46096 tok/s >&2; done; sleep 300")
	awaitLog(t, l, "errors.log", "it 3")
	u := sshUser(t, l, "alice").configure(`logs: {formats: {mine: 'it (?P<step>\d+) at (?P<tokens_per_second>\d+) tok/s'}}` + "\nnodes: {via: none}")
	expect.Contains(t, fmt.Sprint(u.job(id)["mfu_notes"]), `"h100" may be`, "--gpu-model", "--peak-tflops")
	got := u.job(id, "--gpu-model", "h100-sxm")
	expect.Equal(t, []any{got["mfu_basis"], got["formula"], got["log_format"]}, []any{"model", "palm", "mine"})
	expect.Near(t, got["mfu_percent"].(float64), 100*(6*7.5e9+12*32*32*128*8192)*46096/8/989.5e12)
}

func testGoodputAfterAFailure(t *testing.T, l *lab.Lab) {
	id := l.Submit(t, "alice", "-N2", "--gres=gpu:8", "--output=run.log", "--open-mode=append", megatron)
	awaitLog(t, l, "run.log", "iteration 9/")
	victim := l.Run(t, "root", "squeue", "-h", "-j", id, "-o", "%B")
	l.Run(t, "root", "scontrol", "update", "nodename="+victim, "state=down", "reason=power supply")
	awaitLog(t, l, "run.log", "successfully loaded")
	lab.Await(t, "more steps", func() bool { return strings.Count(awaitLog(t, l, "run.log", ""), "iteration 7/") == 2 })
	l.Run(t, "alice", "scancel", id)
	awaitAccounting(t, l, id, "CANCELLED+")

	// Compute the expected figures from sacct's times and the log's timestamps.
	var first, second jobTimes
	_, err := fmt.Sscan(l.Run(t, "root", "sacct", "-X", "-D", "-n", "-j", id, "-o", "Eligible,Start,End"),
		&first.eligible, &first.start, &first.end, &second.eligible, &second.start, &second.end)
	expect.OK(t, err)
	log := awaitLog(t, l, "run.log", "")
	loggedAt := func(line string, nth int) float64 {
		at, err := time.ParseInLocation(time.DateTime, regexp.MustCompile(`\[(.*)\] `+line).FindAllStringSubmatch(log, -1)[nth][1], time.Local)
		expect.OK(t, err)
		return float64(at.UnixMicro()) / 1e6
	}
	startup := loggedAt("iteration 1/", 0) - 1 - first.start + loggedAt("iteration 5/", 1) - 1 - second.start
	saving := loggedAt("successfully saved", 0) - loggedAt("saving", 0)
	lost := first.end - loggedAt("successfully saved", 0)
	held := first.end - first.start + second.end - second.start
	queued := first.start - first.eligible + second.start - second.eligible
	productive := held - startup - saving - lost

	got := sshUser(t, l, "alice").job(id)
	for field, want := range map[string]float64{"runtime_goodput_percent": 100 * productive / held, "ettr_percent": 100 * productive / (held + queued)} {
		if math.Abs(got[field].(float64)-want) > 1 { // The script needs a moment between a step and its save.
			t.Errorf("%s is %v; by hand it is %v", field, got[field], want)
		}
	}
	expect.Near(t, got["lost_to_infrastructure_gpu_hours"].(float64), 16*lost/3600)
	failed := got["attempts"].([]any)[0].(map[string]any)
	expect.Equal(t, []any{got["lost_assumed_gpu_hours"], got["startup_assumed_gpu_hours"], failed["state"], failed["failed_nodes"]},
		[]any{0.0, 0.0, "node_fail", []any{victim}})
	expect.Equal(t, column(sshUser(t, l, "olga").report("goodput", "--failures", "node"), "node"), []any{victim})
}

func testExplained(t *testing.T, l *lab.Lab) {
	l.AwaitJob(t, l.Submit(t, "alice", "--qos=small", "--gres=gpu:3"), "RUNNING")
	id, u := l.Submit(t, "alice", "--qos=small", "--gres=gpu:2"), sshUser(t, l, "alice")
	lab.Await(t, "its reason", func() bool { return u.job(id)["reason"] == "QOSMaxGRESPerUser" })
	out, _ := u.run(0, "job", id)
	expect.Contains(t, strings.Join(strings.Fields(out), " "), "MaxTRESPerUser", "at most 4 GPUs for each user; 3 GPUs in use", "Nobody has to act")
}

func testOutputs(t *testing.T, l *lab.Lab) {
	const work = "--wrap=echo I am $SLURM_JOB_ID; head -c 50000000 /dev/zero | tail -n 1 | sha256sum | sleep 5"
	array := l.Run(t, "alice", "sbatch", "--parsable", "--array=3-4", "--gres=gpu:1", work)
	padded := l.Submit(t, "alice", "--gres=gpu:1", "-J", "o'dd $(name)", "--output=%u-%x-%6j-%%-%N.log", work)
	u := sshUser(t, l, "alice")
	for _, id := range []string{array + "_3", array + "_4", padded} {
		awaitAccounting(t, l, id, "COMPLETED")
		out, _ := u.run(0, "job", id)
		expect.Contains(t, out, "completed after", "I am ", "CPU on average")
	}
	summary, _ := u.run(0, "job", array)
	expect.Contains(t, summary, "2 tasks: 2 completed")
	_, stderr := u.run(1, "job", "99999")
	expect.Contains(t, stderr, "has no job 99999")

	l.Configure(t, "MinJobAge=2")
	lab.Await(t, "Slurm to forget", func() bool { return !strings.Contains(l.Run(t, "root", "squeue", "-h", "-t", "all"), "alice") })
	expect.Contains(t, fmt.Sprint(u.job(padded)["log_path"]), "alice-o'dd $(name)-")
	stranger := sshUser(t, l, "alice")
	if l.AtLeast(t, "24.05") { // Accounting stores the path from this release on.
		expect.Equal(t, stranger.job(padded)["log_path"], u.job(padded)["log_path"])
	} else {
		expect.Contains(t, fmt.Sprint(stranger.job(padded)["log_problem"]), "--log FILE")
	}
	expect.Equal(t, stranger.job(array + "_4")["log_problem"], nil)
	expect.Equal(t, stranger.job(padded, "--log", "slurm-"+array+"_3.out")["log_problem"], nil)
	_, stderr = stranger.run(1, "job", padded, "--log", "nowhere.log")
	expect.Contains(t, stderr, "nowhere.log: there is no such file")
}

func testUnusualLogs(t *testing.T, l *lab.Lab) {
	for _, node := range l.Nodes {
		expect.OK(t, l.SetGPUs(node, lab.Eight(lab.BusyGPU(45, 1830))))
	}
	const steps = "for i in 1 2 3; do echo gpuctl: step=$i tflops_per_gpu=494.75; done"
	huge := l.Submit(t, "alice", "--gres=gpu:1", "--output=huge.log", "--open-mode=append",
		"--wrap=truncate -s 10G huge.log; echo; "+steps+"; touch done.log; sleep 300")
	private := l.Submit(t, "bob", "--gres=gpu:1", "--output=private.log", "--wrap=chmod 600 private.log; "+steps+"; sleep 300")
	silent := l.Submit(t, "alice", "--gres=gpu:1", "--output=silent.log",
		`--wrap=printf '\033]0;x\007\377\n'; echo "{'loss': 2.4, 'learning_rate': 0.0003, 'epoch': 0.2}"; sleep 300`)
	awaitLog(t, l, "silent.log", "epoch")
	lab.Await(t, "the huge log", func() bool { _, err := os.Stat(l.Path("home/alice/done.log")); return err == nil })
	awaitLog(t, l, "../bob/private.log", "step=3")

	u := sshUser(t, l, "alice")
	expect.Equal(t, u.job(huge)["mfu_percent"], 50.0)
	out, stderr := u.run(0, "job", private)
	expect.Contains(t, out, "you may not read it")
	expect.Equal(t, strings.Contains(stderr, "logs"), false)
	out, _ = u.run(0, "job", silent)
	expect.Contains(t, out, "include_num_input_tokens_seen")
	expect.Equal(t, strings.ContainsAny(out, "\x1b\a"), false)
}

func testStep(t *testing.T, l *lab.Lab) {
	keys := l.Path("ssh/node-keys/alice")
	expect.OK(t, os.Rename(keys, keys+".off"))
	defer func() { expect.OK(t, os.Rename(keys+".off", keys)) }()
	for _, node := range l.Nodes {
		expect.OK(t, l.SetGPUs(node, lab.Eight(lab.BusyGPU(40, 1830))))
	}
	// The job's own step holds every CPU and GPU, and ends when the file "enough" appears.
	id := l.Submit(t, "alice", "-N2", "--exclusive", "--gres=gpu:8", "--wrap=srun --whole sh -c 'until [ -e enough ]; do sleep 0.2; done'")
	steps := func() string { return l.Run(t, "root", "squeue", "-h", "-s", "-j", id, "-o", "%j") }
	lab.Await(t, "its own step", func() bool { return strings.Contains(steps(), "sh") })
	awaitStepEnd := func() {
		lab.Await(t, "gpuctl's step to end", func() bool { return !strings.Contains(steps(), "gpuctl") })
	}

	u := sshUser(t, l, "alice").configure("poll: {scheduler: 2s}")
	_, stderr := u.run(0, "job", id)
	expect.Contains(t, stderr, "with --srun")
	_, stderr = u.run(1, "job", id, "--srun", "--read-only")
	expect.Contains(t, stderr, "read-only")
	_, stderr = sshUser(t, l, "bob").run(0, "job", id, "--srun")
	expect.Contains(t, stderr, "only in your own jobs")
	got := u.job(id, "--srun")
	expect.Equal(t, []any{got["mfu_percent"], got["mfu_gpus"]}, []any{40.0, 16.0})
	awaitStepEnd()

	term := u.open()
	term.await("> " + id)
	term.press("\r").await("i reads them from inside")
	term.press("i").await("from inside\\?")
	term.press("\r").await(`~40\.0% now, estimated from the hardware counters of 16 GPUs`)
	expect.OK(t, term.cmd.Process.Kill())
	awaitStepEnd()

	l.Run(t, "alice", "touch", "enough")
	awaitAccounting(t, l, id, "COMPLETED")
	record := l.Run(t, "root", "sacct", "-n", "-P", "-j", id, "-o", "JobName,State,ExitCode,DerivedExitCode")
	expect.Equal(t, []any{strings.Count(record, "gpuctl"), strings.Count(record, "gpuctl|COMPLETED|0:0")}, []any{2, 2})
	expect.Contains(t, record, "wrap|COMPLETED|0:0|0:0")
}

func testPrivateData(t *testing.T, l *lab.Lab) {
	l.Configure(t, "PrivateData=jobs")
	own, other := l.Submit(t, "sam", "--gres=gpu:2"), l.Submit(t, "bob", "--gres=gpu:2")
	awaitAccounting(t, l, own, "RUNNING")
	awaitAccounting(t, l, other, "RUNNING")
	u := sshUser(t, l, "sam")
	expect.Equal(t, column(u.report("jobs"), "id"), []any{own})
	for _, command := range []string{"jobs", "queue", "goodput", "usage", "status"} {
		out, stderr := u.run(0, command)
		expect.Contains(t, strings.ToLower(out+stderr), "your jobs only")
	}
	// Accounting hides nothing here. But a total that says "your jobs only" must not include other users' jobs.
	expect.Equal(t, column(u.report("usage"), "name"), []any{"lab", "sam"})
}

func testUsage(t *testing.T, l *lab.Lab) {
	sacct := func() string {
		return l.Run(t, "root", "sacct", "-a", "-X", "-D", "-n", "-P", "-s", "R,CD", "-S", "now-1days", "-E", "now",
			"-o", "JobIDRaw,State,User,ElapsedRaw,AllocTRES")
	}
	for user, gpus := range map[string]string{"alice": "8", "bob": "5"} {
		id := l.Submit(t, user, "-N2", "--gres=gpu:"+gpus, "--wrap=sleep 3")
		whole := regexp.MustCompile(`(?m)^` + id + `\|COMPLETED\|` + user + `\|.*gres/gpu=`)
		lab.Await(t, "all of job "+id+" to reach accounting, which may learn of its end first", func() bool { return whole.MatchString(sacct()) })
	}
	want := map[any]float64{}
	for _, m := range regexp.MustCompile(`(\w+)\|(\d+)\|.*gres/gpu=(\d+)`).FindAllStringSubmatch(sacct(), -1) {
		want[m[1]] += number(t, m[2]) * number(t, m[3]) / 3600
		want["lab"] += number(t, m[2]) * number(t, m[3]) / 3600
	}
	rows := sshUser(t, l, "olga").configure("usage: {prices: {h100: 3000}, currency: EUR}").report("usage").Items
	expect.Equal(t, len(rows), len(want))
	for _, row := range rows {
		expect.Near(t, 3000*want[row["name"]], row["cost"].(float64))
		if math.Abs(row["allocated_gpu_hours"].(float64)-want[row["name"]]) > 0.00051 { // The output is rounded to three decimals.
			t.Errorf("%v has %v GPU-hours, and by sacct %v", row["name"], row["allocated_gpu_hours"], want[row["name"]])
		}
	}
}
