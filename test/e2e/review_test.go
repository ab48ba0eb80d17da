package e2e

import (
	"strings"
	"testing"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

// Each step is a run of its own, so the last ones know of the fault only from the history.
func TestAFaultThatEndedIsInLemonsAndInTheHandover(t *testing.T) {
	t.Parallel()
	l := lab.Start(t)
	u, gpus := sshUser(t, l, "olga"), lab.Eight(lab.BusyGPU(40, 1830))
	lemon := func() map[string]any {
		t.Helper()
		items := u.report("lemons", "--filter", "node=gpu0003").Items
		if len(items) != 1 {
			t.Fatalf("lemons lists gpu0003 %d times", len(items))
		}
		return items[0]
	}
	gpus[2].NVLinksDown = 2
	expect.OK(t, l.SetGPUs("gpu0003", gpus))
	expect.Equal(t, lemon()["faults"], any(1.0))

	l.Run(t, "root", "scontrol", "update", "nodename=gpu0003", "state=drain", "reason=see ticket 4411")
	expect.Equal(t, lemon()["faults"], any(1.0))
	gpus[2].NVLinksDown = 0
	expect.OK(t, l.SetGPUs("gpu0003", gpus))
	l.Run(t, "root", "scontrol", "update", "nodename=gpu0003", "state=resume")

	var page string
	lab.Await(t, "the finding to end", func() bool {
		page, _ = u.run(0, "handover", "--since", "1h")
		return strings.Contains(page, "## Earlier findings") && !strings.Contains(page, "It may not be over") && strings.Contains(page, "| return | gpu0003 |")
	})
	expect.Contains(t, page, "- **gpu0003, critical:** GPU 2: 2 of 18 NVLinks down", "  - Evidence: ", "| drain | gpu0003 | see ticket 4411 |")
	after := lemon()
	expect.Equal(t, after["faults"], any(1.0))
	expect.Contains(t, after["reasons"].([]any)[0].(string), "2 of 18 NVLinks down", "out for")
}
