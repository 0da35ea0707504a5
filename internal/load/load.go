// Package load sends posts to a scorer and measures what comes back.
package load

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/byline-gateway/byline/verdict"
)

// Limits of a run, which keeps every latency and has a goroutine for each post that is out.
const (
	maxPosts       = 20_000_000
	maxOutstanding = 200_000
)

// Posts returns the post with this number. It must be safe for concurrent use.
type Posts func(i int) verdict.Post

// Open is load that arrives at its own pace, as a forum's does, however slow the answers are.
type Open struct {
	// Rate is the mean number of posts a second. They arrive as a Poisson process.
	Rate     float64
	Duration time.Duration
	Budget   time.Duration
}

// Validate reports a load that is empty or past the limits.
func (o Open) Validate() error {
	switch {
	case !(o.Rate > 0) || o.Duration <= 0 || o.Budget <= 0:
		return fmt.Errorf("rate (%g), duration (%v) and budget (%v) must be above zero", o.Rate, o.Duration, o.Budget)
	case o.Rate*o.Duration.Seconds() > maxPosts:
		return fmt.Errorf("a run can send %d posts at most: lower the rate or the duration", maxPosts)
	case o.Rate*o.Budget.Seconds() > maxOutstanding:
		return fmt.Errorf("a run can wait for %d posts at most: lower the rate or the budget", maxOutstanding)
	default:
		return nil
	}
}

// Run sends posts until the duration is over or ctx ends, and waits for their verdicts. A latency
// counts from when the post was due, so a generator that falls behind hides nothing.
func (o Open) Run(ctx context.Context, scorer verdict.Scorer, posts Posts) Result {
	var (
		results     tally
		outstanding sync.WaitGroup
		gaps        = rand.New(rand.NewPCG(1, 2))
		start       = time.Now()
	)
	for i, at := 0, time.Duration(0); at < o.Duration; i++ {
		due := start.Add(at)
		if !sleepUntil(ctx, due) {
			break
		}
		outstanding.Go(func() { results.score(ctx, scorer, posts(i), due, o.Budget) })
		at += time.Duration(min(gaps.ExpFloat64()/o.Rate, o.Duration.Seconds()) * float64(time.Second))
	}
	sleepUntil(ctx, start.Add(o.Duration))
	outstanding.Wait()
	return results.result(time.Since(start))
}

func sleepUntil(ctx context.Context, t time.Time) bool {
	if wait := time.Until(t); wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

// Closed is load from callers who each wait for one verdict before they ask for the next. With
// enough of them it measures capacity.
type Closed struct {
	Callers int
	Count   int
	Budget  time.Duration
}

// Run sends posts until the count is reached or ctx ends, and waits for their verdicts.
func (c Closed) Run(ctx context.Context, scorer verdict.Scorer, posts Posts) Result {
	var (
		results tally
		callers sync.WaitGroup
		taken   atomic.Int64
		start   = time.Now()
	)
	for range c.Callers {
		callers.Go(func() {
			for ctx.Err() == nil {
				i := int(taken.Add(1)) - 1
				if i >= c.Count {
					return
				}
				results.score(ctx, scorer, posts(i), time.Now(), c.Budget)
			}
		})
	}
	callers.Wait()
	return results.result(time.Since(start))
}

// Distinct goes round the posts for ever. It ends each with a number that differs for every
// post and, all but surely, every call of Distinct, so that no verdict comes from a cache.
func Distinct(posts []verdict.Post) Posts {
	const runs = 100_000
	run := rand.IntN(runs)
	return func(i int) verdict.Post {
		post := posts[i%len(posts)]
		post.Text += fmt.Sprintf("\n\n%d", int64(i)*runs+int64(run))
		return post
	}
}
