package train

import (
	"context"
	"math"
	"slices"
	"strings"
	"unicode"
)

// The CLAID paper's baselines read Text A alone, of the same pairs as the Siamese network.

func classifierBaseline(ctx context.Context, s *study) error {
	train, dev, test, err := s.pairs()
	if err != nil {
		return err
	}
	examples := func(pairs []pair) []example {
		return mapEach(pairs, func(p pair) example { return example{s.tokens(p.a), binary(p.a.machine())} })
	}
	if err := s.fitClassifier(ctx, examples(train), examples(dev), 2, pairsPerStep); err != nil {
		return err
	}
	return s.reportDetection(test, func(pairs []pair) ([]bool, error) {
		classes, err := s.classify(ctx, examples(pairs))
		return mapEach(classes, func(class int) bool { return class == 1 }), err
	})
}

func logisticBaseline(_ context.Context, s *study) error {
	return s.linearBaseline(func(examples [][]feature, classOf []int, features int) *regression {
		return fitRegression(seeded(s.Seed, -2), examples, classOf, features, 2)
	})
}

func bayesBaseline(_ context.Context, s *study) error { return s.linearBaseline(fitNaiveBayes) }

func (s *study) linearBaseline(fit func(examples [][]feature, classOf []int, features int) *regression) error {
	train, _, test, err := s.pairs()
	if err != nil {
		return err
	}
	texts := mapEach(train, func(p pair) *text { return p.a })
	words := newTFIDF(texts)
	model := fit(mapEach(texts, words.vector), mapEach(texts, func(t *text) int { return binary(t.machine()) }), len(words.rarity))
	return s.reportDetection(test, func(pairs []pair) ([]bool, error) {
		return mapEach(pairs, func(p pair) bool { return argmax(model.logits(words.vector(p.a))) == 1 }), nil
	})
}

// fitNaiveBayes is multinomial naive Bayes with add-one smoothing, for two classes of equal size.
func fitNaiveBayes(examples [][]feature, classOf []int, features int) *regression {
	model, totals := newRegression(features, 2, 0, 0), [2]float32{}
	for i, x := range examples {
		for _, f := range x {
			model.weights[2*int(f.index)+classOf[i]] += f.value
			totals[classOf[i]] += f.value
		}
	}
	for i, count := range model.weights[:2*features] {
		model.weights[i] = float32(math.Log(float64((count + 1) / (totals[i%2] + float32(features)))))
	}
	return model
}

// tfidf weighs words by how few texts have them.
type tfidf struct {
	index  map[string]uint32
	rarity []float32
}

func sortedWords(t *text) []string {
	words := strings.FieldsFunc(t.prose.Text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	slices.Sort(words)
	return words
}

func newTFIDF(texts []*text) tfidf {
	v := tfidf{index: map[string]uint32{}}
	for _, t := range texts {
		for _, word := range slices.Compact(sortedWords(t)) {
			if _, known := v.index[word]; !known {
				v.index[word], v.rarity = uint32(len(v.rarity)), append(v.rarity, 0)
			}
			v.rarity[v.index[word]]++
		}
	}
	for i, having := range v.rarity {
		v.rarity[i] = 1 + float32(math.Log(float64(1+len(texts))/float64(1+having)))
	}
	return v
}

// vector has length 1.
func (v tfidf) vector(t *text) []feature {
	var features []feature
	for _, word := range sortedWords(t) {
		index, known := v.index[word]
		if !known {
			continue
		}
		if len(features) == 0 || features[len(features)-1].index != index {
			features = append(features, feature{index: index})
		}
		features[len(features)-1].value += v.rarity[index]
	}
	values := mapEach(features, func(f feature) float32 { return f.value })
	norm := float32(math.Sqrt(dot(values, values)))
	return mapEach(features, func(f feature) feature { return feature{f.index, f.value / norm} })
}
