package main

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"gpuctl/cluster"
	"gpuctl/internal/connect"
	"gpuctl/internal/present"
	"gpuctl/internal/present/table"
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
		Use:   "mfu --gpu-model NAME --gpus N",
		Short: "Calculate MFU from a log or a model, without a cluster", Args: cobra.NoArgs,
		Long: `Calculate model FLOPs utilisation (MFU), without connecting to a cluster.
Give a training log, or --tflops-per-gpu, or a model and --tokens-per-second.
It exits with 1 if the MFU cannot be calculated.`,
		Example: `  gpuctl mfu --gpu-model h100-sxm --gpus 64 --log slurm-88213.out
  gpuctl mfu --gpu-model A100 --gpus 8 --params 7.5B --tokens-per-second 24000
  gpuctl mfu --gpu-model h100-sxm --gpus 8 --model-config config.json \
    --seq-len 8192 --tokens-per-second 46096`,
	}
	var o mfuOptions
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&o.gpuModel, "gpu-model", "", "the GPU's `NAME` as nvidia-smi prints it, or a short one such as h100-sxm")
	f.IntVar(&o.gpus, "gpus", 0, "the job runs on `N` GPUs in total")
	f.StringVar(&o.log, "log", "", "read the rate and the model from the training log `FILE`")
	o.describe = addDescription(cmd)
	o.format = addFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.runMFU(cmd.Context(), &o) }
	return cmd
}

func (a *app) runMFU(ctx context.Context, o *mfuOptions) error {
	d, err := o.describe()
	if err != nil {
		return err
	}
	if err := o.check(d); err != nil {
		return err
	}
	log := new(cluster.JobLog)
	if o.log != "" {
		log, err = a.connector.ReadLocalLog(ctx, o.log)
		if err != nil {
			return err
		}
	}
	estimate, err := scoring.EstimateJobMFU(o.gpuModel, o.gpus, log, d)
	if err != nil {
		return err
	}
	for _, note := range present.FilesUsed(log) {
		notef("%s", note)
	}
	for _, warning := range estimate.Warnings {
		notef("%s", warning)
	}
	if *o.format == formatTable {
		return table.WriteRecord(os.Stdout, present.MFUEstimates(), estimate)
	}
	return write(*o.format, &cluster.Snapshot{Time: time.Now(), Mode: cluster.Live}, present.MFUEstimates(), []scoring.MFUEstimate{estimate})
}

func (o *mfuOptions) check(d scoring.JobDescription) error {
	hasLog := o.log != ""
	hasTFLOPS := d.TFLOPSPerGPU > 0
	hasTokens := d.TokensPerSecond > 0
	switch {
	case o.gpuModel == "" && d.PeakTFLOPS == 0:
		return connect.Usagef("name the GPU with --gpu-model, or give its dense peak with --peak-tflops")
	case o.gpus < 1:
		return connect.Usagef("give the number of GPUs, at least 1, with --gpus")
	case !hasLog && !hasTFLOPS && !hasTokens:
		return connect.Usagef("give a rate: --log, --tflops-per-gpu, or --tokens-per-second with the model")
	case hasTFLOPS && (hasLog || hasTokens):
		return connect.Usagef("--tflops-per-gpu cannot be used with --log or --tokens-per-second; give only one rate")
	case hasTokens && !hasLog && d.Model == cluster.Model{}:
		return connect.Usagef("--tokens-per-second needs the model; give --params or --model-config")
	default:
		return nil
	}
}
