package socket

import (
	"slices"
	"sync"

	"gpuctl/cluster"
)

// maxBacklog is how many updates may wait for a client. One that falls further behind is disconnected, and attaches again.
const maxBacklog = 256

// A Broadcast hands an engine's updates to the streams. Each update is encoded once, however many streams send it.
// The zero Broadcast is ready to use.
type Broadcast struct {
	mu      sync.Mutex
	streams map[chan func() []byte]bool
}

// Add takes an update from the engine. It does not block.
func (b *Broadcast) Add(u cluster.Update) {
	b.mu.Lock()
	defer b.mu.Unlock()
	shared, ok := sharedPart(u)
	if !ok || len(b.streams) == 0 {
		return
	}
	encoded := sync.OnceValue(func() []byte { return encode(Message{Update: &shared}) })
	for stream := range b.streams {
		select {
		case stream <- encoded:
		default:
			delete(b.streams, stream)
			close(stream)
		}
	}
}

// join returns a channel of the later updates, which is closed if its reader falls behind.
func (b *Broadcast) join() chan func() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.streams == nil {
		b.streams = map[chan func() []byte]bool{}
	}
	stream := make(chan func() []byte, maxBacklog)
	b.streams[stream] = true
	return stream
}

func (b *Broadcast) leave(stream chan func() []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.streams, stream)
}

// sharedRoles are the roles of the sources whose data is the same for every operator. A viewer reads the others with their own rights.
var sharedRoles = []cluster.Role{
	cluster.SchedulerRole, cluster.AccountingRole, cluster.TelemetryRole, cluster.HistoryRole, cluster.StorageRole, cluster.ManagedRole, cluster.StoreRole,
}

func isShared(s cluster.SourceStatus) bool { return slices.Contains(sharedRoles, s.Role) }

// sharedPart lists what may be sent, so that a new kind of data stays private until it is added here.
func sharedPart(u cluster.Update) (shared cluster.Update, ok bool) {
	if u.Status == nil || !isShared(*u.Status) {
		return cluster.Update{NodeStates: u.NodeStates}, u.NodeStates != nil
	}
	return cluster.Update{
		Site: u.Site, Inventory: u.Inventory, Queue: u.Queue, Layout: u.Layout, Accounting: u.Accounting, Reports: u.Reports,
		Activity: u.Activity, Past: u.Past, Services: u.Services, Status: u.Status,
	}, true
}
