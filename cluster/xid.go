package cluster

import (
	"slices"
	"strconv"
	"time"
)

// An Xid is an error that NVIDIA's driver reported for a GPU, or for an NVSwitch (an SXid).
// An error that a driver logs without a code has a Message instead.
type Xid struct {
	At       time.Time
	Undated  bool          // it happened at some time before At
	Uptime   time.Duration // the kernel's own timestamp, which identifies its line; 0 if there is none
	Restored bool          // it comes from the history store, and no source has reported it in this run

	Code    int
	Message DriverMessage
	Switch  bool
	Fatal   bool // the driver marked it as fatal, which it does only for some codes

	BusID, UUID string // either may be empty
	Text        string // the rest of the kernel's line, which may hold a user's process name
	Origin      *Origin
}

// A DriverMessage names a kind of error that has no code. Recordings hold these names.
type DriverMessage string

// The errors of AMD's driver, and those of NVIDIA's that are not Xids.
const (
	AMDUncorrectable DriverMessage = "amdgpu RAS error"
	AMDPoison        DriverMessage = "amdgpu poison"
	AMDDeferred      DriverMessage = "amdgpu deferred error"
	AMDBadPageLimit  DriverMessage = "amdgpu bad page limit"
	AMDPageFault     DriverMessage = "amdgpu page fault"
	AMDRingTimeout   DriverMessage = "amdgpu ring timeout"
	AMDReset         DriverMessage = "amdgpu reset"
	AMDResetFailed   DriverMessage = "amdgpu reset failure"
	AMDLost          DriverMessage = "amdgpu device lost"
	AMDPCIError      DriverMessage = "amdgpu PCI error"
	AMDOverheated    DriverMessage = "amdgpu thermal fault"
	AMDInitFailed    DriverMessage = "amdgpu init failure"

	NVIDIAInitFailed DriverMessage = "RmInitAdapter failure"
	NVIDIANoPower    DriverMessage = "NVRM power error"
)

// Name returns "Xid 79", "SXid 20034" or "amdgpu reset".
func (x *Xid) Name() string {
	switch {
	case x.Message != "":
		return string(x.Message)
	case x.Switch:
		return "SXid " + strconv.Itoa(x.Code)
	default:
		return "Xid " + strconv.Itoa(x.Code)
	}
}

// An XidKind identifies a kind of error.
type XidKind struct {
	Code    int
	Message DriverMessage
}

// Kind returns the error's code or message.
func (x *Xid) Kind() XidKind { return XidKind{x.Code, x.Message} }

// equalExceptTime reports whether two Xids differ at most in their times.
func (x *Xid) equalExceptTime(y Xid) bool {
	return x.Kind() == y.Kind() && x.BusID == y.BusID && x.UUID == y.UUID && x.Text == y.Text
}

func (x *Xid) equal(y Xid) bool { return x.At.Equal(y.At) && x.equalExceptTime(y) }

// isDatedBy reports whether y is the same error as x, with the time that x lacks.
// A time that is found in a gauge's history can be up to a minute late.
func (x *Xid) isDatedBy(y Xid) bool {
	return x.Undated && !y.Undated && x.equalExceptTime(y) && y.At.Sub(x.At) < time.Minute
}

// XidWindow is how long a node remembers its Xids.
const XidWindow = 7 * 24 * time.Hour

// mergeXids adds the Xids that are new, and returns all of them, oldest first. A source may report an Xid again. It must then give the same time,
// unless the Xid was undated and now has a time.
func mergeXids(stored, reported []Xid, now time.Time) []Xid {
	xids := slices.Clip(stored)
	for _, x := range reported {
		if now.Sub(x.At) <= XidWindow && !slices.ContainsFunc(xids, func(y Xid) bool { return !y.Restored && x.equal(y) }) {
			xids = append(xids, x)
		}
	}
	if len(xids) == len(stored) {
		return stored
	}
	added := slices.Clone(xids[len(stored):])
	xids = slices.DeleteFunc(xids, func(x Xid) bool {
		if x.Restored {
			return slices.ContainsFunc(added, x.SameAs)
		}
		return slices.ContainsFunc(added, x.isDatedBy) && !slices.ContainsFunc(reported, x.equal)
	})
	slices.SortStableFunc(xids, func(a, b Xid) int { return a.At.Compare(b.At) })
	return slices.DeleteFunc(LatestXids(xids), func(x Xid) bool { return now.Sub(x.At) > XidWindow && !x.Restored })
}

// LatestXids deletes all but the latest 100 Xids of each kind, so that a flood of one kind cannot push out another. xids must be in order of time.
func LatestXids(xids []Xid) []Xid {
	const maxPerKind = 100
	remaining := map[XidKind]int{}
	for i := range xids {
		remaining[xids[i].Kind()]++
	}
	return slices.DeleteFunc(xids, func(x Xid) bool {
		remaining[x.Kind()]--
		return remaining[x.Kind()] >= maxPerKind
	})
}
