//go:build cluster && linux

package endtoend

import (
	"context"
	"flag"
	"maps"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/byline-gateway/byline/client"
	"github.com/byline-gateway/byline/companion"
	"github.com/byline-gateway/byline/internal/bundle"
	"github.com/byline-gateway/byline/internal/load"
	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/verdict"
)

var (
	failureRate = flag.Float64("rate", 50, "posts a second while processes fail")
	outage      = flag.Duration("outage", 3*time.Minute, "how long NATS is down")
)

// phase is how long the cluster is left in each state.
const phase = 2 * time.Second

// site is a forum with its review desk. It tracks the posts that went on without a verdict.
type site struct {
	t     *testing.T
	forum *forum

	mu     sync.Mutex
	first  map[string]verdict.Verdict // what the forum was told, by id
	late   map[string]bool
	latest verdict.Verdict
}

func startSite(t *testing.T, c *cluster) *site {
	t.Helper()
	desk, err := companion.Start(t.Context(), companion.Config{NATS: client.Config{URL: c.url()}, Logger: quiet})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(desk.Close)
	s := &site{t: t, forum: startForum(t, desk.Client(), budget), first: map[string]verdict.Verdict{}, late: map[string]bool{}}
	stop, err := desk.Client().OnEvent("check", func(_ context.Context, event verdict.Event) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if event.Kind == verdict.EventLate && event.Verdict.Final() {
			s.late[event.Verdict.ID] = true
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return s
}

func (s *site) Score(ctx context.Context, post verdict.Post) verdict.Verdict {
	v := s.forum.Score(ctx, post)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.first[v.ID], s.latest = v, v
	return v
}

// during keeps posts coming while an event takes place and for a while after.
func (s *site) during(what string, posts []verdict.Post, event func()) load.Result {
	ctx, stop := context.WithCancel(s.t.Context())
	var r load.Result
	var posting sync.WaitGroup
	posting.Go(func() {
		r = load.Open{Rate: *failureRate, Duration: time.Hour, Budget: budget}.Run(ctx, s, load.Distinct(posts))
	})
	func() {
		defer posting.Wait()
		defer stop()
		time.Sleep(phase / 4)
		event()
		time.Sleep(phase)
	}()
	s.t.Logf("%s:\n%s\n%s", what, load.Heading, r.Summary())
	return r
}

// expectAllVerdicts waits for the late verdicts for as long as they keep coming.
func (s *site) expectAllVerdicts() {
	s.t.Helper()
	s.mu.Lock()
	posts, waiting := len(s.first), maps.Clone(s.first)
	s.mu.Unlock()
	maps.DeleteFunc(waiting, func(_ string, v verdict.Verdict) bool { return !v.Reason.Transient() })
	missed, start := len(waiting), time.Now()
	for progress := start; len(waiting) > 0; time.Sleep(100 * time.Millisecond) {
		before := len(waiting)
		s.mu.Lock()
		maps.DeleteFunc(waiting, func(id string, _ verdict.Verdict) bool { return s.late[id] })
		s.mu.Unlock()
		if len(waiting) < before {
			progress = time.Now()
		} else if time.Since(progress) > 90*time.Second {
			s.t.Fatalf("%d of %d posts are left without a verdict", len(waiting), posts)
		}
	}
	s.t.Logf("of %d posts, %d went on unscored; the last had its verdict %v after the load ended",
		posts, missed, time.Since(start).Round(100*time.Millisecond))
}

// expectCovered fails if the scorer that was left did not stand in for the other.
func expectCovered(t *testing.T, r load.Result) {
	t.Helper()
	if r.Unscored[verdict.Unavailable] > 0 || r.Share(r.Failed()) > 0.05 {
		t.Errorf("one scorer was up all along, but of %d posts these went unscored: %v", r.Sent, r.Unscored)
	}
}

func TestClusterScorerFailures(t *testing.T) {
	posts, c := readCorpus(t).forumMix(), startCluster(t)
	scorers := []scorerProcess{c.startScorer(0), c.startScorer(1)}
	s := startSite(t, c)
	expectCovered(t, s.during("one scorer is killed, and comes back", posts, func() {
		scorers[0].kill()
		time.Sleep(phase)
		scorers[0] = c.startScorer(0)
	}))
	expectCovered(t, s.during("one scorer is frozen, and thaws", posts, func() {
		scorers[1].signal(syscall.SIGSTOP)
		time.Sleep(2 * phase)
		scorers[1].signal(syscall.SIGCONT)
	}))
	expectCovered(t, s.during("both are restarted in turn", posts, func() {
		for core := range scorers {
			scorers[core].terminate()
			scorers[core] = c.startScorer(core)
		}
	}))
	r := s.during("both are frozen, then killed, and one comes back", posts, func() {
		for _, scorer := range scorers {
			scorer.signal(syscall.SIGSTOP)
		}
		time.Sleep(phase / 2)
		for _, scorer := range scorers {
			scorer.kill()
		}
		time.Sleep(phase / 2)
		c.startScorer(0)
	})
	if r.Unscored[verdict.Timeout] == 0 || r.Unscored[verdict.Unavailable] == 0 {
		t.Errorf("without scorers, want timeouts and then unavailable, but got %v", r.Unscored)
	}
	s.expectAllVerdicts()
}

func TestClusterNATSOutage(t *testing.T) {
	posts, c := readCorpus(t).forumMix(), startCluster(t)
	scorer := c.startScorer(0)
	s := startSite(t, c)
	r := s.during("NATS is killed, and comes back after "+outage.String(), posts, func() {
		c.nats.kill()
		time.Sleep(*outage)
		if _, healthy := scorer.get("/healthz"); !healthy || scorer.ready() {
			t.Error("without NATS the scorer should be healthy but not ready")
		}
		c.startNATS()
		natstest.Eventually(t, "the scorer is back", scorer.ready)
	})
	if least := 0.8 * *failureRate * outage.Seconds(); float64(r.Unscored[verdict.Unavailable]) < least {
		t.Errorf("want at least %.0f posts to be unavailable", least)
	}
	if r.Latency(0.5) > budget/4 {
		t.Error("posts waited for a NATS that was known to be down")
	}
	if s.latest.Reason == verdict.Unavailable {
		t.Error("the gateway has not recovered")
	}
	s.expectAllVerdicts()
}

func TestClusterModelSwap(t *testing.T) {
	next, err := bundle.Load("")
	if err != nil {
		t.Fatal(err)
	}
	oldID, folder := next.ID, filepath.Join(t.TempDir(), "next")
	next.Calibration.Bias += 0.01
	if err := next.Save(folder); err != nil {
		t.Fatal(err)
	}

	posts, c := readCorpus(t).forumMix(), startCluster(t)
	scorers := []scorerProcess{c.startScorer(0), c.startScorer(1)}
	s := startSite(t, c)
	before := s.Score(t.Context(), posts[9])
	expectCovered(t, s.during("each scorer is replaced by one with another model", posts, func() {
		for core, old := range scorers {
			c.startScorer(core, "--model", folder)
			old.terminate()
		}
	}))
	// The same machine post again shows that no cache keeps the old model's verdict.
	if after := s.Score(t.Context(), posts[9]); before.Model != oldID || after.Model != next.ID || oldID == next.ID {
		t.Errorf("the model went from %q to %q, want from %q to %q", before.Model, after.Model, oldID, next.ID)
	}
	s.expectAllVerdicts()
}
