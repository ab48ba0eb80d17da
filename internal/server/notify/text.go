package notify

import (
	"fmt"
	"slices"
	"strings"

	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
)

// maxDescribed is how many changes a message describes in full. It counts the others by rule.
const maxDescribed = 5

// messageText has no markup, because Slack's and Mattermost's differ.
func messageText(clusterName string, changes []change) string {
	clusterName = escape(clusterName)
	described := min(len(changes), maxDescribed)
	var paragraphs []string
	for _, c := range changes[:described] {
		paragraphs = append(paragraphs, c.describe(clusterName))
	}
	if rest := changes[described:]; len(rest) > 0 {
		paragraphs = append(paragraphs, fmt.Sprintf("And %d more in %s. 'gpuctl findings' lists the open ones.\n%s", len(rest), clusterName, countByRule(rest)))
	}
	return strings.Join(paragraphs, "\n\n")
}

func (c change) heading() string {
	switch c.Event {
	case eventEnded:
		return "ENDED"
	case eventEscalated:
		return "NOW CRITICAL"
	default:
		return strings.ToUpper(c.Severity)
	}
}

func (c change) describe(clusterName string) string {
	title := fmt.Sprintf("%s in %s: %s: %s", c.heading(), clusterName, c.Subject, c.Summary)
	switch {
	case c.Event != eventEnded:
		return title + "\n" + c.details()
	case c.remaining != "":
		return title + "\nThe node still has another finding: " + c.remaining
	default:
		return title
	}
}

// details returns the evidence, the impact and the next step, on separate lines.
func (a *alert) details() string {
	var lines []string
	for _, e := range a.Evidence {
		lines = append(lines, "Evidence: "+e)
	}
	lines = append(lines, "Impact: "+a.Impact, "Next step: "+a.NextStep)
	if a.Owner != "" {
		lines = append(lines, "Owner: "+a.Owner)
	}
	return strings.Join(lines, "\n")
}

// countByRule returns a line for each heading and rule, in the order of the changes.
func countByRule(changes []change) string {
	var labels, lines []string
	groups := map[string][]change{}
	for _, c := range changes {
		label := c.heading() + " " + c.Rule
		if groups[label] == nil {
			labels = append(labels, label)
		}
		groups[label] = append(groups[label], c)
	}
	for _, label := range labels {
		lines = append(lines, fmt.Sprintf("%s (%d): %s", label, len(groups[label]), listSubjects(groups[label])))
	}
	return strings.Join(lines, "\n")
}

// listSubjects returns a hostlist if each change is about one node.
func listSubjects(changes []change) string {
	var nodes, subjects []string
	for _, c := range changes {
		nodes, subjects = append(nodes, c.Node), append(subjects, c.Subject)
	}
	if slices.Contains(nodes, "") {
		return textfmt.FirstFew(subjects)
	}
	return escape(hostlist.Fold(nodes))
}
