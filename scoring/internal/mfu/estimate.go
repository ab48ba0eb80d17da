package mfu

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
)

// An Estimate is a job's MFU and how it was computed.
type Estimate struct {
	Basis        string  // "log", or "model" if any part of the FLOPs comes from a description
	Percent      float64 // never clamped
	TFLOPSPerGPU float64
	PeakTFLOPS   float64
	Formula      string // a formula's name, "as logged" or "as given"
	Precision    string // the precision of the peak; "as given" for a peak that was given without one
	Working      string // the derivation, as one line of text
	Warnings     []string
}

const asGiven = "as given"

// EstimateMFU computes a job's MFU from its log, which may be nil, and its description. It prefers a logged TFLOP/s, then a
// given one, and then a model with a token rate. It prefers a logged token rate to a given one. An error names the flags that
// would fix it. If only the peak is missing, the estimate still has TFLOPSPerGPU and its warnings.
func EstimateMFU(gpuModel string, gpus int, log *cluster.TrainingLog, d Description) (Estimate, error) {
	r := newRun(gpus, log, d)
	e, err := r.achieved()
	if err != nil {
		return Estimate{}, err
	}
	if err := r.setPeak(&e, gpuModel); err != nil {
		return Estimate{TFLOPSPerGPU: e.TFLOPSPerGPU, Warnings: append(e.Warnings, r.log.Assumed...)}, err
	}
	e.Percent = 100 * e.TFLOPSPerGPU / e.PeakTFLOPS
	e.Working += fmt.Sprintf("; %.1f ÷ %g (the %s peak) = %.1f%%", e.TFLOPSPerGPU, e.PeakTFLOPS, e.Precision, e.Percent)
	e.Warnings = append(e.Warnings, r.log.Assumed...)
	if e.Formula == "hfu" {
		e.warn("hfu counts a second forward pass as work, so this is hardware utilisation, 4/3 of the MFU by palm")
	}
	if logged := r.log.GPUs; logged > 0 && logged != gpus {
		e.warn("the log says that it trains on %s, not %d", textfmt.Count(logged, "GPU"), gpus)
	}
	if e.Percent > 100 {
		e.warn("this is over 100%%, which no GPU reaches; " +
			"check the GPUs' model and number, the rate, --precision, and that --params counts only active experts")
	}
	return e, nil
}

// StepPercents returns the MFU of each of the log's steps, for plots. It is NaN for a warm-up step, and if the rate, the model or
// the peak is missing.
func StepPercents(gpuModel string, gpus int, log *cluster.TrainingLog, d Description) []float64 {
	r := newRun(gpus, log, d)
	name := d.Formula
	if _, steps := r.recent(r.loggedTFLOPS); steps > 0 {
		name = cmp.Or(r.log.Counts, name) // keep the whole plot in one convention
	}
	token, _ := costOf(r.model, name) // on failure, only logged TFLOP/s are used
	var e Estimate
	noPeak := r.setPeak(&e, gpuModel)
	percents := make([]float64, len(r.log.Steps))
	for i, s := range r.log.Steps {
		tflops := cmp.Or(r.loggedTFLOPS(s), token.flops*r.tokensPerGPU(s)/1e12)
		percents[i] = math.NaN()
		if noPeak == nil && !s.Warmup && usable(tflops) {
			percents[i] = 100 * tflops / e.PeakTFLOPS
		}
	}
	return percents
}

// asLogged stands for the formula of a log's TFLOP/s, if the framework's formula is not known.
const asLogged = "as logged"

// FormulaKnown reports whether Formula names a formula. It does not if the TFLOP/s were logged or given, and counted in an unknown way.
func (e *Estimate) FormulaKnown() bool { return e.Formula != asLogged && e.Formula != asGiven }

func (e *Estimate) warn(format string, args ...any) {
	e.Warnings = append(e.Warnings, fmt.Sprintf(format, args...))
}

// achieved returns an estimate without the peak and the percentage.
func (r run) achieved() (Estimate, error) {
	if tflops, steps := r.recent(r.loggedTFLOPS); steps > 0 {
		return r.fromLog(tflops, steps), nil
	}
	if tflops := r.given.TFLOPSPerGPU; tflops > 0 {
		return Estimate{
			Basis: "model", TFLOPSPerGPU: tflops, Formula: cmp.Or(r.given.Formula, asGiven),
			Working: fmt.Sprintf("%g TFLOP/s per GPU, as given", tflops),
		}, nil
	}
	return r.fromModel(r.given.Formula)
}

func (r run) fromLog(tflops float64, steps int) Estimate {
	e := Estimate{
		Basis: "log", TFLOPSPerGPU: tflops, Formula: cmp.Or(r.log.Counts, asLogged),
		Working: fmt.Sprintf("%.1f TFLOP/s per GPU (%s)", tflops, medianOf(steps)),
	}
	if r.given.Formula != "" && r.given.Formula != e.Formula {
		e.warn("the formula %s is not used, since the log has its own TFLOP/s", r.given.Formula)
	}
	if r.given.TFLOPSPerGPU > 0 {
		e.warn("the given %g TFLOP/s per GPU is not used, since the log has its own", r.given.TFLOPSPerGPU)
	}
	if other, err := r.fromModel(cmp.Or(r.log.Counts, r.given.Formula)); err == nil && other.Basis == "model" && farApart(tflops, other.TFLOPSPerGPU) {
		e.warn("the log says %.1f TFLOP/s per GPU, but the model gives %.1f by %s; one of them counts FLOPs wrongly", tflops, other.TFLOPSPerGPU, other.Formula)
	}
	return e
}

func (r run) fromModel(name string) (Estimate, error) {
	e := Estimate{Basis: "model"}
	given := r.perGPU(r.given.TokensPerSecond)
	tokens, steps := r.recent(r.tokensPerGPU)
	source := medianOf(steps)
	if steps == 0 {
		tokens, source = given, decimal(r.given.TokensPerSecond)+" ÷ "+textfmt.Count(r.gpus, "GPU")
	}
	if tokens == 0 {
		return e, r.whyNoRate()
	}
	token, err := costOf(r.model, name)
	if err != nil {
		return e, err
	}
	if steps > 0 && r.given.Model == (cluster.Model{}) {
		e.Basis = "log"
	}
	e.TFLOPSPerGPU, e.Formula = token.flops*tokens/1e12, token.formula
	e.Working = fmt.Sprintf("%s FLOP/token × %s tokens/s per GPU (%s) = %s TFLOP/s per GPU", token.derivation, decimal(tokens), source,
		teraflops(e.TFLOPSPerGPU))
	if given > 0 && farApart(tokens, given) {
		e.warn("the log's %s tokens/s is used, not the given %s", decimal(tokens*float64(r.gpus)), decimal(r.given.TokensPerSecond))
	}
	e.Warnings = append(e.Warnings, token.warnings...)
	if r.overruled != "" {
		e.warn("the given model is counted in place of the job's, which gpuctl cannot count (%s)", r.overruled)
	}
	if name == "" && token.formula == "6n" {
		e.warn("%s", whyNoAttention(r.model, token.flops))
	}
	if r.seqLenInferred && token.formula != "6n" {
		e.warn("the sequence length is taken as %d, the log's tokens for each sample; if it differs, give --seq-len", r.model.SeqLen)
	}
	return e, nil
}

// setPeak fills in the denominator.
func (r run) setPeak(e *Estimate, gpuModel string) error {
	if r.given.PeakTFLOPS > 0 {
		e.PeakTFLOPS, e.Precision = r.given.PeakTFLOPS, cmp.Or(r.given.Precision, asGiven)
		return nil
	}
	peak, err := findPeak(gpuModel, r.given.Precision)
	if err != nil {
		return err
	}
	e.PeakTFLOPS, e.Precision = peak.at(r.given.Precision)
	if e.PeakTFLOPS == 0 {
		return noPeakf("no %s peak is known for the GPU %q; choose another --precision, or give the dense peak with --peak-tflops", e.Precision, gpuModel)
	}
	if !peak.confirmed(e.Precision) {
		e.warn("no source confirms the %s peak of %s; if you know it, give it with --peak-tflops", e.Precision, peak.Key)
	}
	if logged := r.log.Precision; r.given.Precision == "" && (logged == "fp8" || logged == "fp4") {
		e.warn("the job trains in %s, but this is against the %s peak; --precision %[1]s uses that one", logged, e.Precision)
	}
	return nil
}

// farApart reports whether two FLOP counts differ by more than embeddings, routers and norms can explain.
func farApart(a, b float64) bool { return max(a, b) > 1.25*min(a, b) }

func medianOf(steps int) string { return "the log's median over " + textfmt.Count(steps, "step") }

// teraflops formats a rate with one decimal, or with more if it is as small as a CPU's.
func teraflops(v float64) string {
	if v < 1 {
		return fmt.Sprintf("%.3g", v)
	}
	return fmt.Sprintf("%.1f", v)
}

func decimal(v float64) string {
	if v < 1000 {
		return strings.TrimSuffix(strconv.FormatFloat(v, 'f', 1, 64), ".0")
	}
	return textfmt.Thousands(int(math.Round(v)))
}
