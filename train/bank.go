package train

import (
	"cmp"
	"slices"

	"github.com/byline-gateway/byline/internal/bert"
)

// The bank is the plainest of some machine windows. It must not hold the ones that the encoder takes
// for human, or human text would find near neighbours too.
const (
	bankCandidates = 2048
	bankShare      = 0.125
)

// buildBank keeps the machine embeddings that lie nearest to the origin, to which the loss pulls them.
func buildBank(embeddings [][]float32) *bert.Tensor {
	slices.SortStableFunc(embeddings, func(a, b []float32) int { return cmp.Compare(dot(a, a), dot(b, b)) })
	kept := embeddings[:max(1, int(bankShare*float64(len(embeddings))))]
	return &bert.Tensor{Shape: []int{len(kept), len(kept[0])}, Float: slices.Concat(kept...)}
}
