package train

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"strings"

	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/tokenize"
)

// Settings are the choices that decide which model a run makes.
type Settings struct {
	// Encoder is a folder, or the name of a BERT or RoBERTa model on Hugging Face.
	Encoder string `json:"encoder"`
	// Layers is how many of the encoder's first layers are kept; 0 keeps all.
	Layers int    `json:"layers"`
	Seed   uint64 `json:"seed"`
	// Steps is the number of updates, half of them in each stage. Each reads two batches of BatchTokens tokens.
	Steps       int `json:"steps"`
	BatchTokens int `json:"batch_tokens"`
	// Rate is the peak learning rate, and WordRate that of the word embeddings.
	Rate     float64 `json:"rate"`
	WordRate float64 `json:"word_rate"`
	// Mining is the share of the easy crops that are passed over.
	Mining float64 `json:"mining"`
	// FamilyWeight weighs the family head's loss against the Siamese loss.
	FamilyWeight float64 `json:"family_weight"`
	// HoldOut names sources that are not trained on. Validation then uses only them.
	HoldOut []string `json:"hold_out,omitempty"`
}

// DefaultSettings made the shipped model.
var DefaultSettings = Settings{
	Encoder: "sentence-transformers/all-MiniLM-L6-v2", Layers: 3, Seed: 1, Steps: 22000, BatchTokens: 1536,
	Rate: 1e-4, WordRate: 3e-4, Mining: 0.8, FamilyWeight: 0.15,
}

// decayShare is the share of a stage over which the learning rate falls. Until then the rate does not
// depend on the number of steps, so a resumed run may be given more or fewer.
const decayShare = 0.6

func (s Settings) rate(tensor string) float64 {
	switch {
	case tensor == bert.Words:
		return s.WordRate
	case strings.HasPrefix(tensor, bert.DistanceHead):
		return s.Rate / 4 // Its outputs are small beside its inputs.
	default:
		return s.Rate
	}
}

// fingerprint tells one run's checkpoint from another's.
func (s Settings) fingerprint(texts []*text) string {
	sum := crc32.NewIEEE()
	for _, t := range texts {
		_, _ = io.WriteString(sum, t.Label+t.prose.Text)
	}
	s.Steps = 0
	return fmt.Sprintf("%v on %x", s, sum.Sum32())
}

// stage is one spell of training, with its own checkpoint and its own rise and fall of the rate.
type stage struct {
	name, checkpoint string
	from             *pool
	seed             uint64
	steps            int
}

// fineTune trains model in place as a Siamese network.
func (s Settings) fineTune(ctx context.Context, log io.Writer, model *bert.Model, tokenizer *tokenize.Tokenizer, stages ...stage) error {
	addSiameseHeads(seeded(s.Seed, -3), model)
	for _, st := range stages {
		folds, err := fitFoldScreens(ctx, st.seed, st.from)
		if err != nil {
			return err
		}
		objective := newSiamese(s, tokenizer, st.from, folds)
		l := loop{
			name: st.name, model: model, objective: objective, seed: st.seed, steps: st.steps, rate: s.rate, decay: decayShare, log: log,
			checkpoint: &checkpoint{path: st.checkpoint, run: s.fingerprint(st.from.texts), state: objective.missed},
		}
		if err := l.run(ctx); err != nil {
			return err
		}
	}
	return nil
}
