package present

import (
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
)

// Mounts returns the columns of a file system. now is used to mark stale readings.
func Mounts(now func() time.Time) []table.Column[cluster.Mount] {
	type row = cluster.Mount
	gauge := func(key string, doc table.Doc, title string, hideOrder int, m cluster.MountMetric, format func(float64) string) table.Column[row] {
		return table.Column[row]{
			Key: key, Doc: doc,
			Title: title, HideOrder: hideOrder, Format: format,
			Get: func(r row) table.Value { return reading(r.Readings[m], now()) },
		}
	}
	return []table.Column[row]{
		{
			Key: "path", Doc: table.Text.Doc("where it is mounted"),
			Title: "MOUNT", Flexible: true,
			Get: func(m row) table.Value { return table.TextValue(m.Path) },
		},
		{
			Key: "type", Doc: table.Text.Doc("the kind of file system"),
			Title: "TYPE", HideOrder: 2,
			Get: func(m row) table.Value { return table.TextValue(m.Type).WithTone(table.Quiet) },
		},
		{
			Key: "state", Doc: table.Text.Doc("`answers` or `stalled`"),
			Title: "STATE",
			Get: func(m row) table.Value {
				r, v := m.Readings[cluster.Stalled], table.BadgeValue("answers", table.Good)
				if r.Set() {
					v = table.BadgeValue("stalled", table.Broken)
				}
				return v.StaleIf(!r.Fresh(now())).If(r.Known())
			},
		},
		{
			Key: "used_percent", Doc: table.Number.Doc("how full it is"),
			Title: "USED", Format: wholePercent,
			Get: func(m row) table.Value { return reading(m.UsedPercent(), now()) },
		},
		gauge("available_bytes", table.Number.Doc("the free space"), "FREE", 1, cluster.AvailableBytes, decimalBytes),
		gauge("size_bytes", table.Number.Doc("its size"), "SIZE", 4, cluster.SizeBytes, decimalBytes),
		gauge("read_bytes_per_second", table.Number.Doc("what this node reads from it"), "READ", 3, cluster.ReadBytesPerSecond, byteRate),
		gauge("written_bytes_per_second", table.Number.Doc("what this node writes to it"), "WRITE", 3, cluster.WrittenBytesPerSecond, byteRate),
		{
			Key: "device", Doc: table.Text.Doc("what is mounted"),
			Title: "DEVICE", HideOrder: 5, Flexible: true,
			Get: func(m row) table.Value { return table.TextValue(m.Device).WithTone(table.Quiet) },
		},
	}
}

// HostLoad describes a node's use of CPUs and memory. It returns "" if they have not been read.
func HostLoad(s *cluster.System) string {
	var parts []string
	r := &s.Readings
	if r[cluster.CPUs].Known() {
		parts = append(parts, textfmt.Count(int(r[cluster.CPUs].Value), "CPU"))
	}
	if r[cluster.CPUPercent].Known() {
		parts = append(parts, wholePercent(r[cluster.CPUPercent].Value)+" busy")
	}
	if r[cluster.IOWaitPercent].Known() {
		parts = append(parts, wholePercent(r[cluster.IOWaitPercent].Value)+" in I/O wait")
	}
	if total := r[cluster.RAMTotalBytes]; total.Known() && r[cluster.RAMAvailableBytes].Known() {
		parts = append(parts, Whole((total.Value-r[cluster.RAMAvailableBytes].Value)/gibibyte)+" of "+Whole(total.Value/gibibyte)+" GiB RAM used")
	}
	return strings.Join(parts, ", ")
}
