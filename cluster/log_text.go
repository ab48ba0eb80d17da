package cluster

import (
	"maps"
	"slices"
)

// WithoutLogText returns the update without any text from a job's log. A job may print a secret in any form, so redaction cannot
// make that text safe. The numbers that were parsed from a log stay.
func (u Update) WithoutLogText() Update {
	u.Logs, u.Endings = withoutText(u.Logs), withoutLines(u.Endings)
	return u
}

// withoutText returns copies of the logs that have none of their lines.
func withoutText(logs map[string]*JobLog) map[string]*JobLog {
	copies := maps.Clone(logs)
	for id, log := range logs {
		copies[id] = new(*log)
		copies[id].Tail, copies[id].ModelName, copies[id].OutputDir = nil, "", ""
		copies[id].Other.Tail, copies[id].Found.Files, copies[id].Found.Problem, copies[id].StepsPath = nil, nil, "", ""
	}
	return copies
}

// withoutLines returns copies of the endings that do not have the line of their error.
func withoutLines(endings []*LogEnding) []*LogEnding {
	copies := slices.Clone(endings)
	for i, e := range endings {
		if e.Failure != nil {
			copies[i] = new(*e)
			copies[i].Failure = new(*e.Failure)
			copies[i].Failure.Line = ""
		}
	}
	return copies
}
