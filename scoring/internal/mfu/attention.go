package mfu

import (
	"fmt"
	"math"
	"slices"

	"gpuctl/cluster"
)

// attentionWeights counts the weights of one layer's attention.
func attentionWeights(m cluster.Model) float64 {
	hidden, heads, headDim := float64(m.Hidden), float64(m.Heads), float64(m.HeadDim)
	if m.Latent == (cluster.LatentAttention{}) {
		return 2 * hidden * headDim * (heads + float64(m.KVHeads))
	}
	rotary, value := float64(m.Latent.RotaryDim), float64(m.Latent.ValueDim)
	queries := hidden * heads * headDim
	if m.Latent.QueryRank > 0 {
		queries = float64(m.Latent.QueryRank) * (hidden + heads*headDim)
	}
	keysAndValues := hidden*rotary + float64(m.Latent.KVRank)*(hidden+heads*(headDim-rotary+value))
	return queries + keysAndValues + heads*value*hidden
}

// attentionTerms returns the FLOPs of comparing a token with the others, and of adding up their values.
func (f formula) attentionTerms(m cluster.Model) []term {
	layers, heads, headDim, seqLen := float64(m.Layers), float64(m.Heads), float64(m.HeadDim), float64(m.SeqLen)
	if m.Latent.ValueDim > 0 {
		headDim = (headDim + float64(m.Latent.ValueDim)) / 2 // one product is with keys, and one with values
	}
	switch {
	case f.name == "causal" && m.Encoder:
		return []term{{2 * f.perAttention, layers, heads, headDim, seqLen}} // nothing is masked
	case f.name == "causal" && windowed(m):
		local := min(float64(m.Window.Layers), layers)
		terms := []term{
			{f.perAttention, layers - local, heads, headDim, seqLen},
			{2 * f.perAttention, local, heads, headDim, meanSeen(m.Window, seqLen)},
		}
		return slices.DeleteFunc(terms, func(t term) bool { return slices.Contains(t, 0) })
	default:
		return []term{{f.perAttention, layers, heads, headDim, seqLen}}
	}
}

func windowed(m cluster.Model) bool {
	return m.Window.Layers > 0 && m.Window.Tokens > 0 && m.Window.Tokens < m.SeqLen
}

// meanSeen returns how many tokens a token sees on average, through a window that is shorter than the sequence.
func meanSeen(w cluster.AttentionWindow, seqLen float64) float64 {
	size := float64(w.Tokens)
	if !w.Chunked {
		return size - size*size/(2*seqLen)
	}
	rest := math.Mod(seqLen, size)
	return ((seqLen-rest)*size + rest*rest) / (2 * seqLen)
}

// warnOfMasks warns if a formula that counts masked scores owes much of its cost to those outside a window.
func (c *cost) warnOfMasks(f formula, m cluster.Model) {
	if f.name == "causal" || !windowed(m) {
		return
	}
	outside := m
	outside.Layers, outside.SeqLen = min(m.Window.Layers, m.Layers), m.SeqLen-m.Window.Tokens
	if share := sum(f.attentionTerms(outside)) / c.flops; share > notable {
		c.warn("%.0f%% of these FLOPs are attention outside the model's window of %d tokens, which GPU kernels skip; --formula causal leaves them out",
			100*share, m.Window.Tokens)
	}
}

// whyNoAttention says what the formula 6n, which gave flops, lacks to count attention, and how much that matters if it can tell.
func whyNoAttention(m cluster.Model, flops float64) string {
	missing := missingAttentionFlags(m)
	if !slices.Equal(missing, []string{"--seq-len"}) {
		return fmt.Sprintf("the formula 6n leaves out attention, so this MFU is too low for long sequences; add %s to count it", joinWords(missing, "and"))
	}
	palm, _ := formulaNamed("palm")
	m.SeqLen = 1024
	return fmt.Sprintf("6n leaves out attention, which adds %.1f%% to the FLOPs for every 1,024 tokens of sequence length; add --seq-len to count it",
		100*sum(palm.attentionTerms(m))/flops)
}
