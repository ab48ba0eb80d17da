package action_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/test/expect"
)

const rma = "RMA-1234 do not resume"

type reasons = map[string]string

func (r *fixture) drainByHand(node, reason string) {
	m := r.node(node)
	m.Drain, m.Reason, m.ReasonBy = true, reason, "bo"
}

func TestABulkDrainAndUndrainLeaveAnotherHold(t *testing.T) {
	for name, hold := range map[string]func(*fixture){
		"set without gpuctl": func(r *fixture) { r.drainByHand("n1", rma) },
		"set by this user":   func(r *fixture) { expect.OK(t, r.do(cluster.Drain, rma, "n1")) },
		"set by another user of the journal": func(r *fixture) {
			r.user = "bo"
			expect.OK(t, r.do(cluster.Drain, rma, "n1"))
			r.user = "ana"
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t, false)
			hold(r)
			expect.OK(t, r.do(cluster.Drain, "firmware", "n1", "n2"))
			expect.Equal(t, r.out(), reasons{"n1": rma + "; firmware", "n2": "firmware"})

			r.start(r.journal.Path, false)
			expect.OK(t, r.do(cluster.Undrain, "", "n1", "n2"))
			expect.Equal(t, r.out(), reasons{"n1": rma})
			expect.Equal(t, r.results[0].Effect, cluster.Held)
		})
	}
}

func TestUndrainRemovesOnlyWhatThisUserAdded(t *testing.T) {
	for name, c := range map[string]struct{ before, after, want string }{
		"an earlier reason":             {before: rma, want: rma},
		"a later part":                  {after: "fan; " + rma, want: rma},
		"words straight after ours":     {after: "fan, " + rma, want: "fan, " + rma},
		"Slurm's own further complaint": {after: "fan : Kill task failed", want: "fan : Kill task failed"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t, false)
			if c.before != "" {
				r.drainByHand("n1", c.before)
			}
			expect.OK(t, r.do(cluster.Drain, "fan", "n1"))
			if c.after != "" {
				r.drainByHand("n1", c.after)
			}
			expect.Fails(t, r.do(cluster.Undrain, "", "n1"), c.want, "--force")
			expect.Equal(t, r.out(), reasons{"n1": c.want})
			expect.OK(t, r.force(cluster.Undrain, "", "n1"))
			expect.Equal(t, r.out(), reasons{})
		})
	}
}

func TestACordonWithNoReasonIsAHoldToo(t *testing.T) {
	r := newFixture(t, false)
	r.drainByHand("n1", "")
	expect.OK(t, r.do(cluster.Drain, "fan", "n1"))
	expect.Fails(t, r.do(cluster.Undrain, "", "n1"), "no reason given")
	expect.Equal(t, r.out(), reasons{"n1": ""})
}

func TestANodeThatOnlyOthersDrainedReturnsOnlyIfNamedAlone(t *testing.T) {
	r := newFixture(t, false)
	r.drainByHand("n1", rma)
	expect.OK(t, r.do(cluster.Drain, "fan", "n2"))
	expect.OK(t, r.do(cluster.Undrain, "", "n1", "n2"))
	expect.Equal(t, r.out(), reasons{"n1": rma})
	expect.OK(t, r.do(cluster.Undrain, "", "n1"))
	expect.Equal(t, r.out(), reasons{})
}

func TestOwnReasonsAndSlurmsNotesDoNotBlockAnUndrain(t *testing.T) {
	r := newFixture(t, false)
	expect.OK(t, r.do(cluster.Drain, "fan; bay 3", "n1"))
	expect.OK(t, r.do(cluster.Reboot, "new firmware", "n1"))
	r.node("n1").Reason += " : reboot issued : reboot complete"
	expect.OK(t, r.do(cluster.Undrain, "", "n1"))
	expect.Equal(t, r.out(), reasons{})
}

func TestTwoOperatorsEachRemoveTheirOwn(t *testing.T) {
	r := newFixture(t, false)
	expect.OK(t, r.do(cluster.Drain, "fan", "n1"))
	r.user = "bo"
	expect.OK(t, r.do(cluster.Drain, "cable", "n1"))
	r.user = "ana"
	expect.Fails(t, r.do(cluster.Undrain, "", "n1"), "cable")
	r.user = "bo"
	expect.OK(t, r.do(cluster.Undrain, "", "n1", "n2"))
	expect.Equal(t, r.out(), reasons{})
}

func TestAReasonThatTheFirstReleaseWroteOverComesBack(t *testing.T) {
	r := newFixture(t, false)
	const common = `{"version":1,"id":"a","time":"2026-03-02T10:00:00Z",`
	expect.OK(t, os.MkdirAll(filepath.Dir(r.journal.Path), 0o700))
	expect.OK(t, os.WriteFile(r.journal.Path, []byte(
		common+`"phase":"intent","cluster":"atlas","user":"ana","action":"drain","reason":"fan","nodes":[{"name":"n1","reason":"`+rma+`"},{"name":"n2"}]}`+"\n"+
			common+`"phase":"outcome","nodes":[{"name":"n1","reason":"fan","result":"done"},{"name":"n2","reason":"fan","result":"done"}]}`+"\n"), 0o600))
	r.drainByHand("n1", "fan")
	r.drainByHand("n2", "fan")
	expect.OK(t, r.do(cluster.Undrain, "", "n1", "n2"))
	expect.Equal(t, r.out(), reasons{"n1": rma})
}

func TestUndoWorksAfterARestartAndKeepsALaterPart(t *testing.T) {
	r := newFixture(t, false)
	expect.OK(t, r.do(cluster.Drain, "fan", "n1", "n2"))
	r.drainByHand("n2", "fan; "+rma)
	r.start(r.journal.Path, false)
	r.user = "bo"
	expect.Fails(t, r.do(cluster.Undo, ""), "no drain to undo")
	r.user = "ana"
	expect.OK(t, r.do(cluster.Undo, ""))
	expect.Equal(t, r.out(), reasons{"n2": rma})
	expect.Fails(t, r.do(cluster.Undo, ""), "no drain to undo")
}

func TestAFaultyNodeIsNotReturned(t *testing.T) {
	r := newFixture(t, false)
	expect.OK(t, r.do(cluster.Drain, "x", "n1", "n2"))
	plan, err := r.Plan(t.Context(), cluster.Request{Action: cluster.Undrain, Nodes: []string{"n1"}})
	expect.OK(t, err)
	r.lost = "n1"
	_, err = r.Execute(t.Context(), plan)
	expect.Fails(t, err, "nothing was changed", "GPU 5: lost")

	expect.Fails(t, r.do(cluster.Undrain, "", "n1", "n2"), "n1", "GPU 5: lost", "--force")
	expect.Equal(t, r.out(), reasons{"n1": "x"})
	expect.OK(t, r.force(cluster.Undrain, "", "n1"))
	expect.Equal(t, r.out(), reasons{})
}

func TestANodeThatCannotBeReadIsReturnedWithAWarning(t *testing.T) {
	r := newFixture(t, false)
	expect.OK(t, r.do(cluster.Drain, "x", "n1"))
	r.unread = "n1"
	plan, err := r.Plan(t.Context(), cluster.Request{Action: cluster.Undrain, Nodes: []string{"n1"}})
	expect.OK(t, err)
	expect.Equal(t, plan.Notes[0], cluster.Note{Label: "Warning", Text: "n1 could not be read, so its health is unknown", Warns: true})
	expect.Equal(t, plan.SafeWithoutPrompt, false)
	_, err = r.Execute(t.Context(), plan)
	expect.OK(t, err)
	expect.Equal(t, r.out(), reasons{})
}

func TestOnlyANodeThatReadsHealthyResumesAfterAReboot(t *testing.T) {
	r := newFixture(t, false)
	r.lost, r.unread, r.noLog = "n1", "n2", "n5"
	r.drainByHand("n3", rma)
	plan, err := r.Plan(t.Context(), cluster.Request{Action: cluster.Reboot, Nodes: []string{"n1", "n2", "n3", "n4", "n5"}, Reason: "x"})
	expect.OK(t, err)
	resumes := map[string]bool{}
	for _, c := range plan.Changes {
		resumes[c.Node] = c.Resumes
	}
	expect.Equal(t, resumes, map[string]bool{"n1": false, "n2": false, "n3": false, "n4": true, "n5": false})
}

func TestARefusedRebootSaysThatTheNodeIsDrained(t *testing.T) {
	r := newFixture(t, false)
	r.lost = "n1"
	r.afterApply = func(context.Context) error {
		r.node("n1").Reboot, r.node("n1").Native = false, "IDLE+DRAIN"
		return errors.New("there is no RebootProgram")
	}
	expect.Fails(t, r.do(cluster.Reboot, "x", "n1"), "there is no RebootProgram; the node is now IDLE+DRAIN")
}

func TestADrainThatASourceDisputesAsksAndSaysWhy(t *testing.T) {
	r := newFixture(t, false)
	r.lost, r.denied = "n1", true
	plan, err := r.Plan(t.Context(), cluster.Request{Action: cluster.Drain, Nodes: []string{"n1"}, Reason: "x"})
	expect.OK(t, err)
	expect.Equal(t, plan.SafeWithoutPrompt, false)
	expect.Contains(t, fmt.Sprint(plan.Notes), "the sources disagree about n1")
}

func TestADrainAsksIfAPendingRebootMayLiftIt(t *testing.T) {
	r := newFixture(t, false)
	r.lost, r.node("n1").Reboot = "n1", true
	plan, err := r.Plan(t.Context(), cluster.Request{Action: cluster.Drain, Nodes: []string{"n1"}, Reason: "x"})
	expect.OK(t, err)
	expect.Equal(t, plan.SafeWithoutPrompt, false)
	expect.Contains(t, fmt.Sprint(plan.Notes), "the reboot of n1 may cancel this drain")
}

func TestTheGuardCountsTheLastHour(t *testing.T) {
	r := newFixture(t, false)
	r.drainByHand("n20", rma) // gpuctl did not drain this node, so it does not count
	expect.OK(t, r.do(cluster.Drain, "x", "n1"))
	third, err := r.Plan(t.Context(), cluster.Request{Action: cluster.Drain, Nodes: []string{"n3"}, Reason: "x"})
	expect.OK(t, err)
	r.user = "bo"
	expect.OK(t, r.do(cluster.Drain, "x", "n2"))
	_, err = r.Execute(t.Context(), third)
	expect.Fails(t, err, "counting 2 nodes that gpuctl took out of service in the last hour", "--force")
	expect.Fails(t, r.do(cluster.Reboot, "x", "n3"), "--force")
	expect.OK(t, r.do(cluster.Reboot, "x", "n1")) // already out of service

	expect.OK(t, r.do(cluster.Undrain, "", "n2"))
	expect.OK(t, r.do(cluster.Drain, "x", "n3"))
	r.now = r.now.Add(time.Hour)
	expect.OK(t, r.do(cluster.Drain, "x", "n4", "n5"))
}

func TestOneNodeAloneNeverTripsTheGuard(t *testing.T) {
	r := newFixture(t, false)
	r.machines = r.machines[:2]
	expect.OK(t, r.do(cluster.Drain, "x", "n1"))
	expect.Fails(t, r.do(cluster.Drain, "x", "n2"), "more than 10%")
}

func TestOnlyTheRecentPartOfALongJournalIsRead(t *testing.T) {
	r := newFixture(t, false)
	const line = `{"version":1,"id":"%05d","phase":"note","time":"2020-01-01T00:00:00Z","action":"unsnooze","finding":{"id":"x"}}` + "\n"
	expect.OK(t, os.MkdirAll(filepath.Dir(r.journal.Path), 0o700))
	var lines []byte
	for i := range 30_000 {
		lines = fmt.Appendf(lines, line, i)
	}
	expect.OK(t, os.WriteFile(r.journal.Path, lines, 0o600))
	first := r.journal.ReadIfChanged()
	expect.Equal(t, len(first.Records), (1<<20)/len(fmt.Sprintf(line, 0)))
	expect.Equal(t, r.journal.ReadIfChanged(), nil)

	expect.OK(t, (&fixture{fakeScheduler: r.fakeScheduler, t: t, user: "bo", now: r.now}).doOn(r.journal.Path))
	second := r.journal.ReadIfChanged()
	expect.Equal(t, second.Records[len(first.Records)].User, "bo")
	// The older copy may reach the engine last.
	merged := new(cluster.Snapshot).Merge(cluster.Update{Journal: second}).Merge(cluster.Update{Journal: first})
	expect.Equal(t, len(merged.Journal.Records), len(second.Records))
	expect.Equal(t, len(r.journalled()), 30_001)
}

func (r *fixture) doOn(journal string) error {
	r.start(journal, false)
	return r.do(cluster.Drain, "x", "n1")
}
