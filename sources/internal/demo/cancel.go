package demo

import (
	"context"
	"slices"

	"gpuctl/cluster"
)

// ReadToCancel implements the Canceller contract.
func (s *Sim) ReadToCancel(_ context.Context, id string) (*cluster.Job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j, err := s.findJob(id)
	if err == nil {
		return new(j.Job), nil
	}
	for _, ended := range slices.Backward(s.ended) {
		if ended.ID == id {
			return new(ended.Job), nil
		}
	}
	return nil, cluster.Marked(cluster.ErrNoJob, err.Error())
}

// CancelCommand implements the Canceller contract.
func (s *Sim) CancelCommand(j *cluster.Job) string { return "scancel " + j.ID }

// Cancel implements the Canceller contract.
func (s *Sim) Cancel(_ context.Context, asked *cluster.Job) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := asked.ID
	_, err := s.findJob(id)
	s.perform(func(s *Sim) {
		switch j, err := s.findJob(id); {
		case err != nil:
		case j.State == cluster.Running:
			s.end(j, cluster.Cancelled)
		default:
			s.pending = slices.DeleteFunc(s.pending, func(other *job) bool { return other == j })
		}
	})
	return err
}
