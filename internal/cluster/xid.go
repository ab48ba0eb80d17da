package cluster

import (
	"slices"
	"strconv"
	"time"
)

// An Xid is an error that NVIDIA's driver reported of a GPU, or of an NVSwitch (an SXid).
type Xid struct {
	At      time.Time
	Undated bool // it happened at some time before At
	Code    int
	Switch  bool
	Fatal   bool // the driver called it so, as it does for some codes only

	BusID, UUID string // either may be empty
	Text        string // the rest of the kernel's line, which may hold a user's process name
	Origin      *Origin
}

// Name returns "Xid 79" or "SXid 20034".
func (x *Xid) Name() string {
	if x.Switch {
		return "SXid " + strconv.Itoa(x.Code)
	}
	return "Xid " + strconv.Itoa(x.Code)
}

// XidWindow is how long a node remembers its Xids.
const XidWindow = 7 * 24 * time.Hour

// mergeXids adds those that are new, and returns them oldest first. A source
// may restate an Xid, but must then give it the same time.
func mergeXids(held, seen []Xid, now time.Time) []Xid {
	const mostOfACode = 100 // so that a flood of one cannot push out another
	xids := slices.Clip(held)
	for _, x := range seen {
		same := func(h Xid) bool {
			return h.Code == x.Code && h.At.Equal(x.At) && h.BusID == x.BusID && h.UUID == x.UUID && h.Text == x.Text
		}
		if now.Sub(x.At) <= XidWindow && !slices.ContainsFunc(xids, same) {
			xids = append(xids, x)
		}
	}
	if len(xids) == len(held) {
		return held
	}
	slices.SortStableFunc(xids, func(a, b Xid) int { return a.At.Compare(b.At) })
	later := map[int]int{}
	for i := range xids {
		later[xids[i].Code]++
	}
	return slices.DeleteFunc(xids, func(x Xid) bool {
		later[x.Code]--
		return later[x.Code] >= mostOfACode || now.Sub(x.At) > XidWindow
	})
}
