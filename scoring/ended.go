package scoring

import (
	"slices"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/jobreport"
)

// EndedJobs returns the jobs that ended within the window and have left the queue, newest first.
// Each is its job's last attempt. It has an MFU and a progress only if its log has been read.
func (a *Assessment) EndedJobs() []*Job {
	s := a.Snapshot
	if s.Accounting == nil {
		return nil
	}
	from := s.Accounting.Origin.At.Add(-a.Settings.Window)
	ended := slices.DeleteFunc(lastAttempts(visibleAttempts(s), s.Jobs()), func(j *cluster.Job) bool { return j.End.Before(from) })
	slices.SortStableFunc(ended, func(x, y *cluster.Job) int { return y.End.Compare(x.End) })
	return a.unqueued(ended)
}

// An identity is what the attempts of one job have in common. It has the user because ids wrap around.
type identity struct{ id, user string }

func identityOf(j *cluster.Job) identity {
	if j.InArray { // the scheduler's own id for a task may change when the task starts
		return identity{j.ID, j.User}
	}
	return identity{j.Key.ID, j.User}
}

// lastAttempts returns the last attempt of each job that is not in the queue. Its Restarts counts the earlier attempts.
func lastAttempts(attempts, queue []*cluster.Job) []*cluster.Job {
	position := make(map[identity]int, len(attempts))
	last := make([]*cluster.Job, 0, len(attempts))
	for _, j := range attempts {
		key := identityOf(j)
		i, seen := position[key]
		if !seen {
			position[key] = len(last)
			last = append(last, j)
			continue
		}
		earlier, later := last[i], j
		if later.Submit.Before(earlier.Submit) {
			earlier, later = later, earlier
		}
		if earlier.Key != later.Key && earlier.State != cluster.Resizing && later.Restarts <= earlier.Restarts {
			later = new(*later)
			later.Restarts = earlier.Restarts + 1
		}
		last[i] = later
	}
	for _, j := range queue {
		if i, queued := position[identityOf(j)]; queued {
			last[i] = nil
		}
	}
	return slices.DeleteFunc(last, func(j *cluster.Job) bool { return j == nil })
}

// unqueued gives figures to jobs that are not in the queue. Those without a log or a failure share one empty set of figures.
func (a *Assessment) unqueued(attempts []*cluster.Job) []*Job {
	jobs, slab, nothing := make([]*Job, len(attempts)), make([]Job, len(attempts)), new(fleet.Holding)
	for i, j := range attempts {
		slab[i] = Job{Job: j, Holding: nothing}
		jobs[i] = &slab[i]
		if log := a.Snapshot.Logs[j.Key.ID]; log != nil && !j.Start.IsZero() {
			jobs[i] = jobreport.WithLog(a.fleet, j, log, a.models.Of(j))
		}
		if stored := a.Snapshot.Past.Job(j.Key); stored != nil && !jobs[i].MFUPercent.Known {
			jobs[i] = jobs[i].Copy()
			jobs[i].RecallMFU(stored)
		}
		if failure := a.failureOf(j); failure != nil {
			jobs[i] = jobs[i].Copy()
			jobs[i].Failure = failure
		}
	}
	return jobs
}
