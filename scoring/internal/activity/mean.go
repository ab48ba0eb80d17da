package activity

import (
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
)

// MeanSpan is about how far back the mean MFU of a job or a node reaches.
const MeanSpan = meanMinutes * time.Minute

const meanMinutes = 5

// A movingMean is the mean of a figure over the current minute and the minutes before it.
// Each reading counts for the time since the previous one, so a single reading has no mean.
type movingMean struct {
	readAt  int64 // the time of the last reading, in Unix milliseconds
	broken  bool  // the figure has been stale or unknown since then
	minutes [meanMinutes]struct{ sum, seconds float32 }
}

// with returns a mean that includes a figure, which was read at the given time. If skip is set, only time moves on.
func (m movingMean) with(f fleet.Figure, at time.Time, skip bool) movingMean {
	const maxInterval, minute = 3 * time.Minute, 60_000
	if !f.Known || f.Stale {
		m.broken = true
		return m
	}
	readAt := at.UnixMilli()
	elapsed := time.Duration(readAt-m.readAt) * time.Millisecond
	switch {
	case elapsed.Abs() > MeanSpan:
		return movingMean{readAt: readAt}
	case elapsed <= 0:
		return m
	}
	passed := min(readAt/minute-m.readAt/minute, meanMinutes)
	copy(m.minutes[passed:], m.minutes[:])
	clear(m.minutes[:passed])
	if !skip && !m.broken && elapsed <= maxInterval {
		m.minutes[0].sum += float32(f.Value * elapsed.Seconds())
		m.minutes[0].seconds += float32(elapsed.Seconds())
	}
	m.readAt, m.broken = readAt, false
	return m
}

// recent returns the mean, without an activity.
func (m movingMean) recent() fleet.Recent {
	var sum, seconds float64
	for _, minute := range m.minutes {
		sum += float64(minute.sum)
		seconds += float64(minute.seconds)
	}
	over := time.Duration(seconds * float64(time.Second)).Round(time.Second)
	if m.broken || over < time.Minute {
		return fleet.Recent{}
	}
	return fleet.Recent{MFUPercent: fleet.Figure{Value: sum / seconds, Known: true}, Over: over}
}

// countersReadAt returns the time by which the counters of all the nodes had last been read. It ignores stale readings.
func countersReadAt(now time.Time, nodes ...*fleet.Node) time.Time {
	oldest := now
	for _, n := range nodes {
		for _, g := range n.Devices {
			if !g.MFUPercent.Known || g.MFUPercent.Stale {
				continue
			}
			if at := g.Readings.Of(cluster.TensorRatio).Origin.At; at.Before(oldest) {
				oldest = at
			}
			break // a node's GPUs are read together
		}
	}
	return oldest
}

// A nodeMean is the mean MFU of a node. It starts again when the node's oldest job changes, so that a new job does not inherit idle time.
type nodeMean struct {
	name string
	job  int64 // the start of the oldest job, in Unix seconds; 0 without a job
	mfu  movingMean
}

// nodeMeans returns the means in the order of the fleet's nodes. previous is the result for an earlier fleet.
func nodeMeans(previous []nodeMean, f *fleet.Fleet, trackers map[cluster.JobKey]tracker) []nodeMean {
	means := make([]nodeMean, len(f.Nodes))
	for i, n := range f.Nodes {
		m := nodeMean{name: n.Name}
		for _, j := range n.Jobs {
			if start := j.Start.Unix(); m.job == 0 || start < m.job {
				m.job = start
			}
		}
		if i < len(previous) && previous[i].name == m.name && previous[i].job == m.job {
			m.mfu = previous[i].mfu
		}
		saving := len(n.Jobs) == 1 && !computes(n.MFUPercent) && trackers[n.Jobs[0].Key].saving
		m.mfu = m.mfu.with(n.MFUPercent, countersReadAt(f.Now, n), saving)
		means[i] = m
	}
	return means
}
