package tui

import (
	"slices"

	"gpuctl/scoring"
)

// A digest is an assessment, and what has been derived from it. On a large fleet
// that takes too long for a frame, so a new digest is filled before the cockpit
// is told of it. It belongs to one goroutine at a time.
type digest struct {
	*scoring.Assessment
	results map[derivation]any
}

type derivation interface{ fill(*digest) }

func newDigest(a *scoring.Assessment, wanted ...derivation) *digest {
	d := &digest{a, map[derivation]any{}}
	for _, w := range wanted {
		w.fill(d)
	}
	return d
}

// A derived value is worked out once for each assessment, and goes when that does.
type derived[T any] struct{ work func(*digest) T }

func (v *derived[T]) fill(d *digest) { v.in(d) }

func (v *derived[T]) in(d *digest) T {
	result, ok := d.results[v].(T)
	if !ok {
		result = v.work(d)
		d.results[v] = result
	}
	return result
}

// of returns the value for the assessment on screen, and has it ready for the next.
func (v *derived[T]) of(s *scene) T {
	if wanted := *s.wanted.Load(); !slices.Contains(wanted, derivation(v)) {
		s.wanted.Store(new(append(slices.Clip(wanted), v)))
	}
	return v.in(s.digest)
}

// derive returns a function that gives the result of some work on the assessment on screen.
// The work may run on any goroutine, so it must read nothing of the scene.
func derive[T any](s *scene, work func(*digest) T) func() T {
	v := &derived[T]{work}
	return func() T { return v.of(s) }
}
