package tui

import (
	"context"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources"
)

// A callingMessenger calls a job's owner in the workshop.
type callingMessenger struct{ workshop sources.Workshop }

func (callingMessenger) Routes() (string, error) { return "the webhook", nil }

func (m callingMessenger) Send(_ context.Context, j *cluster.Job, _ string) error {
	return m.workshop.Call(j.User)
}

func TestAnIdleJobsOwnerIsToldFromItsFinding(t *testing.T) {
	workshop(t, "idle-hog", false, func(c *cockpit) {
		c.wait(30*time.Second).resize(200, 40).sees("M tell owner…").press("M").write("by noon?")
		c.sees("Tell the owner of job", "GPUs idle for", "by noon?").pause().press("enter").sees("The message about job")
		c.wait(5*time.Second).wait(30*time.Second).sees("Debrief: idle-hog", "Fixed in")
	})
}

func TestAJobIsCancelledOnlyOnceItsIDIsTyped(t *testing.T) {
	workshop(t, "idle-hog", false, func(c *cockpit) {
		id := c.wait(30 * time.Second).model.idleJob().ID
		c.press("X").sees("Cancel job "+id+"?", "scancel "+id, "GPUs idle for").pause().press("enter").sees("Type " + id + " to go ahead")
		c.write(id).press("enter").sees("Job " + id + " is cancelled")
		c.wait(5*time.Second).wait(30*time.Second).sees("Debrief: idle-hog", "Fixed in")
	})
}
