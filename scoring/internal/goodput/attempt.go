package goodput

import (
	"cmp"
	"slices"
	"time"

	"gpuctl/internal/cluster"
)

// An attempt is one time that a job held GPUs, with its place in a run.
type attempt struct {
	*cluster.Job
	previous *attempt
	followed bool
	inferred bool // previous is a guess
}

func heldGPUs(j *cluster.Job) bool { return !j.Start.IsZero() && j.GPUs > 0 }

// link chains attempts into runs. A requeue, which keeps the job's id, is
// certain. A resubmission is inferred from the user, name, folder and size.
func link(jobs []*cluster.Job, infer bool) []*attempt {
	var attempts []*attempt
	for _, j := range jobs {
		if heldGPUs(j) {
			attempts = append(attempts, &attempt{Job: j})
		}
	}
	slices.SortStableFunc(attempts, func(a, b *attempt) int { return cmp.Or(a.Start.Compare(b.Start), a.Submit.Compare(b.Submit)) })

	type likeness struct {
		user, name, dir string
		gpus            int
	}
	byID, alike := map[[2]string]*attempt{}, map[likeness][]*attempt{}
	for _, a := range attempts {
		id := [2]string{a.Key.ID, a.User}
		if earlier := byID[id]; earlier != nil && earlier.State != cluster.Completed && earlier.State != cluster.Cancelled {
			a.previous, earlier.followed = earlier, true
		}
		byID[id] = a
	}
	for _, a := range attempts {
		if !infer || a.InArray || slices.Contains(genericNames, a.Name) {
			continue
		}
		like := likeness{a.User, a.Name, a.WorkDir, a.GPUs}
		if at := slices.IndexFunc(alike[like], a.resumes); at >= 0 && a.previous == nil {
			a.previous, a.inferred, alike[like][at].followed = alike[like][at], true, true
			alike[like] = slices.Delete(alike[like], at, at+1)
		}
		if !a.followed && !a.End.IsZero() && a.State != cluster.Completed {
			alike[like] = append(alike[like], a)
		}
	}
	return attempts
}

// genericNames say nothing of what a job is.
var genericNames = []string{"", "bash", "sh", "zsh", "wrap", "interactive", "sbatch", "python", "allocation"}

func (a *attempt) resumes(earlier *attempt) bool {
	const within = time.Hour
	return !a.Start.Before(earlier.End) && a.Eligible.Sub(earlier.End).Abs() <= within
}

func (a *attempt) cause() Cause {
	switch a.State {
	case cluster.NodeFail, cluster.BootFail:
		return NodeFailure
	case cluster.Failed, cluster.OutOfMemory:
		return Application
	case cluster.Preempted:
		return Preemption
	case cluster.Timeout, cluster.Deadline:
		return TimeLimit
	case cluster.Requeued:
		return Requeue
	case cluster.Cancelled:
		// Long training runs are mostly ended by hand, with nothing lost.
		if a.followed {
			return Cancellation
		}
	}
	return uninterrupted
}

// phases lay an attempt out in time: waiting, restarting, working, and then the work that was lost.
type phases struct {
	gpus                                   float64
	eligible, start, working, doomed, ends time.Time
	saveShare                              float64 // of the working time
	cause                                  Cause
}

// phases takes an attempt that still runs to end at now.
func (a *attempt) phases(now time.Time, s Settings) phases {
	p := phases{gpus: float64(a.GPUs), eligible: a.Eligible, start: a.Start, ends: a.End, cause: a.cause()}
	if p.ends.IsZero() {
		p.ends = now
	}
	if p.eligible.IsZero() {
		p.eligible = p.start
	}
	var overheads cluster.Overheads
	if a.previous != nil && a.previous.State != cluster.Resizing {
		overheads.Startup = s.RestartTime
	}
	if p.cause != uninterrupted {
		overheads.Lost = s.CheckpointInterval / 2
	}
	if a.Measured != nil {
		overheads = *a.Measured
	}
	p.working = p.start.Add(min(overheads.Startup, max(0, p.ends.Sub(p.start))))
	p.doomed = p.ends.Add(-min(overheads.Lost, max(0, p.ends.Sub(p.working))))
	if working := p.doomed.Sub(p.working); working > 0 {
		p.saveShare = min(1, overheads.Saves.Seconds()/working.Seconds())
	}
	return p
}

// tally returns the part of the attempt that falls between from and to.
func (p *phases) tally(from, to time.Time) Tally {
	gpuHours := func(begin, end time.Time) float64 {
		if begin.Before(from) {
			begin = from
		}
		if end.After(to) {
			end = to
		}
		return p.gpus * max(0, end.Sub(begin).Hours())
	}
	t := Tally{Allocated: gpuHours(p.start, p.ends), Attempts: 1}
	if t.Allocated == 0 {
		return Tally{}
	}
	t.Queued, t.Restart, t.Saves = gpuHours(p.eligible, p.start), gpuHours(p.start, p.working), p.saveShare*gpuHours(p.working, p.doomed)
	if p.cause == uninterrupted {
		t.Floor = t.Productive()
	} else {
		t.LostTo[p.cause], t.Interruptions = gpuHours(p.doomed, p.ends), 1
	}
	return t
}
