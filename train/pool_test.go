package train

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/bundle"
	"github.com/byline-gateway/byline/internal/dataset"
	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/internal/tokenize"
)

func TestOnlyBaseModelsAreDropped(t *testing.T) {
	for model, kept := range map[string]bool{
		"gpt2-xl": false, "opt-13b": false, "davinci": false, "llama-65b": false, "flan-t5-xl": false, "mistral": false,
		"text-davinci-003": true, "llama-2-70b-chat": true, "mistral-nemo": true, "gemma-7b-it": true, "gpt-4o": true, "": true,
	} {
		texts := []*text{{Record: dataset.Record{Label: dataset.Human, Model: model}}, {Record: dataset.Record{Label: dataset.Machine, Model: model}}}
		if got := dropBaseModels(texts); !slices.Equal(got, texts[:1+binary(kept)]) {
			t.Errorf("%q: kept %d texts", model, len(got))
		}
	}
}

func TestATopicTellsLessAboutTheLabel(t *testing.T) {
	shipped, rng := must(bundle.Load(""))(t), seeded(1, 1)
	tokenizer := must(tokenize.New(shipped.Tokenizer))(t)
	defer tokenizer.Close()
	subjects := [][]string{
		strings.Fields("oven flour butter dough recipe sugar bake pastry"),
		strings.Fields("compiler kernel server software linux database processor router"),
	}
	// Nine in ten texts on the first subject are human, and nine in ten on the second a machine's.
	var texts []*text
	for i := range 400 {
		words := mapEach(make([]int, 40), func(int) string { return pick(rng, subjects[i%2]) })
		made := &text{prose: prose.Extract(strings.Join(words, " "), "")}
		made.Label, made.Domain = []string{dataset.Human, dataset.Machine}[(i+binary(i%20 < 2))%2], subjects[i%2][0]
		texts = append(texts, made)
	}
	cooking := func(machine bool) float64 {
		var drawn proportion
		for from := newPool(texts, false); drawn.all < 4000; {
			drawn.add(from.draw(rng, machine).Domain == "oven")
		}
		return drawn.share()
	}
	before := cooking(false) - cooking(true)
	words := &bert.Tensor{Float: shipped.Encoder.Tensors[bert.Words].Floats()}
	check(t, sortByTopic(t.Context(), rng, &bert.Model{Config: shipped.Encoder.Config, Tensors: map[string]*bert.Tensor{bert.Words: words}}, tokenizer, texts))
	if after := cooking(false) - cooking(true); math.Abs(before-0.8) > 0.05 || after < 0 || after > 0.55 {
		t.Errorf("the labels' shares of one subject differed by %.2f, and now by %.2f", before, after)
	}
}

func TestTheSecondStageDrawsCorrectedTextsAndEvensTheVoice(t *testing.T) {
	// Nine in ten people say "I", and one in ten machines.
	var texts []*text
	for i := range 400 {
		made := labelled([]string{dataset.Human, dataset.Machine}[i%2], "", []string{"I think it works", "they say it works"}[(i+binary(i%20 < 2))%2])
		made.corrected = i%100 == 50
		texts = append(texts, made)
	}
	rng, from := seeded(1, 1), newPool(texts, true)
	var corrected, people, machines proportion
	for range 4000 {
		human := from.draw(rng, false)
		corrected.add(human.corrected)
		people.add(voice(human) > 0)
		machines.add(voice(from.draw(rng, true)) > 0)
	}
	if gap := people.share() - machines.share(); gap < 0 || gap > 0.4 || math.Abs(corrected.share()-correctedShare) > 0.03 {
		t.Errorf("%s of people say I, and %s of machines; %s are corrected", people, machines, corrected)
	}
}

func TestADisguiseKeepsMostOfACrop(t *testing.T) {
	rng := seeded(1, 1)
	for range 200 {
		own, other := labelled("", "", madeUp(rng, "gpt", 30+rng.IntN(70))), labelled("", "", strings.Repeat("owls, sleep by day. ", 8))
		words := strings.Fields(splice(rng, own.prose.Text, other))
		added := len(words) - own.words()
		rest := filter(words, func(word string) bool { return !slices.Contains(strings.Fields(other.prose.Text), word) })
		if added < 5 || added > own.words()/4 || strings.Join(rest, " ") != own.prose.Text {
			t.Fatalf("%d words were put into %q", added, words)
		}
	}
	long := labelled("", "", madeUp(rng, "gpt", 2000))
	for range 20 {
		if kept := sharedPairs(labelled("", "", misspell(rng, long.prose.Text)), long); kept > 0.98 || kept < 0.4 {
			t.Fatalf("misspelling kept %.2f of the word pairs", kept)
		}
	}
}

func TestSlipsChangeGrammarAndKeepTheMatter(t *testing.T) {
	clean, rng := strings.Repeat("the owl is asleep in that barn, and it has worked for them. ", 10), seeded(1, 1)
	for range 200 {
		slipped := slip(rng, clean)
		if share := sharedPairs(&text{prose: prose.Extract(slipped, "")}, &text{prose: prose.Extract(clean, "")}); share > 0.9 || share < 0.1 {
			t.Fatalf("%.2f of the word pairs are kept in %q", share, slipped)
		}
		if strings.Count(slipped, "owl") != 10 || strings.Count(slipped, "barn") != 10 || strings.Contains(slipped, "  ") {
			t.Fatalf("got %q", slipped)
		}
	}
}
