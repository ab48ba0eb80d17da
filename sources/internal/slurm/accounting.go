package slurm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/sources/internal/shell"
)

// The columns asked of sacct. One that a release lacks would be fatal.
const (
	aRawID = iota
	aID
	aUser
	aAccount
	aPartition
	aQOS
	aState
	aSubmit
	aEligible
	aStart
	aEnd
	aSuspended
	aNodeList
	aAllocated
	aRequested
	aWorkDir
	aName
	attemptColumns
)

var attemptFields = [attemptColumns]string{
	aRawID: "JobIDRaw", aID: "JobID", aUser: "User", aAccount: "Account", aPartition: "Partition", aQOS: "QOS", aState: "State",
	aSubmit: "Submit", aEligible: "Eligible", aStart: "Start", aEnd: "End", aSuspended: "Suspended", aNodeList: "NodeList",
	aAllocated: "AllocTRES", aRequested: "ReqTRES", aWorkDir: "WorkDir", aName: "JobName",
}

const (
	// fullEvery bounds how long a record that reached slurmdbd late can be missed.
	fullEvery = time.Hour
	// overlap is how far each incremental read reaches back past the one before.
	overlap = 5 * time.Minute
	// slice keeps each query within a site's MaxQueryTimeRange.
	slice = 24 * time.Hour
)

// Accounting is the source that reads slurmdbd: every attempt of every job, and nodes' outages.
type Accounting struct {
	client *Client
	ttl    time.Duration

	readAt, fullAt time.Time
}

// NewAccounting returns a source whose values stay fresh for ttl.
func NewAccounting(client *Client, ttl time.Duration) *Accounting {
	return &Accounting{client: client, ttl: ttl}
}

// showAttempts uses -D, without which a requeued job shows only its last
// attempt, and no -T, which would falsify its times.
func showAttempts(delimiter string, from, to time.Duration) command {
	ago := func(d time.Duration) string {
		if d <= 0 {
			return "now"
		}
		return fmt.Sprintf("now-%dminutes", (d+time.Minute-1)/time.Minute)
	}
	return command{ago(from), sacct(delimiter, attemptFields[:], "-a", "-X", "-D", "-S", ago(from), "-E", ago(to))}
}

func sacct(delimiter string, fields []string, options ...string) string {
	return shell.Join(slices.Concat([]string{"sacct"}, options, []string{"-n", "-p", "--noconvert", "--delimiter=" + delimiter, "-o", strings.Join(fields, ",")})...)
}

// Poll implements the Source contract.
func (a *Accounting) Poll(ctx context.Context, want cluster.Want) (cluster.Update, error) {
	span, full := want.History, want.Now.Sub(a.fullAt) >= fullEvery
	if !full {
		span = min(span, want.Now.Sub(a.readAt)+overlap)
	}
	// Oldest first: "now" moves on between commands, and a later row restates an earlier one.
	delimiter := newDelimiter()
	var parts []command
	for from := span; ; from -= slice - overlap {
		if parts = append(parts, showAttempts(delimiter, from, from-slice)); from <= slice {
			break
		}
	}
	commands := parts
	if full {
		commands = append(commands[:len(commands):len(commands)], showEvents)
	}
	results, err := a.client.run(ctx, commands...)
	if err != nil {
		return cluster.Update{}, err
	}

	records := &cluster.Accounting{
		Origin: &cluster.Origin{Source: "accounting", Via: "sacct -a -X -D …", Exact: showAttempts("|", want.History, 0).line, At: want.Now, TTL: a.ttl},
		From:   want.Now.Add(-want.History),
	}
	var skipped error
	seen := map[cluster.JobKey]int{}
	for _, cmd := range parts {
		out, err := output(results, cmd)
		if err != nil {
			return cluster.Update{}, err
		}
		attempts, err := parseAttempts(out, delimiter)
		skipped = cmp.Or(skipped, err)
		for _, attempt := range attempts {
			if i, ok := seen[attempt.Key]; ok {
				records.Attempts[i] = attempt
			} else {
				seen[attempt.Key], records.Attempts = len(records.Attempts), append(records.Attempts, attempt)
			}
		}
	}
	if skipped != nil && len(records.Attempts) == 0 {
		return cluster.Update{}, skipped
	}
	if events := results.Get(showEvents.name); events.Err == nil { // without them, only a few criteria are unknown
		records.Outages = &cluster.Outages{From: recordedFrom(events.Stdout, want.Now), List: parseEvents(events.Stdout)}
	}
	if a.readAt = want.Now; full {
		a.fullAt = want.Now
	}
	return cluster.Update{Accounting: records}, skipped
}

// parseAttempts leaves out pending jobs: sacct loses sight of those that are
// held, so the queue is the one authority on them.
func parseAttempts(out, delimiter string) ([]*cluster.Job, error) {
	var attempts []*cluster.Job
	err := eachRecord(out, delimiter, attemptColumns, func(r []string) error {
		state, by := parseJobState(r[aState])
		if state == cluster.Pending || strings.Contains(r[aRawID], ".") { // a step repeats its job's GPUs
			return nil
		}
		key, err := jobKey(r[aRawID], r[aSubmit])
		if err != nil {
			return err
		}
		j := &cluster.Job{
			Key: key, ID: strings.Clone(r[aID]), Name: strings.Clone(r[aName]), WorkDir: shared(r[aWorkDir]), Tasks: 1,
			User: shared(r[aUser]), Account: shared(r[aAccount]), Partition: shared(r[aPartition]), QOS: shared(r[aQOS]),
			State: cluster.JobState(shared(string(state))), CancelledBy: shared(by), InArray: strings.Contains(r[aID], "_"),
			Submit: parseTime(r[aSubmit]), Eligible: parseTime(r[aEligible]), End: parseTime(r[aEnd]),
			GPUs: cmp.Or(gpusInTRES(r[aAllocated]), gpusInTRES(r[aRequested])),
		}
		j.Suspended = parseDuration(r[aSuspended])
		addResources(j, r[aAllocated])
		if _, tasks, folded := strings.Cut(j.ID, "_["); folded {
			j.Tasks = countTasks(strings.TrimSuffix(tasks, "]"))
		}
		if j.Nodes, err = parseHosts(strings.Clone(r[aNodeList])); err != nil {
			return err
		}
		if len(j.Nodes) > 0 { // before 22.05 a job that never ran has its End as its Start
			j.Start = parseTime(r[aStart])
		}
		attempts = append(attempts, j)
		return nil
	})
	if err != nil {
		return attempts, fmt.Errorf("sacct: %w", err)
	}
	return attempts, nil
}
