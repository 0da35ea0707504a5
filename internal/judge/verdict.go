package judge

import (
	"slices"

	"github.com/byline-gateway/byline/internal/calibration"
	"github.com/byline-gateway/byline/verdict"
)

// Verdict judges a reading against the references that its windows were measured to. The caller
// sets the id, and the family of a flagged post.
func (r *Reading) Verdict(c *calibration.Calibration, rates verdict.Rates) verdict.Verdict {
	words := len(r.Prose.Words)
	v := verdict.Verdict{Label: verdict.Human, Reference: verdict.Screen, Words: words, Provisional: r.Unfinished}
	if !slices.ContainsFunc(r.Windows, func(w Window) bool { return w.Encoded() }) {
		if r.Unfinished {
			return verdict.Verdict{Label: verdict.Unscored, Reason: verdict.Timeout, Words: words}
		}
		return v
	}
	odds := r.odds(c)
	best := strongest(odds, 0, len(odds))
	rate := c.HumanRate(words, best.Evidence)
	v.Reference, v.Label, v.Score = verdict.Bank, rates.Label(rate), verdict.ScoreAt(rate)
	if v.Distance = meanDistance(r.Windows[best.From:best.To]); v.Distance == 0 {
		v.Distance = r.Distance()
	}
	if v.Flagged() {
		v.Spans = r.spans(c, rates, odds, best)
	}
	return v
}

// spans marks the runs of machine-like windows that lie in the strongest passage, or that would
// flag the post by themselves.
func (r *Reading) spans(c *calibration.Calibration, rates verdict.Rates, odds []float64, best Passage) []verdict.Span {
	var spans []verdict.Span
	least := min(0, slices.Max(odds[best.From:best.To]))
	for from := 0; from < len(odds); from++ {
		to := from
		for to < len(odds) && odds[to] >= least {
			to++
		}
		if to == from {
			continue
		}
		rate := c.HumanRate(len(r.Prose.Words), strongest(odds, from, to).Evidence)
		if (from < best.To && best.From < to) || rates.Label(rate) != verdict.Human {
			first, last := r.Prose.Words[r.Windows[from].From], r.Prose.Words[r.Windows[to-1].To-1]
			spans = append(spans, verdict.Span{Start: int(first.Start), End: int(last.End), Score: verdict.ScoreAt(rate)})
		}
		from = to
	}
	return spans
}
