package load

import (
	"context"
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/byline-gateway/byline/verdict"
)

// oneAtATime takes 10 ms a post, and so manages 100 a second.
type oneAtATime chan struct{}

func (turn oneAtATime) Score(ctx context.Context, post verdict.Post) verdict.Verdict {
	select {
	case turn <- struct{}{}:
		time.Sleep(10 * time.Millisecond)
		<-turn
		return verdict.Verdict{Label: verdict.Human}
	case <-ctx.Done():
		return verdict.NotScored(post.ID, verdict.Timeout)
	}
}

var posts = Distinct([]verdict.Post{{Text: "one"}, {Text: "two"}})

func near(got, want float64) bool { return math.Abs(got/want-1) < 0.05 }

func TestOpenLoadDoesNotSlowDownWithTheScorer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := Open{Rate: 300, Duration: 20 * time.Second, Budget: 200 * time.Millisecond}.Run(t.Context(), make(oneAtATime, 1), posts)
		if !near(float64(r.Sent), 6000) || !near(r.Throughput(), 100) || !near(r.Share(r.Failed()), 2.0/3) {
			t.Errorf("sent %d, scored %.1f a second, failed %d", r.Sent, r.Throughput(), r.Failed())
		}
		if r.Latency(0.5) != 200*time.Millisecond || r.Latency(0) != 10*time.Millisecond {
			t.Errorf("the least latency is %v and the median %v", r.Latency(0), r.Latency(0.5))
		}
	})
}

func TestClosedLoadFindsCapacity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := Closed{Callers: 4, Count: 500, Budget: time.Second}.Run(t.Context(), make(oneAtATime, 1), posts)
		if r.Scored != 500 || r.Throughput() != 100 {
			t.Errorf("scored %d at %.1f a second", r.Scored, r.Throughput())
		}
	})
}

func TestAnEndedRunKeepsWhatItMeasured(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		r := Open{Rate: 50, Duration: time.Hour, Budget: time.Second}.Run(ctx, make(oneAtATime, 1), posts)
		if r.Sent == 0 || r.Scored != r.Sent || r.Elapsed > 2*time.Second {
			t.Errorf("got %+v", r)
		}
	})
}

func TestLatencyIsTheNearestRank(t *testing.T) {
	var results tally
	for i := range 1000 {
		results.add(verdict.Verdict{}, time.Duration(1000-i))
	}
	r := results.result(time.Second)
	for share, want := range map[float64]time.Duration{0.5: 500, 0.99: 990, 0.999: 999, 1: 1000} {
		if got := r.Latency(share); got != want {
			t.Errorf("Latency(%g) = %d, want %d", share, got, want)
		}
	}
}

func TestDistinctNeverRepeats(t *testing.T) {
	var seen sync.Map
	for i := range 1000 {
		if _, repeat := seen.LoadOrStore(posts(i).Text, true); repeat {
			t.Fatalf("post %d is a repeat", i)
		}
	}
}

func TestValidate(t *testing.T) {
	const s = time.Second
	if err := (Open{100, s, s}).Validate(); err != nil {
		t.Error(err)
	}
	for _, o := range []Open{{0, s, s}, {math.NaN(), s, s}, {math.Inf(1), s, s}, {1, 0, s}, {1, s, -s}, {1e5, time.Hour, s}, {1e5, s, time.Hour}} {
		if o.Validate() == nil {
			t.Errorf("%+v passed", o)
		}
	}
}
