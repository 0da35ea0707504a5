package scorer

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/byline-gateway/byline/internal/load"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

// These tests run on a simulated clock, so their figures are the same on any machine.

// simulatedEncoder takes a fixed time for each window, and lets posts take turns. A text that starts
// with "h" is cleared by the screen, and one that starts with "l" then waits for an LLM.
type simulatedEncoder struct {
	workers chan struct{}
	cost    time.Duration
}

func (e simulatedEncoder) Score(ctx context.Context, post verdict.Post) verdict.Verdict {
	if post.Text[0] == 'h' {
		return verdict.Verdict{Label: verdict.Human, Reference: verdict.Screen}
	}
	v := verdict.NotScored(post.ID, verdict.Timeout)
	for range len(post.Text)/bytesPerWindow + 1 {
		if ctx.Err() != nil {
			return v
		}
		select {
		case e.workers <- struct{}{}:
			time.Sleep(e.cost)
			<-e.workers
			v = verdict.Verdict{Label: verdict.Machine, Reference: verdict.Bank, Provisional: true}
		case <-ctx.Done():
			return v
		}
	}
	if v.Provisional = false; post.Text[0] == 'l' {
		time.Sleep(5 * time.Second)
		v.Reference = verdict.Generated
	}
	return v
}

// directNode is a service without NATS.
type directNode struct{ *Service }

func newDirectNode(workers int, cost time.Duration) directNode {
	return directNode{&Service{
		scorer:     simulatedEncoder{make(chan struct{}, workers), cost},
		logger:     quietLogger,
		liveBudget: time.Second,
		admission:  newAdmission(workers),
	}}
}

func (n directNode) Score(ctx context.Context, post verdict.Post) verdict.Verdict {
	deadline, _ := ctx.Deadline()
	return n.admit(context.Background(), wire.Request{Post: post, TimeLeft: time.Until(deadline)}, time.Now())
}

// windowsOf gives posts of between least and most windows.
func windowsOf(kind string, least, most int) load.Posts {
	return func(i int) verdict.Post {
		windows := least + rand.New(rand.NewPCG(uint64(i), 1)).IntN(most-least+1)
		return verdict.Post{Text: strings.Repeat(kind, windows*bytesPerWindow-1)}
	}
}

const (
	simulatedBudget = 200 * time.Millisecond
	simulatedRun    = 10 * time.Second
)

func (n directNode) live(rate float64, posts load.Posts) load.Result {
	return load.Open{Rate: rate, Duration: simulatedRun, Budget: simulatedBudget}.Run(context.Background(), n, posts)
}

func TestAdmissionFollowsTheCostOfAWindow(t *testing.T) {
	for _, cost := range []time.Duration{time.Millisecond, 3 * time.Millisecond, 12 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			const workers, meanWindows = 2, 3
			capacity, posts := workers/(meanWindows*cost.Seconds()), windowsOf("m", 1, 5)

			calm := newDirectNode(workers, cost).live(0.3*capacity, posts)
			if share := calm.Share(calm.Failed() + calm.Provisional); share > 0.02 {
				t.Errorf("%v a window, at 30%% of capacity: %.1f%% were refused or cut short", cost, 100*share)
			}
			r := newDirectNode(workers, cost).live(3*capacity, posts)
			whole := float64(r.Scored-r.Provisional) / r.Elapsed.Seconds()
			if whole < 0.9*capacity || r.Latency(1) > simulatedBudget || r.Unscored[verdict.Timeout] > 0 {
				t.Errorf("%v a window, at three times %.0f a second: %.0f whole verdicts a second, %v at worst, unscored %v",
					cost, capacity, whole, r.Latency(1), r.Unscored)
			}
			if refusal := r.Latency(0.4); refusal != 0 {
				t.Errorf("%v a window: a refusal took %v", cost, refusal)
			}
		})
	}
}

// beside runs other work while the test's own posts are measured.
func beside(other func(), own func() load.Result) load.Result {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(other)
	return own()
}

func TestAFullNodeStillClearsHumanPosts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newDirectNode(1, 3*time.Millisecond)
		r := beside(func() { n.live(500, windowsOf("m", 1, 3)) }, func() load.Result { return n.live(100, windowsOf("h", 1, 9)) })
		if r.Scored != r.Sent {
			t.Errorf("%d of %d were scored", r.Scored, r.Sent)
		}
	})
}

func TestLongPostsDoNotStarveShortOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newDirectNode(1, 3*time.Millisecond)
		r := beside(func() { n.live(100, windowsOf("m", 400, 400)) }, func() load.Result { return n.live(10, windowsOf("m", 1, 3)) })
		if share := r.Share(r.Scored - r.Provisional); share < 0.95 {
			t.Errorf("%.0f%% of short posts got a whole verdict", 100*share)
		}
	})
}

func TestLateWorkGivesWayAndStillGetsDone(t *testing.T) {
	for _, windows := range []int{2, 100} {
		synctest.Test(t, func(t *testing.T) {
			n := newDirectNode(1, 3*time.Millisecond)
			var late load.Result
			backlog := load.Closed{Callers: 32, Count: 4000 / windows, Budget: time.Minute}
			r := beside(
				func() { late = backlog.Run(t.Context(), n, windowsOf("m", windows, windows)) },
				func() load.Result { return n.live(20, windowsOf("m", 1, 5)) })
			if share := r.Share(r.Scored - r.Provisional); share < 0.95 {
				t.Errorf("beside late posts of %d windows, %.0f%% of live ones got a whole verdict", windows, 100*share)
			}
			if late.Scored != late.Sent || late.Provisional > 0 {
				t.Errorf("of %d late posts %d were scored, %d in part", late.Sent, late.Scored, late.Provisional)
			}
		})
	}
}

func TestWaitingForAnLLMHoldsNoWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newDirectNode(1, 3*time.Millisecond)
		r := load.Closed{Callers: 40, Count: 40, Budget: time.Minute}.Run(t.Context(), n, windowsOf("l", 3, 3))
		if r.Scored != 40 || r.Elapsed > 10*time.Second {
			t.Errorf("%d posts that each wait 5 s were scored in %v", r.Scored, r.Elapsed)
		}
		if a := n.admission; a.running != 0 || a.weight != 0 || a.lineLength != 0 || a.windowCost != firstWindowCost {
			t.Errorf("left behind: %d posts, weight %d, line %d, cost %v", a.running, a.weight, a.lineLength, a.windowCost)
		}
	})
}

func TestLateWorkIsRefusedAtOnceIfTheLineIsTooLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := load.Closed{Callers: 100, Count: 100, Budget: 3 * time.Second}.
			Run(t.Context(), newDirectNode(1, 3*time.Millisecond), windowsOf("m", 100, 100))
		if r.Scored < 9 || r.Latency(0.8) != 0 || r.Latency(1) > 3*time.Second {
			t.Errorf("%d were scored; 80%% had an answer after %v and all after %v", r.Scored, r.Latency(0.8), r.Latency(1))
		}
	})
}

func TestHoldingKeepsRoomForLivePosts(t *testing.T) {
	const size = 1<<20 - requestOverhead
	h := newHolding()
	fill := func(prefix string, late bool) (count int) {
		for h.add(prefix+strings.Repeat("x", count), size, late) == nowHeld {
			count++
		}
		return count
	}
	if late, live := fill("late", true), fill("live", false); late != 64 || live != 64 {
		t.Errorf("held %d late and %d live requests of 1 MiB, want 64 of each", late, live)
	}
	if h.finish("late", func() {}); h.add("next", size, false) != nowHeld {
		t.Error("an answered request left no room")
	}
}
