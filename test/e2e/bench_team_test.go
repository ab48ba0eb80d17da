//go:build linux

package e2e

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"gpuctl/internal/history/store"
	"gpuctl/test/expect"
	"gpuctl/test/lab"
	"gpuctl/test/lab/tmux"
)

// BenchmarkTeam measures an operator's cockpits on the login node of a large lab, attached to a server that has a year of history.
// The nodes are not visited, since most have no sshd. With -short the lab has few jobs.
func BenchmarkTeam(b *testing.B) {
	s := largeSlurm{b: b, nodes: 2000, load: lab.Load{Wide: 8, Medium: 100, Small: 2000, Pending: 20000}}
	if testing.Short() {
		s.load = lab.Load{Wide: 28, Medium: 2, Small: 40, Pending: 1000}
	}
	s.lab = lab.StartLarge(b, s.nodes, s.load)
	s.lab.Run(b, "root", "sacctmgr", "-i", "modify", "user", "bob", "set", "AdminLevel=Operator")
	year := s.lab.Path("home/olga/year.db")
	writeYear(b, store.New(year, "lab", "", 400*day), s.nodes, 50*s.load.Jobs())
	s.lab.Run(b, "root", "chown", "olga", year, year+".lock")
	server := startTeamServer(b, s.lab, noNodes+"history: {path: "+year+"}")
	s.lab.Run(b, "root", "chmod", "755", s.lab.Path("home/olga"), server.dir)
	lab.Await(b, "accounting", func() bool { return strings.Contains(server.read("log"), "source=accounting state=ok") })
	s.lab.Run(b, "bob", "sh", "-c", "mkdir -p .config/gpuctl && echo '"+noNodes+"' >.config/gpuctl/config.yaml")
	open := func() (*tmux.Terminal, time.Duration) {
		cmd, err := s.lab.Command(b.Context(), "bob", server.dir+"/bin/gpuctl")
		expect.OK(b, err)
		term := launchInTmux(b, cmd)
		term.Await(`(?s)\[Overview\].*train-\d`)
		return term, time.Since(term.Launched)
	}

	for b.Loop() {
		var cockpit, floor []time.Duration
		for range 7 {
			took, _ := s.floor()
			floor = append(floor, took)
			term, took := open()
			cockpit = append(cockpit, took)
			term.Close()
		}
		b.ReportMetric(median(cockpit).Seconds(), "launch-s")
		b.ReportMetric(median(floor).Seconds(), "floor-s")

		const clients, watch = 20, 2 * time.Minute
		measure := func() (serverRPCs int, meanMiB float64) {
			before, samples := s.lab.RPCs(b, "olga"), 0.0
			for start := time.Now(); time.Since(start) < watch; samples++ {
				meanMiB += server.residentMiB()
				time.Sleep(time.Second)
			}
			return s.lab.RPCs(b, "olga") - before, meanMiB / samples
		}
		aloneRPCs, aloneMiB := measure()
		before := s.lab.RPCs(b, "bob")
		for range clients {
			term, _ := open()
			defer term.Close()
		}
		sharedRPCs, sharedMiB := measure()
		b.ReportMetric(float64(s.lab.RPCs(b, "bob")-before), "client-rpcs")
		b.ReportMetric(float64(aloneRPCs), "server-rpcs-alone")
		b.ReportMetric(float64(sharedRPCs), "server-rpcs-shared")
		b.ReportMetric((sharedMiB-aloneMiB)/clients, "MiB/client")
	}
	b.ReportMetric(0, "ns/op")
}

func (s *teamServer) residentMiB() float64 {
	pages, err := strconv.ParseFloat(strings.Fields(s.lab.Run(s.t, "root", "cat", "/proc/"+s.read("pid")+"/statm"))[1], 64)
	expect.OK(s.t, err)
	return pages * float64(os.Getpagesize()) / (1 << 20)
}

// BenchmarkTeamLogins counts the logins to the lab's nodes in two minutes, without cockpits and with 20 on the Overview. One node has a fault.
func BenchmarkTeamLogins(b *testing.B) {
	l := lab.Start(b)
	expect.OK(b, l.LogXid("gpu0002", 5, 79, "GPU has fallen off the bus."))
	startTeamServer(b, l, "")
	u := newUser(b, "--ssh", "root@login", "--ssh-config", l.SSHConfig).configure("")
	u.awaitAttached()
	logins := func() (count int) {
		for _, node := range l.Nodes {
			log, err := os.ReadFile(l.Path("log/sshd-" + node + ".log"))
			expect.OK(b, err)
			count += strings.Count(string(log), "Accepted publickey")
		}
		return count
	}
	for b.Loop() {
		for _, clients := range []int{0, 20} {
			before := logins()
			start := time.Now()
			for range clients {
				u.open().await("gpu0002 GPU 5 fell off")
			}
			time.Sleep(2*time.Minute - time.Since(start))
			b.ReportMetric(float64(logins()-before), "logins-with-"+strconv.Itoa(clients))
		}
	}
	b.ReportMetric(0, "ns/op")
}
