//go:build cluster && linux

package endtoend

import (
	"context"
	"flag"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/byline-gateway/byline/cache"
	"github.com/byline-gateway/byline/internal/load"
	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/middleware"
	"github.com/byline-gateway/byline/verdict"
)

var (
	stepDuration = flag.Duration("duration", 8*time.Second, "how long each measurement of throughput lasts")
	memoryPosts  = flag.Int("memory-posts", 100_000, "posts in the check of memory")
)

const (
	budget = middleware.DefaultBudget
	// patientBudget is for measuring capacity, so that no post is refused or cut short. Scorers are
	// told of it, so that they do not take such posts for late work.
	patientBudget = time.Minute
)

var patientScorer = []string{"--budget", patientBudget.String()}

// capacity is the number of posts a second that get a whole verdict when the scorers are never idle.
func capacity(t *testing.T, c *cluster, posts []verdict.Post) float64 {
	t.Helper()
	f := forumOn(t, c.url(), patientBudget)
	run := func(d time.Duration) load.Result {
		ctx, cancel := context.WithTimeout(t.Context(), d)
		defer cancel()
		return load.Closed{Callers: 32, Count: math.MaxInt, Budget: patientBudget}.Run(ctx, f, load.Distinct(posts))
	}
	run(*stepDuration / 16)
	r := run(*stepDuration)
	if r.Failed()+r.Provisional > 0 {
		t.Fatalf("measuring capacity:\n%s\n%s", load.Heading, r.Summary())
	}
	return r.Throughput()
}

func TestClusterOverload(t *testing.T) {
	posts := readCorpus(t).forumMix()
	for _, test := range []struct {
		name  string
		flags []string
	}{{"forum mix", nil}, {"screen off", []string{"--no-screen"}}} {
		t.Run(test.name, func(t *testing.T) {
			c := startCluster(t)
			c.startScorer(0, slices.Concat(patientScorer, test.flags)...)
			limit := capacity(t, c, posts)
			r := load.Open{Rate: 3 * limit, Duration: *stepDuration, Budget: budget}.
				Run(t.Context(), forumOn(t, c.url(), budget), load.Distinct(posts))
			whole := float64(r.Scored-r.Provisional) / r.Elapsed.Seconds()
			t.Logf("capacity is %.0f posts a second; at three times that, whole verdicts run at %.0f%% of it:\n%s\n%s",
				limit, 100*whole/limit, load.Heading, r.Summary())
			if most := budget + 20*time.Millisecond; r.Latency(0.999) > most {
				t.Errorf("99.9%% were answered within %v, want %v", r.Latency(0.999), most)
			}
			if whole <= 0.85*limit {
				t.Error("want more than 85% of capacity")
			}
		})
	}
}

// TestClusterScaling sends machine posts with the screen off. That leaves the gateway, NATS and the
// posters the least to do, which matters on a machine where they have no core of their own.
func TestClusterScaling(t *testing.T) {
	posts, c := readCorpus(t).machine, startCluster(t)
	var rates [2]float64
	var scorers []scorerProcess
	cpuSeconds := func() (sum float64) {
		for _, s := range scorers {
			sum += s.metric("process_cpu_seconds_total")
		}
		return sum
	}
	for core := range rates {
		scorers = append(scorers, c.startScorer(core, append(patientScorer, "--no-screen")...))
		before, start := cpuSeconds(), time.Now()
		rates[core] = capacity(t, c, posts)
		t.Logf("%d scorer(s) got %.2f cores", len(scorers), (cpuSeconds()-before)/time.Since(start).Seconds())
	}
	t.Logf("one scorer: %.0f posts a second; two: %.0f (%.2fx)", rates[0], rates[1], rates[1]/rates[0])
	if rates[1] < 1.7*rates[0] {
		t.Error("want at least 1.7x")
	}
}

// joinPosts makes a post of at least so many words, from the posts that follow the first.
func joinPosts(posts []verdict.Post, first, words int) verdict.Post {
	var text strings.Builder
	for i := first; words > 0; i++ {
		p := prose.Extract(posts[i%len(posts)].Text, verdict.Markdown)
		text.WriteString(p.Text + "\n\n")
		words -= len(p.Words)
	}
	return verdict.Post{Text: text.String()}
}

func TestClusterLongPost(t *testing.T) {
	const words = 20_000
	machine, c := readCorpus(t).machine, startCluster(t)
	c.startScorer(0)
	f := forumOn(t, c.url(), budget)
	for i := range 10 {
		post, start := joinPosts(machine, i*len(machine)/10, words), time.Now()
		v := f.Score(t.Context(), post)
		took := time.Since(start)
		t.Logf("%d words: %s%s, score %.3f, after %v", v.Words, v.Label, v.Reason, v.Score, took.Round(time.Millisecond))
		if !v.Flagged() || took > budget {
			late := forumOn(t, c.url(), patientBudget).Score(t.Context(), post)
			t.Errorf("want it flagged within %v; with all its windows it is %s, score %.3f", budget, late.Label, late.Score)
		}
	}
}

// TestClusterMemory sends the forum mix, in which one post in 100 is too short to score, one in 500
// has 2,000 words and one in 5,000 has 20,000.
func TestClusterMemory(t *testing.T) {
	const (
		steps = 10
		mib   = 1 << 20
		// The verdict cache may fill meanwhile, and Go's collector lets the heap grow to twice its data.
		scorerSlack = 2 * cache.DefaultMaxBytes
		// The gateway keeps nothing about a post.
		gatewaySlack = 2 * mib
	)
	mix, c := readCorpus(t).forumMix(), startCluster(t)
	posts := slices.Clone(mix)
	for i := range posts {
		switch {
		case i%5000 == 0:
			posts[i] = joinPosts(mix, i, 20_000)
		case i%500 == 0:
			posts[i] = joinPosts(mix, i, 2000)
		case i%100 == 0:
			posts[i].Text = "Thanks!"
		}
	}
	scorers := []scorerProcess{c.startScorer(0, patientScorer...), c.startScorer(1, patientScorer...)}
	f, next, count := forumOn(t, c.url(), patientBudget), load.Distinct(posts), *memoryPosts/steps

	var resident, gateway [steps]float64
	for step := range steps {
		r := load.Closed{Callers: 32, Count: count, Budget: patientBudget}.
			Run(t.Context(), f, func(i int) verdict.Post { return next(step*count + i) })
		if r.Failed() > 0 {
			t.Fatalf("unscored: %v", r.Unscored)
		}
		for _, s := range scorers {
			resident[step] = max(resident[step], s.metric("process_resident_memory_bytes"))
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // empties the pools
		runtime.ReadMemStats(&stats)
		gateway[step] = float64(stats.HeapAlloc)
		t.Logf("after %6d posts: the larger scorer has %.0f MiB resident and %.0f goroutines, and the gateway's process %.1f MiB of heap",
			(step+1)*count, resident[step]/mib, scorers[0].metric("go_goroutines"), gateway[step]/mib)
	}
	const settled = 2
	if grown := resident[steps-1] - slices.Max(resident[:settled]); grown > scorerSlack {
		t.Errorf("a scorer grew by %.0f MiB after the first fifth of the posts", grown/mib)
	}
	if grown := gateway[steps-1] - slices.Max(gateway[:settled]); grown > gatewaySlack {
		t.Errorf("the gateway grew by %.1f MiB after the first fifth of the posts", grown/mib)
	}
}
