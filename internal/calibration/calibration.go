// Package calibration turns distances into the share of human posts that look as much like a machine's.
package calibration

import (
	"errors"
	"math"
	"slices"
	"sort"
)

// Calibration is all that is set on texts that the model never saw.
type Calibration struct {
	// Weights is the SHA-256 of the weights file that this calibration is for.
	Weights string `json:"weights"`
	// ScreenThreshold is the score below which the screen clears a window.
	ScreenThreshold float64 `json:"screen_threshold"`
	// ClearedDistance stands for the distance of a cleared window.
	ClearedDistance float64 `json:"cleared_distance"`
	// A window's log-odds of a machine are Bias + PerDistance*distance + PerScreen*score.
	Bias        float64 `json:"bias"`
	PerDistance float64 `json:"per_distance"`
	PerScreen   float64 `json:"per_screen"`
	// Near is the largest distance from the bank at which a generated Text B is used.
	Near float64 `json:"near"`
	// FamilyConfidence is the probability from which a family is named.
	FamilyConfidence float64 `json:"family_confidence"`
	// Corrected is the evidence that few people's texts reach after an LLM has corrected them. At the
	// default rates, the label "machine" takes at least this much. It is 0 if it was not measured.
	Corrected float64 `json:"corrected,omitempty"`
	// Bands are in order of length.
	Bands []Band `json:"bands"`
}

// Band is the evidence that human posts of one range of lengths give.
type Band struct {
	MinWords int `json:"min_words"`
	MaxWords int `json:"max_words"`
	// Posts is the number of human posts that the curve rests on.
	Posts int `json:"posts"`
	// Curve has at least two points, with rising evidence and falling rates.
	Curve []Point `json:"curve"`
}

// Point says that at most Rate of human posts give this much Evidence.
type Point struct {
	Evidence float64 `json:"evidence"`
	Rate     float64 `json:"rate"`
}

// Odds is a window's log-odds of a machine.
func (c *Calibration) Odds(distance, screen float64) float64 {
	return c.Bias + c.PerDistance*distance + c.PerScreen*screen
}

// HumanRate is the share of human posts of this length that give at least this much evidence. A
// post beyond the last band has more passages that could look odd by chance, and its rate rises in
// proportion.
func (c *Calibration) HumanRate(words int, evidence float64) float64 {
	band := &c.Bands[sort.Search(len(c.Bands)-1, func(i int) bool { return words <= c.Bands[i].MaxWords })]
	return min(1, band.Rate(evidence)*max(1, float64(words)/float64(band.MaxWords)))
}

// Rate reads the curve, with the logarithm of the rate linear between and beyond its points.
func (b *Band) Rate(evidence float64) float64 {
	i := sort.Search(len(b.Curve)-2, func(i int) bool { return evidence <= b.Curve[i+1].Evidence })
	low, high := b.Curve[i], b.Curve[i+1]
	return min(1, low.Rate*math.Pow(high.Rate/low.Rate, (evidence-low.Evidence)/(high.Evidence-low.Evidence)))
}

// Evidence is the threshold for a rate: the inverse of [Band.Rate].
func (b *Band) Evidence(rate float64) float64 {
	i := sort.Search(len(b.Curve)-2, func(i int) bool { return rate >= b.Curve[i+1].Rate })
	low, high := b.Curve[i], b.Curve[i+1]
	return low.Evidence + (high.Evidence-low.Evidence)*math.Log(rate/low.Rate)/math.Log(high.Rate/low.Rate)
}

// Check reports a calibration that cannot be read as rates.
func (c *Calibration) Check() error {
	broken := func(b Band) bool {
		for i, p := range b.Curve {
			if p.Rate <= 0 || p.Rate > 1 || (i > 0 && (p.Evidence <= b.Curve[i-1].Evidence || p.Rate >= b.Curve[i-1].Rate)) {
				return true
			}
		}
		return len(b.Curve) < 2 || b.MaxWords < 1
	}
	if len(c.Bands) == 0 || slices.ContainsFunc(c.Bands, broken) {
		return errors.New("each length band needs a curve with rising evidence and falling rates")
	}
	return nil
}
