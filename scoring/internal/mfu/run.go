package mfu

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gpuctl/cluster"
)

// recentSteps is the number of steps in a median. It is enough to ignore a step that saved a checkpoint.
const recentSteps = 20

// A run holds everything that is known about one job's training.
type run struct {
	gpus  int
	log   *cluster.TrainingLog // never nil
	given Description
	model cluster.Model // the log's model, overridden by the description's

	overruled      string // why the log's own model could not be counted, if the description replaces it
	seqLenInferred bool   // the model's SeqLen comes from the log's rates
}

func newRun(gpus int, log *cluster.TrainingLog, d Description) run {
	r := run{gpus: gpus, log: cmp.Or(log, &cluster.TrainingLog{}), given: d}
	found := r.log.Model
	if _, err := weights(d.Model); err == nil && (d.Model.Params == 0 || found.Unsupported != "") {
		// The user's model replaces the one that was found. Only the way in which it is trained still applies.
		r.overruled = found.Unsupported
		found = cluster.Model{SeqLen: found.SeqLen, TrainableParams: found.TrainableParams, Classifier: found.Classifier}
	}
	r.model = overlay(d.Model, found)
	if length, steps := r.recent(tokensPerSample); r.model.SeqLen == 0 && steps > 0 && length >= minSeqLen && length <= maxDimension {
		r.model.SeqLen, r.seqLenInferred = int(math.Round(length)), true
	}
	return r
}

// minSeqLen is the least number of tokens for each sample that is taken as a sequence length.
const minSeqLen = 8

func tokensPerSample(s cluster.Step) float64 {
	if s.SamplesPerSecondPerGPU > 0 && s.TokensPerSecondPerGPU > 0 {
		return s.TokensPerSecondPerGPU / s.SamplesPerSecondPerGPU
	}
	return s.TokensPerSecond / s.SamplesPerSecond
}

// A rate reads one figure from a step. It is 0 if the step lacks it.
type rate func(cluster.Step) float64

func usable(v float64) bool { return v > 0 && !math.IsInf(v, 0) }

func (r run) loggedTFLOPS(s cluster.Step) float64 { return cmp.Or(s.TFLOPSPerGPU, r.perGPU(s.TFLOPS)) }

// tokensPerGPU is a step's token rate, in whichever form it was logged.
func (r run) tokensPerGPU(s cluster.Step) float64 {
	if usable(s.TokensPerSecondPerGPU) {
		return s.TokensPerSecondPerGPU
	}
	return cmp.Or(r.perGPU(s.TokensPerSecond), cmp.Or(s.SamplesPerSecondPerGPU, r.perGPU(s.SamplesPerSecond))*float64(r.model.SeqLen))
}

func (r run) perGPU(v float64) float64 {
	if r.gpus < 1 {
		return 0
	}
	return v / float64(r.gpus)
}

// recent returns the median of a rate over the latest steps since the last restart, and the number of those steps.
func (r run) recent(of rate) (median float64, steps int) {
	var values []float64
	for _, s := range slices.Backward(r.log.Steps) {
		if s.Start != r.log.Steps[len(r.log.Steps)-1].Start || s.Gaps != r.log.Gaps || len(values) == recentSteps {
			break
		}
		if v := of(s); usable(v) && !s.Warmup {
			values = append(values, v)
		}
	}
	steps = len(values)
	if steps == 0 {
		return 0, 0
	}
	slices.Sort(values)
	return (values[(steps-1)/2] + values[steps/2]) / 2, steps
}

// whyNoRate explains a run for which neither the log nor the description gives a rate.
func (r run) whyNoRate() error {
	const fix = "give --tflops-per-gpu, or --tokens-per-second with the model"
	_, tokens := r.recent(func(s cluster.Step) float64 { return s.TokensPerSecond })
	_, samples := r.recent(func(s cluster.Step) float64 { return cmp.Or(s.SamplesPerSecond, s.SamplesPerSecondPerGPU) })
	switch steps := r.log.Steps; {
	case r.log.Serving != nil:
		return errors.New("the log is an inference server's, so it has no training throughput")
	case r.model.Unsupported != "" && strings.Contains(r.log.Hint, "TFLOP/s"):
		return fmt.Errorf("%w; %s", errUnsupported(r.model), r.log.Hint)
	case r.model.Unsupported != "": // a token rate would not help
		return errUnsupported(r.model)
	case samples > 0 && r.model.SeqLen == 0:
		return errors.New("the log counts samples, not tokens; give the tokens in each sample with --seq-len")
	case tokens > 0 || samples > 0 || r.given.TokensPerSecond > 0:
		return errors.New("the token rate is the whole job's, and the number of its GPUs is not known")
	case len(steps) > 0 && steps[len(steps)-1].Gaps < r.log.Gaps:
		return errors.New("the log is too long to read whole, and its end has no step; `gpuctl mfu --log` reads all of it")
	case r.log.Hint != "":
		return errors.New("the log has no rate: " + r.log.Hint)
	case len(steps) > 0 && steps[len(steps)-1].Warmup:
		return errors.New("the log has only a warm-up step since training last started; try again after the next one")
	case len(steps) > 0 || r.log.Format != "":
		return errors.New("the log has no rate since training last started; " + fix)
	case len(r.log.Tail) > 0:
		return errors.New("the log has no step line in a format that gpuctl knows; " + fix)
	default:
		return errors.New("the training throughput is not known; " + fix)
	}
}
