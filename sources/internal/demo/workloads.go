package demo

import (
	"slices"
	"strings"
)

// A workload is a kind of job.
type workload struct {
	user, account, name string
	variants            string  // the words that tell its runs apart; each job's name ends in one
	parameters          float64 // the model's active parameters, in billions
	tensor              float64 // its GPUs' tensor activity; 0 for a job that does nothing
	gpus                []int   // the GPU counts that such jobs ask for
	minutes             float64 // the typical run time
}

// Each of the workloads is submitted equally often.
var workloads = []workload{
	{"ana", "foundation", "mixtral", "baseline lr3e-4 lr6e-4 zloss no-aux-loss dropless shared-exp warmup2k", 13, 0.41, []int{32, 64}, 200},
	{"ines", "foundation", "lm-1b", "bpe32k bpe64k bpe128k unigram bytes digits multi code", 1.4, 0.46, []int{16, 32}, 150},
	{"kai", "vision", "vit-huge", "p14 p16 res336 mae clip siglip droppath ema", 0.63, 0.38, []int{16, 32, 48}, 180},
	{"mei", "vision", "diffusion", "256px 512px 1024px vpred flow cfg-drop ema t5-xxl new-vae distill", 2.6, 0.33, []int{8, 16}, 140},
	{"omar", "speech", "whisper-ft", "de hi sw pt calls medical noisy long", 1.5, 0.24, []int{8, 16}, 90},
	{"ravi", "alignment", "rlhf-ppo", "kl0.02 kl0.05 kl0.1 rm-v2 rm-v3 math code chat", 8, 0.19, []int{8, 24}, 120},
	{"ravi", "alignment", "reward", "helpful safety margin dedup pairs-v2 pairs-v3", 8, 0.35, []int{4, 8}, 60},
	{"sara", "science", "protein", "crop256 crop384 msa128 msa512 multimer no-templ", 0.7, 0.27, []int{2, 4, 8}, 80},
	{"theo", "alignment", "distill", "mmlu gsm8k code chat summary tools", 1, 0.11, []int{1, 2}, 25},
	{"theo", "alignment", "lora", "r8 r16 r32 r64 r128 attn-only", 8, 0.29, []int{1, 2, 4}, 45},
	{"mei", "vision", "captioner", "coco alt-text charts ocr short long", 0.4, 0.16, []int{1, 2}, 35},
}

// jobName returns a name for the workload's next job. If it can, it picks one that no job in the queue has.
func (s *Sim) jobName(w workload) string {
	name, variants := w.name, strings.Fields(w.variants)
	named := func(j *job) bool { return j.Name == name }
	for i := range variants {
		name = w.name + "-" + variants[(s.lastID+i)%len(variants)]
		if !slices.ContainsFunc(s.running, named) && !slices.ContainsFunc(s.pending, named) {
			break
		}
	}
	return name
}
