package tui

import (
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
	"gpuctl/tui/internal/dialog"
)

// offersStep reports whether the user can start or end a job step that reads the GPUs of the job on screen.
func (m *model) offersStep() bool {
	id := m.page().job
	if id == "" || m.opts.ReadOnly {
		return false
	}
	j := m.page().selection().job
	return id == m.state.stepJobID || j != nil && present.NeedsJobStep(m.state.Assessment, j)
}

func (m *model) toggleStep() {
	switch {
	case m.state.stepJobID != "" && m.state.stepJobID == m.page().job:
		m.state.setStepJob("")
		m.actions.notify(table.Quiet, "The step is ending.")
	case m.offersStep():
		m.actions.dialog = dialog.NewStep(m.page().selection().job.Job)
	default:
		m.actions.notify(table.Quiet, "This key works only on the page of your own running job, when gpuctl cannot read its nodes.")
	}
}

// setStepJob starts a step in a job. An empty id ends the step.
func (s *viewState) setStepJob(id string) {
	s.stepJobID = id
	s.cluster.Enter(id)
}
