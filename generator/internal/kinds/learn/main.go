// Command learn makes the classifier and the templates of package kinds from texts and their prompts.
//
//	learn TRAIN HELD-OUT > learned.json
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/byline-gateway/byline/generator/internal/kinds"
	"github.com/byline-gateway/byline/internal/dataset"
)

const (
	// textsPerPrompt keeps a prompt with thousands of answers from teaching its topic.
	textsPerPrompt = 4
	vocabularySize = 2000
	steps          = 150_000
	learningRate   = 0.05
	// smallestWeight prunes the model.
	smallestWeight = 0.2
	// A template is the first templateWords words of at least templatePrompts different prompts.
	templateWords    = 3
	templatePrompts  = 5
	templatesPerKind = 4
)

// examples are, for each rule, the texts that answer its prompts and a count of their openings.
type examples struct {
	texts    [][]string
	openings []map[string]int
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "learn:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: learn TRAIN HELD-OUT > learned.json")
	}
	train, err := read(args[0])
	if err != nil {
		return err
	}
	heldOut, err := read(args[1])
	if err != nil {
		return err
	}
	model, err := fit(train)
	if err != nil {
		return err
	}
	for i, kind := range model {
		right := 0
		for _, text := range heldOut.texts[i] {
			if model.Classify(text).Name == kind.Name {
				right++
			}
		}
		fmt.Fprintf(os.Stderr, "%-31s %5d texts; %4d of %4d held out are right; %q\n",
			kind.Name, len(train.texts[i]), right, len(heldOut.texts[i]), kind.Templates)
	}
	return json.NewEncoder(os.Stdout).Encode(model)
}

func read(path string) (examples, error) {
	e := examples{texts: make([][]string, len(rules))}
	for range rules {
		e.openings = append(e.openings, map[string]int{})
	}
	answers := map[string]int{}
	for record, err := range dataset.Read(path) {
		if err != nil {
			return e, err
		}
		if answers[record.Prompt]++; answers[record.Prompt] > textsPerPrompt {
			continue
		}
		if kind := kindOf(record.Prompt); kind >= 0 {
			e.texts[kind] = append(e.texts[kind], record.Text)
			if answers[record.Prompt] == 1 {
				e.openings[kind][strings.Join(kinds.Words(record.Prompt, templateWords), " ")]++
			}
		}
	}
	return e, nil
}

// fit is softmax regression by seeded SGD, which draws every kind equally often.
func fit(e examples) (kinds.Model, error) {
	model := make(kinds.Model, len(rules))
	for i, rule := range rules {
		templates := commonest(e.openings[i], templatesPerKind, templatePrompts)
		if len(templates) == 0 {
			return nil, fmt.Errorf("too few prompts of the kind %q", rule.kind)
		}
		model[i] = kinds.Kind{Name: rule.kind, Templates: templates, Weights: map[string]float64{}}
	}
	features := featuresOf(e.texts)
	random := rand.New(rand.NewPCG(1, 1))
	odds := make([]float64, len(model))
	for step := range steps {
		truth := step % len(model)
		text := features[truth][random.IntN(len(features[truth]))]
		var sum float64
		for i, kind := range model {
			odds[i] = math.Exp(kind.Score(text))
			sum += odds[i]
		}
		rate := learningRate * (1 - float64(step)/steps) / math.Sqrt(float64(len(text)+1))
		for i := range model {
			change := -rate * odds[i] / sum
			if i == truth {
				change += rate
			}
			model[i].Bias += change
			for _, feature := range text {
				model[i].Weights[feature] += change
			}
		}
	}
	for i := range model {
		prune(&model[i])
	}
	return model, nil
}

// featuresOf gives each text's features, of those that are commonest in all texts.
func featuresOf(texts [][]string) [][][]string {
	features, counts := make([][][]string, len(texts)), map[string]int{}
	for kind := range texts {
		for _, text := range texts[kind] {
			found := kinds.Features(text)
			features[kind] = append(features[kind], found)
			for _, feature := range found {
				counts[feature]++
			}
		}
	}
	vocabulary := map[string]bool{}
	for _, feature := range commonest(counts, vocabularySize, 1) {
		vocabulary[feature] = true
	}
	for _, ofKind := range features {
		for i := range ofKind {
			ofKind[i] = slices.DeleteFunc(ofKind[i], func(feature string) bool { return !vocabulary[feature] })
		}
	}
	return features
}

func prune(kind *kinds.Kind) {
	round := func(x float64) float64 { return math.Round(100*x) / 100 }
	kind.Bias = round(kind.Bias)
	for feature, weight := range kind.Weights {
		if kind.Weights[feature] = round(weight); math.Abs(weight) < smallestWeight {
			delete(kind.Weights, feature)
		}
	}
}

// commonest returns up to n keys that were counted at least least times, the commonest first.
func commonest(counts map[string]int, n, least int) []string {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(counts)), func(key string) bool { return counts[key] < least })
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	return keys[:min(n, len(keys))]
}
