package scoring

import (
	"gpuctl/internal/cluster"
	"gpuctl/scoring/internal/mfu"
)

type (
	// A Description is what a user says of a job. Zero fields are unsaid.
	Description = mfu.Description
	// An MFUEstimate is a job's MFU and how it was reached.
	MFUEstimate = mfu.MFUEstimate
)

// ParseComment reads a description from a job's comment, such as "gpuctl: params=8B seq_len=8192".
// A comment without "gpuctl:" says nothing, and is no error.
func ParseComment(comment string) (Description, error) { return mfu.ParseComment(comment) }

// ParseModelConfig reads a model's shape, but for its sequence length, from a Hugging Face
// config.json. Anything but a known plain decoder has only Unlike set. An error does not name the file.
func ParseModelConfig(json []byte) (cluster.Model, error) { return mfu.ParseModelConfig(json) }

// EstimateMFU works out a job's MFU from its log, which may be nil, and its description.
// gpuModel is the whole name that the driver reports, or a short one without the vendor,
// such as "H100 SXM". An error gives the cause and the fix, fit to show as it is.
func EstimateMFU(gpuModel string, gpus int, log *cluster.TrainingLog, d Description) (MFUEstimate, error) {
	return mfu.EstimateMFU(gpuModel, gpus, log, d)
}

// MFUOfSteps returns a percentage for each of the log's steps, for plots. It is
// NaN for a warm-up, and wherever the rate, the model or the peak is lacking.
func MFUOfSteps(gpuModel string, gpus int, log *cluster.TrainingLog, d Description) []float64 {
	return mfu.MFUOfSteps(gpuModel, gpus, log, d)
}

// WattsOf returns the usual power limit of a model of GPU; 0 if it is not known.
func WattsOf(model string) float64 { return mfu.WattsOf(model) }
