package store

import (
	"cmp"
	"slices"
	"time"

	"gpuctl/cluster"
)

const xidColumns = `node, at, uptime_ns, code, message, switch, fatal, bus_id, uuid, text, source, via, monitored`

// eachXid calls row with each Xid that a condition selects, oldest first.
func (t *txn) eachXid(condition string, args []any, row func(node string, x cluster.Xid)) {
	var node string
	var x cluster.Xid
	var origin cluster.Origin
	t.each(`SELECT `+xidColumns+` FROM xids WHERE `+condition+` ORDER BY at`, args, func() {
		origin.At = x.At
		x.Origin = new(origin)
		row(node, x)
	}, &node, scanTime{&x.At}, &x.Uptime, &x.Code, &x.Message, &x.Switch, &x.Fatal, &x.BusID, &x.UUID, &x.Text, &origin.Source, &origin.Via, &origin.Monitored)
}

// saveXids adds the Xids that are not stored yet. Of a flood it keeps the first few of each hour.
func (t *txn) saveXids(byNode map[string][]cluster.Xid) {
	const maxPerHour = 20
	for node, xids := range byNode {
		for _, x := range xids {
			stored, inHour := false, 0
			around := []any{node, x.Code, millis(x.At.Add(-24 * time.Hour)), millis(x.At.Add(24 * time.Hour))}
			t.eachXid(`node = ? AND code = ? AND at BETWEEN ? AND ?`, around, func(_ string, other cluster.Xid) {
				stored = stored || x.SameAs(other)
				if other.Kind() == x.Kind() && other.BusID == x.BusID && other.At.Truncate(time.Hour).Equal(x.At.Truncate(time.Hour)) {
					inHour++
				}
			})
			if !stored && inHour < maxPerHour {
				t.exec(`INSERT INTO xids (`+xidColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, node, millis(x.At), x.Uptime, x.Code,
					x.Message, x.Switch, x.Fatal, x.BusID, x.UUID, x.Text, x.Origin.Source, x.Origin.Via, x.Origin.Monitored)
			}
		}
	}
}

func (t *txn) loadXids(from time.Time) map[string][]cluster.Xid {
	byNode := map[string][]cluster.Xid{}
	t.eachXid(`at >= ?`, []any{millis(from)}, func(node string, x cluster.Xid) { byNode[node] = append(byNode[node], x) })
	for node, xids := range byNode {
		byNode[node] = slices.Clone(cluster.LatestXids(xids))
	}
	return byNode
}

var subsystemNames = []string{cluster.GPUSubsystem: "gpu", cluster.FabricSubsystem: "fabric"}

func (t *txn) saveBaselines(byNode map[string][]*cluster.Baseline) {
	const statement = `INSERT INTO baselines VALUES (?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET at = excluded.at, counters = excluded.counters WHERE excluded.at > at`
	for node, baselines := range byNode {
		for _, b := range baselines {
			t.exec(statement, node, subsystemNames[b.Subsystem], millis(b.At), t.encode(b))
		}
	}
}

func (t *txn) loadBaselines(from time.Time) map[string][]*cluster.Baseline {
	byNode := map[string][]*cluster.Baseline{}
	var node, subsystem string
	var text []byte
	t.each(`SELECT node, subsystem, counters FROM baselines WHERE at >= ?`, []any{millis(from)}, func() {
		if at := slices.Index(subsystemNames, subsystem); at >= 0 {
			b := &cluster.Baseline{Subsystem: cluster.Subsystem(at)}
			t.decode(text, b)
			byNode[node] = append(byNode[node], b)
		}
	}, &node, &subsystem, &text)
	return byNode
}

// A slot is a place for a GPU.
type slot struct{ node, busID string }

// saveGPUs records the GPUs that are new to their slots. That ends their earlier placements, and those of the GPUs that they replace.
func (t *txn) saveGPUs(seen []cluster.GPUPlacement) {
	if len(seen) == 0 {
		return
	}
	byUUID, bySlot := map[string]cluster.GPUPlacement{}, map[slot]string{}
	for _, g := range t.loadGPUs(`gone = 0`) {
		byUUID[g.UUID], bySlot[slot{g.Node, g.BusID}] = g, g.UUID
	}
	for _, g := range seen {
		stored, known := byUUID[g.UUID]
		if known && g.FirstSeen.Sub(stored.FirstSeen) < time.Millisecond { // the reading is older than the stored placement
			continue
		}
		if known && stored.Node == g.Node && (stored.BusID == g.BusID || stored.BusID == "" || g.BusID == "") {
			if stored.Serial == "" && g.Serial != "" || stored.BusID == "" && g.BusID != "" { // not every source has these
				t.exec(`UPDATE gpus SET serial = ?, bus_id = ? WHERE uuid = ? AND gone = 0`,
					cmp.Or(g.Serial, stored.Serial), cmp.Or(g.BusID, stored.BusID), g.UUID)
			}
			continue
		}
		const leave = `UPDATE gpus SET gone = ?1 WHERE uuid = ?2 AND node = ?3 AND bus_id = ?4 AND gone = 0 AND first_seen < ?1`
		if known {
			t.exec(leave, millis(g.FirstSeen), g.UUID, stored.Node, stored.BusID)
		}
		if replaced := bySlot[slot{g.Node, g.BusID}]; replaced != "" && g.BusID != "" {
			t.exec(leave, millis(g.FirstSeen), replaced, g.Node, g.BusID)
		}
		t.exec(`INSERT OR IGNORE INTO gpus VALUES (?, ?, 0, ?, ?, ?, ?)`, g.UUID, millis(g.FirstSeen), g.Node, g.BusID, g.Serial, g.Model)
	}
}

// loadMovedGPUs returns every placement of the GPUs that have left or entered a slot since from, after being in another.
func (t *txn) loadMovedGPUs(from time.Time) []cluster.GPUPlacement {
	placements := t.loadGPUs(`uuid IN (SELECT uuid FROM gpus AS earlier WHERE gone > 0 AND
		(gone >= ?1 OR EXISTS (SELECT 1 FROM gpus WHERE uuid = earlier.uuid AND first_seen >= ?1)))`, millis(from))
	slices.SortStableFunc(placements, func(a, b cluster.GPUPlacement) int { return a.FirstSeen.Compare(b.FirstSeen) })
	return placements
}

func (t *txn) loadGPUs(condition string, args ...any) (placements []cluster.GPUPlacement) {
	var g cluster.GPUPlacement
	t.each(`SELECT uuid, first_seen, gone, node, bus_id, serial, model FROM gpus WHERE `+condition, args,
		func() { placements = append(placements, g) },
		&g.UUID, scanTime{&g.FirstSeen}, scanTime{&g.GoneAt}, &g.Node, &g.BusID, &g.Serial, &g.Model)
	return placements
}
