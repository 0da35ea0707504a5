package train

import (
	"cmp"
	"slices"

	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/judge"
)

// The bank is the most typical of some machine windows. It must not hold the ones that the encoder
// takes for human, or human text would find near neighbours too.
const (
	bankCandidates = 2048
	bankShare      = 0.25
)

// centre is the median of the embeddings in each dimension.
func centre(embeddings [][]float32) []float32 {
	middle := make([]float32, len(embeddings[0]))
	for i := range middle {
		middle[i] = quantile(mapEach(embeddings, func(e []float32) float32 { return e[i] }), 0.5)
	}
	return middle
}

// buildBank keeps the machine embeddings that lie nearest to their centre.
func buildBank(embeddings [][]float32) *bert.Tensor {
	middle := centre(embeddings)
	slices.SortStableFunc(embeddings, func(a, b []float32) int { return cmp.Compare(judge.L2(a, middle), judge.L2(b, middle)) })
	kept := embeddings[:max(1, int(bankShare*float64(len(embeddings))))]
	return &bert.Tensor{Shape: []int{len(kept), len(middle)}, Float: slices.Concat(kept...)}
}
