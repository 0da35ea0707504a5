// Package middlewaretest has a scorer for testing an app's handlers without NATS or a model.
package middlewaretest

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/byline-gateway/byline/verdict"
)

// Markers that choose the verdict when they occur in a post's text.
const (
	Machine = "byline-test-machine"
	Suspect = "byline-test-suspect"
	// Unavailable gives the verdict of a post that no scorer answered.
	Unavailable = "byline-test-unavailable"
)

// Scorer is a [verdict.Scorer] for [middleware.Config]. The zero value calls a post human unless
// its text holds one of the markers. It is safe for concurrent use.
type Scorer struct {
	// Judge, if set, gives the verdicts instead.
	Judge func(verdict.Post) verdict.Verdict

	mutex sync.Mutex
	posts []verdict.Post
}

// Score implements [verdict.Scorer].
func (s *Scorer) Score(_ context.Context, post verdict.Post) verdict.Verdict {
	s.mutex.Lock()
	s.posts = append(s.posts, post)
	s.mutex.Unlock()
	judge := s.Judge
	if judge == nil {
		judge = byMarker
	}
	v := judge(post)
	v.ID = post.ID
	return v
}

// Posts returns the posts that have been scored, in order.
func (s *Scorer) Posts() []verdict.Post {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.posts)
}

func byMarker(post verdict.Post) verdict.Verdict {
	v := verdict.Verdict{Label: verdict.Human, Reference: verdict.Screen, Words: len(strings.Fields(post.Text)), Model: "middlewaretest"}
	switch rates := post.Rates.OrDefault(); {
	case strings.Contains(post.Text, Machine):
		v.Label, v.Score = verdict.Machine, verdict.ScoreAt(rates.Machine)
	case strings.Contains(post.Text, Suspect):
		v.Label, v.Score = verdict.Suspect, verdict.ScoreAt(rates.Suspect)
	case strings.Contains(post.Text, Unavailable):
		return verdict.NotScored(post.ID, verdict.Unavailable)
	default:
		return v
	}
	v.Reference, v.Spans = verdict.Bank, []verdict.Span{{End: len(post.Text), Score: v.Score}}
	return v
}
