//go:build linux

package e2e

import (
	"cmp"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
	"gpuctl/test/lab/tmux"
)

// BenchmarkSlurm measures the cockpit of an ordinary user on the login node of a large lab, at default settings.
// With -short the lab has few jobs. That only checks that the benchmark runs.
func BenchmarkSlurm(b *testing.B) {
	s := largeSlurm{b: b, nodes: 2000, load: lab.Load{Wide: 8, Medium: 100, Small: 2000, Pending: 20000}}
	if testing.Short() {
		s.load = lab.Load{Wide: 28, Medium: 2, Small: 40, Pending: 1000}
	}
	s.lab = lab.StartLarge(b, s.nodes, s.load)
	s.lab.Run(b, "root", "install", binary, s.lab.Path("gpuctl")) // alice may run it from there.
	for b.Loop() {
		s.launches()
		term, _ := s.open()
		s.refreshes(term)
		s.views(term)
		s.filters(term)
		s.cursor(term)
		b.ReportMetric(term.Process("gpuctl").PeakMiB(b), "peak-after-keys-MiB")
		term.Close()
	}
	b.ReportMetric(0, "ns/op")
}

type largeSlurm struct {
	b     *testing.B
	lab   *lab.Lab
	nodes int
	load  lab.Load
}

func launchInTmux(b *testing.B, cmd *exec.Cmd) *tmux.Terminal {
	b.Helper()
	return tmux.Launch(b, 160, 45, cmd)
}

func (s largeSlurm) launch(args ...string) *tmux.Terminal {
	cmd, err := s.lab.Command(s.b.Context(), "alice", args...)
	expect.OK(s.b, err)
	return launchInTmux(s.b, cmd)
}

// open launches the cockpit, and returns when it shows every job. The cockpit starts with only alice's jobs, and "a" shows everyone's.
func (s largeSlurm) open() (*tmux.Terminal, time.Duration) {
	term := s.launch(s.lab.Path("gpuctl"))
	term.Await("Your jobs")
	term.Press("a")
	term.Await(s.allJobs())
	return term, time.Since(term.Launched)
}

func (s largeSlurm) allJobs() string { return `(?s)\[Jobs\].*─ ` + grouped(s.load.Jobs()) + ` ╮` }

// floor measures the least that any refresh must do: it runs the commands for nodes and for jobs in turn, and discards their output.
func (s largeSlurm) floor() (took, cpu time.Duration) {
	fields := strings.Fields(`JobID ArrayJobID ArrayTaskID HetJobID HetJobOffset State UserName Account Partition QOS PriorityLong
		NumNodes NodeList tres-alloc tres-per-job tres-per-node tres-per-task SubmitTime EligibleTime StartTime EndTime TimeLimit
		TimeUsed RestartCnt Dependency Reason Name`)
	term := s.launch("sh", "-ec", `export LC_ALL=C TZ=UTC SLURM_TIME_FORMAT=%s SLURM_BITSTR_LEN=0
		scontrol -a -d -o show node >/dev/null
		squeue -a -h -O "$0" >/dev/null
		echo finished; read -r _`, strings.Join(fields, ":|k7Qx|,")+":|k7Qx|")
	defer term.Close()
	term.Await("finished")
	took = time.Since(term.Launched)
	_, cpu = term.Process("sh").CPU(s.b)
	return took, cpu
}

// launches alternates between the cockpit and the floor, so that both see the same load on the machine.
func (s largeSlurm) launches() {
	var cockpit, floor, floorCPU []time.Duration
	for range 7 {
		took, cpu := s.floor()
		floor = append(floor, took)
		floorCPU = append(floorCPU, cpu)
		term, took := s.open()
		cockpit = append(cockpit, took)
		term.Await(`accounting \d+s`) // Otherwise slurmdbd would still be busy during the next launch.
		term.Close()
	}
	s.b.ReportMetric(median(cockpit).Seconds(), "launch-s")
	s.b.ReportMetric(median(floor).Seconds(), "floor-s")
	s.b.ReportMetric(median(floorCPU).Seconds(), "floor-cpu-s")
}

// repeats is how many times each step is measured. The median leaves out the runs that coincide with a poll or a tick of the clock.
const repeats = 11

func (s largeSlurm) views(term *tmux.Terminal) {
	times := map[string][]time.Duration{}
	for range repeats {
		for _, view := range []struct{ name, key, shows string }{
			{"overview", "1", `(?s)\[Overview\].*train-\d`},
			{"nodes", "2", `(?s)\[Nodes\].*─ ` + grouped(s.nodes) + ` ╮`},
			{"queue", "4", `(?s)\[Queue\].* ` + grouped(s.load.Pending) + ` jobs, asking`},
			{"jobs", "3", s.allJobs()},
		} {
			times[view.name] = append(times[view.name], term.Time(view.shows, view.key))
		}
	}
	for name, took := range times {
		s.b.ReportMetric(median(took).Seconds()*1000, "view-"+name+"-ms")
	}
}

// filters measures a filter on the pending jobs' name, once when it is pasted and once when its last letter is typed.
func (s largeSlurm) filters(term *tmux.Terminal) {
	narrowed := `/sweep +` + grouped(s.load.Pending) + ` of ` + grouped(s.load.Jobs())
	for name, keys := range map[string]struct{ before, timed string }{"pasted": {"", "\x1b[200~sweep\x1b[201~"}, "typed": {"swee", "p"}} {
		var took []time.Duration
		for range repeats {
			term.Press("/" + keys.before)
			term.Await("/" + keys.before + "▏")
			took = append(took, term.Time(narrowed, keys.timed))
			term.Time(s.allJobs(), "Escape")
		}
		s.b.ReportMetric(median(took).Seconds()*1000, "filter-"+name+"-ms")
	}
}

func (s largeSlurm) cursor(term *tmux.Terminal) {
	down := func() float64 {
		var written []int64
		for range repeats {
			written = append(written, term.Bytes("Down"))
		}
		return float64(median(written))
	}
	term.Press("Home")
	s.b.ReportMetric(down(), "move-B")
	term.Press(slices.Repeat([]string{"Down"}, 45)...) // Move past the last visible row.
	s.b.ReportMetric(down(), "scroll-B")
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// grouped formats a number with thousands separators, as the cockpit does.
func grouped(n int) string { return message.NewPrinter(language.English).Sprint(n) }
