package store

import (
	"slices"
	"time"

	"gpuctl/cluster"
)

// saveOutages replaces the stored outages that each one overlaps with one that covers them all.
func (t *txn) saveOutages(outages []cluster.OutageRecord) {
	const overlapping = ` FROM outages WHERE node = ?1 AND started <= ?3 AND ended >= ?2`
	for _, o := range outages {
		args := []any{o.Node, millis(o.Start), millis(o.End)}
		var started, ended time.Time
		var open bool
		t.each(`SELECT started, ended, open`+overlapping, args, func() {
			if started.Before(o.Start) {
				o.Start = started
			}
			// Another run may have a later reading. But an end that is only a little earlier is the scheduler's correction.
			if later := ended.Sub(o.End); later > 0 && (o.Open || later >= cluster.ShortestGap) {
				o.End, o.Open = ended, open
			}
		}, scanTime{&started}, scanTime{&ended}, &open)
		t.exec(`DELETE`+overlapping, args...)
		t.exec(`INSERT INTO outages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			o.Node, millis(o.Start), millis(o.End), o.Open, o.Reason, o.By, o.Planned, o.Failure, o.Automatic)
	}
}

func (t *txn) loadOutages() (outages []cluster.OutageRecord) {
	var o cluster.OutageRecord
	t.each(`SELECT node, started, ended, open, reason, author, planned, failure, automatic FROM outages ORDER BY node, started`, nil,
		func() { outages = append(outages, o) },
		&o.Node, scanTime{&o.Start}, scanTime{&o.End}, &o.Open, &o.Reason, &o.By, &o.Planned, &o.Failure, &o.Automatic)
	return outages
}

// ChangesOutages reports whether the batch does more to a history's outages than extend those that are open.
func (b *Batch) ChangesOutages(past *cluster.Past) bool {
	open := map[string]bool{}
	for _, o := range past.Outages {
		open[o.Node] = o.Open // the node's last outage counts
	}
	return slices.ContainsFunc(b.Outages, func(o cluster.OutageRecord) bool { return !o.Open || !open[o.Node] })
}
