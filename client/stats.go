package client

import (
	"encoding/json"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

// statsDelay is how long counts gather before they are sent.
const statsDelay = 2 * time.Second

// stats counts verdicts for the plots of the review page.
type stats struct {
	conn *nats.Conn

	mu     sync.Mutex
	counts wire.Counts
	due    bool
}

// observe leaves out posts without an id. Those are not a forum's traffic, but late scoring and
// texts that someone tried.
func (s *stats) observe(v verdict.Verdict, elapsed time.Duration) {
	if v.ID == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts.Observe(v, elapsed)
	if !s.due {
		s.due = true
		time.AfterFunc(statsDelay, s.send)
	}
}

func (s *stats) send() {
	// The counts of an outage matter most, so they are kept until it is over.
	if !s.conn.IsConnected() && !s.conn.IsClosed() {
		time.AfterFunc(statsDelay, s.send)
		return
	}
	s.mu.Lock()
	counts := s.counts
	s.counts, s.due = wire.Counts{}, false
	s.mu.Unlock()
	if data, err := json.Marshal(counts); err == nil {
		_ = s.conn.Publish(wire.CountsSubject, data) // A gap in a plot is all that is at stake.
	}
}
