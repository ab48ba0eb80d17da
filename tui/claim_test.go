package tui

import (
	"testing"
	"time"

	"gpuctl/test/expect"
)

func TestAClaimShowsWhereverItsFindingDoes(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.resize(80, 24).press("o").sees("Claim gpu-lost/" + faulty + "?").write("ticket 7").press("enter")
		c.sees("You have claimed gpu-lost/"+faulty, "owner you").press("enter").sees("Owner you, claimed 0s ago: ticket 7")
		c.resize(160, 45).press("1").pause().press("D 8").sees("claim gpu-lost/" + faulty).press("1").sees(faulty + " draining you")
		c.selectNode(faulty).press("o").sees("Remove your claim on gpu-lost/" + faulty + "?").press("enter").sees("removed your claim")
		expect.Equal(t, len(c.model.state.NodeOwners()), 0)
	})
}

func TestUndoingADrainKeepsTheClaim(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.selectNode(faulty).press("o enter").pause().press("D").drained(faulty).pause().press("u").drained("")
		expect.Equal(t, len(c.model.state.NodeOwners()), 1)
		c.resize(160, 45).press("8").sees("someone is working on it", "the drain was undone")
	})
}

// A teammate is a [Claimer] with another name.
type teammate struct{ Claimer }

func (teammate) User() string { return "bo" }

func TestTheDialogSaysWhoseClaimIsTakenOver(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.selectNode(faulty).press("o enter").sees("You have claimed " + faulty)
		c.model.actions.claimer = teammate{c.model.actions.claimer}
		c.press("1 o").sees("Take over gpu-lost/" + faulty + " from you?")
	})
}

func TestANoteShowsOnItsNodesPageEvenWhenReadOnly(t *testing.T) {
	story(t, setup{readOnly: true}, func(c *cockpit) {
		c.press("w enter").sees("The note is empty").write("riser ordered").press("enter enter").sees("Note you, 0s ago: riser ordered")
	})
}

func TestAReplayRefusesClaimsAndNotes(t *testing.T) {
	replaying(t, "", func(c *cockpit) {
		c.press("2 o").sees(noClaimsMessage).press("w").sees(noClaimsMessage)
	})
}

func TestAUsersKeyOrCommandReplacesOneThatYields(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		opts := c.model.opts
		opts.Controls = Controls{Keys: map[string]string{"map": "o", "top": "0"}, Programs: []Program{{Name: "note", Keys: "w", Script: "true"}}}
		expect.OK(t, opts.Check())
		var err error
		c.model, err = newModel(c.t.Context(), opts, time.Now)
		expect.OK(t, err)
		c.resize(160, 45).sees("9 Sources Lemons").press("o")
		expect.Equal(t, c.model.page().id.kind, kindMap)
	})
}
