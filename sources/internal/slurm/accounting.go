package slurm

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
)

// The columns asked of sacct. sacct fails if its release lacks any one of them.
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
	aSLUID
	aExitCode
	aStepExitCode
	aWorkDir
	aName
	attemptColumns
)

var attemptFields = [attemptColumns]string{
	aRawID: "JobIDRaw", aID: "JobID", aUser: "User", aAccount: "Account", aPartition: "Partition", aQOS: "QOS", aState: "State",
	aSubmit: "Submit", aEligible: "Eligible", aStart: "Start", aEnd: "End", aSuspended: "Suspended", aNodeList: "NodeList",
	aAllocated: "AllocTRES", aRequested: "ReqTRES", aSLUID: "SLUID", aExitCode: "ExitCode", aStepExitCode: "DerivedExitCode",
	aWorkDir: "WorkDir", aName: "JobName",
}

func attemptFieldsOf(r release) []string {
	fields := attemptFields
	if r < firstWithSLUIDs {
		fields[aSLUID] = fields[aRawID] // a placeholder, so that the other columns keep their positions
	}
	return fields[:]
}

// Accounting is the source that reads slurmdbd: every attempt of every job, and nodes' outages.
type Accounting struct {
	client *Client
	ttl    time.Duration
	cursor Cursor

	runaways Runaways
}

// NewAccounting returns a source whose values stay fresh for ttl.
func NewAccounting(client *Client, ttl time.Duration) *Accounting {
	return &Accounting{client: client, ttl: ttl, runaways: Runaways{
		Held: func(ctx context.Context, ids []string) ([]*cluster.Job, error) {
			return client.jobsByID(ctx, ids, "--array")
		},
		SeesAll: func(s *cluster.Snapshot) bool { return !s.Site.OwnJobsOnly },
	}}
}

// notPending makes slurmdbd leave out pending jobs. They may be most of the jobs, and the queue already has them.
// R matches the jobs that ran in the window, S those that were suspended in it, and each other state those that ended so in it.
const notPending = "R,S,BF,CA,CD,DL,F,NF,OOM,PR,RQ,RS,TO"

// showAttempts uses -D, because otherwise a requeued job shows only its last attempt.
// It does not use -T, which would clip the times to the window.
func showAttempts(r release, delimiter string, w Window) command {
	return command{w.From, sacct(delimiter, attemptFieldsOf(r), "-a", "-X", "-D", "-s", notPending, "-S", w.From, "-E", w.To)}
}

func sacct(delimiter string, fields []string, options ...string) string {
	format := []string{"-n", "-p", "--noconvert", "--delimiter=" + delimiter, "-o", strings.Join(fields, ",")}
	return shell.Join(slices.Concat([]string{"sacct"}, options, format)...)
}

// Poll implements the Source contract.
func (a *Accounting) Poll(ctx context.Context, req cluster.PollRequest) (cluster.Update, error) {
	r, err := a.client.release(ctx)
	if err != nil {
		return cluster.Update{}, err
	}
	windows, full := a.cursor.Due(req)
	var attempts []*cluster.Job
	var results shell.Results
	var skipped error
	cache := new(Cache)
	for len(windows) > 0 {
		batch := windows[:min(len(windows), windowsPerScript)]
		windows = windows[len(batch):]
		var extra []command
		if full && len(windows) == 0 {
			extra = append(extra, showEvents)
		}
		var readers []*attemptReader
		readers, results, err = a.readWindows(ctx, r, cache, batch, extra...)
		if err != nil {
			return cluster.Update{}, err
		}
		for _, reader := range readers {
			read, err := reader.result()
			attempts, skipped = append(attempts, read...), cmp.Or(skipped, err)
		}
	}
	exact := a.client.found().forCluster(showAttempts(r, "|", window(req.History, 0)).line)
	records := &cluster.Accounting{
		Origin:   &cluster.Origin{Source: "accounting", Via: "sacct -a -X -D …", Exact: exact, At: req.Now, TTL: a.ttl},
		From:     req.Now.Add(-req.History),
		Attempts: Distinct(attempts),
	}
	if skipped != nil && len(records.Attempts) == 0 {
		return cluster.Update{}, skipped
	}
	if events := results.Get(showEvents.name); events.Err == nil { // if the events cannot be read, only a few criteria of the scorecard are unknown
		records.Outages = &cluster.Outages{From: recordedFrom(events.Stdout, req.Now), List: parseEvents(events.Stdout)}
	}
	a.cursor.Advance(req.Now, full)
	warning := a.runaways.Mark(ctx, records.Attempts, req.Snapshot)
	return cluster.Update{Accounting: records}, cmp.Or(skipped, warning)
}

// windowsPerScript keeps a script within the 128 KiB that Linux allows an argument, which is how it reaches a login node's shell.
const windowsPerScript = 64

// readWindows runs sacct for each window, and then the extra commands, in one script.
func (a *Accounting) readWindows(ctx context.Context, r release, cache *Cache, windows []Window, extra ...command) ([]*attemptReader, shell.Results, error) {
	delimiter := newDelimiter()
	var commands []command
	var readers []*attemptReader
	streams := map[string]io.Writer{}
	for _, w := range windows {
		cmd, reader := showAttempts(r, delimiter, w), newAttemptReader(delimiter, cache)
		commands, readers = append(commands, cmd), append(readers, reader)
		streams[cmd.name] = reader
	}
	results, err := a.client.runWith(ctx, runOptions{streams: streams}, append(commands, extra...)...)
	for _, cmd := range commands {
		if err == nil {
			_, err = output(results, cmd)
		}
	}
	return readers, results, err
}

// An attemptReader turns sacct's reply into attempts while the reply is written.
type attemptReader struct {
	recordReader
	cache    *Cache
	attempts []*cluster.Job
}

func newAttemptReader(delimiter string, cache *Cache) *attemptReader {
	r := &attemptReader{cache: cache}
	r.recordReader = newRecordReader(delimiter, attemptColumns, r.add)
	return r
}

func (a *attemptReader) add(r [][]byte) error {
	if bytes.ContainsRune(r[aRawID], '.') { // this is a step, and it repeats its job's GPUs
		return nil
	}
	field := func(column int) string { return a.cache.field(r[column]) }
	rawID := string(r[aRawID])
	f := AttemptFacts{
		JobFacts: JobFacts{
			RawID: rawID, ID: stringOr(r[aID], rawID), SLUID: stringOr(r[aSLUID], rawID),
			Name: field(aName), User: field(aUser), Account: field(aAccount), Partition: field(aPartition), QOS: field(aQOS),
			State: field(aState), NodeList: field(aNodeList), Allocated: field(aAllocated), Requested: field(aRequested),
			Submit: parseTime(r[aSubmit]), Eligible: parseTime(r[aEligible]), Start: parseTime(r[aStart]),
		},
		WorkDir: field(aWorkDir), End: parseTime(r[aEnd]), Suspended: parseDuration(field(aSuspended)),
		Status: parseExitStatus(r[aExitCode]), StepStatus: parseExitStatus(r[aStepExitCode]),
	}
	j, err := f.Job(a.cache)
	if j != nil {
		a.attempts = append(a.attempts, j)
	}
	return err
}

// result returns the attempts that could be read, with an error if any could not.
func (a *attemptReader) result() ([]*cluster.Job, error) {
	if err := a.Close(); err != nil {
		return a.attempts, fmt.Errorf("sacct: %w", err)
	}
	return a.attempts, nil
}

// parseAttempts reads a complete reply of sacct.
func parseAttempts(out, delimiter string) ([]*cluster.Job, error) {
	r := newAttemptReader(delimiter, new(Cache))
	r.scan([]byte(out), true)
	return r.result()
}
