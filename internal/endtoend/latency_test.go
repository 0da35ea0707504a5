package endtoend

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/byline-gateway/byline/internal/load"
	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/internal/testtext"
	"github.com/byline-gateway/byline/scorer"
	"github.com/byline-gateway/byline/verdict"
)

const benchmarkWords = 150

// passages cuts the texts, joined, into posts of 150 words that start every ten words.
func passages(texts []string) (posts []verdict.Post) {
	words := strings.Fields(strings.Join(texts, " "))
	for from := 0; from+benchmarkWords <= len(words); from += 10 {
		posts = append(posts, verdict.Post{Text: strings.Join(words[from:from+benchmarkWords], " ")})
	}
	return posts
}

func oneWorkerForum(b *testing.B, noScreen bool) *forum {
	s := natstest.Start(b)
	startNode(b, s, scorer.NodeConfig{Engine: scorer.Options{Device: "cpu", Workers: 1, NoScreen: noScreen}})
	return forumOn(b, s.ClientURL(), time.Second)
}

func timePosts(b *testing.B, f *forum, posts load.Posts, want verdict.Reference) {
	var latencies []time.Duration
	b.ReportAllocs()
	for b.Loop() {
		post, start := posts(len(latencies)), time.Now()
		if v := f.Score(b.Context(), post); v.Reference != want || !v.Final() {
			b.Fatalf("got %+v, want a final verdict from the %s", v, want)
		}
		latencies = append(latencies, time.Since(start))
	}
	slices.Sort(latencies)
	b.ReportMetric(latencies[len(latencies)/2].Seconds()*1000, "median-ms")
}

// BenchmarkEncodedPost times a 150-word post through HTTP, NATS and the encoder, all of its windows.
func BenchmarkEncodedPost(b *testing.B) {
	timePosts(b, oneWorkerForum(b, true), load.Distinct(passages(testtext.Machine(b))), verdict.Bank)
}

// BenchmarkScreenedPost times a 150-word post that the screen clears. Such verdicts are not cached.
func BenchmarkScreenedPost(b *testing.B) {
	f := oneWorkerForum(b, false)
	cleared := slices.DeleteFunc(passages(testtext.Human(b)), func(post verdict.Post) bool {
		return f.Score(b.Context(), post).Reference != verdict.Screen
	})
	if len(cleared) == 0 {
		b.Fatal("the screen clears none of the human posts")
	}
	timePosts(b, f, func(i int) verdict.Post { return cleared[i%len(cleared)] }, verdict.Screen)
}
