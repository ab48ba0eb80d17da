//go:build linux

package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

// TestFaults checks the behaviour that docs/operate/troubleshooting.md describes.
func TestFaults(t *testing.T) {
	lab.Start(t).Each(t, map[string]func(*testing.T, *lab.Lab){
		"servers stop and start again":      testStopped,
		"servers and a node freeze":         testFrozen,
		"the link or sshd goes silent":      testSilence,
		"slurmctld freezes during a drain":  testDrainUnanswered,
		"the login drops during a drain":    testDrainCutOff,
		"gpuctl is killed during a drain":   testDrainKilled,
		"the cockpit closes during a drain": testDrainOutlastsCockpit,
		"two operators act on one node":     testTwoOperators,
		"clocks disagree":                   testClocks,
		"the disk is full":                  testFullDisk,
		"nothing is left running":           testNothingLeft,
	})
}

const fastPolls = "poll: {scheduler: 1s, accounting: 1s, prometheus: 1s, nodes: 2s, focus: 2s}\n"

// openSources opens the Sources view, and waits until the sources are ok.
func openSources(u *user) *screenSession {
	u.t.Helper()
	term := u.open()
	term.await("4 nodes")
	return term.press("9").awaitSources("slurm ok", "accounting ok", "nodes ok")
}

// awaitSources waits until the Sources view shows all the given states at once. A state is written as "slurm ok".
func (term *screenSession) awaitSources(states ...string) *screenSession {
	term.t.Helper()
	lab.Await(term.t, fmt.Sprint("the sources to be ", states), func() bool {
		screen := term.screen()
		for _, state := range states {
			if !regexp.MustCompile(`│[ >]+` + strings.ReplaceAll(state, " ", `\W+`) + `\b`).MatchString(screen) {
				return false
			}
		}
		return true
	})
	return term
}

// expectResponsive checks that the cockpit still responds to keys and still lists the nodes.
func (term *screenSession) expectResponsive() {
	term.t.Helper()
	term.press("2").await(`(?s)\[Nodes\].*gpu0001.*gpu0004`)
	term.press("9").await(`\[Sources\]`)
}

func (term *screenSession) quit() {
	term.t.Helper()
	expect.OK(term.t, term.press("q").cmd.Wait())
}

func testStopped(t *testing.T, l *lab.Lab) {
	term := openSources(sshUser(t, l, "olga", "--prometheus", l.Prometheus).configure(fastPolls)).awaitSources("prometheus ok")

	l.Stop(t, lab.Database, lab.Monitoring)
	term.awaitSources("accounting stale", "prometheus stale", "slurm ok", "nodes ok")
	term.await("slurmdbd does not answer")
	term.await("check that Prometheus is up")
	l.Stop(t, lab.Controller)
	term.awaitSources("slurm stale", "nodes ok").await("slurmctld does not answer")
	term.expectResponsive()
	l.RestoreDaemons(t)
	term.awaitSources("slurm ok", "accounting ok", "prometheus ok")

	l.Stop(t, lab.LoginSSH)
	term.awaitSources("slurm stale", "accounting stale", "nodes stale", "prometheus ok").await("cannot reach olga@login")
	term.expectResponsive()
	l.RestoreDaemons(t)
	term.awaitSources("slurm ok", "accounting ok", "nodes ok").quit()
}

func testFrozen(t *testing.T, l *lab.Lab) {
	term := openSources(sshUser(t, l, "olga", "--prometheus", l.Prometheus).configure(fastPolls)).awaitSources("prometheus ok")

	l.Freeze(t, lab.Controller, lab.Database, lab.Monitoring, "sshd-gpu0002")
	term.awaitSources("slurm stale", "accounting stale", "prometheus stale", "nodes partial").await("nodes: gpu0002: ")
	term.expectResponsive()
	gpus := lab.Eight(lab.IdleGPU())
	gpus[5].Lost = true
	expect.OK(t, l.SetGPUs("gpu0003", gpus))
	term.press("1").await("critical gpu0003 GPU 5: lost")

	l.RestoreDaemons(t)
	term.press("9").awaitSources("slurm ok", "accounting ok", "prometheus ok", "nodes ok").quit()
}

// The keepalives need half a minute to notice the silence, so the cockpits run concurrently.
func testSilence(t *testing.T, l *lab.Lab) {
	link := l.NewLink(t)
	var cockpits []*screenSession
	for _, client := range [][2]string{{link.SSHConfig, "openssh"}, {link.SSHConfig, "native"}, {l.SSHConfig, "openssh"}} {
		u := newUser(t, "--ssh", "olga@login", "--ssh-config", client[0])
		cockpits = append(cockpits, openSources(u.configure("poll: {scheduler: 2s, accounting: 2s}\nssh: {client: "+client[1]+"}")))
	}
	link.Silence()
	l.Freeze(t, lab.LoginSSH)
	for _, term := range cockpits {
		term.awaitSources("slurm stale", "accounting stale").expectResponsive()
	}

	l.RestoreDaemons(t)
	link.Restore()
	l.Run(t, "root", "scontrol", "update", "nodename=gpu0004", "state=drain", "reason=meanwhile")
	for _, term := range cockpits {
		term.awaitSources("slurm ok", "accounting ok", "nodes ok").press("2").await("gpu0004 .*drained")
		term.quit()
	}
}
