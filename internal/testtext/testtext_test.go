package testtext

import (
	"strings"
	"testing"

	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/verdict"
)

func TestTextsAreEnglishPostsOfTheStatedLength(t *testing.T) {
	texts := append(Human(t), Machine(t)...)
	if len(texts) != 16 {
		t.Errorf("got %d texts, want 16", len(texts))
	}
	for _, text := range texts {
		p := prose.Extract(text, verdict.Markdown)
		if n := min(len(strings.Fields(text)), len(p.Words)); n < 80 || n > 250 || !p.English() {
			t.Errorf("%d words, English %v: %.60s", n, p.English(), text)
		}
	}
}
