package kubernetes

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"gpuctl/cluster"
	"gpuctl/formats/failure"
	"gpuctl/formats/trainlog"
	"gpuctl/sources/internal/joblog"
)

const (
	// maxFollowedJobs limits the jobs whose logs are read without the user opening them.
	maxFollowedJobs = 16
	// commentAnnotation on a pod describes its model, as a Slurm job's comment does.
	commentAnnotation = "gpuctl/model"
)

// Logs reads the log of the job that the user has open, and follows the logs of the largest running jobs. Poll it every second
// or two: it decides itself when each log is due.
type Logs struct {
	Source                 *Source
	Formats                *trainlog.Formats
	Interval, OpenInterval time.Duration // the time between reads of any log, and of the open job's log

	followers map[string]*follower
}

type follower struct {
	logs      []*podLog // in the order of the job's outputs
	readAt    time.Time
	lastStep  cluster.Step
	steppedAt time.Time
}

// Poll implements the Source contract. A log that cannot be read does not make the source fail.
func (l *Logs) Poll(ctx context.Context, req cluster.PollRequest) (u cluster.Update, err error) {
	r := l.Source.latest.Load()
	if r == nil {
		return u, nil // the main source reports the error
	}
	record := req.Snapshot.Record
	if req.Job != "" && (record == nil || record.ID != req.Job || !record.Origin.At.Equal(r.at)) {
		record = l.Source.record(r, req.Job)
		u.Record = record
	}
	open, wanted := l.wanted(r, req, record)
	if l.followers == nil {
		l.followers = map[string]*follower{}
	}
	maps.DeleteFunc(l.followers, func(id string, f *follower) bool {
		recent := req.Now.Sub(f.readAt) < 2*l.Interval // another viewer may have this job open
		return !recent && !slices.Contains(wanted, id) && !slices.ContainsFunc(r.queue, func(j *cluster.Job) bool { return j.Key.ID == id })
	})

	logs := make([]*cluster.JobLog, len(wanted))
	var calls errgroup.Group
	calls.SetLimit(maxConcurrentCalls)
	for i, id := range wanted {
		f, interval := cmp.Or(l.followers[id], new(follower)), l.Interval
		l.followers[id] = f
		if id == open {
			interval = min(interval, l.OpenInterval)
		}
		// If the pods have been deleted, keep what was read from them.
		if kept := r.outputs[id] == nil && req.Snapshot.Logs[id] != nil; !kept && req.Now.Sub(f.readAt) >= interval {
			f.readAt = req.Now
			calls.Go(func() error {
				logs[i] = l.read(ctx, f, r.outputs[id], req.Now)
				return nil
			})
		}
	}
	err = calls.Wait()
	u.Logs = map[string]*cluster.JobLog{}
	for i, log := range logs {
		if log != nil {
			u.Logs[wanted[i]] = log
		}
	}
	if j := req.Snapshot.StartedJob(req.Job, record); j != nil && j.MayHaveFailed() && u.Logs[j.Key.ID] != nil {
		if ending := l.followers[j.Key.ID].ending(j, u.Logs[j.Key.ID]); joblog.IsNews(ending, j, req.Snapshot) {
			u.Endings = append(u.Endings, ending)
		}
	}
	return u, err
}

// ending says how the pods' logs end.
func (f *follower) ending(j *cluster.Job, log *cluster.JobLog) *cluster.LogEnding {
	var searches []*failure.Finder
	for _, pod := range f.logs {
		searches = append(searches, &pod.errors)
	}
	return &cluster.LogEnding{Job: j.Key, ReadAt: log.Origin.At, Failure: failure.Combine(searches...), Problem: log.Problem}
}

// wanted returns the key ID of the open job, and those of all jobs whose logs should be read. Jobs in the context's namespace
// come first.
func (l *Logs) wanted(r *pollResult, req cluster.PollRequest, record *cluster.JobDetail) (open string, all []string) {
	if req.Job != "" && len(record.Attempts) > 0 {
		open = record.Attempts[0].Key.ID
		all = append(all, open)
	}
	if req.Complete && req.Job != "" {
		return open, all
	}
	var own, others []*cluster.Job
	for _, j := range r.queue {
		switch pods := r.outputs[j.Key.ID]; {
		case j.State != cluster.Running || len(pods) == 0 || j.Key.ID == open:
		case pods[0].Metadata.Namespace == l.Source.client.Namespace:
			own = append(own, j)
		default:
			others = append(others, j)
		}
	}
	for _, jobs := range [][]*cluster.Job{own, others} {
		slices.SortStableFunc(jobs, func(a, b *cluster.Job) int { return b.GPUs - a.GPUs })
		for _, j := range jobs[:min(len(jobs), maxFollowedJobs-len(all))] {
			all = append(all, j.Key.ID)
		}
	}
	return open, all
}

func (l *Logs) read(ctx context.Context, f *follower, pods []*Pod, now time.Time) *cluster.JobLog {
	const timeout = 15 * time.Second // a request to a dead kubelet hangs
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	log := &cluster.JobLog{Origin: &cluster.Origin{Source: "log", Via: "the pods' logs", At: now, TTL: 2*l.Interval + 15*time.Second}, Comment: comment(pods)}
	for i, p := range pods {
		if i == len(f.logs) {
			f.logs = append(f.logs, &podLog{parser: l.Formats.NewParser()})
		}
		f.logs[i].problem = ""
		if err := f.logs[i].read(ctx, l.Source.client, p); err != nil {
			f.logs[i].problem = err.Error()
		}
	}
	if f.logs == nil {
		log.Problem = "its pods are gone, and their logs with them; name a copy with --log FILE"
	}
	for i, candidate := range f.logs {
		if read := candidate.parser.Log(); i == 0 || joblog.Worth(read) > joblog.Worth(&log.TrainingLog) {
			log.TrainingLog = *read
			log.Path, log.Problem = candidate.path, candidate.problem
			log.Bytes, log.ModifiedAt = candidate.bytes, candidate.last
		}
	}
	if len(log.Steps) > 0 {
		if last := log.Steps[len(log.Steps)-1]; f.steppedAt.IsZero() || last.Start != f.lastStep.Start || last.Number != f.lastStep.Number {
			f.lastStep, f.steppedAt = last, log.ModifiedAt
		}
		log.SteppedAt = f.steppedAt
	}
	return log
}

func (s *Source) record(r *pollResult, id string) *cluster.JobDetail {
	record := &cluster.JobDetail{ID: id, Origin: s.origin("the pods that the API server has", r.at)}
	for _, j := range slices.Concat(r.attempts, r.queue) {
		switch {
		case j.ID == id && !j.Start.IsZero() && !slices.Contains(record.Attempts, j):
			record.Attempts = append(record.Attempts, j)
		case j.ID != id && (j.Name == id || slices.Contains(j.PodPlacement().Pods, id)):
			record.Tasks = append(record.Tasks, j.ID)
		}
	}
	record.Tasks = distinct(record.Tasks)
	return record
}

// ReadRecord implements [joblog.Scheduler], for a log that the user names.
func (s *Source) ReadRecord(ctx context.Context, id string, now time.Time) (*cluster.JobDetail, error) {
	r, err := s.read(ctx, now, 0)
	if err != nil {
		return nil, err
	}
	return s.record(r, id), nil
}

// ReadOutputs implements [joblog.Scheduler]. A pod writes to no file that gpuctl could open.
func (s *Source) ReadOutputs(_ context.Context, _ *cluster.Snapshot, jobs []*cluster.Job) (map[string]cluster.Output, error) {
	outputs := map[string]cluster.Output{}
	for _, j := range jobs {
		outputs[j.Key.ID] = cluster.Output{Comment: comment(s.latest.Load().outputs[j.Key.ID])}
	}
	return outputs, nil
}

func comment(pods []*Pod) string {
	for _, p := range pods {
		if model := p.Metadata.Annotations[commentAnnotation]; model != "" {
			return "gpuctl: " + model
		}
	}
	return ""
}
