// Package kinds tells from a text what kind of prompt it answers, and knows how prompts of each kind
// start. The command in learn/ makes its weights.
package kinds

import (
	_ "embed"
	"encoding/json"
	"math"
	"strings"
	"sync"

	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/verdict"
)

// featureWords is how much of a text is looked at.
const featureWords = 120

//go:embed learned.json
var learned []byte

// Kind is a kind of prompt, and its part of a linear classifier.
type Kind struct {
	Name string `json:"name"`
	// Templates are the commonest openings of prompts of this kind.
	Templates []string           `json:"templates"`
	Bias      float64            `json:"bias"`
	Weights   map[string]float64 `json:"weights"`
}

// Model is a classifier over kinds.
type Model []Kind

// Learned returns the model that is part of the binary.
var Learned = sync.OnceValue(func() Model {
	var m Model
	if err := json.Unmarshal(learned, &m); err != nil {
		panic("kinds: learned.json: " + err.Error())
	}
	return m
})

// Classify returns the likeliest kind of prompt behind text.
func (m Model) Classify(text string) Kind {
	features := Features(text)
	best, bestScore := m[0], math.Inf(-1)
	for _, kind := range m {
		if score := kind.Score(features); score > bestScore {
			best, bestScore = kind, score
		}
	}
	return best
}

// Score is the kind's logit for a text with these features.
func (k Kind) Score(features []string) float64 {
	score := k.Bias
	for _, feature := range features {
		score += k.Weights[feature]
	}
	return score
}

// Features are the different words at the start of text. The first is marked, as in "^yes".
func Features(text string) []string {
	var features []string
	seen := map[string]bool{}
	for i, word := range Words(text, featureWords) {
		if i == 0 {
			word = "^" + word
		}
		if !seen[word] {
			seen[word] = true
			features = append(features, word)
		}
	}
	return features
}

// Words returns up to n folded words of text, without their punctuation.
func Words(text string, n int) []string {
	p := prose.Extract(text, verdict.Plain)
	words := make([]string, min(n, len(p.Words)))
	for i := range words {
		words[i] = strings.Trim(p.Slice(i, i+1), `.,;:!?'"()-/&%$@+=`)
	}
	return words
}
