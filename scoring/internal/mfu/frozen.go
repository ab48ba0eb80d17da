package mfu

import (
	"math"

	"gpuctl/cluster"
)

// perGradient is the FLOPs of one weight's own gradient, which a frozen weight does not need.
// A frozen weight still takes part in the forward pass, and passes the gradient back to earlier layers.
const perGradient = 2

// uncountedAdapters is the TrainableParams of a model that is known to have adapters, but not how many weights they have.
const uncountedAdapters = 1

// frozenTerms returns the FLOPs of a model's n weights when only its TrainableParams are trained. It adds its assumptions to c.
//
// peft's count does not say which weights those are. They are taken as adapters, which are extra work, unless there are too many.
func (f formula) frozenTerms(c *cost, m cluster.Model, n float64) []term {
	if m.TrainableParams == uncountedAdapters {
		c.warn("the job trains adapters, and its log does not count their weights; they are left out, so this reads slightly low")
		return []term{{f.perWeight - perGradient, n}}
	}
	adapters, own := m.TrainableParams, 0.0
	switch embedding := float64(m.Hidden) * float64(m.Vocab); {
	case m.TopK > 0 && m.Experts > m.TopK && adapters >= allWeights(m):
		adapters, own = 0, n
	case m.TopK > 0 && m.Experts > m.TopK:
		adapters *= float64(m.TopK) / float64(m.Experts) // if there are enough to matter, most are in the experts
	case m.TopK <= 1 && embedding > 0 && adapters > max(embedding, largeAdapters(m)):
		// peft's modules_to_save has the output layer, and the input embedding too if there is room for it. That one costs no FLOPs.
		adapters -= embedding * min(2, math.Floor(adapters/embedding))
		own = outputWeights(m)
	}
	if adapters > max(n/3, min(largeAdapters(m), n)) { // with so many adapters, training every weight would cost less
		adapters, own = 0, min(m.TrainableParams, n)
	}
	if own == n {
		return []term{{f.perWeight, n}}
	}
	terms := []term{{f.perWeight - perGradient, n - own}, {f.perWeight, own + adapters}}
	switch trained := scientific(m.TrainableParams); {
	case own > 0:
		c.warn("%s trainable weights are many for adapters, so they are taken to include %s of the model's own", trained, scientific(own))
	case f.perWeight*adapters > notable*sum(terms):
		c.warn("the %s trainable weights are taken as adapters; if they are the model's own, this MFU is too high", trained)
	}
	return terms
}

// allWeights counts the weights of a mixture, with its inactive experts. It is infinite if the shape is not known.
func allWeights(m cluster.Model) float64 {
	m.Params, m.TopK = 0, m.Experts
	n, err := weights(m)
	if err != nil {
		return math.Inf(1)
	}
	return n
}

// largeAdapters counts the weights of LoRA adapters of rank 128 on every matrix of a dense model's layers. Few jobs use more.
func largeAdapters(m cluster.Model) float64 {
	const rank = 128
	hidden := float64(m.Hidden)
	attention := 4*hidden + 2*float64(m.HeadDim)*float64(m.Heads+m.KVHeads)
	return rank * float64(m.Layers) * (attention + ffnMatrices(m)*(hidden+float64(m.FFN)))
}
