package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/byline-gateway/byline/internal/judge"
	"github.com/byline-gateway/byline/internal/prose"
)

// The four systems of Rezaei, Kwon, Sanayei, Singh and Bethard, on sixClasses.

// Batch sizes from the paper.
const (
	tripletBatch = 16
	headBatch    = 32
)

// classSets are the study's examples for training, validation and testing.
type classSets struct{ train, dev, test []example }

// classSets draws the texts of each class, and has tokenise turn them into rows.
func (s *study) classSets(tokenise func([]*text) ([][]int32, error)) (sets classSets, err error) {
	draw := func(name string, from []dataSet, share int) []example {
		all := slices.Concat(mapEach(from, func(set dataSet) []*text { return set.texts })...)
		var texts []*text
		for class := range sixClasses {
			ofClass := filter(all, func(t *text) bool { return familyOf(t) == class })
			texts = append(texts, sample(seeded(s.Seed, -1), ofClass, max(1, cmp.Or(s.PerClass/share, s.PerClass, len(all))))...)
		}
		if err = cmp.Or(err, needBothLabels("the "+name+" texts of the six families", texts)); err != nil {
			return nil
		}
		var rows [][]int32
		rows, err = tokenise(texts)
		examples := make([]example, len(rows))
		for i, row := range rows {
			examples[i] = example{row, familyOf(texts[i])}
		}
		return examples
	}
	const heldOutShare = 4
	sets = classSets{draw("training", s.train, 1), draw("dev", s.dev, heldOutShare), draw("test", s.test, heldOutShare)}
	return sets, err
}

func (s *study) plainRows(texts []*text) ([][]int32, error) { return mapEach(texts, s.tokens), nil }

func (s *study) reportAttribution(ctx context.Context, test []example, classify func(context.Context, []example) ([]int, error)) error {
	given, err := classify(ctx, test)
	if err != nil {
		return err
	}
	c := newConfusion(sixClasses...)
	for i, class := range given {
		c.add(test[i].class, class)
	}
	return c.print(s.Output, s.Recipe)
}

// nearestMean classifies by the cosine to each class's mean embedding among the known examples.
func (s *study) nearestMean(known []example) func(context.Context, []example) ([]int, error) {
	return func(ctx context.Context, examples []example) ([]int, error) {
		embeddings, err := s.embedExamples(ctx, slices.Concat(known, examples))
		if err != nil {
			return nil, err
		}
		sums := mapEach(sixClasses, func(string) []float32 { return make([]float32, s.model.Config.Hidden) })
		for i, e := range known {
			addScaled(sums[e.class], embeddings[i], 1)
		}
		return mapEach(embeddings[len(known):], func(e []float32) int {
			return argmax(mapEach(sums, func(sum []float32) float32 { return float32(cosine(e, sum)) }))
		}), nil
	}
}

func unSim(ctx context.Context, s *study) error {
	sets, err := s.classSets(s.plainRows)
	if err != nil {
		return err
	}
	return s.reportAttribution(ctx, sets.test, s.nearestMean(sets.train))
}

func textCls(ctx context.Context, s *study) error {
	sets, err := s.classSets(s.plainRows)
	if err != nil {
		return err
	}
	return s.classifySets(ctx, sets, tripletBatch)
}

func (s *study) classifySets(ctx context.Context, sets classSets, batchSize int) error {
	if err := s.fitClassifier(ctx, sets.train, sets.dev, len(sixClasses), batchSize); err != nil {
		return err
	}
	return s.reportAttribution(ctx, sets.test, s.classify)
}

func tripSim(ctx context.Context, s *study) error {
	sets, err := s.classSets(s.plainRows)
	if err != nil {
		return err
	}
	objective := &classObjective{deck[example]{all: sets.train}, len(sixClasses), tripletBatch,
		func(_ network, pooled, classes *graph.Node) *graph.Node { return hardTriplet(pooled, classes) }}
	validate := accuracyOn(ctx, sets.dev, s.nearestMean(sample(seeded(s.Seed, -3), sets.train, len(sets.dev))))
	if err := s.fit(ctx, "triplets", objective, len(sets.train)/tripletBatch+1, validate); err != nil {
		return err
	}
	return s.classifySets(ctx, sets, headBatch)
}

func paraCls(ctx context.Context, s *study) error {
	if len(s.Candidates) == 0 {
		return errors.New("paracls needs each candidate LLM; name them with --candidates")
	}
	const partTokens = 128
	s.Tokens = min(s.Tokens, partTokens, s.model.Config.Positions/(1+len(s.Candidates)))
	sets, err := s.classSets(func(texts []*text) ([][]int32, error) { return s.rewordedRows(ctx, texts) })
	if err != nil {
		return err
	}
	return s.classifySets(ctx, sets, tripletBatch)
}

// rewordedRows follows each text's tokens with every candidate's rewording of one of its sentences.
func (s *study) rewordedRows(ctx context.Context, texts []*text) ([][]int32, error) {
	rows := mapEach(texts, s.tokens)
	sentences := mapEach(texts, func(t *text) string {
		const aboutASentence = 20
		from := judge.SentenceStart(t.prose, aboutASentence/2)
		return t.prose.Slice(from, max(from+1, judge.SentenceStart(t.prose, min(t.words(), from+aboutASentence))))
	})
	for _, candidate := range s.Candidates {
		llm, err := s.openLLM(candidate)
		if err != nil {
			return nil, err
		}
		rewordings, err := llm.ask(ctx, "rewording", sentences, func(sentence string) (string, error) { return llm.Reword(ctx, sentence) })
		if llm.Close(); err != nil {
			return nil, fmt.Errorf("candidate %s: %w", candidate, err)
		}
		for i, rewording := range rewordings {
			rows[i] = append(rows[i], s.tokenizer.Encode(prose.Extract(rewording, "").Text, s.Tokens)[1:]...)
		}
	}
	return rows, nil
}
