package table

import (
	"cmp"
	"slices"
	"strings"

	"gpuctl/cluster/parallel"
	"gpuctl/cluster/textfmt"
)

// inParts splits many rows among the cores, and returns the result of each part. first is the index of a part's first row.
func inParts[T, R any](rows []T, do func(first int, part []T) R) []R {
	const minRowsPerGoroutine = 5000
	return parallel.Split(len(rows), 1+len(rows)/minRowsPerGoroutine, func(from, to int) R { return do(from, rows[from:to]) })
}

// Keep returns the rows that pass a test. It may call the test from several goroutines at once.
func Keep[T any](rows []T, test func(T) bool) []T {
	return slices.Concat(inParts(rows, func(_ int, part []T) []T {
		return slices.DeleteFunc(slices.Clone(part), func(row T) bool { return !test(row) })
	})...)
}

// Sorted returns the rows sorted by a column. Unknown values go last in both directions.
func Sorted[T any](rows []T, c *Column[T], descending bool) []T {
	return SortedBy(rows, descending, func(row T) (int32, float64, string) {
		switch v := c.Get(row); {
		case v.unknown():
			return 1, 0, ""
		case v.Kind == List || v.Kind == Numbers:
			const maxItems = 4 // a job may have thousands of nodes
			return 0, v.Number, strings.Join(v.List[:min(len(v.List), maxItems)], ",")
		default:
			return 0, v.Number, v.Text
		}
	})
}

// unknown reports whether a value is missing, or is a status that says so, such as the health of a node that was not read.
func (v Value) unknown() bool { return v.Kind == Missing || v.Badge && v.Text == "unknown" }

// A sortKey holds what a row is sorted by.
type sortKey struct {
	number float64
	text   string
	row    int32 // the row's index, which makes the sort stable
	class  int32
}

// SortedBy returns the rows sorted by class, then by number, and then by text in the order of [textfmt.CompareNames].
// descending reverses the order within each class. The sort is stable. It may call keyOf from several goroutines at once.
func SortedBy[T any](rows []T, descending bool, keyOf func(T) (class int32, number float64, text string)) []T {
	direction := 1
	if descending {
		direction = -1
	}
	compare := func(a, b sortKey) int {
		if a.class != b.class {
			return int(a.class - b.class)
		}
		if c := cmp.Compare(a.number, b.number); c != 0 {
			return direction * c
		}
		if c := strings.Compare(a.text, b.text); c != 0 {
			return direction * c
		}
		return int(a.row - b.row)
	}
	parts := inParts(rows, func(first int, part []T) []sortKey {
		// The rows are scattered in memory. This loop does nothing but read them, so that the CPU can fetch several at once.
		keys := make([]sortKey, len(part))
		for i, row := range part {
			k := &keys[i]
			k.class, k.number, k.text = keyOf(row)
			k.row = int32(first + i)
		}
		encodeTexts(keys)
		slices.SortFunc(keys, compare)
		return keys
	})

	sorted := make([]T, len(rows))
	for i := range sorted { // merge the parts
		next := -1
		for p, keys := range parts {
			if len(keys) > 0 && (next < 0 || compare(keys[0], parts[next][0]) < 0) {
				next = p
			}
		}
		sorted[i] = rows[parts[next][0].row]
		parts[next] = parts[next][1:]
	}
	return sorted
}

// encodeTexts replaces each key's text with its [textfmt.AppendNameKey] form, which can be compared byte by byte.
func encodeTexts(keys []sortKey) {
	const maxBlockBytes = 64 << 10
	var block strings.Builder // many keys share one allocation
	var buffer []byte
	var text, encoded string
	for i := range keys {
		if keys[i].text != text { // neighbours often have the same text, such as a user's name
			text = keys[i].text
			buffer = textfmt.AppendNameKey(buffer[:0], text)
			if block.Cap()-block.Len() < len(buffer) {
				block.Reset()
				block.Grow(min(maxBlockBytes, len(buffer)*(len(keys)-i)))
			}
			block.Write(buffer)
			encoded = block.String()[block.Len()-len(buffer):]
		}
		keys[i].text = encoded
	}
}
