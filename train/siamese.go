package train

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/layers/activation"

	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/judge"
	"github.com/byline-gateway/byline/internal/tokenize"
)

// families are the classes of the family head. The last stands for every other LLM.
var families = []string{"human", "gpt", "claude", "gemini", "llama", "qwen", "grok", "deepseek", "mistral", "other"}

// familyOf is the text's index in families, or -1 if it is not known. Text that another model has
// paraphrased no longer shows its family.
func familyOf(t *text) int {
	switch class := slices.Index(families, t.Family); {
	case t.human():
		return 0
	case t.Family == "" || t.Attack == "dipper" || t.Attack == "paraphrase":
		return -1
	case class < 1:
		return len(families) - 1
	default:
		return class
	}
}

// Sizes of the heads.
const (
	distanceWidth = 16
	familyWidth   = 48
)

// cropTokens are the lengths of crops, drawn alike. All rows of a batch have one length, so length
// tells nothing about the label, and no work is spent on padding.
var cropTokens = []int{40, 48, 56, 56, 64, 64, 72, 80, 96}

// The hypersphere term of the loss reads radius - |embedding|, times steepness, as the log-odds of
// a machine. The contrastive loss alone is flat among the human texts that look most like a
// machine's, and their order is what sets the thresholds.
const (
	margin       = 1.0
	radius       = 0.5
	steepness    = 12
	sphereWeight = 0.5
)

// siamese is the shipped model's objective. In each batch, every machine crop is paired with every
// other machine crop (y = 1) and with every human crop (y = 0).
type siamese struct {
	settings  Settings
	tokenizer *tokenize.Tokenizer
	pool      *pool
	groups    map[string][]*text
	folds     foldScreens
	// missed is, for each text of the pool, how wrong the encoder was about it when it last saw it.
	missed []float32
	index  map[*text]int
}

func newSiamese(settings Settings, tokenizer *tokenize.Tokenizer, from *pool, folds foldScreens) *siamese {
	s := &siamese{
		settings: settings, tokenizer: tokenizer, pool: from, folds: folds, groups: byGroup(filter(from.texts, (*text).machine)),
		missed: make([]float32, len(from.texts)), index: map[*text]int{},
	}
	for i, t := range from.texts {
		s.index[t] = i
	}
	return s
}

// draw fills a batch with pairs of a human and a machine crop, which answer one prompt where they can.
func (s *siamese) draw(rng *rand.Rand) batch {
	var b batch
	var drawn []*text
	tokens := pick(rng, cropTokens)
	for range max(2, s.settings.BatchTokens/tokens/2) {
		var human *text
		for _, machine := range []bool{false, true} {
			target := make([]float32, 1+len(families))
			if !machine && rng.Float64() < encoderSlipShare {
				drawn, b.rows, b.targets = append(drawn, nil), append(b.rows, s.drawSlipped(rng, tokens)), append(b.targets, target)
				continue
			}
			t, row := s.drawCrop(rng, tokens, machine, human)
			target[0] = float32(binary(machine))
			if class := familyOf(t); class >= 0 {
				target[1+class] = 1
			}
			human, drawn, b.rows, b.targets = t, append(drawn, t), append(b.rows, row), append(b.targets, target)
		}
	}
	b.learned = func(missed []float32) {
		for i, t := range drawn {
			if t != nil {
				s.missed[s.index[t]] = missed[i]
			}
		}
	}
	return b
}

// patience is how many crops are passed over before any will do.
const patience = 200

// drawSlipped returns a machine's crop with a learner's slips in it.
func (s *siamese) drawSlipped(rng *rand.Rand, tokens int) (row []int32) {
	for try := 0; try < patience && len(row) < tokens; try++ {
		t := s.pool.draw(rng, true)
		start := judge.SentenceStart(t.prose, rng.IntN(max(1, t.words()-tokens)))
		row = s.tokenizer.Encode(roughen(rng, slip(rng, t.prose.Slice(start, min(t.words(), start+2*tokens)))), tokens)
	}
	return row
}

// drawCrop mines hard crops: one that is easy for both the screen and the encoder is mostly passed over.
func (s *siamese) drawCrop(rng *rand.Rand, tokens int, machine bool, partner *text) (*text, []int32) {
	const samePromptTries = 2
	for try := 0; ; try++ {
		t := s.pool.draw(rng, machine)
		if partner != nil && try < samePromptTries && len(s.groups[partner.Group]) > 0 {
			t = pick(rng, s.groups[partner.Group])
		}
		crop, row := s.crop(rng, t, tokens)
		if try == patience {
			return t, row
		}
		if len(row) < tokens {
			continue
		}
		// The hardest machine texts are mostly not a model's own words, so they get no extra weight.
		hardness := max(s.folds.doubt(t, crop), s.missed[s.index[t]])
		if machine {
			hardness = min(hardness, 1-hardness/2) * 0.75
		}
		if rng.Float64() < 1-s.settings.Mining*(1-math.Min(1, 2*float64(hardness))) {
			return t, row
		}
	}
}

// crop cuts a row of tokens out of a text, mostly from the start of a sentence, as windows are. The
// row is short only if the text is.
func (s *siamese) crop(rng *rand.Rand, t *text, tokens int) (string, []int32) {
	words := tokens * 4 / 5
	start := max(0, rng.IntN(max(1, t.words()-words/4))-words/3)
	if rng.IntN(8) > 0 {
		start = judge.SentenceStart(t.prose, start)
	}
	end := min(t.words(), start+tokens)
	row := s.tokenizer.Encode(s.vary(rng, t, start, end), tokens)
	if len(row) < tokens {
		row = s.tokenizer.Encode(s.vary(rng, t, max(0, end-tokens), end), 8*tokens)
		row = slices.Delete(row, 1, 1+max(0, len(row)-tokens))
		start = max(0, end-words)
	}
	return t.prose.Slice(start, min(end, start+words)), row
}

// vary returns the words [from, to) with the changes that must not move their label.
func (s *siamese) vary(rng *rand.Rand, t *text, from, to int) string {
	crop := t.prose.Slice(from, to)
	if s.pool.hard && rng.Float64() < splicedShare {
		crop = splice(rng, crop, s.pool.draw(rng, t.human()))
	}
	if s.pool.hard && rng.Float64() < misspeltShare {
		crop = misspell(rng, crop)
	}
	return roughen(rng, crop)
}

func (s *siamese) loss(n network, pooled, targets *graph.Node) (loss, missed *graph.Node) {
	rows := targets.Shape().Dim(0)
	machine := graph.Reshape(graph.Slice(targets, graph.AxisRange(), graph.AxisElem(0)), rows)
	embeddings := n.linear(pooled, bert.DistanceHead)

	distances := length(graph.Sub(graph.ExpandAxes(embeddings, 1), graph.ExpandAxes(embeddings, 0)))
	pairs := graph.Mul(offDiagonal(pooled.Graph(), rows), graph.ExpandAxes(machine, 0))
	loss = weightedMean(contrastive(distances, outer(machine, machine), margin), pairs)

	sign := graph.AddScalar(graph.MulScalar(machine, 2), -1)
	wrongOdds := graph.Mul(sign, graph.MulScalar(graph.AddScalar(length(embeddings), -radius), steepness))
	loss = graph.Add(loss, graph.MulScalar(graph.ReduceAllMean(activation.Softplus(wrongOdds)), sphereWeight))

	classes, family := graph.Slice(targets, graph.AxisRange(), graph.AxisRange(1)), n.linear(pooled, bert.FamilyHead)
	familyLoss := graph.Add(hardTriplet(family, classes), crossEntropy(n.linear(family, classHead), classes))
	return graph.Add(loss, graph.MulScalar(familyLoss, s.settings.FamilyWeight)), graph.Sigmoid(wrongOdds)
}

// addSiameseHeads starts the heads so that embeddings lie near the radius.
func addSiameseHeads(rng *rand.Rand, model *bert.Model) {
	hidden := model.Config.Hidden
	addHead(rng, model, bert.DistanceHead, hidden, distanceWidth, 0.25/math.Sqrt(float64(hidden)))
	addHead(rng, model, bert.FamilyHead, hidden, familyWidth, 1/math.Sqrt(float64(hidden)))
	addHead(rng, model, classHead, familyWidth, len(families), 1/math.Sqrt(familyWidth))
}
