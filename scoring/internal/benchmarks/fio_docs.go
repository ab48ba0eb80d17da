package benchmarks

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// A fioDoc is one of fio's reports in JSON.
type fioDoc struct {
	Timestamp int64
	Global    map[string]string `json:"global options"`
	Jobs      []fioEntry
	Clients   []fioEntry `json:"client_stats"`

	restates bool // it has replaced the report before it
}

type fioEntry struct {
	Name        string            `json:"jobname"`
	Group       json.Number       `json:"groupid"`
	Options     map[string]string `json:"job options"`
	Hostname    string
	ETA         float64
	Error       *int
	Read, Write *fioFlow
}

func (e *fioEntry) milliseconds() float64 { return max(e.Read.Milliseconds, e.Write.Milliseconds) }

var jsonStart = regexp.MustCompile(`(?m)^\{`)

// finalFioDocs returns each client's last report. With --status-interval there are others before it, each of all that was done so far.
func finalFioDocs(text string) (docs []*fioDoc, flaw string) {
	for _, part := range sections(jsonStart, text) {
		doc := new(fioDoc)
		if json.NewDecoder(strings.NewReader(part)).Decode(doc) != nil || doc.Timestamp <= 0 {
			return nil, "its JSON is cut short or malformed"
		}
		doc.Jobs = append(doc.Jobs, doc.Clients...)
		if slices.ContainsFunc(doc.Jobs, func(e fioEntry) bool { return e.Error == nil || e.Read == nil || e.Write == nil }) {
			return nil, "a job lacks its figures"
		}
		if last := len(docs) - 1; last >= 0 && doc.follows(docs[last]) {
			docs, doc.restates = docs[:last], true
		}
		docs = append(docs, doc)
	}
	if slices.ContainsFunc(docs, func(d *fioDoc) bool { return d.underWay() && !d.failed() }) {
		return nil, "the run did not finish"
	}
	return docs, ""
}

func (d *fioDoc) failed() bool {
	return slices.ContainsFunc(d.Jobs, func(e fioEntry) bool { return *e.Error != 0 })
}

// underWay reports whether a job had more to do. The eta is 0 already in a job's last second or so.
func (d *fioDoc) underWay() bool {
	return slices.ContainsFunc(d.Jobs, func(e fioEntry) bool { return e.ETA != 0 })
}

// timeLeft reports whether a job is short of the runtime that it was given.
func (d *fioDoc) timeLeft() bool {
	const slackMilliseconds = 20
	return slices.ContainsFunc(d.Jobs, func(e fioEntry) bool {
		seconds, _ := number(strings.TrimSuffix(cmp.Or(e.Options["runtime"], d.Global["runtime"]), "s"))
		return e.milliseconds() < 1000*seconds-slackMilliseconds
	})
}

// follows reports whether d is a later report of the same process, and not another client's.
func (d *fioDoc) follows(earlier *fioDoc) bool {
	unfinished := earlier.underWay() || earlier.timeLeft() && !d.timeLeft()
	return (unfinished || earlier.restates) && (d.failed() || !earlier.failed()) && slices.EqualFunc(d.Jobs, earlier.Jobs, func(now, was fioEntry) bool {
		return now.Name == was.Name && now.Group == was.Group && now.Hostname == was.Hostname && (unfinished || now.milliseconds() >= was.milliseconds())
	})
}
