package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/internal/cluster"
	"gpuctl/internal/limit"
	"gpuctl/internal/table"
	"gpuctl/scoring"
)

type mfuOptions struct {
	gpuModel, log string
	gpus          int
	describe      func() (scoring.JobDescription, error)
	format        *format
}

func (a *app) mfuCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mfu --gpu-model NAME --gpus N (--log FILE | --tflops-per-gpu X | --params N --tokens-per-second N)",
		Short: "Work out model FLOPs utilisation from a log or a model, with no cluster", Args: cobra.NoArgs,
		Long: `Work out model FLOPs utilisation from a training log, or from a model and its token rate.
It connects to nothing, and exits with 1 if the figure cannot be computed.`,
		Example: `  gpuctl mfu --gpu-model h100-sxm --gpus 64 --log slurm-88213.out
  gpuctl mfu --gpu-model A100 --gpus 8 --params 7.5B --tokens-per-second 24000
  gpuctl mfu --gpu-model h100-sxm --gpus 8 --model-config config.json --seq-len 8192 --tokens-per-second 46096`,
	}
	var o mfuOptions
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&o.gpuModel, "gpu-model", "", "the GPU's `NAME` as nvidia-smi prints it, or a short one such as h100-sxm")
	f.IntVar(&o.gpus, "gpus", 0, "the job runs on `N` GPUs in all")
	f.StringVar(&o.log, "log", "", "read the rate, and what it tells of the model, from the training log `FILE`")
	o.describe, o.format = addDescription(cmd), addFormat(cmd)
	cmd.RunE = func(*cobra.Command, []string) error { return a.runMFU(&o) }
	return cmd
}

func (a *app) runMFU(o *mfuOptions) error {
	d, err := o.describe()
	if err != nil {
		return err
	}
	if err := o.check(d); err != nil {
		return err
	}
	var log *cluster.TrainingLog
	if o.log != "" {
		if log, err = a.readLog(o.log); err != nil {
			return err
		}
	}
	estimate, err := scoring.EstimateMFU(o.gpuModel, o.gpus, log, d)
	if err != nil {
		return err
	}
	for _, warning := range estimate.Warnings {
		tell("%s", warning)
	}
	if *o.format == "table" {
		return table.WriteRecord(os.Stdout, table.MFUEstimates(), estimate)
	}
	return write(*o.format, &cluster.Snapshot{Time: time.Now(), Mode: cluster.Live}, table.MFUEstimates(), []scoring.MFUEstimate{estimate})
}

func (o *mfuOptions) check(d scoring.JobDescription) error {
	logged, tflops, tokens := o.log != "", d.TFLOPSPerGPU > 0, d.TokensPerSecond > 0
	switch {
	case o.gpuModel == "" && d.PeakTFLOPS == 0:
		return usagef("name the GPU with --gpu-model, or give its dense peak with --peak-tflops")
	case o.gpus < 1:
		return usagef("give the number of GPUs, at least 1, with --gpus")
	case !logged && !tflops && !tokens:
		return usagef("give a rate: --log, --tflops-per-gpu, or --tokens-per-second with the model")
	case tflops && (logged || tokens):
		return usagef("--tflops-per-gpu takes the place of --log and --tokens-per-second; give only one rate")
	case tokens && !logged && d.Model == cluster.Model{}:
		return usagef("--tokens-per-second needs the model; give --params or --model-config")
	default:
		return nil
	}
}

// addDescription adds the flags that describe a job. The function that it returns
// gives what they say, laid over the file that --model-config names.
func addDescription(cmd *cobra.Command) func() (scoring.JobDescription, error) {
	var d scoring.JobDescription
	for _, f := range [][2]string{
		{"tflops-per-gpu", "each GPU achieves `X` model TFLOP/s"},
		{"tokens-per-second", "the whole job trains on `N` tokens a second, such as 46096 or 1.2M"},
		{"params", "each token is multiplied by `N` weights, such as 7.5e9 or 7.5B; of a mixture, the active ones"},
		{"layers", "the model has `N` layers"},
		{"heads", "a layer has `N` query heads"},
		{"head-dim", "a head has the size `N`"},
		{"seq-len", "a training sequence has `N` tokens"},
		{"hidden", "without --params: the hidden size is `N`"},
		{"kv-heads", "without --params: a layer has `N` key/value heads"},
		{"vocab", "without --params: the vocabulary has `N` tokens"},
		{"ffn", "without --params: the FFN, or one expert, is gated (SwiGLU) and `N` wide"},
		{"ungated-ffn", "in place of --ffn: it has two matrices, as in GPT-2, and is `N` wide"},
		{"top-k", "without --params: each token goes to `N` experts"},
		{"shared-ffn", "without --params: the shared experts are `N` wide in all"},
		{"formula", "count FLOPs by `NAME`: 6n, palm, causal or hfu (default palm, or 6n without the attention's shape)"},
		{"precision", "use the peak for `P`: bf16, fp16, tf32, fp8 or fp4 (default bf16, or fp16 on a GPU without it)"},
		{"peak-tflops", "one GPU's dense peak is `X` TFLOP/s"},
	} {
		cmd.Flags().Func(f[0], f[1], func(value string) error { return d.Set(f[0], value) })
	}
	path := cmd.Flags().String("model-config", "", "read the model's shape from a Hugging Face config.json: the `FILE`, or its folder")
	return func() (scoring.JobDescription, error) {
		if cmd.Flags().Changed("ffn") && cmd.Flags().Changed("ungated-ffn") {
			return d, usagef("--ungated-ffn takes the place of --ffn; leave out one of them")
		}
		if *path == "" {
			return d, nil
		}
		model, err := readModelConfig(*path)
		return d.Over(scoring.JobDescription{Model: model}), err
	}
}

func readModelConfig(path string) (cluster.Model, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "config.json")
	}
	data, err := limit.ReadFile(path, limit.ModelFile)
	if err != nil {
		return cluster.Model{}, fmt.Errorf("read the model's config: %w", err)
	}
	model, err := scoring.ParseModelConfig(data)
	if err != nil {
		return cluster.Model{}, fmt.Errorf("%s: %w", path, err)
	}
	return model, nil
}
