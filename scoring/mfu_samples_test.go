package scoring_test

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/mfu"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// A timedRun is one row of a table of runs, keyed by column name.
type timedRun map[string]string

func timedRuns(t *testing.T, table string, separator rune) (runs []timedRun) {
	t.Helper()
	reader := csv.NewReader(strings.NewReader(table))
	reader.Comma = separator
	rows, err := reader.ReadAll()
	expect.OK(t, err)
	for _, row := range rows[1:] {
		run := timedRun{}
		for i, column := range rows[0] {
			run[column] = row[i]
		}
		runs = append(runs, run)
	}
	return runs
}

func (r timedRun) number(t *testing.T, column string) float64 {
	t.Helper()
	value, err := strconv.ParseFloat(r[column], 64)
	expect.OK(t, err)
	return value
}

func TestSampleRunsOfLLMFoundry(t *testing.T) {
	models := map[string]string{"h100_80gb": "NVIDIA H100 80GB HBM3", "a100_80gb": "NVIDIA A100-SXM4-80GB", "a100_40gb": "NVIDIA A100-SXM4-40GB"}
	clustertest.EachSample(t, "jobs/mfu/llm-foundry-*", func(t *testing.T, s clustertest.Sample) {
		runs := timedRuns(t, s.Text, '\t')
		expect.Equal(t, len(runs), 216)
		for _, run := range runs {
			t.Run(fmt.Sprintf("%s at %s on %s %s", run["model"], run["seq_len"], run["gpus"], run["gpu"]), func(t *testing.T) {
				size := func(column string) int { return int(run.number(t, column)) }
				d := mfu.Description{
					Model: cluster.Model{
						Params: run.number(t, "params"), Layers: size("n_layers"), SeqLen: size("seq_len"),
						Heads: size("n_heads"), HeadDim: size("d_model") / size("n_heads"),
					},
					TokensPerSecond: run.number(t, "tokens_per_second"), Precision: strings.TrimPrefix(run["precision"], "amp_"),
				}
				check := func(column string) {
					e, err := mfu.EstimateMFU(models[run["gpu"]], size("gpus"), nil, d)
					expect.OK(t, err)
					// The table rounds a percentage to two decimals, and cuts the token rate to a whole number.
					if rounding := 0.005 + e.Percent/d.TokensPerSecond; !(math.Abs(e.Percent-run.number(t, column)) <= rounding) {
						t.Errorf("%s gives %.4f%%; the published %s is %s", e.Formula, e.Percent, column, run[column])
					}
				}
				check("mfu_percent")
				if run["activation_checkpointing"] == "True" {
					d.Formula = "hfu"
				}
				check("hfu_percent")
			})
		}
	})
}

// The table in docs/jobs/mfu.md must match what the scoring code computes from each run's counters and token rate.
func TestSampleRunsOnARealH100(t *testing.T) {
	const gpu = "NVIDIA H100 PCIe"
	manual, err := os.ReadFile("../docs/jobs/mfu.md")
	expect.OK(t, err)
	clustertest.EachSample(t, "jobs/mfu/flopcheck-*", func(t *testing.T, s clustertest.Sample) {
		runs := timedRuns(t, s.Text, ',')
		expect.Equal(t, len(runs), 6)
		var all, plain, recomputing, againstHFU []float64
		for _, run := range runs {
			timed, err := mfu.EstimateMFU(gpu, 1, nil, mfu.Description{
				Model: cluster.Model{
					Layers: 22, Hidden: 2048, Heads: 32, HeadDim: 64, KVHeads: 4, FFN: 5632, Gated: true, Vocab: 32000, SeqLen: int(run.number(t, "seq")),
				},
				TokensPerSecond: run.number(t, "tokens_per_s"),
			})
			expect.OK(t, err)
			published := 100 * run.number(t, "mfu")
			if math.Abs(timed.Percent-published) > 0.05 {
				t.Errorf("%s: the model gives %.3f%%; the published MFU is %.3f%%", run["config"], timed.Percent, published)
			}

			counters := countersMFU(t, gpu, run.number(t, "tensor"), run.number(t, "sm_clock_mhz"))
			off, hfu := counters-published, 100*run.number(t, "hfu")
			all, againstHFU = append(all, off), append(againstHFU, counters-hfu)
			recomputes := "no"
			if run["ckpt"] == "True" {
				recomputes, recomputing = "yes", append(recomputing, off)
			} else {
				plain = append(plain, off)
			}
			expect.Contains(t, string(manual),
				fmt.Sprintf("| %s | %s | %s | %.1f%% | %.1f%% | %+.1f | %.1f%% |", run["seq"], run["batch"], recomputes, published, counters, off, hfu))
		}
		expect.Contains(t, strings.ReplaceAll(string(manual), "\n", " "),
			fmt.Sprintf("mean error is %.1f points: %.1f without recomputation, and %.1f with it", meanSize(all), meanSize(plain), meanSize(recomputing)),
			fmt.Sprintf("the mean error is %.1f points", meanSize(againstHFU)))
	})
}

func meanSize(errors []float64) (mean float64) {
	for _, e := range errors {
		mean += math.Abs(e) / float64(len(errors))
	}
	return mean
}

// countersMFU scores a job whose GPUs report the metrics of a default dcgm-exporter. These do not include the maximum clock.
func countersMFU(t *testing.T, model string, tensor, clockMHz float64) float64 {
	t.Helper()
	w := newWorld(clustertest.Job("1", "n1"))
	w.alter["n1"] = func(gpus, _ *cluster.Report) {
		for i := range gpus.GPUs {
			g := &gpus.GPUs[i]
			g.Model = model
			g.Readings[cluster.TensorRatio] = gpus.Origin.Read(tensor)
			g.Readings[cluster.ClockMHz] = gpus.Origin.Read(clockMHz)
			g.Readings[cluster.MaxClockMHz] = cluster.Reading{}
		}
	}
	job := w.look(0).Jobs[0]
	expect.Equal(t, job.MFUBasis, "counters")
	return job.MFUPercent.Value
}

// Tensor activity of one half at the rated clock gives half of the peak. The rated clock is the peak divided by the FLOPs of one cycle.
func TestMFUNeedsNoHighestClock(t *testing.T) {
	for model, ratedMHz := range map[string]float64{
		"NVIDIA B300 SXM6 AC": 2250e6 / (148 * 8192), "NVIDIA GB300": 2500e6 / (152 * 8192), "NVIDIA H20": 148e6 / (78 * 1024),
	} {
		if got := countersMFU(t, model, 0.5, ratedMHz); math.Abs(got-50) > 0.05 {
			t.Errorf("%s has an MFU of %.2f%%, not 50%%", model, got)
		}
	}
}
