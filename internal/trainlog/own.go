package trainlog

import (
	"strings"

	"gpuctl/internal/cluster"
)

// keys lists what [set] knows.
const keys = "step, loss, seconds, milliseconds, tflops_per_gpu, tokens_per_second, tokens_per_second_per_gpu, samples_per_second"

// set stores a value of gpuctl's own line or of a user's format, and reports whether the key is known.
func set(s *cluster.Step, key, value string) bool {
	switch key {
	case "step":
		s.Number = unknownStep
		if n, _, ok := cutNumber(value); ok && 0 <= n && n < 1e15 {
			s.Number = int64(n)
		}
	case "loss":
		s.Loss, s.HasLoss = loss(value)
	case "seconds":
		s.Seconds = number(value)
	case "milliseconds":
		s.Seconds = number(value) / 1000
	case "tflops_per_gpu":
		s.TFLOPSPerGPU = number(value)
	case "tokens_per_second":
		s.TokensPerSecond = number(value)
	case "tokens_per_second_per_gpu":
		s.TokensPerSecondPerGPU = number(value)
	case "samples_per_second":
		s.SamplesPerSecond = number(value)
	default:
		return false
	}
	return true
}

// ownCues reads the line that any program can print for gpuctl, as docs/logs.md gives it.
func ownCues(r *record) []cue {
	f := &framework{
		name:       "gpuctl",
		hint:       "add tflops_per_gpu= or tokens_per_second= to the job's gpuctl: line",
		precedence: ownLine,
	}
	return []cue{{"gpuctl: ", func(l line) {
		s := cluster.Step{Number: unknownStep, Stamp: l.stamp()}
		for rest := l.after; rest != ""; {
			var field string
			field, rest = cutAt(rest, ' ')
			key, value := cutAt(field, '=')
			set(&s, key, value)
		}
		switch verb, _ := cutAt(trimSpaces(l.after), ' '); {
		case verb == "saved":
			r.saved(s.Number, s.Stamp, s.Seconds)
		case verb == "resumed":
			r.resumed(s.Number, s.Stamp)
		case s.Number != unknownStep && strings.Contains(verb, "="):
			r.step(f, s)
		}
	}}}
}
