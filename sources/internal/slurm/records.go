package slurm

import (
	"fmt"
	"strings"

	"gpuctl/sources/internal/shell"
)

// newDelimiter returns a field terminator for one query. No fixed one is safe:
// job names pass pipes, newlines and control characters through unescaped.
func newDelimiter() string { return "|" + shell.Token()[:7] + "|" }

// eachRecord calls read for every record of n fields, each of which ends with
// the delimiter, the last with a newline too. It skips the records that are
// malformed or that read rejects, and reports them in its error.
func eachRecord(out, delimiter string, n int, read func(record []string) error) error {
	var bad int
	var firstErr error
	record := make([]string, 0, n)
	for out = strings.TrimLeft(out, "\n"); out != ""; out = strings.TrimLeft(out, "\n") {
		rest, whole := out, true
		for record = record[:0]; whole && len(record) < n; {
			var field string
			field, rest, whole = strings.Cut(rest, delimiter)
			record = append(record, field)
		}
		var err error
		if whole && strings.HasPrefix(rest, "\n") && !strings.Contains(record[0], "\n") {
			out, err = rest, read(record)
		} else {
			var line string
			line, out, _ = strings.Cut(out, "\n")
			err = fmt.Errorf("%.80q does not have %d fields", strings.ReplaceAll(line, delimiter, "|"), n)
		}
		if err != nil {
			if bad++; firstErr == nil {
				firstErr = err
			}
		}
	}
	if bad > 0 {
		return fmt.Errorf("skipped %d of its rows, the first because %w", bad, firstErr)
	}
	return nil
}
