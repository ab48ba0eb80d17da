package connect

import (
	"context"
	"fmt"
	"testing"

	"gpuctl/cluster"
	"gpuctl/internal/config"
	"gpuctl/test/expect"
)

func TestClosingACockpitNamesTheRepairsThatItLeaves(t *testing.T) {
	var notes []string
	cn := &Connector{
		Demo:    &Demo{Scenario: "healthy", Nodes: 16, Seed: 1, Speed: 1},
		Console: Console{Notef: func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }},
	}
	req := cluster.Request{Action: cluster.Repair, Nodes: []string{"gpu0001"}}
	c, err := cn.OpenForChange(t.Context(), req)
	expect.OK(t, err)
	defer c.Close()
	c.reportPausedRepairs()
	expect.Equal(t, notes, nil)

	plan, err := c.Executor().Plan(t.Context(), req)
	expect.OK(t, err)
	_, err = c.Executor().Execute(t.Context(), plan)
	expect.OK(t, err)
	ctx, quit := context.WithCancel(t.Context())
	_, err = c.Executor().Finish(ctx, plan, func(*cluster.RepairStatus) { quit() })
	expect.Fails(t, err, "canceled")
	c.Sources.Mode = cluster.Live
	c.reportPausedRepairs()
	expect.Equal(t, notes, []string{
		"on demo, the repair of gpu0001 is paused, and no job will start there; to resume it, run `gpuctl repair gpu0001`",
	})
}

func TestTheCommandThatResumesARepairNamesItsClusterAndNoAddress(t *testing.T) {
	listed := &Connection{Config: &config.Config{Cluster: "east"}, flags: Flags{"cluster": {Value: "west"}}}
	expect.Equal(t, listed.resumeCommand("n1"), "`gpuctl repair n1 --cluster east`")
	addressed := &Connection{Config: new(config.Config), flags: Flags{"ssh": {Value: "login"}, "prometheus": {Value: "http://u:secret@localhost"}}}
	expect.Equal(t, addressed.resumeCommand("n1"), "`gpuctl repair n1` with the same --ssh and --prometheus")
}
