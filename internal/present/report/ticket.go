package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/scoring"
)

// attachmentName returns the name of the file beside a ticket that holds a collected output.
func attachmentName(output string) string {
	if output == cluster.BugReportOutput {
		return "nvidia-bug-report.log.gz"
	}
	return output + ".txt"
}

// attachments describes the outputs that a repair collects.
var attachments = map[string]string{
	cluster.KernelLogOutput: "the kernel log",
	cluster.GPUQueryOutput:  "the output of nvidia-smi -q",
	cluster.BugReportOutput: "the output of nvidia-bug-report.sh",
	cluster.PortsOutput:     "the addresses of the node's ports, from sysfs",
	cluster.FabricOutput:    "the output of ibnetdiscover, which names every host and switch in the subnet",
}

// Ticket returns the text of a vendor's ticket for a repair that needs a person. It is the report of [Node], with what the repair did.
// files holds the text of each output that was collected, by its name. Of the bug report, only the name is needed.
func Ticket(a *scoring.Assessment, r *cluster.RepairStatus, files map[string]string) string {
	var d document
	n := a.Node(r.Node)
	if n == nil {
		d.field("Node", r.Node+", in "+a.Snapshot.Site.Name)
		d.field("Not read", "gpuctl has no readings of this node")
	} else {
		writeNodeSummary(&d, a, n)
	}
	writeRepair(&d, r)
	if n != nil {
		writeFindings(&d, findingsOn(a, n), false) // the advice is for operators, and describes a repair that has not stopped yet
		writeNodeDetails(&d, a, n)
	}
	writePortAddresses(&d, n, files)
	writeAttachments(&d, files)
	return d.String()
}

func writeRepair(d *document, r *cluster.RepairStatus) {
	d.heading("Why the " + string(cmp.Or(r.Kind, cluster.Repair)) + " stopped")
	d.line("%s", textfmt.Printable(r.Detail))
	d.field("Fault", r.Summary)
	d.field("Ticket", r.Ticket)

	d.heading("Steps taken")
	steps := slices.DeleteFunc(slices.Clone(r.Steps), func(s *cluster.JournalRecord) bool {
		return s.Action == cluster.Escalate || s.Action == cluster.SetTicket
	})
	for _, s := range steps {
		outcome := strings.TrimSuffix(string(s.Effect)+": "+s.Detail, ": ")
		d.line("%s  %-8s %s", s.Time.Format(timeFormat), textfmt.Printable(string(s.Action)), textfmt.Printable(outcome))
		if s.Action == cluster.Reset {
			d.field("  command", strings.Join(s.Commands, "; "))
		}
	}
	if len(steps) == 0 {
		d.line("None.")
	}
}

func writeAttachments(d *document, files map[string]string) {
	d.heading("Attached files")
	for _, name := range slices.Sorted(maps.Keys(files)) {
		d.line("%s", strings.TrimSuffix(textfmt.Printable(attachmentName(name))+": "+attachments[name], ": "))
	}
	if len(files) > 0 {
		d.line("These files may contain the names of users and their programs.")
	}
	for _, name := range []string{cluster.KernelLogOutput, cluster.GPUQueryOutput, cluster.BugReportOutput} {
		if _, collected := files[name]; !collected {
			d.line("Not collected: %s.", attachments[name])
		}
	}
}
