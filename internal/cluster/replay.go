package cluster

import (
	"time"
	"unsafe"
)

// Replay is the mode of a snapshot that comes from a recording.
const Replay Mode = "replay"

// A Playback is how a replay stands.
type Playback struct {
	Start, End time.Time
	At         time.Time
	Speed      float64
	Paused     bool
	Seeking    bool // what is shown is not yet of At

	Scanned   time.Time  // how far the recording has been searched for incidents
	Incidents []Incident // oldest first
	Warning   string     // why it ends early, if it does
}

// An Incident is a moment at which a finding appeared or got graver.
type Incident struct {
	At      time.Time
	Summary string // of the costliest such finding, with its subject
	Grave   bool   // its verdict is to drain
}

// CopyFrom makes h hold what another History does, so that a replay can go back to it.
func (h *History) CopyFrom(other *History) {
	other.mu.RLock()
	copied, room, swept := make(map[SeriesKey]*series, len(other.series)), other.room, other.swept
	for key, s := range other.series {
		copied[key] = new(*s)
	}
	other.mu.RUnlock()

	h.mu.Lock()
	defer h.mu.Unlock()
	h.series, h.room, h.swept = copied, room, swept
}

// Bytes returns about how much memory h takes.
func (h *History) Bytes() int {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return len(h.series) * int(unsafe.Sizeof(series{})+unsafe.Sizeof(SeriesKey{}))
}
