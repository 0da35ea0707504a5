package wire

import (
	"slices"
	"time"

	"github.com/byline-gateway/byline/verdict"
)

// CountsSubject takes [Counts] as JSON, for the review page's plots.
const CountsSubject = "byline.counts"

var (
	// ScoreEdges are the upper edges of all but the last bin of [Counts.Scores].
	ScoreEdges = [...]float64{0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9}
	// LatencyEdges are the upper edges, in milliseconds, of all but the last bin of [Counts.Latency].
	LatencyEdges = [...]float64{1, 2, 5, 10, 20, 50, 100, 200, 500}
)

// Counts sums up verdicts. It says nothing of any one post or author.
type Counts struct {
	Human   int `json:"human"`
	Suspect int `json:"suspect"`
	Machine int `json:"machine"`
	// Missed posts got no verdict in time. Skipped ones cannot get one, such as those too short.
	Missed  int                        `json:"missed"`
	Skipped int                        `json:"skipped"`
	Scores  [len(ScoreEdges) + 1]int   `json:"scores"`
	Latency [len(LatencyEdges) + 1]int `json:"latency"`
}

// Observe counts one verdict, and the time that it took.
func (c *Counts) Observe(v verdict.Verdict, elapsed time.Duration) {
	switch {
	case v.Label == verdict.Human:
		c.Human++
	case v.Label == verdict.Suspect:
		c.Suspect++
	case v.Label == verdict.Machine:
		c.Machine++
	case v.Reason.Transient():
		c.Missed++
	default:
		c.Skipped++
	}
	if v.Label != verdict.Unscored {
		bin, _ := slices.BinarySearch(ScoreEdges[:], v.Score)
		c.Scores[bin]++
	}
	bin, _ := slices.BinarySearch(LatencyEdges[:], elapsed.Seconds()*1000)
	c.Latency[bin]++
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Human += other.Human
	c.Suspect += other.Suspect
	c.Machine += other.Machine
	c.Missed += other.Missed
	c.Skipped += other.Skipped
	for i, n := range other.Scores {
		c.Scores[i] += n
	}
	for i, n := range other.Latency {
		c.Latency[i] += n
	}
}

// Total is the number of verdicts counted.
func (c *Counts) Total() int { return c.Human + c.Suspect + c.Machine + c.Missed + c.Skipped }
