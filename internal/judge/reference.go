package judge

import (
	"math"
	"slices"
)

// L2 is the Euclidean distance between two embeddings.
func L2(a, b []float32) float32 {
	var sum float32
	for i, value := range a {
		sum += (value - b[i]) * (value - b[i])
	}
	return float32(math.Sqrt(float64(sum)))
}

// With returns the reading with one more reference, which takes its place among each window's
// nearest. It is one voice in [Neighbours], so it can never push a window away from the bank, and
// can pull one closer only by a small part of its own distance from the bank.
func (r *Reading) With(reference []float32) *Reading {
	joined := *r
	joined.Windows = slices.Clone(r.Windows)
	for i := range joined.Windows {
		if w := &joined.Windows[i]; w.Encoded() && len(w.Embedding) == len(reference) {
			d := L2(w.Embedding, reference)
			at, _ := slices.BinarySearch(w.Nearest, d)
			w.Nearest = slices.Insert(slices.Clone(w.Nearest), at, d)[:len(w.Nearest)]
		}
	}
	return &joined
}

// Embedding is the mean embedding of the encoded windows, and nil if there are none.
func (r *Reading) Embedding() []float32 {
	return mean(r.Windows, func(w *Window) []float32 { return w.Embedding })
}

// Distance is the mean distance of the encoded windows, and 0 if there are none.
func (r *Reading) Distance() float64 { return meanDistance(r.Windows) }

func meanDistance(windows []Window) float64 {
	distance := mean(windows, func(w *Window) []float32 { return []float32{float32(w.Distance())} })
	if distance == nil {
		return 0
	}
	return float64(distance[0])
}

// mean averages a vector of each encoded window, and is nil if there are none.
func mean(windows []Window, vector func(*Window) []float32) []float32 {
	var average []float32
	count := float32(0)
	for i := range windows {
		if !windows[i].Encoded() {
			continue
		}
		values := vector(&windows[i])
		if count++; average == nil {
			average = make([]float32, len(values))
		}
		for k, value := range values {
			average[k] += (value - average[k]) / count
		}
	}
	return average
}
