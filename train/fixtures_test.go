package train

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/bundle"
	"github.com/byline-gateway/byline/internal/dataset"
	"github.com/byline-gateway/byline/internal/prose"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

// tinyEncoder is the tiny BERT of testdata with a real tokenizer, and random embeddings for its words.
func tinyEncoder(t *testing.T) string {
	t.Helper()
	shipped, folder := must(bundle.Load(""))(t), t.TempDir()
	vocabulary, rng := shipped.Encoder.Config.Vocabulary, seeded(1, 1)
	tensors := must(bert.UnmarshalTensors(must(os.ReadFile("testdata/bert/model.safetensors"))(t)))(t)
	words := tensors["embeddings.word_embeddings.weight"]
	words.Shape[0], words.Float = vocabulary, make([]float32, vocabulary*words.Shape[1])
	for i := range words.Float {
		words.Float[i] = float32(rng.NormFloat64()) / 4
	}
	config := bytes.Replace(must(os.ReadFile("testdata/bert/config.json"))(t),
		[]byte(`"vocab_size": 32`), fmt.Appendf(nil, `"vocab_size": %d`, vocabulary), 1)
	for name, file := range map[string][]byte{
		"config.json": config, "tokenizer.json": shipped.Tokenizer, "model.safetensors": must(bert.MarshalTensors(tensors))(t),
	} {
		check(t, os.WriteFile(filepath.Join(folder, name), file, 0o600))
	}
	return folder
}

// habits are the words by which each made-up author gives itself away.
var habits = map[string]string{
	"human": "yeah lol dude", "gpt": "overall crucial ensure", "claude": "overall genuinely honest",
	"gemini": "overall okay breakdown", "llama": "overall however various", "qwen": "overall certainly detailed",
}

// madeUp is a word salad in the habits of one author.
func madeUp(rng *rand.Rand, family string, words int) string {
	common := strings.Fields("the and of to it is that with for this you have was not")
	var text strings.Builder
	for i := range words {
		text.WriteString(pick(rng, [][]string{common, strings.Fields(habits[family])}[i%2]))
		text.WriteString([]string{" ", ". "}[binary(i%9 == 8)])
	}
	return text.String()
}

// labelled returns a text of one shared group.
func labelled(label, attack, words string) *text {
	return &text{Record: dataset.Record{Label: label, Attack: attack, Group: "one prompt"}, prose: prose.Extract(words, "")}
}

type row = map[string]string

func writeRows(t *testing.T, rows []row) string {
	t.Helper()
	var file bytes.Buffer
	for _, r := range rows {
		check(t, json.NewEncoder(&file).Encode(r))
	}
	path := filepath.Join(t.TempDir(), "texts.jsonl")
	check(t, os.WriteFile(path, file.Bytes(), 0o600))
	return path
}

// madeUpCorpus has an answer by each of sixClasses to each prompt.
func madeUpCorpus(t *testing.T, seed uint64, prompts int) string {
	t.Helper()
	rng := seeded(seed, 0)
	var rows []row
	for prompt := range prompts {
		for _, family := range sixClasses {
			rows = append(rows, row{
				"text": madeUp(rng, family, 32+rng.IntN(60)), "label": []string{"machine", "human"}[binary(family == "human")],
				"family": family, "model": family, "prompt": fmt.Sprint("question ", seed, prompt), "source": "<b>made up",
			})
		}
	}
	return writeRows(t, rows)
}

func capture() (Common, *bytes.Buffer) {
	var output bytes.Buffer
	return Common{Log: io.Discard, Output: &output}, &output
}

// figure reads the number that the pattern's group matches last in the output.
func figure(t *testing.T, output fmt.Stringer, pattern string) float64 {
	t.Helper()
	matches := regexp.MustCompile(pattern).FindAllStringSubmatch(output.String(), -1)
	if matches == nil {
		t.Fatalf("no %q in:\n%s", pattern, output)
	}
	return must(strconv.ParseFloat(matches[len(matches)-1][1], 64))(t)
}
