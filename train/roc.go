package train

import (
	"cmp"
	"slices"
	"sort"
)

// scores are human and machine texts' scores, higher for more like a machine's.
type scores [2][]float64

func (s *scores) add(machine bool, score float64) {
	s[binary(machine)] = append(s[binary(machine)], score)
}

// auroc is the chance that a machine text outscores a human one, with ties counted as half.
func (s *scores) auroc() float64 {
	humans, wins := slices.Sorted(slices.Values(s[0])), 0.0
	for _, score := range s[1] {
		below := sort.SearchFloat64s(humans, score)
		notAbove := sort.Search(len(humans), func(i int) bool { return humans[i] > score })
		wins += float64(below+notAbove) / 2
	}
	return wins / float64(len(s[0])*len(s[1]))
}

// detectedAt is the share of machine texts past the score that this share of human texts pass.
func (s *scores) detectedAt(falsePositives float64) float64 {
	threshold := quantile(s[0], 1-falsePositives)
	return float64(len(filter(s[1], func(score float64) bool { return score > threshold }))) / float64(len(s[1]))
}

// quantile is the value that this share of the values lie below.
func quantile[T cmp.Ordered](values []T, share float64) T {
	return slices.Sorted(slices.Values(values))[min(len(values)-1, int(share*float64(len(values))))]
}
