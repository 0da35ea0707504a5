package train

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/byline-gateway/byline/internal/dataset"
)

// pair is two answers to one prompt. Text B is a machine's, and the question is whether Text A is.
type pair struct{ a, b *text }

// pairSet is the pairs of one data set.
type pairSet struct {
	name  string
	pairs []pair
}

// makePairs returns as many pairs with a human Text A as with a machine one: count in all, or each
// text at most once if count is 0. It uses only prompts that can give both kinds, so that the
// prompt tells nothing.
func makePairs(rng *rand.Rand, set dataSet, count int, mayBeA, mayBeB func(*text) bool) ([]pair, error) {
	var candidates [2]deck[*text]
	groups := byGroup(set.texts)
	partners := func(a *text) []*text {
		return filter(groups[a.Group], func(b *text) bool { return b != a && b.machine() && mayBeB(b) })
	}
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		usable := filter(groups[group], func(a *text) bool { return mayBeA(a) && len(partners(a)) > 0 })
		if needBothLabels("", usable) == nil {
			candidates[0].all = append(candidates[0].all, filter(usable, (*text).human)...)
			candidates[1].all = append(candidates[1].all, filter(usable, (*text).machine)...)
		}
	}
	if len(candidates[0].all) == 0 {
		return nil, fmt.Errorf("%s: no prompt has one human answer and two machine answers, so there are no pairs", set.name)
	}
	if count == 0 {
		count = 2 * min(len(candidates[0].all), len(candidates[1].all))
	}
	pairs := make([]pair, count)
	for i := range pairs {
		a := candidates[i%2].deal(rng)
		pairs[i] = pair{a, pick(rng, partners(a))}
	}
	return pairs, nil
}

// pairs makes the study's pairs. The test sets stay apart.
func (s *study) pairs() (train, dev []pair, test []pairSet, err error) {
	isTextB := func(t *text) bool { return s.TextBModel == "" || strings.EqualFold(t.Model, s.TextBModel) }
	seen := func(t *text) bool { return s.TextBModel == "" || !isTextB(t) }
	gather := func(sets []dataSet, count int, mayBeB func(*text) bool) (made []pairSet, all []pair) {
		for _, set := range sets {
			pairs, failure := makePairs(seeded(s.Seed, -1), set, count, seen, mayBeB)
			made, all, err = append(made, pairSet{set.name, pairs}), append(all, pairs...), cmp.Or(err, failure)
		}
		return made, all
	}
	_, train = gather(s.train, s.Pairs, seen)
	_, dev = gather(s.dev, 0, seen)
	test, _ = gather(s.test, 0, isTextB)
	return train, dev, test, err
}

// detection counts the pairs by whether Text A is a machine's, and whether it was taken for one.
func detection(pairs []pair, machine func(i int) bool) *confusion {
	c := newConfusion(dataset.Human, dataset.Machine)
	for i, p := range pairs {
		c.add(binary(p.a.machine()), binary(machine(i)))
	}
	return c
}

// reportDetection prints each test set's results, and those of all together.
func (s *study) reportDetection(test []pairSet, machine func([]pair) ([]bool, error)) error {
	var allPairs []pair
	var allGiven []bool
	for _, set := range test {
		given, err := machine(set.pairs)
		if err != nil {
			return err
		}
		allPairs, allGiven = append(allPairs, set.pairs...), append(allGiven, given...)
		if err := detection(set.pairs, func(i int) bool { return given[i] }).print(s.Output, set.name); err != nil || len(test) == 1 {
			return err
		}
	}
	return detection(allPairs, func(i int) bool { return allGiven[i] }).print(s.Output, "all test sets")
}
