package workshop

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"gpuctl/test/expect"
)

// BenchmarkWorkshop runs gpuctl with 30 guests, who all join at once in windows of 120×40. Each then changes the view about once a second.
// Halfway through, the host injects a fault. A key's time runs until the guest's terminal emulator shows the new view.
// The guests' clients run on the same cores as the server, so the times include them. CPU and memory are the server's and its children's.
func BenchmarkWorkshop(b *testing.B) {
	const guests, keysEach = 30, 30
	program := filepath.Join(b.TempDir(), "gpuctl")
	build := exec.CommandContext(b.Context(), "go", "build", "-o", program, "gpuctl/cmd/gpuctl")
	build.Stderr = os.Stderr
	expect.OK(b, build.Run())

	for b.Loop() {
		console := newConsole(b)
		server := exec.CommandContext(b.Context(), program, "demo", "--listen", "0")
		server.Env = []string{"HOME=" + b.TempDir()}
		server.Stdout, server.Stderr = console, console
		commands, err := server.StdinPipe()
		expect.OK(b, err)
		expect.OK(b, server.Start())
		invitation := readInvitation(console)
		stopWatching := watchMemory(server.Process.Pid)

		began := time.Now()
		terminals := make([]*terminal, guests)
		for i := range terminals {
			terminals[i] = invitation.join(b, fmt.Sprint("guest", i), 120, 40)
		}
		for _, term := range terminals {
			term.await("On call|A job has stopped")
		}
		b.ReportMetric(time.Since(began).Seconds(), "all-joined-s")

		times := make([][]time.Duration, guests)
		var typing sync.WaitGroup
		for i, term := range terminals {
			typing.Go(func() { times[i] = changeViews(term, keysEach) })
		}
		time.Sleep(keysEach * time.Second / 2)
		cpuBefore, halfway := cpuSeconds(server.Process.Pid), time.Now()
		fmt.Fprintln(commands, "inject straggler")
		typing.Wait()
		b.ReportMetric((cpuSeconds(server.Process.Pid)-cpuBefore)/time.Since(halfway).Seconds(), "server-cores")

		all := slices.Sorted(slices.Values(slices.Concat(times...)))
		for name, percent := range map[string]int{"p50": 50, "p99": 99, "max": 100} {
			b.ReportMetric(1000*all[(len(all)-1)*percent/100].Seconds(), name+"-ms")
		}
		b.ReportMetric(stopWatching()/1024, "peak-MiB")
		b.ReportMetric(0, "ns/op")
		fmt.Fprintln(commands, "quit")
		expect.OK(b, server.Wait())
	}
}

// changeViews goes back and forth between Nodes and Jobs, which redraws the whole screen. It returns the time that each key took.
func changeViews(term *terminal, keys int) (times []time.Duration) {
	views := []struct{ key, shows string }{{"2", "╭ Nodes"}, {"3", "╭ Jobs"}}
	for i := range keys {
		time.Sleep(time.Second/2 + rand.N(time.Second))
		view, pressed := views[i%len(views)], time.Now()
		term.press(view.key).find(view.shows)
		times = append(times, time.Since(pressed))
	}
	return times
}

// watchMemory samples the memory of a process and its children, until the function that it returns is called. That returns the peak in KiB.
// It adds up proportional set sizes, so the program's code, which the processes share, counts once.
func watchMemory(pid int) (stop func() float64) {
	pss, peak, result := regexp.MustCompile(`(?m)^Pss: +(\d+)`), 0.0, make(chan float64)
	go func() {
		for {
			peak = max(peak, sumOverFamily(pid, "smaps_rollup", pss))
			select {
			case result <- peak:
				return
			case <-time.After(2 * time.Second):
			}
		}
	}()
	return func() float64 { return <-result }
}

func cpuSeconds(pid int) float64 {
	const ticksPerSecond = 100
	return sumOverFamily(pid, "stat", regexp.MustCompile(`\) (?:\S+ ){11}(\d+) (\d+)`)) / ticksPerSecond // user and system time
}

// sumOverFamily adds up the numbers that a pattern's groups find in one of /proc's files, for a process and its children.
func sumOverFamily(pid int, file string, pattern *regexp.Regexp) (sum float64) {
	family := []string{strconv.Itoa(pid)}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // a thread may have ended
		family = append(family, strings.Fields(string(children))...)
	}
	for _, member := range family {
		text, _ := os.ReadFile(filepath.Join("/proc", member, file))
		if groups := pattern.FindStringSubmatch(string(text)); groups != nil {
			for _, number := range groups[1:] {
				n, _ := strconv.ParseFloat(number, 64)
				sum += n
			}
		}
	}
	return sum
}
