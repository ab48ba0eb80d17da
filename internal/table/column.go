// Package table declares each kind of row's columns once. The same declaration
// serves a view of the cockpit, its filter and its sort, and the table, JSON
// and CSV that the commands print.
package table

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/scoring"
)

// A Column is one field of a row of type T.
type Column[T any] struct {
	Key   string // its name in JSON and CSV; empty for one that only people read
	Doc   Doc    // what is under that name
	Title string // its heading; empty for one that only programs read

	Get    func(T) Value
	Format func(float64) string // for numbers, which are then set to the right
	Unit   float64              // how many of the value make one of what Format shows, if not 1
	Show   func(T) string       // if people should read something other than the value

	// Spare says how readily the column goes on a narrow screen: 0 never, and higher first.
	Spare int
	// Elastic marks long text, which is cut to the room that the others leave.
	Elastic bool
	// Least is the width that an elastic column keeps before others give way, if more than usual.
	Least int

	nested func(T) []object
	parts  []Spec // of a nested table
}

// Cell returns the row's value, and the same as text that is safe for a terminal.
func (c *Column[T]) Cell(row T) (Value, string) {
	v := c.Get(row)
	var text string
	switch {
	case c.Show != nil:
		text = c.Show(row)
	case v.Kind == Number && c.Format != nil:
		text = c.Format(v.Number)
	case v.Kind == Moment:
		text = time.Unix(int64(v.Number), 0).Format(time.DateTime)
	default:
		text = v.String()
	}
	if text == "" && v.Kind == Missing {
		return v, Dash
	}
	return v, cluster.Printable(text)
}

// Dash stands for a value that is not known.
const Dash = "–"

// A Kind is the type of a Value.
type Kind uint8

// The kinds.
const (
	Missing Kind = iota
	Text
	Number
	Flag
	Moment
	List
	Pairs   // List holds keys and values in turn
	Objects // only a nested table is of this kind
)

// A Tone is what a value means to an operator. A theme gives it a colour and a symbol.
type Tone uint8

// The tones.
const (
	Plain Tone = iota
	Quiet
	Good
	Warning
	Broken
)

// A Value is a cell, typed until it is drawn. The zero Value is missing.
type Value struct {
	Kind   Kind
	Number float64 // also a Flag's 0 or 1, a Moment's Unix time, and what a Text sorts by first
	Text   string
	List   []string

	Tone  Tone
	Badge bool // the tone's symbol goes before it
	Stale bool
}

func text(s string) Value           { return Value{Kind: Text, Text: s} }
func count(n int) Value             { return Value{Kind: Number, Number: float64(n)} }
func number(v float64) Value        { return Value{Kind: Number, Number: v} }
func list(items []string) Value     { return Value{Kind: List, List: items} }
func seconds(d time.Duration) Value { return number(d.Truncate(time.Second).Seconds()) }

// outdated marks a value as stale.
func (v Value) outdated(stale bool) Value {
	v.Stale = stale
	return v
}

func flag(set bool) Value {
	if set {
		return Value{Kind: Flag, Number: 1}
	}
	return Value{Kind: Flag}
}

func moment(t time.Time) Value {
	return Value{Kind: Moment, Number: float64(t.Unix())}.when(!t.IsZero())
}

// Known returns text that is missing, not blank, when empty.
func Known(s string) Value { return text(s).when(s != "") }

func figure(f scoring.Figure) Value {
	return Value{Kind: Number, Number: f.Value, Stale: f.Stale}.when(f.Known)
}

func reading(r cluster.Reading, now time.Time) Value {
	return figure(scoring.Figure{Value: r.Value, Known: r.Known(), Stale: !r.Fresh(now)})
}

func (v Value) when(known bool) Value {
	if !known {
		return Value{}
	}
	return v
}

func (v Value) in(tone Tone) Value {
	v.Tone = tone
	return v
}

// verdict is a word with a symbol, which sorts by gravity.
func verdict(word string, tone Tone) Value {
	return Value{Kind: Text, Text: word, Number: float64(tone), Tone: tone, Badge: true}
}

// HealthTone returns the tone of a verdict.
func HealthTone(h scoring.Health) Tone { return [...]Tone{Quiet, Good, Warning, Broken}[h] }

func health(h scoring.Health) Value { return verdict(h.String(), HealthTone(h)) }

// String returns the value as programs read it; "" if it is missing.
func (v Value) String() string {
	switch v.Kind {
	case Number:
		const decimals = 3
		return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(v.Number, 'f', decimals, 64), "0"), ".")
	case Flag:
		return strconv.FormatBool(v.Number != 0)
	case Moment:
		return time.Unix(int64(v.Number), 0).UTC().Format(time.RFC3339)
	case List:
		return strings.Join(v.List, ",")
	case Pairs:
		var pairs []string
		for pair := range slices.Chunk(v.List, 2) {
			pairs = append(pairs, pair[0]+"="+pair[1])
		}
		return strings.Join(pairs, ",")
	default:
		return v.Text
	}
}

// Without returns the columns but for those with the given titles.
func Without[T any](columns []Column[T], titles ...string) []Column[T] {
	return slices.DeleteFunc(slices.Clone(columns), func(c Column[T]) bool { return slices.Contains(titles, c.Title) })
}
