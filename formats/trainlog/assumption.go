package trainlog

// assumptions is a set of the things that were assumed where a log is ambiguous.
type assumptions uint16

const (
	tokensOfJob assumptions = 1 << iota
	samplesOfJob
	tflopsOfGPU
	timeOfStep
	timeInSeconds
	meanRate
	barOfTraining
	labelledTokens
	engineTimeOnly
	rolloutTokens
	recomputedFLOPs
)

// sentences returns what the user is told. No sentence quotes the log.
func (a assumptions) sentences() (list []string) {
	for i, sentence := range [...]string{
		"the log does not say whether its tokens/s is for one GPU or for the job; gpuctl assumes the whole job",
		"the log does not say whether its samples/s is for one GPU or for the job; gpuctl assumes the whole job",
		"the log does not say whether its TFLOP/s is for one GPU or for the job; gpuctl assumes one GPU",
		"the log does not say what its time measures; gpuctl assumes one step",
		"the log gives no unit for its step time; gpuctl assumes seconds",
		"the log's rate is an average over many steps, so it may include start-up time",
		"the log's progress bar has no title; gpuctl assumes that it counts training steps",
		"axolotl's tokens/s counts only the tokens that have a label, so it may read low",
		"DeepSpeed's samples/s leaves out the time spent outside its engine, so it may read high",
		"verl's tokens/s is over the whole step, which includes generating the responses",
		"Megatron-DeepSpeed counts recomputed activations in its TFLOP/s, so with activation checkpointing this MFU is up to a third too high",
	} {
		if a&(1<<i) != 0 {
			list = append(list, sentence)
		}
	}
	return list
}
