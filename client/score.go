package client

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/byline-gateway/byline/internal/telemetry"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

const (
	// maxTries is how often one post is sent.
	maxTries = 6
	// maxRefusals ends the search sooner when nodes are full: by then the cluster is.
	maxRefusals = 3
	// defaultTimeout applies to a context without a deadline.
	defaultTimeout = time.Minute
)

// Score asks the scorers for the verdict on a post, and returns no later than ctx ends, or after a
// minute if it has no deadline. While time remains, it tries another node if one is full or silent.
// If NATS or all scorers are down, the post is [verdict.Unavailable] at once.
func (c *Client) Score(ctx context.Context, post verdict.Post) verdict.Verdict {
	ctx, end := telemetry.Send(ctx)
	start := time.Now()
	v := c.score(ctx, post)
	v.ID = post.ID
	c.stats.observe(v, time.Since(start))
	end(v)
	return v
}

func (c *Client) score(ctx context.Context, post verdict.Post) verdict.Verdict {
	switch {
	case len(post.Text) > verdict.MaxTextBytes:
		return verdict.NotScored(post.ID, verdict.TooLarge)
	case ctx.Err() != nil:
		return verdict.NotScored(post.ID, verdict.Timeout)
	case !c.Connected():
		return verdict.NotScored(post.ID, verdict.Unavailable)
	}
	deadline, ok := ctx.Deadline()
	if !ok {
		deadline = time.Now().Add(defaultTimeout)
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	s := search{client: c, call: c.exchange.begin(ctx, post, deadline), failure: verdict.Timeout}
	defer c.exchange.end(s.call)
	return s.run(ctx)
}

// search looks for a node that will score one post. A request to a silent node stays open, and the
// first verdict wins.
type search struct {
	client *Client
	call   *call

	target         string // the node that was asked last, or "" for the queue group
	tried          []string
	tries, refused int
	open           int            // requests that have had no answer
	groupEmpty     bool           // NATS has found nobody in the queue group
	failure        verdict.Reason // what to say if no verdict comes
}

func (s *search) run(ctx context.Context) verdict.Verdict {
	first, every := wire.NoticeTimes(time.Until(s.call.deadline))
	silence := time.NewTimer(2 * first)
	defer silence.Stop()
	s.send(ctx, "")
	for s.open > 0 {
		select {
		case <-ctx.Done():
			return s.failed(s.failure)
		case <-s.client.closed:
			return s.failed(verdict.Unavailable)
		case <-silence.C:
			if !s.client.Connected() {
				return s.failed(verdict.Unavailable)
			}
			s.retry(ctx, "silent")
			silence.Reset(2 * first)
		case a := <-s.call.answers:
			if a.Node != "" {
				s.client.nodes.heard(a.Node)
			}
			if a.notice() {
				s.tried = append(s.tried, a.Node)
				silence.Reset(2 * every)
				continue
			}
			if v, done := s.answered(ctx, a); done {
				return v
			}
			silence.Reset(2 * first)
		}
	}
	return s.failed(s.failure)
}

// answered takes a verdict or a refusal. After a refusal it asks the next node, if there is one.
func (s *search) answered(ctx context.Context, a answer) (v verdict.Verdict, done bool) {
	v = a.verdict()
	if v.Reason != verdict.Overloaded && v.Reason != verdict.Unavailable {
		return v, true
	}
	s.open--
	if errors.Is(a.err, nats.ErrNoResponders) {
		return v, s.gone(ctx)
	}
	s.failure = v.Reason
	s.refused++
	s.tried = append(s.tried, a.Node)
	s.retry(ctx, string(v.Reason))
	return v, false
}

// gone takes NATS's word that nobody listens. It reports whether no scorer is left.
func (s *search) gone(ctx context.Context) bool {
	switch {
	case s.target != "":
		s.client.nodes.forget(s.target)
		s.retry(ctx, "gone")
	case s.groupEmpty:
		return true
	default:
		// NATS also says so if the member that it has picked leaves at that moment, so ask twice.
		s.groupEmpty = true
		s.send(ctx, "")
	}
	return false
}

func (s *search) retry(ctx context.Context, cause string) {
	node, more := s.client.nodes.next(s.tried)
	// Without a refusal, the silence may be that of a node that was never heard.
	more = more || s.refused == 0
	if more && s.tries < maxTries && s.refused < maxRefusals {
		telemetry.Retry(ctx, cause)
		s.send(ctx, node)
	}
}

func (s *search) send(ctx context.Context, node string) {
	subject := wire.ScoreSubject
	if node != "" {
		subject = wire.NodeSubject(node)
		s.tried = append(s.tried, node)
	}
	s.target = node
	s.tries++
	s.open++
	select {
	case s.client.exchange.requests <- request{s.call, subject}:
	case <-ctx.Done():
	case <-s.client.closed:
	}
}

func (s *search) failed(reason verdict.Reason) verdict.Verdict {
	return verdict.NotScored(s.call.post.ID, reason)
}
