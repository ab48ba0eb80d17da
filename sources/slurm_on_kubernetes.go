package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/kubernetes"
	"gpuctl/sources/internal/slurm"
	"gpuctl/sources/internal/slurmpods"
)

// addSlurmOnKubernetes opens both systems, and merges Kubernetes's data into Slurm's feed. If the SSH host has no Slurm, it is
// only a way to reach Kubernetes.
func (o *opener) addSlurmOnKubernetes(ctx context.Context) error {
	if o.SlurmREST.URL == "" && o.lacksSlurm(ctx) {
		return o.addKubernetes()
	}
	pods, err := o.openKubernetes()
	if err != nil {
		return err
	}
	o.set.closers = append(o.set.closers, pods)
	if err := o.addSlurm(ctx); err != nil {
		return err
	}
	both := &slurmOnKubernetes{pods: pods, ttl: ttl(o.Poll.Scheduler), joined: new(slurmpods.Joined)}
	for i := range o.set.Feeds {
		switch feed := &o.set.Feeds[i]; feed.Role {
		case cluster.SchedulerRole:
			both.slurm = feed.Source
			feed.Source = both
			feed.Reads += "; with Kubernetes's nodes and pods"
			feed.Timeout += firstReadTimeout
		default:
			feed.Source = slurmJobsOnly{feed.Source}
		}
	}
	if o.Logs.Named == "" {
		o.add(Feed{
			Source: podJobsOnly{o.podLogs(pods)}, Name: "pod logs", Role: cluster.DetailRole,
			Reads: "the logs of the jobs that run as pods", Interval: time.Second, Timeout: time.Minute,
		})
	}
	o.set.Drainer = &combinedDrainer{source: both, slurm: o.set.Drainer, pods: pods.Drainer()}
	return nil
}

func (o *opener) lacksSlurm(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return slurm.NewClient(o.runner, slurm.Options{BinDir: o.Slurm.BinDir, Conf: o.Slurm.Conf}).Absent(ctx)
}

// These limit how long a poll of Slurm waits for Kubernetes. The first read lists every pod, and later ones use the watch caches.
const firstReadTimeout, laterReadTimeout = 45 * time.Second, 10 * time.Second

var errUnrelated = errors.New("none of Slurm's nodes was found on it, so only Slurm is shown; " +
	"check that this account may list the slurmd pods, and that the context is that of this Slurm")

// A slurmOnKubernetes is a source for a Slurm cluster whose nodes are Kubernetes pods.
type slurmOnKubernetes struct {
	slurm Source
	pods  *kubernetes.Source
	ttl   time.Duration
	site  *cluster.Site // Slurm's site, which its source reports only once

	mu       sync.Mutex
	tried    bool
	platform *slurmpods.Platform // nil until read
	readAt   time.Time
	joined   *slurmpods.Joined
}

// Poll implements the Source contract. If Kubernetes fails, only the data from Kubernetes is lost.
func (s *slurmOnKubernetes) Poll(ctx context.Context, req cluster.PollRequest) (cluster.Update, error) {
	var reading sync.WaitGroup
	var kubeErr error
	reading.Go(func() { kubeErr = s.readPlatform(ctx, req.Now) })
	u, err := slurmJobsOnly{s.slurm}.Poll(ctx, req)
	reading.Wait()
	s.site = cmp.Or(u.Site, s.site)
	if ctx.Err() != nil {
		return cluster.Update{}, cmp.Or(err, ctx.Err())
	}

	joined := s.latest()
	if u.Inventory != nil {
		joined = s.join(u.Inventory.Machines, req.Now)
		u.Inventory = &cluster.Inventory{Origin: u.Inventory.Origin, Machines: joined.Machines}
		if len(joined.Workers) == 0 {
			kubeErr = cmp.Or(kubeErr, errUnrelated)
		}
		if s.site != nil {
			u.Site = joined.Site(*s.site)
		}
	}
	if u.Queue != nil {
		u.Queue = &cluster.Queue{Origin: u.Queue.Origin, Jobs: slices.Concat(u.Queue.Jobs, joined.Jobs)}
	}
	if err == nil && kubeErr != nil {
		err = fmt.Errorf("the Kubernetes cluster that it runs on: %w", kubeErr)
	}
	return u, err
}

func (s *slurmOnKubernetes) readPlatform(ctx context.Context, now time.Time) error {
	s.mu.Lock()
	timeout := laterReadTimeout
	if !s.tried {
		s.tried = true
		timeout = firstReadTimeout
	}
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	platform, err := s.pods.Platform(ctx, now)
	if platform != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.platform, s.readAt = platform, now
	}
	return err
}

// join merges Slurm's nodes with the latest read of Kubernetes. If that read is stale, it keeps only the pods' placement,
// because the other data would look fresh.
func (s *slurmOnKubernetes) join(nodes []cluster.Machine, now time.Time) *slurmpods.Joined {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.platform == nil || now.Sub(s.readAt) > s.ttl {
		s.joined = s.joined.KeepPlacement(nodes)
	} else {
		s.joined = slurmpods.Join(nodes, s.platform, s.joined.Workers)
	}
	return s.joined
}

func (s *slurmOnKubernetes) latest() *slurmpods.Joined {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.joined
}
