package load

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/byline-gateway/byline/verdict"
)

// Result is what came of a run.
type Result struct {
	// Elapsed runs from the first post to the last verdict.
	Elapsed time.Duration
	Sent    int
	// Scored counts the posts that got a label. The next three count some of those.
	Scored      int
	Flagged     int
	Screened    int
	Provisional int
	Unscored    map[verdict.Reason]int

	latencies []time.Duration // ascending
}

// Throughput is the number of scored posts a second.
func (r Result) Throughput() float64 { return float64(r.Scored) / r.Elapsed.Seconds() }

// Share is a count's part of all posts that were sent.
func (r Result) Share(count int) float64 { return float64(count) / float64(max(r.Sent, 1)) }

// Failed counts the posts that were not scored for want of time or of a scorer.
func (r Result) Failed() (count int) {
	for reason, n := range r.Unscored {
		if reason.Transient() {
			count += n
		}
	}
	return count
}

// Latency is the time within which this share of all posts, scored or not, had an answer.
func (r Result) Latency(share float64) time.Duration {
	if r.Sent == 0 {
		return 0
	}
	rank := int(math.Ceil(share * float64(r.Sent)))
	return r.latencies[min(max(rank, 1), r.Sent)-1]
}

type tally struct {
	mu sync.Mutex
	Result
}

// score lets the post have its whole budget even if the run is ended meanwhile.
func (t *tally) score(ctx context.Context, scorer verdict.Scorer, post verdict.Post, due time.Time, budget time.Duration) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), budget)
	defer cancel()
	v := scorer.Score(ctx, post)
	t.add(v, time.Since(due))
}

func (t *tally) add(v verdict.Verdict, latency time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Sent++
	t.latencies = append(t.latencies, latency)
	if v.Label == verdict.Unscored {
		if t.Unscored == nil {
			t.Unscored = map[verdict.Reason]int{}
		}
		t.Unscored[v.Reason]++
		return
	}
	t.Scored++
	if v.Flagged() {
		t.Flagged++
	}
	if v.Reference == verdict.Screen {
		t.Screened++
	}
	if v.Provisional {
		t.Provisional++
	}
}

func (t *tally) result(elapsed time.Duration) Result {
	t.Elapsed = elapsed
	slices.Sort(t.latencies)
	return t.Result
}
