package client

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

// sendQueue is how many requests may wait for the connection before callers wait with them.
const sendQueue = 1024

// exchange carries requests out and replies back. It stands in for [nats.Conn.Request], which takes
// only one reply, and which blocks past its context's end while the connection dials or is stuck.
type exchange struct {
	conn     *nats.Conn
	inbox    string
	replies  *nats.Subscription // nil if the connection was closed from the start
	requests chan request

	mu     sync.Mutex
	serial uint64
	calls  map[string]*call
}

// call is one post on its way. All its requests share a reply subject.
type call struct {
	post     verdict.Post
	deadline time.Time
	header   nats.Header
	subject  string
	answers  chan answer
}

type request struct {
	*call
	to string
}

// answer is a node's reply, or the error that stands for one.
type answer struct {
	wire.Reply
	err error
}

func newExchange(conn *nats.Conn, closed <-chan struct{}) *exchange {
	e := &exchange{
		conn:     conn,
		inbox:    conn.NewInbox() + ".",
		requests: make(chan request, sendQueue),
		calls:    map[string]*call{},
	}
	// If this fails the connection is closed, and Score says so.
	e.replies, _ = conn.Subscribe(e.inbox+"*", e.receive)
	go e.transmit(closed)
	return e
}

func (e *exchange) close() {
	_ = e.replies.Unsubscribe() // fails only if the subscription has ended already
}

func (e *exchange) begin(ctx context.Context, post verdict.Post, deadline time.Time) *call {
	c := &call{post: post, deadline: deadline, header: wire.TraceHeader(ctx), answers: make(chan answer, 2*maxTries)}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.serial++
	c.subject = e.inbox + strconv.FormatUint(e.serial, 36)
	e.calls[c.subject] = c
	return c
}

func (e *exchange) end(c *call) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.calls, c.subject)
}

func (e *exchange) transmit(closed <-chan struct{}) {
	var data []byte
	for {
		select {
		case <-closed:
			return
		case r := <-e.requests:
			left := time.Until(r.deadline)
			if left <= 0 {
				continue
			}
			var err error
			if data, err = (wire.Request{Post: r.post, TimeLeft: left}).Append(data[:0]); err == nil {
				err = e.conn.PublishMsg(&nats.Msg{Subject: r.to, Reply: r.subject, Header: r.header, Data: data})
			}
			if err != nil {
				r.deliver(answer{err: err})
			}
		}
	}
}

func (e *exchange) receive(msg *nats.Msg) {
	e.mu.Lock()
	c := e.calls[msg.Subject]
	e.mu.Unlock()
	if c == nil {
		return
	}
	if len(msg.Data) == 0 && msg.Header.Get("Status") == "503" {
		c.deliver(answer{err: nats.ErrNoResponders})
		return
	}
	reply, err := wire.ParseReply(msg.Data)
	c.deliver(answer{reply, err})
}

// deliver never blocks, so that one stalled caller holds up no other.
func (c *call) deliver(a answer) {
	// Notices leave room for one real answer to each request.
	if a.notice() && len(c.answers) >= maxTries {
		return
	}
	select {
	case c.answers <- a:
	default:
	}
}

func (a answer) notice() bool { return a.err == nil && a.Verdict == nil }

// verdict returns the node's verdict, or the one that the error amounts to.
func (a answer) verdict() verdict.Verdict {
	switch {
	case a.err == nil:
		return *a.Verdict
	case errors.Is(a.err, nats.ErrMaxPayload):
		return verdict.NotScored("", verdict.TooLarge)
	default:
		return verdict.NotScored("", verdict.Unavailable)
	}
}
