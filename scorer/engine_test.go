package scorer_test

import (
	"context"
	"strings"
	"testing"

	"github.com/byline-gateway/byline/internal/testtext"
	"github.com/byline-gateway/byline/scorer"
	"github.com/byline-gateway/byline/verdict"
)

func shippedEngine(t *testing.T, noScreen bool) *scorer.Engine {
	t.Helper()
	engine, err := scorer.Open(scorer.Options{Device: "cpu", NoScreen: noScreen})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(engine.Close)
	return engine
}

func TestTheShippedModelTellsPeopleFromMachines(t *testing.T) {
	for _, noScreen := range []bool{false, true} {
		engine := shippedEngine(t, noScreen)
		for _, text := range testtext.Human(t) {
			if v := engine.Score(t.Context(), verdict.Post{Text: text}); v.Label != verdict.Human || (noScreen && v.Reference != verdict.Bank) {
				t.Errorf("a person's text got %+v", v)
			}
		}
		for _, text := range testtext.Machine(t) {
			v := engine.Score(t.Context(), verdict.Post{ID: "7", Text: text})
			if !v.Flagged() || v.ID != "7" || v.Model != engine.Model() || v.Family == "" || v.Distance <= 0 || len(v.Spans) == 0 {
				t.Errorf("a machine's text got %+v", v)
			}
		}
	}
}

func TestOddTextsGetAClearResult(t *testing.T) {
	engine, machine := shippedEngine(t, false), testtext.Machine(t)[0]
	for text, want := range map[string]verdict.Reason{
		"":                                 verdict.TooShort,
		"\xff\xfe\x00":                     verdict.TooShort,
		"> " + machine + "\n\nIs that so?": verdict.TooShort,
		strings.Repeat("a", verdict.MaxTextBytes+1):                          verdict.TooLarge,
		strings.Repeat("Der Hund läuft jeden Morgen durch den Garten. ", 10): verdict.Language,
	} {
		if v := engine.Score(t.Context(), verdict.Post{Text: text}); v.Label != verdict.Unscored || v.Reason != want {
			t.Errorf("%.30q: got %+v, want %s", text, v, want)
		}
	}
	clean := engine.Score(t.Context(), verdict.Post{Text: machine})
	for _, junk := range []string{"\x00", "\xff", "\u200b"} {
		if v := engine.Score(t.Context(), verdict.Post{Text: junk + strings.Replace(machine, " ", " "+junk, 9)}); v.Score != clean.Score {
			t.Errorf("%q moved the score from %v to %v", junk, clean.Score, v.Score)
		}
	}
	long := strings.Repeat(strings.Join(testtext.Machine(t), "\n\n")+"\n\n", 22)
	if v := engine.Score(t.Context(), verdict.Post{Text: long}); !v.Flagged() || v.Words < 20000 || !v.Final() {
		t.Errorf("a long machine post got %s for %d words", v.Label, v.Words)
	}
	late, cancel := context.WithCancel(t.Context())
	cancel()
	if v := engine.Score(late, verdict.Post{Text: machine}); v.Reason != verdict.Timeout {
		t.Errorf("past the deadline: %+v", v)
	}
}

func TestAMachinePassageInAHumanPostIsMarked(t *testing.T) {
	engine, human, machine := shippedEngine(t, false), testtext.Human(t), testtext.Machine(t)[0]
	for at := range 4 {
		before := strings.Join(human[:at], "\n\n") + "\n\n"
		v := engine.Score(t.Context(), verdict.Post{Text: before + machine + "\n\n" + strings.Join(human[at:3], "\n\n")})
		const window = 400
		if middle := len(before) + len(machine)/2; !v.Flagged() || len(v.Spans) != 1 || v.Spans[0].Start > middle || v.Spans[0].End < middle ||
			v.Spans[0].Start < len(before)-window || v.Spans[0].End > len(before)+len(machine)+window {
			t.Errorf("bytes %d to %d are a machine's: %+v", len(before), len(before)+len(machine), v)
		}
	}
}

// A platform may heed the style or strip it, so neither reading may be a way past the check.
func TestConcealingStylesNeitherHideNorDilute(t *testing.T) {
	engine, human, machine := shippedEngine(t, false), testtext.Human(t)[0], testtext.Machine(t)[0]
	const conceal = ` <span style="display:none">`
	for _, text := range []string{
		human + conceal + machine + "</span>",
		strings.ReplaceAll(machine, " ", conceal+"lol i dunno tbh</span> "),
	} {
		if v := engine.Score(t.Context(), verdict.Post{Text: text, Markup: verdict.HTML}); !v.Flagged() {
			t.Errorf("%.40q: %+v", text, v)
		}
	}
}
