//go:build speed

package endtoend

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/byline-gateway/byline/internal/load"
	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/internal/tokenize"
	"github.com/byline-gateway/byline/scorer"
	"github.com/byline-gateway/byline/verdict"
)

var (
	speedPosts = flag.Int("posts", 1600, "posts of the forum mix that are timed")
	speedModel = flag.String("model", "", "folder of Byline's model bundle (default: the built-in one)")
)

const (
	// Contestants take turns over this many rounds, so that a change in the machine's speed hits all.
	rounds = 4
	// The paper's encoder is so slow that it gets only one post in so many.
	paperSample = 20
	// warmUpPosts are sent first, and are not among the timed ones.
	warmUpPosts = 20
	// speedBudget is so long that every window of every post is judged.
	speedBudget = 5 * time.Minute
)

// contestant is a scorer behind its own NATS server, middleware and HTTP server.
type contestant struct {
	name    string
	forum   *forum
	sample  int // it is sent one post in so many
	sent    []verdict.Post
	elapsed time.Duration
	cleared int
}

func enterByline(t *testing.T, name string, noScreen bool) *contestant {
	s := natstest.Start(t)
	startNode(t, s, scorer.NodeConfig{
		Engine: scorer.Options{Model: *speedModel, Device: "cpu", NoScreen: noScreen}, Budget: speedBudget,
	})
	return &contestant{name: name, forum: forumOn(t, s.ClientURL(), speedBudget), sample: 1}
}

func enterPeer(t *testing.T, name string, p peer, sample int) *contestant {
	s := natstest.Start(t)
	service, err := scorer.Serve(natstest.Connect(t, s), p, scorer.ServiceConfig{Budget: speedBudget, Logger: quiet})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(service.Close)
	return &contestant{name: name, forum: forumOn(t, s.ClientURL(), speedBudget), sample: sample}
}

// send returns how the contestant did on its part of the posts, with all cores kept busy.
func (c *contestant) send(t *testing.T, posts []verdict.Post) ([]verdict.Post, load.Result) {
	posts = posts[:max(1, len(posts)/c.sample)]
	r := load.Closed{Callers: 8 * runtime.GOMAXPROCS(0), Count: len(posts), Budget: speedBudget}.
		Run(context.Background(), c.forum, func(i int) verdict.Post { return posts[i] })
	if r.Scored != len(posts) || r.Provisional > 0 {
		t.Fatalf("%s judged %d of %d posts, %d only in part: %v", c.name, r.Scored, len(posts), r.Provisional, r.Unscored)
	}
	return posts, r
}

func (c *contestant) race(t *testing.T, posts []verdict.Post) {
	sent, r := c.send(t, posts)
	c.sent, c.elapsed, c.cleared = append(c.sent, sent...), c.elapsed+r.Elapsed, c.cleared+r.Screened
}

// TestSpeed compares Byline's posts a second with two peers', on the same posts and cores.
func TestSpeed(t *testing.T) {
	mix := readCorpus(t).forumMix()
	pilotPosts := *speedPosts / 20
	if need := *speedPosts + warmUpPosts + pilotPosts; len(mix) < need || *speedPosts < 10*rounds {
		t.Fatalf("-posts must be at least %d; it needs %d posts, and the corpus gives %d", 10*rounds, need, len(mix))
	}
	posts, warmUp, pilot := mix[:*speedPosts], mix[*speedPosts:][:warmUpPosts], mix[*speedPosts+warmUpPosts:][:pilotPosts]

	tokenizer := bylineTokenizer(t)
	tokens := countTokens(tokenizer, posts)
	e5 := openPeer(t, "intfloat/e5-small-v2", true, tokenizer)
	whole := e5
	whole.whole = true
	bert := openPeer(t, "google-bert/bert-base-uncased", false, tokenizer)
	bert.texts = 2

	screened, unscreened := enterByline(t, "Byline, forum mix", false), enterByline(t, "Byline, screen off", true)
	small, smallWhole := enterPeer(t, "e5-small int8, by windows", e5, 1), enterPeer(t, "e5-small int8, whole posts", whole, 1)
	paper := enterPeer(t, "bert-base fp32, two texts", bert, paperSample)
	for _, c := range []*contestant{screened, unscreened, small, smallWhole, paper} {
		c.send(t, warmUp)
	}
	// The small peer runs in whichever way suits it better.
	_, byWindows := small.send(t, pilot)
	_, byPosts := smallWhole.send(t, pilot)
	t.Logf("pilot of e5-small: %.1f posts a second by windows, %.1f with whole posts", byWindows.Throughput(), byPosts.Throughput())
	if byPosts.Elapsed < byWindows.Elapsed {
		small = smallWhole
	}

	contestants := []*contestant{screened, unscreened, small, paper}
	for round := range rounds {
		for _, c := range contestants {
			c.race(t, posts[round*len(posts)/rounds:(round+1)*len(posts)/rounds])
		}
	}

	// A sample's rate is scaled by its tokens, to stand for all the posts.
	rate := func(c *contestant) float64 {
		return float64(len(posts)) / c.elapsed.Seconds() * float64(countTokens(tokenizer, c.sent)) / float64(tokens)
	}
	var report strings.Builder
	fmt.Fprintf(&report, "%d cores, %s tokenizer, %d posts of %.0f tokens on average\n",
		runtime.GOMAXPROCS(0), tokenize.Backend, len(posts), float64(tokens)/float64(len(posts)))
	table := tabwriter.NewWriter(&report, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tposts\tseconds\tposts a second\tcleared by the screen")
	for _, c := range contestants {
		fmt.Fprintf(table, "%s\t%d\t%.2f\t%.1f\t%d\n", c.name, len(c.sent), c.elapsed.Seconds(), rate(c), c.cleared)
	}
	if err := table.Flush(); err != nil {
		t.Fatal(err)
	}
	t.Log(report.String())

	for _, goal := range []struct {
		byline, peer *contestant
		ratio        float64
	}{{screened, small, 8}, {screened, paper, 100}, {unscreened, small, 2}} {
		ratio := rate(goal.byline) / rate(goal.peer)
		t.Logf("%s against %s: %.1fx (goal: %gx)", goal.byline.name, goal.peer.name, ratio, goal.ratio)
		if ratio < goal.ratio {
			t.Error("that goal is missed")
		}
	}
}
