package demo

import (
	"context"
	"fmt"
	"slices"

	"gpuctl/cluster"
	"gpuctl/sources/internal/slurm"
)

// Read implements the Drainer contract.
func (s *Sim) Read(_ context.Context, nodes []string) ([]cluster.Machine, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catchUp()
	return slices.DeleteFunc(s.machines(), func(m cluster.Machine) bool { return nodes != nil && !slices.Contains(nodes, m.Name) }), nil
}

// Commands implements the Drainer contract. It returns the commands that a real Slurm cluster would get.
func (s *Sim) Commands(changes []cluster.Change) []string { return slurm.Commands(changes, "scontrol") }

// Apply implements the Drainer contract.
func (s *Sim) Apply(_ context.Context, changes []cluster.Change) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	changes = slices.Clone(changes)
	s.perform(func(s *Sim) { s.apply(changes) })
	return nil
}

func (s *Sim) apply(changes []cluster.Change) {
	for _, c := range changes {
		n := s.nodeNamed(c.Node)
		switch c.Action {
		case cluster.Drain:
			n.drain(c.Reason, operator, s.now)
		case cluster.Reboot:
			n.drain(c.Reason, operator, s.now)
			n.state.Reboot = true
			n.resumes = c.Resumes
		case cluster.Undrain:
			n.state = cluster.NodeState{}
			n.resumes, n.fixed = true, false
		case cluster.Undo:
			n.state = c.Target
		}
		if n.state.Reboot {
			s.booting = append(s.booting, n)
		}
	}
}

// May implements the Drainer contract.
func (s *Sim) May(context.Context, cluster.Action) error { return nil }

func (s *Sim) findJob(id string) (*job, error) {
	all := slices.Concat(s.running, s.pending)
	if at := slices.IndexFunc(all, func(j *job) bool { return j.ID == id }); at >= 0 {
		return all[at], nil
	}
	return nil, fmt.Errorf("the queue shows no job %s; `gpuctl jobs` lists them", id)
}

// ReadJob implements the Requeuer contract.
func (s *Sim) ReadJob(_ context.Context, id string) (*cluster.Job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j, err := s.findJob(id)
	if err != nil {
		return nil, err
	}
	return new(j.Job), nil
}

// RequeueCommand implements the Requeuer contract.
func (s *Sim) RequeueCommand(j *cluster.Job) string { return "scontrol requeue " + j.ID }

// Requeue implements the Requeuer contract.
func (s *Sim) Requeue(_ context.Context, asked *cluster.Job) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := asked.ID
	_, err := s.findJob(id)
	s.perform(func(s *Sim) {
		if j, err := s.findJob(id); err == nil && j.State == cluster.Running {
			s.requeue(j, cluster.Requeued)
		}
	})
	return err
}
