package train

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/byline-gateway/byline/generator"
)

// standInLLM answers in the habits of "gpt", and counts its calls.
func standInLLM(t *testing.T) (generator.Config, *atomic.Int64) {
	t.Helper()
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reply := row{"role": "assistant", "content": "What is it? " + madeUp(seeded(9, int(calls.Add(1))), "gpt", 45)}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"choices": []any{map[string]any{"message": reply, "finish_reason": "stop"}}})
	}))
	t.Cleanup(server.Close)
	return generator.Config{URL: server.URL}, &calls
}

func TestEveryRecipeLearns(t *testing.T) {
	llm, _ := standInLLM(t)
	base := PaperOptions{
		Train: []string{madeUpCorpus(t, 1, 60)}, Encoder: tinyEncoder(t), Layers: 1, Seed: 1, Epochs: 5, Rate: 0.01, Tokens: 32,
		Pairs: 160, LLM: llm, Candidates: []string{"one"}, Replies: t.TempDir(),
	}
	variants := map[string]func(*PaperOptions){
		"claid by cosine":             func(o *PaperOptions) { o.Recipe, o.Cosine = "claid", true },
		"claid on crops":              func(o *PaperOptions) { o.Recipe, o.Crops = "claid", true },
		"claid with inverted prompts": func(o *PaperOptions) { o.Recipe, o.Inverted = "claid", 12 },
		"claid with an unseen Text B": func(o *PaperOptions) { o.Recipe, o.TextBModel = "claid", "qwen" },
		"classifier with an own test": func(o *PaperOptions) { o.Recipe, o.Test = "classifier", []string{madeUpCorpus(t, 2, 10)} },
	}
	for _, name := range Recipes() {
		variants[name] = func(o *PaperOptions) { o.Recipe = name }
	}
	for name, vary := range variants {
		t.Run(name, func(t *testing.T) {
			o := base
			vary(&o)
			common, output := capture()
			o.Common = common
			check(t, Reproduce(t.Context(), o))
			if accuracy := figure(t, output, `accuracy ([\d.]+)%`); accuracy < 85 {
				t.Errorf("accuracy is %v%%:\n%s", accuracy, output)
			}
		})
	}
}

func TestRewordingsAreCached(t *testing.T) {
	llm, calls := standInLLM(t)
	common, _ := capture()
	o := PaperOptions{
		Common: common, Recipe: "paracls", Train: []string{madeUpCorpus(t, 1, 30)}, Encoder: tinyEncoder(t), Layers: 1,
		Epochs: 1, Tokens: 16, PerClass: 4, LLM: llm, Candidates: []string{"one", "two"}, Replies: t.TempDir(),
	}
	for range 2 {
		check(t, Reproduce(t.Context(), o))
		if want := int64(2 * 6 * (4 + 1 + 1)); calls.Load() != want {
			t.Fatalf("%d calls, want %d", calls.Load(), want)
		}
	}
}

func TestPairsAreBalancedAndSplitsKeepPromptsApart(t *testing.T) {
	common, _ := capture()
	s := &study{PaperOptions: PaperOptions{Common: common, Train: []string{madeUpCorpus(t, 1, 60)}, Pairs: 200, TextBModel: "qwen"}}
	check(t, s.read(t.Context()))
	train, dev, test, err := s.pairs()
	check(t, err)
	partOf := map[string]int{}
	for part, pairs := range [][]pair{train, dev, test[0].pairs} {
		if machines := len(filter(pairs, func(p pair) bool { return p.a.machine() })); machines == 0 || 2*machines != len(pairs) {
			t.Errorf("part %d: %d of %d pairs have y = 1", part, machines, len(pairs))
		}
		for _, p := range pairs {
			if seenIn, seen := partOf[p.a.Prompt]; seen && seenIn != part {
				t.Fatalf("%q is in two parts", p.a.Prompt)
			}
			partOf[p.a.Prompt] = part
			if p.a == p.b || p.a.Prompt != p.b.Prompt || !p.b.machine() || p.a.Model == "qwen" || (p.b.Model == "qwen") != (part == 2) {
				t.Fatalf("part %d pairs %+v with %+v", part, p.a.Record, p.b.Record)
			}
		}
	}
}

func TestUnknownRecipeNamesTheKnownOnes(t *testing.T) {
	err := Reproduce(t.Context(), PaperOptions{Recipe: "clade"})
	if err == nil || slices.ContainsFunc(Recipes(), func(name string) bool { return !strings.Contains(err.Error(), name) }) {
		t.Errorf("got %v", err)
	}
}
