package train

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// inParallel calls do for each index below n on all cores, until one call fails or ctx ends.
func inParallel(ctx context.Context, n int, do func(i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(n, runtime.GOMAXPROCS(0)) {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := do(i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func filter[T any](all []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func mapEach[From, To any](all []From, convert func(From) To) []To {
	converted := make([]To, len(all))
	for i, item := range all {
		converted[i] = convert(item)
	}
	return converted
}

// sample returns at most n items, in random order.
func sample[T any](rng *rand.Rand, all []T, n int) []T {
	all = slices.Clone(all)
	rng.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all[:min(n, len(all))]
}

func pick[T any](rng *rand.Rand, all []T) T { return all[rng.IntN(len(all))] }

// seeded returns the stream of random numbers for one use of a seed.
func seeded(seed uint64, stream int) *rand.Rand {
	return rand.New(rand.NewPCG(seed, uint64(stream)*0x9e3779b97f4a7c15))
}

// addScaled adds values, times scale, to sum.
func addScaled(sum, values []float32, scale float64) {
	for i, value := range values {
		sum[i] += float32(scale) * value
	}
}

func dot(a, b []float32) (sum float64) {
	for i, value := range a {
		sum += float64(value * b[i])
	}
	return sum
}
