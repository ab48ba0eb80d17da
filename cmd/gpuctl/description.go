package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gpuctl/cluster"
	"gpuctl/formats/limit"
	"gpuctl/internal/connect"
	"gpuctl/scoring"
)

var descriptionFlags = []struct{ name, usage string }{
	{"tflops-per-gpu", "each GPU achieves `X` model TFLOP/s"},
	{"tokens-per-second", "the whole job trains on `N` tokens per second, such as 46096 or 1.2M"},
	{"params", "the model has `N` weights, such as 7.5e9 or 7.5B; for a mixture of experts, count the active ones"},
	{"trainable-params", "only `N` weights are trained, as with LoRA"},
	{"layers", "the model has `N` layers"},
	{"heads", "each layer has `N` query heads"},
	{"head-dim", "each head has `N` dimensions"},
	{"seq-len", "each training sequence has `N` tokens"},
	{"hidden", "without --params: the hidden size is `N`"},
	{"kv-heads", "without --params: each layer has `N` key/value heads"},
	{"vocab", "without --params: the vocabulary has `N` tokens"},
	{"ffn", "without --params: the FFN, or one expert, is gated (SwiGLU) and `N` wide"},
	{"ungated-ffn", "instead of --ffn: the FFN has two matrices, as in GPT-2, and is `N` wide"},
	{"top-k", "without --params: each token goes to `N` experts"},
	{"shared-ffn", "without --params: the shared experts are `N` wide in total"},
	{"formula", "count FLOPs with the formula `NAME`: 6n, palm, causal or hfu (default palm, or 6n if the attention's shape is unknown)"},
	{"precision", "use the peak for the precision `P`: bf16, fp16, tf32, fp8 or fp4 (default bf16, or fp16 on a GPU without bf16)"},
	{"peak-tflops", "one GPU's dense peak is `X` TFLOP/s"},
}

// addDescription adds the flags that describe a job. The function that it returns combines them
// with the file that --model-config names. A flag takes precedence over the file.
func addDescription(cmd *cobra.Command) func() (scoring.JobDescription, error) {
	var d scoring.JobDescription
	var path *string
	addToTopic(cmd.Flags(), modelTopic, func(flags *pflag.FlagSet) {
		path = flags.String("model-config", "", "read the model's shape from a Hugging Face config.json; give the `FILE` or its folder")
		for _, f := range descriptionFlags {
			flags.Func(f.name, f.usage, func(value string) error { return d.Set(f.name, value) })
		}
	})
	return func() (scoring.JobDescription, error) {
		if cmd.Flags().Changed("ffn") && cmd.Flags().Changed("ungated-ffn") {
			return d, connect.Usagef("give either --ffn or --ungated-ffn, not both")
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
