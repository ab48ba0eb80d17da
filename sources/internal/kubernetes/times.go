package kubernetes

import "time"

// compareEnds puts the zero time, which is no end yet, last.
func compareEnds(a, b time.Time) int {
	if a.IsZero() || b.IsZero() {
		return b.Compare(a)
	}
	return a.Compare(b)
}

// earlier ignores a zero time, as later does.
func earlier(a, b time.Time) time.Time {
	if compareEnds(b, a) < 0 {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
