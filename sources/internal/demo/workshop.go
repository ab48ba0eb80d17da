package demo

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
)

// A mailbox passes requests from the cockpit to the simulation, and the current exercise back.
// It has its own lock, because polling a large cluster holds the simulation's lock for longer than a key press may wait.
type mailbox struct {
	mu       sync.Mutex
	requests []func()
	shown    *cluster.Exercise
}

func (m *mailbox) post(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, do)
}

// handleRequests runs the requests in the mailbox, and puts the current exercise there.
func (s *Sim) handleRequests() {
	if s.exercise == nil || s.now.Before(s.start) {
		return
	}
	s.mailbox.mu.Lock()
	requests := s.mailbox.requests
	s.mailbox.requests = nil
	s.mailbox.mu.Unlock()
	for _, do := range requests {
		do()
	}
	s.mailbox.mu.Lock()
	defer s.mailbox.mu.Unlock()
	s.mailbox.shown = new(s.exercise.shown)
}

func (s *Sim) setMessage(format string, args ...any) {
	s.exercise.shown.Message, s.exercise.shown.MessageAt = fmt.Sprintf(format, args...), s.now
}

// Exercise implements the Workshop contract.
func (s *Sim) Exercise() *cluster.Exercise {
	s.mailbox.mu.Lock()
	defer s.mailbox.mu.Unlock()
	return s.mailbox.shown
}

// Conclude implements the Workshop contract.
func (s *Sim) Conclude() { s.mailbox.post(func() { s.conclude(false) }) }

// Faults implements the Workshop contract.
func (s *Sim) Faults() (names []string) {
	for _, c := range scenarios() {
		if c.kind != "" {
			names = append(names, c.name)
		}
	}
	return names
}

// Inject implements the Workshop contract.
func (s *Sim) Inject(name string) error {
	if err := checkChoice("fault", name, s.Faults()); err != nil {
		return err
	}
	s.mailbox.post(func() {
		s.perform(func(s *Sim) {
			if !s.injectScenarioFault(scenarioNamed(name)) {
				s.setMessage("Nothing was injected: there is no healthy job to break.")
			}
		})
	})
	return nil
}

func checkChoice(what, name string, choices []string) error {
	switch list := strings.Join(choices, ", "); {
	case name == "":
		return fmt.Errorf("name a %s; choose from %s", what, list)
	case !slices.Contains(choices, name):
		return fmt.Errorf("there is no %s %q; choose from %s", what, name, list)
	}
	return nil
}

// Contacts implements the Workshop contract.
func (s *Sim) Contacts() []string {
	var users []string
	for _, w := range workloads {
		users = append(users, w.user)
	}
	slices.Sort(users)
	return append([]string{"network", "storage"}, slices.Compact(users)...)
}

// Call implements the Workshop contract.
func (s *Sim) Call(contact string) error {
	const answersIn = 20 * time.Second
	if err := checkChoice("contact", contact, s.Contacts()); err != nil {
		return err
	}
	s.mailbox.post(func() {
		s.perform(func(s *Sim) {
			s.setMessage("You have called %q. Expect an answer in %s.", contact, textfmt.Duration(answersIn))
			s.scheduleEvent(s.now.Add(answersIn), func() { s.setMessage("%s: %s", contact, s.answer(contact)) })
		})
	})
	return nil
}

// answer lets a contact repair what they are responsible for, and returns their reply.
func (s *Sim) answer(contact string) string {
	switch {
	case contact == "network" && s.repair("leaf-flap"):
		return "a line card in that switch was failing. We have replaced it."
	case contact == "network":
		return "the switches are healthy. If only one port is bad, check its cable."
	case contact == "storage" && s.repair("storage-stall"):
		return "a metadata server had hung. We have switched to the standby server."
	case contact == "storage":
		return "the file systems are healthy."
	}
	reply := "all my jobs are using their GPUs."
	for _, j := range slices.Clone(s.running) {
		if j.User == contact && j.tensor == 0 {
			s.end(j, cluster.Cancelled)
			reply = "sorry, I forgot job " + j.ID + ". I have cancelled it."
		}
	}
	return reply
}

// repair removes every fault of a kind, and reports whether there was one. The jobs that the fault stalled continue.
func (s *Sim) repair(kind string) (found bool) {
	for _, n := range s.nodes {
		at := slices.IndexFunc(n.faults, func(f *fault) bool { return f.name == kind })
		if at < 0 {
			continue
		}
		found = true
		for _, j := range n.gpuJobs {
			if f := n.faults[at]; j != nil && f.stalls && !j.stuckAt.Before(f.at) {
				j.pastPhases = append(j.pastPhases, j.phase(s.now))
				j.stuckAt = time.Time{}
			}
		}
		n.faults = slices.DeleteFunc(n.faults, func(f *fault) bool { return f.name == kind })
	}
	return found
}
