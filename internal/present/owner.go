package present

import (
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
)

// OwnerColumn returns the column that names who is working on a row. claim may return nil.
func OwnerColumn[T any](claim func(T) *cluster.JournalRecord) table.Column[T] {
	return table.Column[T]{
		Key: "owner", Doc: table.Text.Doc("who has claimed it"),
		Title: "OWNER", Sparse: true,
		Get: func(row T) table.Value {
			if r := claim(row); r != nil {
				return table.TextValue(r.User)
			}
			return table.Value{}
		},
	}
}

// SignedNote says who made a claim or wrote a note, how long ago, and what they wrote.
func SignedNote(r *cluster.JournalRecord, now time.Time) string {
	who := r.User + ", "
	if r.Action == cluster.Claim {
		who += "claimed "
	}
	return strings.TrimSuffix(who+textfmt.Duration(max(0, now.Sub(r.Time)))+" ago: "+r.Reason, ": ")
}
