package train

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const (
	asWritten = "we was going to the shop on the corner and it were closed again, so me and my brother walks back " +
		"home in the rain without no bread, and mum was not happy about that at all"
	asCorrected = "we were going to the shop on the corner and it was closed again, so my brother and i walked back " +
		"home in the rain without any bread, and mum was not happy about that at all"
	asRewritten = "we headed to the shop around the corner, but it had closed again, so my brother and i trudged back " +
		"home through steady rain with no bread, leaving mum not happy with either of us"
)

func TestACorrectedTextIsTrainedOnAsThePersons(t *testing.T) {
	texts := []*text{
		labelled("human", "", asWritten), labelled("machine", "rewrite-of-human", asRewritten), labelled("machine", "rewrite-of-human", asCorrected),
	}
	rewrites := findRewrites(texts)
	if got := dropCloseRewrites(texts, rewrites); !slices.Equal(got, texts[:2]) {
		t.Errorf("kept %d texts", len(got))
	}
	corrected := correctedTexts(seeded(1, 1), rewrites)
	if len(corrected) < 2 || corrected[len(corrected)-1].prose.Text != asCorrected || slices.ContainsFunc(corrected, (*text).machine) {
		t.Errorf("got %+v", mapEach(corrected, func(t *text) string { return t.Label + ": " + t.prose.Text }))
	}
}

func TestAcceptedEditsKeepEachWordInItsPlace(t *testing.T) {
	rng := seeded(1, 1)
	var accepted proportion
	for range 100 {
		var before, after []string
		for i := range 60 {
			before, after = append(before, fmt.Sprint("own", i)), append(after, fmt.Sprint([]string{"own", "new"}[binary(i%4 == 2)], i))
		}
		r := rewrite{text: labelled("", "", strings.Join(after, " ")), original: labelled("", "", strings.Join(before, " "))}
		words := strings.Fields(r.acceptSomeEdits(rng).Text)
		for i := range before {
			if len(words) != len(before) || words[i] != before[i] && words[i] != after[i] {
				t.Fatalf("got %q", words)
			}
			if before[i] != after[i] {
				accepted.add(words[i] == after[i])
			}
		}
	}
	if accepted.share() < 0.5 || accepted.share() > 0.8 {
		t.Errorf("%s of the edits were accepted", accepted)
	}
}
