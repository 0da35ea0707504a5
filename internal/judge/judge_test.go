package judge

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/byline-gateway/byline/internal/bundle"
	"github.com/byline-gateway/byline/internal/calibration"
	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/internal/screen"
	"github.com/byline-gateway/byline/verdict"
)

func TestWindowsCoverAllWordsAndStaySmall(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	random := screen.Model{Weights: make([]int8, screen.Buckets), Scale: 1}
	for i := range random.Weights {
		random.Weights[i] = int8(rng.IntN(3) - 1)
	}
	for range 300 {
		var text strings.Builder
		longest, sentence := 1+rng.IntN(30), 1+rng.IntN(60)
		for range 1 + rng.IntN(600) {
			text.WriteString(strings.Repeat("ab", 15)[:1+rng.IntN(longest)] + []string{". ", " "}[min(1, rng.IntN(sentence))])
		}
		p := prose.Extract(text.String(), verdict.Plain)
		for _, windows := range [][]Window{Cut(p), cutAtPassage(p, random)} {
			next := 0
			for _, w := range windows {
				if w.From != next || w.To <= w.From || w.To-w.From > 2*WindowWords || len(p.Slice(w.From, w.To)) > 2*windowBytes {
					t.Fatalf("window %d to %d follows word %d in %q", w.From, w.To, next, p.Text)
				}
				next = w.To
			}
			if next != len(p.Words) {
				t.Fatalf("windows end at word %d of %d", next, len(p.Words))
			}
		}
	}
}

func TestWindowsFollowAPastedPassageOnlyIfTheBundleSaysSo(t *testing.T) {
	const human, machine = "yeah so we just went there and it broke lol. ", "overall it is crucial to ensure a truly robust approach. "
	b := &bundle.Bundle{Screen: screen.Model{Weights: make([]int8, screen.Buckets), Scale: 1}}
	for sentence, weight := range map[string]int8{human: -1, machine: 1} {
		for _, bucket := range screen.Features(nil, sentence) {
			b.Screen.Weights[bucket] = weight
		}
	}
	j, rng := &Judge{Bundle: b}, rand.New(rand.NewPCG(3, 3))
	for range 100 {
		before, pasted, after := 3+rng.IntN(20), 9+rng.IntN(9), 3+rng.IntN(20)
		p := prose.Extract(strings.Repeat(human, before)+strings.Repeat(machine, pasted)+strings.Repeat(human, after), verdict.Plain)
		b.CutsAtPassage = true
		for _, w := range j.Screen(p).Windows {
			if text := p.Slice(w.From, w.To); strings.Contains(text, "yeah") && strings.Contains(text, "overall") {
				t.Fatalf("%d sentences, %d pasted, and %d more: a window holds %q", before, pasted, after, text)
			}
		}
		b.CutsAtPassage = false
		if !slices.EqualFunc(j.Screen(p).Windows, Cut(p), func(a, b Window) bool { return a.To == b.To }) {
			t.Fatal("an older bundle's windows moved")
		}
	}
}

var simple = &calibration.Calibration{
	Bias: 5, PerDistance: -10, PerScreen: 1, ClearedDistance: 1,
	Bands: []calibration.Band{{MaxWords: 400, Curve: []calibration.Point{{Evidence: 0, Rate: 0.1}, {Evidence: 3, Rate: 0.005}}}},
}

// reading has a window of 50 words at each distance. A negative one was not encoded.
func reading(distances ...float32) *Reading {
	p := prose.Extract(strings.Repeat("word ", WindowWords*len(distances)), verdict.Plain)
	r := &Reading{Prose: p, Windows: Cut(p)}
	for i, d := range distances {
		if d >= 0 {
			r.Windows[i].Nearest, r.Windows[i].Embedding = slices.Repeat([]float32{d}, Neighbours), []float32{d}
		}
	}
	return r
}

func TestAMachinePassageIsMarkedWhereverItStands(t *testing.T) {
	for at := range 7 {
		distances := slices.Repeat([]float32{-1}, 8)
		distances[at], distances[at+1] = 0.05, 0.05
		v, size := reading(distances...).Verdict(simple, verdict.Rates{}), WindowWords*len("word ")
		if !v.Flagged() || len(v.Spans) != 1 || math.Abs(v.Distance-0.05) > 1e-6 ||
			max(v.Spans[0].Start-at*size, at*size-v.Spans[0].Start) > 5 || v.Spans[0].End-v.Spans[0].Start < 2*size-6 {
			t.Errorf("windows %d and %d: %+v", at, at+1, v)
		}
	}
}

func TestLengthAddsNoEvidence(t *testing.T) {
	last := 1.0
	for _, windows := range []int{longestPassage, 20, 400} {
		v := reading(slices.Repeat([]float32{0.42}, windows)...).Verdict(simple, verdict.Rates{})
		if v.Flagged() || v.Score >= last {
			t.Errorf("%d slightly odd windows: %+v", windows, v)
		}
		last = v.Score
	}
}

func TestTheScreenAloneNeverFlags(t *testing.T) {
	r := reading(-1, -1, -1)
	for i := range r.Windows {
		r.Windows[i].Screen = 100
	}
	r.Unfinished = true
	if v := r.Verdict(simple, verdict.Rates{}); v.Reason != verdict.Timeout {
		t.Errorf("with no window encoded: %+v", v)
	}
	r.Windows[0] = reading(1).Windows[0]
	if v := r.Verdict(simple, verdict.Rates{}); v.Label != verdict.Human || !v.Provisional {
		t.Errorf("with one human window encoded: %+v", v)
	}
}

func TestATextBNeverPushesAPostAwayAndPullsItLittle(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 200 {
		r, reference := reading(rng.Float32()), rng.Float32()
		before := r.Distance()
		after := r.With([]float32{reference}).Distance()
		if after > before+1e-6 || after < before-float64(reference)/Neighbours-1e-6 || r.Distance() != before {
			t.Fatalf("a reference at %v moved %v to %v", reference, before, after)
		}
	}
}
