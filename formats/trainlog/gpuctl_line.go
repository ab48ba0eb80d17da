package trainlog

import (
	"strings"

	"gpuctl/cluster"
)

// keys lists the keys that [setField] accepts.
const keys = "step, loss, seconds, milliseconds, tflops_per_gpu, tokens_per_second, tokens_per_second_per_gpu, samples_per_second"

// setField stores one value from the "gpuctl:" line or from a user's format, and reports whether the key is valid.
func setField(s *cluster.Step, key, value string) bool {
	switch key {
	case "step":
		s.Number = parseCount(value)
	case "loss":
		s.Loss, s.HasLoss = parseLoss(value)
	case "seconds":
		s.Seconds = parseSeconds(value, 1)
	case "milliseconds":
		s.Seconds = parseSeconds(value, 1000)
	case "tflops_per_gpu":
		s.TFLOPSPerGPU = parseNumber(value)
	case "tokens_per_second":
		s.TokensPerSecond = parseNumber(value)
	case "tokens_per_second_per_gpu":
		s.TokensPerSecondPerGPU = parseNumber(value)
	case "samples_per_second":
		s.SamplesPerSecond = parseNumber(value)
	default:
		return false
	}
	return true
}

// gpuctlMatchers reads the "gpuctl:" line, which any program can print. docs/jobs/logs.md describes it.
func gpuctlMatchers(lb *logBuilder) []matcher {
	f := &framework{
		name:       "gpuctl",
		hint:       "add tflops_per_gpu= or tokens_per_second= to the job's gpuctl: line",
		precedence: gpuctlPrecedence,
	}
	return []matcher{{"gpuctl: ", func(l line) {
		s := cluster.Step{Number: unknownStep, Time: l.timestamp()}
		for rest := l.after; rest != ""; {
			field, next := cutAt(rest, ' ')
			if key, value := cutAt(field, '='); value != "" {
				setField(&s, key, rest[len(key)+1:]) // with what follows, which may be its unit
			}
			rest = next
		}
		switch verb, _ := cutAt(trimSpaces(l.after), ' '); {
		case verb == "saved":
			lb.saved(s.Number, s.Time, s.Seconds)
		case verb == "resumed":
			lb.resumed(s.Number, s.Time)
		case s.Number != unknownStep && strings.Contains(verb, "="):
			lb.step(f, s)
		}
	}}}
}
