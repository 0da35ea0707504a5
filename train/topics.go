package train

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/tokenize"
)

// sortByTopic gives each text the number of its topic: a cluster of the pretrained word embeddings.
func sortByTopic(ctx context.Context, rng *rand.Rand, model *bert.Model, tokenizer *tokenize.Tokenizer, texts []*text) error {
	const topics, rounds, textsPerTopic = 128, 6, 60
	vectors, err := topicVectors(ctx, model, tokenizer, texts)
	if err != nil {
		return err
	}
	centres := sample(rng, vectors, max(1, min(topics, len(texts)/textsPerTopic)))
	nearest := func(v []float32) int {
		return argmax(mapEach(centres, func(centre []float32) float32 { return float32(dot(v, centre)) }))
	}
	for range rounds {
		sums := mapEach(centres, slices.Clone)
		for _, v := range sample(rng, vectors, textsPerTopic*len(centres)) {
			addScaled(sums[nearest(v)], v, 1)
		}
		centres = mapEach(sums, toUnit)
	}
	return inParallel(ctx, len(texts), func(i int) error {
		texts[i].topic = nearest(vectors[i])
		return nil
	})
}

// topicVectors sums the embeddings of each text's first words. Common words count for little, so
// that the sum shows what the text is about and not how it is written.
func topicVectors(ctx context.Context, model *bert.Model, tokenizer *tokenize.Tokenizer, texts []*text) ([][]float32, error) {
	const words, commonShare = 100, 1e-4
	rows := make([][]int32, len(texts))
	err := inParallel(ctx, len(texts), func(i int) error {
		rows[i] = tokenizer.Encode(texts[i].prose.Slice(0, min(words, texts[i].words())), 2*words)
		return nil
	})
	counts, total := make([]float64, model.Config.Vocabulary), 0.0
	for _, row := range rows {
		for _, id := range row {
			counts[id], total = counts[id]+1, total+1
		}
	}
	hidden, table := model.Config.Hidden, model.Tensors[bert.Words].Float
	mean := make([]float32, hidden)
	vectors := mapEach(rows, func(row []int32) []float32 {
		sum := make([]float32, hidden)
		for _, id := range row {
			addScaled(sum, table[int(id)*hidden:][:hidden], commonShare/(commonShare+counts[id]/total))
		}
		addScaled(mean, toUnit(sum), 1/float64(len(rows)))
		return sum
	})
	for _, v := range vectors {
		addScaled(v, mean, -1)
		toUnit(v)
	}
	return vectors, err
}

// toUnit scales v to length 1, in place.
func toUnit(v []float32) []float32 {
	addScaled(v, v, 1/math.Sqrt(dot(v, v)+tiny)-1)
	return v
}
