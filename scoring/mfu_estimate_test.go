package scoring_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gpuctl/cluster"
	"gpuctl/scoring"
	"gpuctl/scoring/internal/mfu"
	"gpuctl/test/expect"
)

const h100SXM = "NVIDIA H100 80GB HBM3"

// With the palm formula, 6,912 tokens/s of this model are 400.29 TFLOP/s.
func llamaShape() cluster.Model {
	return cluster.Model{Params: 7504658432, Layers: 32, Heads: 32, HeadDim: 128, SeqLen: 8192}
}

func logOfSteps(m cluster.Model, steps ...cluster.Step) *cluster.TrainingLog {
	return &cluster.TrainingLog{Format: "test", Model: m, Steps: steps}
}

func TestMFUBases(t *testing.T) {
	type description = scoring.JobDescription
	none, llama := cluster.Model{}, llamaShape()
	own, perGPU := cluster.Step{TFLOPSPerGPU: 421.6, TokensPerSecondPerGPU: 6912}, cluster.Step{TokensPerSecondPerGPU: 6912}
	causal, fp8 := logOfSteps(llama, own), logOfSteps(none, own)
	causal.Counts, fp8.Precision = "causal", "fp8"
	lora, anyLength := cluster.Model{TrainableParams: 42e6}, llama
	anyLength.SeqLen = 0
	unlike := llama
	unlike.Unsupported = "odd"
	bothRates := cluster.Step{TokensPerSecond: 8 * 6912, SamplesPerSecond: 6.75}
	whole, err := mfu.ParseComment("gpuctl: layers=32 heads=32 head_dim=128 seq_len=8192 hidden=4096 kv_heads=8 ffn=14336 vocab=128256")
	expect.OK(t, err)

	for name, c := range map[string]struct {
		log           *cluster.TrainingLog
		d             description
		want, warning string
	}{
		"the log's TFLOP/s":           {causal, description{Model: llama}, "log causal bf16 42.61", ""},
		"of an unlike model":          {logOfSteps(cluster.Model{Unsupported: "latent attention"}, own), description{}, "log as logged bf16 42.61", ""},
		"beside a formula":            {causal, description{Formula: "palm"}, "log causal bf16 42.61", "palm is not used"},
		"beside a given one":          {causal, description{TFLOPSPerGPU: 100}, "log causal bf16 42.61", "100 TFLOP/s per GPU is not used"},
		"beside a model that differs": {causal, description{Model: cluster.Model{Params: 70e9}}, "log causal bf16 42.61", "counts FLOPs wrongly"},
		"the log's shape and rate":    {logOfSteps(llama, perGPU), description{}, "log palm bf16 40.45", ""},
		"a global rate":               {logOfSteps(llama, cluster.Step{TokensPerSecond: 8 * 6912}), description{}, "log palm bf16 40.45", ""},
		"samples":                     {logOfSteps(none, cluster.Step{SamplesPerSecond: 6.75}), description{Model: llama}, "model palm bf16 40.45", ""},
		"a shape over a logged count": {logOfSteps(cluster.Model{Params: 8.03e9}, perGPU), whole, "model palm bf16 40.45", ""},
		"a logged rate over a given":  {logOfSteps(llama, perGPU), description{TokensPerSecond: 6912}, "log palm bf16 40.45", "55,296 tokens/s is used"},
		"a given rate":                {logOfSteps(llama), description{TokensPerSecond: 8 * 6912}, "model palm bf16 40.45", ""},
		"only the size": {
			logOfSteps(none, perGPU),
			description{Model: cluster.Model{Params: llama.Params}},
			"model 6n bf16 31.45",
			"add --layers",
		},
		"no sequence length": {logOfSteps(anyLength, perGPU), description{}, "log 6n bf16 31.45", "adds 3.6% to the FLOPs for every 1,024"},
		"tokens and samples": {logOfSteps(anyLength, bothRates), description{}, "log palm bf16 40.45", "taken as 8192"},
		"a size for an unlike model": {
			logOfSteps(unlike, perGPU),
			description{Model: cluster.Model{Params: llama.Params}, Formula: "6n"},
			"model 6n bf16 31.45", "cannot count (odd)",
		},
		"a shape for another model": {logOfSteps(cluster.Model{Params: 1e9, TopK: 8, Encoder: true}, perGPU), whole, "model palm bf16 40.45", ""},
		"LoRA in the log":           {logOfSteps(lora, perGPU), whole, "model palm bf16 30.15", ""},
		"recomputation":             {logOfSteps(llama, perGPU), description{Formula: "hfu"}, "log hfu bf16 53.94", "hardware utilisation"},
		"fp8 in the log":            {fp8, description{}, "log as logged bf16 42.61", "--precision fp8"},
		"fp8 asked for":             {fp8, description{Precision: "fp8"}, "log as logged fp8 21.30", ""},
		"a given peak":              {nil, description{TFLOPSPerGPU: 100, PeakTFLOPS: 400}, "model as given as given 25.00", ""},
		"too much":                  {nil, description{TFLOPSPerGPU: 1979}, "model as given bf16 200.00", "over 100%,"},
	} {
		t.Run(name, func(t *testing.T) {
			e, err := scoring.EstimateMFU(h100SXM, 8, c.log, c.d)
			expect.OK(t, err)
			expect.Equal(t, fmt.Sprintf("%s %s %s %.2f", e.Basis, e.Formula, e.Precision, e.Percent), c.want)
			expect.Equal(t, len(e.Warnings), min(1, len(c.warning)))
			expect.Contains(t, strings.Join(e.Warnings, "\n"), c.warning)
		})
	}
}

func TestMFUIsTheMedianOfTheLatestSteps(t *testing.T) {
	steps := func(n, start int, tflops float64) []cluster.Step {
		return slices.Repeat([]cluster.Step{{Start: start, TFLOPSPerGPU: tflops}}, n)
	}
	warmup := []cluster.Step{{Start: 1, Warmup: true, TFLOPSPerGPU: 2400}}
	for want, all := range map[float64][]cluster.Step{
		400: slices.Concat(steps(50, 0, 100), steps(19, 0, 400), steps(1, 0, 20)),
		305: slices.Concat(steps(50, 0, 100), warmup, steps(1, 1, 300), steps(1, 1, 310), steps(30, 1, 0), steps(5, 1, math.Inf(1))),
	} {
		e, err := scoring.EstimateMFU(h100SXM, 8, logOfSteps(cluster.Model{}, all...), scoring.JobDescription{})
		expect.OK(t, err)
		expect.Equal(t, e.TFLOPSPerGPU, want)
	}
}

func TestMFUPeaks(t *testing.T) {
	d := scoring.JobDescription{TFLOPSPerGPU: 50}
	e, err := scoring.EstimateMFU("Tesla V100-SXM2-32GB", 1, nil, d)
	expect.OK(t, err)
	expect.Equal(t, e.Working, "50 TFLOP/s per GPU, as given; 50.0 ÷ 125 (the fp16 peak) = 40.0%")

	e, err = scoring.EstimateMFU("NVIDIA A30", 1, nil, d)
	expect.OK(t, err)
	expect.Contains(t, strings.Join(e.Warnings, "\n"), "no source confirms")

	d.Precision = "fp8"
	_, err = scoring.EstimateMFU("A100", 1, nil, d)
	expect.Fails(t, err, "no fp8 peak", "--precision", "--peak-tflops")
}

func TestMFUSaysWhyItIsMissing(t *testing.T) {
	none, unlike := cluster.Model{}, llamaShape()
	unlike.Unsupported = "latent attention"
	for want, log := range map[string]*cluster.TrainingLog{
		"throughput is not known":       nil,
		"add --log-throughput":          {Hint: "add --log-throughput"},
		"-gpu; it prints TFLOP/s":       {Hint: "it prints TFLOP/s with a flag", Model: unlike},
		"cannot count":                  {Hint: "count tokens", Model: unlike},
		"in a format that gpuctl knows": {Tail: []string{"hello"}},
		"no rate since":                 logOfSteps(none, cluster.Step{Seconds: 8}),
		"only a warm-up":                logOfSteps(none, cluster.Step{TFLOPSPerGPU: 400}, cluster.Step{Start: 1, Warmup: true, TFLOPSPerGPU: 9}),
		"--seq-len":                     logOfSteps(none, cluster.Step{SamplesPerSecond: 64}),
		"--params":                      logOfSteps(none, cluster.Step{TokensPerSecondPerGPU: 6912}),
		"(latent attention)":            logOfSteps(unlike, cluster.Step{TokensPerSecondPerGPU: 6912}),
		"number of its GPUs":            logOfSteps(llamaShape(), cluster.Step{TokensPerSecond: 6912}),
	} {
		_, err := scoring.EstimateMFU(h100SXM, 0, log, scoring.JobDescription{})
		expect.Fails(t, err, want)
	}
}

func TestMFUOfSteps(t *testing.T) {
	log := logOfSteps(llamaShape(), cluster.Step{Warmup: true, TFLOPSPerGPU: 2400}, cluster.Step{Seconds: 8},
		cluster.Step{TokensPerSecondPerGPU: 8192}, cluster.Step{TFLOPSPerGPU: 421.6})
	log.Counts = "causal"
	plot := func(gpu string) string {
		return fmt.Sprintf("%.1f", mfu.StepPercents(gpu, 8, log, scoring.JobDescription{}))
	}
	expect.Equal(t, plot(h100SXM), "[NaN NaN 42.6 42.6]")
	expect.Equal(t, plot("NVIDIA H1000"), "[NaN NaN NaN NaN]")
	log.Model.Unsupported = "latent attention"
	expect.Equal(t, plot(h100SXM), "[NaN NaN NaN 42.6]")
	expect.Equal(t, mfu.StepPercents(h100SXM, 8, nil, scoring.JobDescription{}), nil)
}
