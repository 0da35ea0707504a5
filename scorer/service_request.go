package scorer

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/micro"

	"github.com/byline-gateway/byline/internal/telemetry"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

const (
	// maxReplyMargin caps the tenth of the time left that is kept for the reply's way home.
	maxReplyMargin = 100 * time.Millisecond
	// maxGlanceBytes is the largest text that a full node still screens.
	maxGlanceBytes = 16 << 10
)

// receive runs for one request at a time, so it must never wait.
func (s *Service) receive(msg micro.Request) {
	arrived, replyTo := time.Now(), msg.Reply()
	if replyTo == "" {
		return
	}
	request, err := wire.ParseRequest(msg.Data())
	if err != nil {
		s.faultWarning.Do(func() { s.logger.Warn("cannot read a request", "error", err) })
		reason := verdict.Unreadable
		if errors.Is(err, wire.ErrFormat) {
			reason = verdict.Unavailable // a node of another release may read it
		}
		s.reply(replyTo, s.process(msg, func(context.Context) verdict.Verdict { return verdict.NotScored("", reason) }))
		return
	}
	switch s.held.add(replyTo, len(msg.Data()), s.isLate(request)) {
	case heldAlready:
		s.reply(replyTo, nil)
	case noRoom:
		s.reply(replyTo, s.process(msg, func(context.Context) verdict.Verdict { return s.refuse(request.Post) }))
	case nowHeld:
		go func() {
			stopNotices := s.sendNotices(replyTo, request.TimeLeft)
			v := s.process(msg, func(ctx context.Context) verdict.Verdict { return s.admit(ctx, request, arrived) })
			stopNotices()
			s.held.finish(replyTo, func() { s.reply(replyTo, v) })
		}()
	}
}

func (s *Service) isLate(request wire.Request) bool { return request.TimeLeft > s.liveBudget }

// process runs decide within the trace of the request.
func (s *Service) process(msg micro.Request, decide func(context.Context) verdict.Verdict) *verdict.Verdict {
	ctx, end := telemetry.Process(wire.WithTrace(s.working, msg.Headers()), s.id)
	v := decide(ctx)
	end(v)
	return &v
}

// admit scores a post if the node has time for it.
func (s *Service) admit(ctx context.Context, request wire.Request, arrived time.Time) verdict.Verdict {
	post := request.Post
	left := request.TimeLeft - min(request.TimeLeft/10, maxReplyMargin)
	deadline := arrived.Add(left)
	if left = time.Until(deadline); left <= 0 {
		return verdict.NotScored(post.ID, verdict.Timeout)
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()

	claim := newClaim(len(post.Text), left, s.isLate(request))
	if !s.admission.try(claim) {
		if v, final := s.glance(ctx, post); final {
			return v
		}
		if !s.admission.wait(ctx, claim) {
			return s.refuse(post)
		}
	}
	v := s.score(ctx, post)
	s.admission.release(claim, v)
	return v
}

// glance gives the scorer no time at all. That is enough for a post that the screen clears, so a
// full node turns away only what needs the encoder.
func (s *Service) glance(ctx context.Context, post verdict.Post) (v verdict.Verdict, final bool) {
	if len(post.Text) > maxGlanceBytes {
		return v, false
	}
	ctx, cancel := context.WithDeadline(ctx, time.Time{})
	defer cancel()
	v = s.score(ctx, post)
	return v, v.Final()
}

func (s *Service) refuse(post verdict.Post) verdict.Verdict {
	s.fullWarning.Do(func() { s.logger.Warn("the scorer is full and turns posts away: add nodes or workers") })
	return verdict.NotScored(post.ID, verdict.Overloaded)
}

// score turns a panic into a verdict, so that one post cannot take down every node in turn.
func (s *Service) score(ctx context.Context, post verdict.Post) (v verdict.Verdict) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		if _, ok := cause.(runtime.Error); !ok {
			cause = fmt.Sprintf("%T", cause) // any other value could quote the post
		}
		s.logger.Error("scoring panicked", "id", post.ID, "panic", cause, "stack", string(debug.Stack()))
		v = verdict.NotScored(post.ID, verdict.Unavailable)
	}()
	return s.scorer.Score(ctx, post)
}

// sendNotices tells the client that the node is at work, until stop is called.
func (s *Service) sendNotices(replyTo string, timeLeft time.Duration) (stop func()) {
	first, every := wire.NoticeTimes(timeLeft)
	var stopped atomic.Bool
	var notice func()
	notice = func() {
		if !stopped.Load() {
			s.reply(replyTo, nil)
			time.AfterFunc(every, notice)
		}
	}
	timer := time.AfterFunc(first, notice)
	return func() {
		stopped.Store(true)
		timer.Stop()
	}
}

// reply sends a verdict, or a notice if there is none. It goes round the request's own Respond,
// which is not safe to call once the handler has returned.
func (s *Service) reply(replyTo string, v *verdict.Verdict) {
	data, err := wire.Reply{Node: s.id, Verdict: v}.Marshal()
	if err != nil {
		s.logger.Error("the scorer gave a verdict that cannot be sent", "id", v.ID, "error", err)
		s.reply(replyTo, new(verdict.NotScored(v.ID, verdict.Unavailable)))
		return
	}
	if err := s.conn.Publish(replyTo, data); err != nil {
		s.faultWarning.Do(func() { s.logger.Warn("cannot send a reply", "error", err) })
	}
}
