//go:build tokenizers

package tokenize

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/verdict"
)

// oddProse is what is left of seeded jumbles of many scripts and signs.
func oddProse() []string {
	pieces := strings.Split("the|un|ing|x9| | | |.|'|—|“|…|$|€|²|½|é|ñ|ß|İ|ø|ǅ|ﬁ|σς|жук|猫|ねこ|한국|قط|बिल्ली|แมว|😀|\u200d|\u00ad|\u0301|\x00|\xff|\t|[SEP]|##", "|")
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, 500)
	for i := range texts {
		for range 30 {
			texts[i] += pieces[random.IntN(len(pieces))]
		}
		texts[i] = prose.Extract(texts[i], verdict.Plain).Text
	}
	return texts
}

func TestBothBuildsGiveHuggingFacesIDs(t *testing.T) {
	file := shippedTokenizer(t)
	huggingFace := mustOpen(t, file, openLibrary)
	huggingFace.words = nil
	builds := map[string]*Tokenizer{"Rust": mustOpen(t, file, openLibrary), "pure Go": mustOpen(t, file, openGoLibrary)}
	for _, text := range slices.Concat(posts(t), oddProse()) {
		want := huggingFace.Encode(text, 1000)
		for name, tokenizer := range builds {
			if got := tokenizer.Encode(text, 1000); !slices.Equal(got, want) {
				t.Fatalf("%s, %q:\ngot  %v\nwant %v", name, text, got, want)
			}
		}
	}
}

func TestRustReadsBPE(t *testing.T) {
	got := mustOpen(t, []byte(byteLevelBPE), openLibrary).Encode("at\x00 at<s>", 16)
	if want := []int32{0, 5, 6, 7, 8, 9, 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
