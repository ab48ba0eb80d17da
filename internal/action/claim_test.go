package action_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/test/expect"
)

const lostGPU = "gpu-lost/n3"

func (r *fixture) claim(req cluster.ClaimRequest) string {
	r.t.Helper()
	done, err := r.Claim(req)
	expect.OK(r.t, err)
	return done
}

// owner returns who is on the only finding.
func (r *fixture) owner() string {
	if owner := r.assess().Findings[0].Owner; owner != nil {
		return owner.User
	}
	return ""
}

func TestAClaimIsMadeTakenOverAndGivenUpEvenWhenReadOnly(t *testing.T) {
	r := newFixture(t, true)
	r.lost = "n3"
	expect.Equal(t, r.claim(cluster.ClaimRequest{Subject: lostGPU}), "You have claimed gpu-lost/n3.")
	expect.Equal(t, r.owner(), "ana")

	r.user = "bo"
	expect.Equal(t, r.claim(cluster.ClaimRequest{Subject: lostGPU, Note: "shift change"}), "You took over gpu-lost/n3 from ana.")
	expect.Equal(t, r.assess().Findings[0].Owner.Reason, "taken over from ana: shift change")

	r.user = "ana"
	expect.Equal(t, r.claim(cluster.ClaimRequest{Subject: lostGPU, GiveUp: true}), "You have removed the claim of bo on gpu-lost/n3.")
	expect.Equal(t, r.owner(), "")
}

func TestAClaimOnAFindingDoesNotCoverItsNextOccurrence(t *testing.T) {
	r := newFixture(t, false)
	r.lost = "n3"
	r.claim(cluster.ClaimRequest{Subject: lostGPU})
	r.now = r.now.Add(time.Hour) // the fixture remembers no finding, so this one has just begun
	expect.Equal(t, r.owner(), "")
}

func TestAClaimOnANodeCoversItsFindingsUntilItEnds(t *testing.T) {
	for name, end := range map[string]func(*fixture){
		"given up":     func(r *fixture) { r.claim(cluster.ClaimRequest{Subject: "n3", GiveUp: true}) },
		"undrained":    func(r *fixture) { expect.OK(r.t, r.force(cluster.Undrain, "", "n3")) },
		"a week later": func(r *fixture) { r.now = r.now.Add(cluster.NodeClaimLasts) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t, false)
			r.claim(cluster.ClaimRequest{Subject: "n3"})
			r.lost, r.now = "n3", r.now.Add(time.Hour)
			expect.OK(t, r.do(cluster.Drain, "x", "n3"))
			expect.Equal(t, r.owner(), "ana")
			expect.Equal(t, r.assess().OutOfService()[0].Owner.User, "ana")
			end(r)
			expect.Equal(t, r.owner(), "")
		})
	}
}

func TestClaimsAndNotesLeaveSnoozesAndDrainsAlone(t *testing.T) {
	r := newFixture(t, false)
	r.lost = "n3"
	expect.OK(t, r.do(cluster.Drain, "x", "n3"))
	expect.OK(t, r.Snooze(cluster.SnoozeRequest{Finding: lostGPU, Verdict: "drain", Note: "known", For: time.Hour}))
	r.claim(cluster.ClaimRequest{Subject: lostGPU})
	expect.OK(t, r.AddNote("n3", "riser ordered"))

	s := r.assess().Snapshot
	expect.Equal(t, s.Snoozes()[lostGPU].Reason, "known")
	expect.Equal(t, s.Notes("n3")[0].Reason, "riser ordered")
	expect.Equal(t, s.AuthorOf("n3", cluster.NodeState{Reason: "x", ReasonBy: "root", ReasonAt: r.now}), "ana")
	expect.OK(t, r.do(cluster.Undo, ""))
	expect.Equal(t, r.out(), map[string]string{})

	// An older gpuctl takes any later entry with this field for the end of the snooze.
	text, err := os.ReadFile(r.journal.Path)
	expect.OK(t, err)
	expect.Equal(t, strings.Count(string(text), `"finding":{`), 1)
}

func TestAWrongClaimOrNoteIsExplained(t *testing.T) {
	r := newFixture(t, false)
	r.lost = "n3"
	r.claim(cluster.ClaimRequest{Subject: "n3"})
	for want, req := range map[string]cluster.ClaimRequest{
		"no node n99":               {Subject: "n99"},
		"findings are: gpu-lost/n3": {Subject: "xid/n1"},
		"nobody has claimed n1":     {Subject: "n1", GiveUp: true},
		"ana has claimed n3":        {Subject: lostGPU, GiveUp: true},
		"at most 1000 bytes":        {Subject: "n1", Note: strings.Repeat("x", 1001)},
	} {
		_, err := r.Claim(req)
		expect.Fails(t, err, want)
	}
	expect.Fails(t, r.AddNote("n99", "x"), "no node n99")
	expect.Fails(t, r.AddNote("n1", " "), "must not be empty")
	expect.Equal(t, r.journalled(), []string{"claim n3 done"})
}

func TestClaimsNotesAndSnoozesReachATeammate(t *testing.T) {
	ana, bo, server := newTeammate(t, "ana"), newTeammate(t, "bo"), newJournal(t)
	ana.lost, bo.lost = "n3", "n3"
	ana.claim(cluster.ClaimRequest{Subject: "n3"})
	expect.OK(t, ana.AddNote("n3", "riser ordered"))
	expect.OK(t, ana.Snooze(cluster.SnoozeRequest{Finding: lostGPU, Verdict: "drain", Note: "known", For: 90 * 24 * time.Hour}))
	ana.exchange(server)
	bo.exchange(server)

	a := bo.assess()
	expect.Equal(t, a.Findings[0].Owner.User, "ana")
	expect.Equal(t, a.Findings[0].Snooze.User, "ana")
	expect.Equal(t, a.Snapshot.Notes("n3")[0].Reason, "riser ordered")
}
