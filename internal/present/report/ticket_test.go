package report_test

import (
	"fmt"
	"strings"
	"testing"

	"gpuctl/cluster"
	"gpuctl/internal/present/report"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

func ticketOf(node string, files map[string]string) string {
	o := clustertest.Origin("sysfs", clustertest.Noon())
	u := cluster.Update{At: o.At, Inventory: &cluster.Inventory{Origin: o, Machines: []cluster.Machine{clustertest.Machine("n1")}}}
	gpus := clustertest.GPUs("n1", o)
	gpus.GPUs[5].Readings[cluster.Lost] = o.Read(1)
	u.Reports = []cluster.Report{gpus}
	a, _ := scoring.Assess(scoring.State{}, new(cluster.Snapshot).Merge(u), scoring.DefaultSettings())
	return report.Ticket(a, &cluster.RepairStatus{
		Workflow: cluster.Workflow{Kind: cluster.Repair, Summary: "GPU 5 fell off the bus"}, Node: node, Detail: "the test failed\x1b[2J",
		Steps: []*cluster.JournalRecord{
			{Time: o.At, Action: cluster.Reset, Effect: cluster.NotDone, Detail: "In use by another client", Commands: []string{"nvidia-smi --gpu-reset"}},
			{Time: o.At, Action: cluster.Reboot, Effect: cluster.Done},
			{Time: o.At, Action: cluster.Escalate, Effect: cluster.Done},
		},
	}, files)
}

func portFiles(device int, state string) string {
	return strings.ReplaceAll(fmt.Sprintf(`DEV/node_guid:0000:0000:0000:00a%[1]d
DEV/ports/1/state:%[2]s
DEV/ports/1/link_layer:InfiniBand
DEV/ports/1/lid:0x1%[1]d
DEV/ports/1/gids/0:fe80:0000:0000:0000:0000:0000:0000:00a%[1]d
`, device, state), "DEV", fmt.Sprint("mlx5_", device))
}

func TestATicketSaysWhatWasTriedAndWhatIsAttached(t *testing.T) {
	text := ticketOf("n1", map[string]string{cluster.KernelLogOutput: "Xid 79", cluster.BugReportOutput: ""})
	expect.Contains(t, text, "Why the repair stopped", "the test failed", "GPU 5 fell off the bus",
		"reset    failed: In use by another client\n  command   nvidia-smi --gpu-reset\n", "reboot   done\n", "Xid errors", "[gpu-lost/n1]",
		"kernel-log.txt: ", "nvidia-bug-report.log.gz: ", "Not collected: the output of nvidia-smi -q.")
	for _, unwanted := range []string{"\x1b", "escalate", "Port addresses", "Drain the node"} {
		if strings.Contains(text, unwanted) {
			t.Errorf("the ticket has %q:\n%s", unwanted, text)
		}
	}
	expect.Contains(t, ticketOf("removed", nil), "gpuctl has no readings of this node", "the test failed", "Not collected: the kernel log.")
}

func TestATicketGivesOnlyTheFarEndsThatWereSeen(t *testing.T) {
	files := map[string]string{cluster.PortsOutput: portFiles(0, "4: ACTIVE") + portFiles(1, "1: DOWN") + portFiles(2, "4: ACTIVE")}
	expect.Contains(t, ticketOf("n1", files), "LID 16\n  far end   unknown: ibnetdiscover is not installed, is not allowed, or failed.")

	files[cluster.FabricOutput] = `[1](a0) 	"S-00000000000000b2"[17]		# lid 16 lmc 0 "leaf-1" lid 73 4xNDR` + "\n"
	expect.Contains(t, ticketOf("n1", files),
		"  adapter   GUID 0x00000000000000a0\n  port      GUID 0x00000000000000a0, LID 16\n"+
			`  far end   port 17 of the switch "leaf-1", GUID 0x00000000000000b2, LID 73; the link is 4xNDR`,
		"LID 17\n  far end   unknown: the port is down", "LID 18\n  far end   unknown: ibnetdiscover gave no far end")
}
