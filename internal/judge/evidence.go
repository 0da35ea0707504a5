package judge

import (
	"math"

	"github.com/byline-gateway/byline/internal/calibration"
)

const (
	// longestPassage is the most windows that are weighed together. It is about the longest
	// text that thresholds are set on, so a long post cannot add up weak signs without end.
	longestPassage = 6
	// partCost is what a passage pays for being only a part of the post, since a person's post
	// has many parts that might look odd by chance.
	partCost = 1.5
)

// Passage is the windows [From, To), with the evidence that a machine wrote them.
type Passage struct {
	From, To int
	Evidence float64
}

// odds returns each window's log-odds of a machine. One that was not encoded counts as plainly
// human: the screen alone never speaks against a post.
func (r *Reading) odds(c *calibration.Calibration) []float64 {
	odds := make([]float64, len(r.Windows))
	for i := range r.Windows {
		if w := &r.Windows[i]; w.Encoded() {
			odds[i] = c.Odds(w.Distance(), w.Screen)
		} else {
			odds[i] = c.Odds(c.ClearedDistance, min(w.Screen, c.ScreenThreshold))
		}
	}
	return odds
}

// Strongest returns the passage with the most evidence of a machine.
func (r *Reading) Strongest(c *calibration.Calibration) Passage {
	return strongest(r.odds(c), 0, len(r.Windows))
}

// strongest looks among the windows [from, to). Windows of one text are alike, so their odds are
// not simply summed.
func strongest(odds []float64, from, to int) Passage {
	best, whole := Passage{Evidence: math.Inf(-1)}, min(len(odds), longestPassage)
	for first := from; first < to; first++ {
		sum := 0.0
		for n := 1; n <= whole && first+n <= to; n++ {
			sum += odds[first+n-1]
			evidence := sum / math.Sqrt(float64(n))
			if n < whole {
				evidence -= partCost
			}
			if evidence > best.Evidence {
				best = Passage{first, first + n, evidence}
			}
		}
	}
	return best
}
