package workshop

import (
	"fmt"
	"slices"
	"sync"

	"gpuctl/cluster/textfmt"
)

// A room holds the guests, and what the host has asked them to solve. None of its methods waits for a guest.
type room struct {
	capacity int

	mu     sync.Mutex
	round  round
	guests []*guest // in the order of joining; one who has solved the exercise stays listed after leaving
}

// A round is one scenario, from the time that the host starts it.
type round struct {
	number   int
	scenario string
	faults   []string // those that the host has injected, in order
}

// A guest is one person in the room.
type guest struct {
	name    string        // printable, and different from the others
	changed chan struct{} // has a value when the round has changed

	// The room's lock guards these.
	progress  progress
	sawAnswer bool // they asked for the debrief before the exercise was over
	left      bool
}

// join adds a guest. It returns nil if the room is full.
func (r *room) join(user string) *guest {
	r.mu.Lock()
	defer r.mu.Unlock()
	present := 0
	for _, g := range r.guests {
		if !g.left {
			present++
		}
	}
	if present >= r.capacity {
		return nil
	}
	user = textfmt.Printable(fmt.Sprintf("%.24s", user))
	g := &guest{name: user, changed: make(chan struct{}, 1)}
	for n := 2; slices.ContainsFunc(r.guests, func(other *guest) bool { return other.name == g.name }); n++ {
		g.name = fmt.Sprintf("%s (%d)", user, n)
	}
	r.guests = append(r.guests, g)
	return g
}

func (r *room) leave(g *guest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	g.left = true
	r.guests = slices.DeleteFunc(r.guests, func(g *guest) bool { return g.left && g.progress.Outcome != solved })
}

func (r *room) currentRound() round {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.round
}

// inject adds a fault to every cluster, and returns the number of guests.
func (r *room) inject(fault string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.round.faults = append(r.round.faults, fault)
	return r.announce()
}

// start gives every guest a new cluster, and returns the number of guests.
func (r *room) start(scenario string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.round = round{number: r.round.number + 1, scenario: scenario}
	return r.announce()
}

func (r *room) announce() int {
	r.guests = slices.DeleteFunc(r.guests, func(g *guest) bool { return g.left })
	for _, g := range r.guests {
		select {
		case g.changed <- struct{}{}:
		default:
		}
	}
	return len(r.guests)
}

// setProgress records how far a guest is, and returns a copy of the guest.
func (r *room) setProgress(g *guest, p progress) guest {
	r.mu.Lock()
	defer r.mu.Unlock()
	g.sawAnswer = p.Outcome == gaveUp || g.sawAnswer && p.Serial == g.progress.Serial
	g.progress = p
	return *g
}

// list returns copies of the guests.
func (r *room) list() []guest {
	r.mu.Lock()
	defer r.mu.Unlock()
	guests := make([]guest, len(r.guests))
	for i, g := range r.guests {
		guests[i] = *g
	}
	return guests
}
