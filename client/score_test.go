package client

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

var (
	human = verdict.Verdict{Label: verdict.Human}
	full  = verdict.NotScored("", verdict.Overloaded)
)

// fakeNode speaks a scorer's side of the wire, with behaviour that no real one can be told to have.
type fakeNode struct {
	id       string
	conn     *nats.Conn
	requests atomic.Int64
}

func startNode(t *testing.T, s *server.Server, id string, handle func(n *fakeNode, msg *nats.Msg)) *fakeNode {
	t.Helper()
	n := &fakeNode{id: id, conn: natstest.Connect(t, s)}
	for _, subject := range []string{wire.ScoreSubject, wire.NodeSubject(id)} {
		if _, err := n.conn.QueueSubscribe(subject, wire.ScorerQueue, func(msg *nats.Msg) {
			n.requests.Add(1)
			handle(n, msg)
		}); err != nil {
			t.Fatal(err)
		}
	}
	if err := n.conn.Flush(); err != nil {
		t.Fatal(err)
	}
	return n
}

func (n *fakeNode) reply(msg *nats.Msg, v *verdict.Verdict) {
	data, _ := wire.Reply{Node: n.id, Verdict: v}.Marshal()
	_ = msg.Respond(data)
}

func answers(v verdict.Verdict) func(*fakeNode, *nats.Msg) {
	return func(n *fakeNode, msg *nats.Msg) { n.reply(msg, &v) }
}

func silent(*fakeNode, *nats.Msg) {}

func connect(t *testing.T, config Config) *Client {
	t.Helper()
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	c, err := Connect(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func connectTo(t *testing.T, s *server.Server) *Client {
	t.Helper()
	c := connect(t, Config{URL: s.ClientURL()})
	natstest.Eventually(t, "the client connects", c.Connected)
	return c
}

// expect scores a post, and fails unless the outcome is a label or reason that is wanted. An outcome
// other than Timeout must come before the budget is over.
func expect[T verdict.Label | verdict.Reason](t *testing.T, c *Client, budget time.Duration, want T) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), budget)
	defer cancel()
	v := c.Score(ctx, verdict.Post{ID: "p", Text: "text"})
	if v.ID != "p" || string(v.Label) != string(want) && string(v.Reason) != string(want) {
		t.Fatalf("got %+v, want %s", v, want)
	}
	if ctx.Err() != nil && v.Reason != verdict.Timeout {
		t.Fatalf("%s came only at the deadline", want)
	}
}

func TestThePostAndTheTimeLeftArrive(t *testing.T) {
	s := natstest.Start(t)
	got := make(chan wire.Request, maxTries)
	startNode(t, s, "a", func(n *fakeNode, msg *nats.Msg) {
		request, _ := wire.ParseRequest(msg.Data)
		got <- request
		n.reply(msg, &human)
	})
	post := verdict.Post{ID: "1", Text: "a\x00b\xff", Markup: verdict.Plain, Prompt: "title", Public: true}
	if v := connectTo(t, s).Score(context.Background(), post); v.Label != verdict.Human || v.ID != "1" {
		t.Errorf("got %+v", v)
	}
	if r := <-got; r.Post != post || r.TimeLeft > defaultTimeout || r.TimeLeft < defaultTimeout/2 {
		t.Errorf("the node got %+v", r)
	}
}

func TestTooLarge(t *testing.T) {
	options := natstest.Options(t)
	options.MaxPayload = 1 << 10
	c := connectTo(t, natstest.StartWith(t, options))
	for _, size := range []int{2 << 10, verdict.MaxTextBytes + 1} {
		if v := c.Score(t.Context(), verdict.Post{Text: strings.Repeat("a", size)}); v.Reason != verdict.TooLarge {
			t.Errorf("%d bytes: got %+v", size, v)
		}
	}
}

func TestUnavailableAtOnceAndBackByItself(t *testing.T) {
	options := natstest.Options(t)
	s := natstest.StartWith(t, options)
	url := s.ClientURL()
	s.Shutdown()

	c := connect(t, Config{URL: url})
	for range 2 {
		expect(t, c, time.Minute, verdict.Unavailable) // no NATS
		s = natstest.StartWith(t, options)
		natstest.Eventually(t, "the client connects", c.Connected)
		expect(t, c, time.Minute, verdict.Unavailable) // no scorer
		node := startNode(t, s, "a", answers(human))
		expect(t, c, time.Minute, verdict.Human)
		node.conn.Close()
		s.Shutdown()
	}
	if limit := c.Conn().Opts.MaxReconnect; limit >= 0 {
		t.Errorf("the client gives up after %d tries", limit)
	}
	c.Close()
	expect(t, c, time.Minute, verdict.Unavailable)
}

// meet scores posts until the client has heard from so many nodes.
func meet(t *testing.T, c *Client, count int) {
	t.Helper()
	natstest.Eventually(t, "the client knows the nodes", func() bool {
		c.Score(t.Context(), verdict.Post{})
		c.nodes.mu.Lock()
		defer c.nodes.mu.Unlock()
		return len(c.nodes.recent) == count
	})
}

func TestAnotherNodeIsTried(t *testing.T) {
	for name, trouble := range map[string]func(*fakeNode, *nats.Msg){
		"full":    answers(full),
		"failing": answers(verdict.NotScored("", verdict.Unavailable)),
		"newer":   func(_ *fakeNode, msg *nats.Msg) { _ = msg.Respond([]byte(`{"format":2}`)) },
		"frozen":  silent,
		"killed at work": func(n *fakeNode, msg *nats.Msg) {
			n.reply(msg, nil)
			n.conn.Close()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := natstest.Start(t)
			c := connectTo(t, s)
			startNode(t, s, "good", answers(human))
			meet(t, c, 1)
			bad := startNode(t, s, "bad", trouble)
			for bad.requests.Load() == 0 {
				expect(t, c, time.Minute, verdict.Human)
			}
		})
	}
}

func TestAFullClusterSaysSoAtOnce(t *testing.T) {
	s := natstest.Start(t)
	c := connectTo(t, s)
	a := startNode(t, s, "a", answers(full))
	for range aloneAfter {
		expect(t, c, time.Minute, verdict.Overloaded)
	}
	before := a.requests.Load()
	expect(t, c, time.Minute, verdict.Overloaded)
	if n := a.requests.Load() - before; n != 1 {
		t.Errorf("the only node was asked %d times", n)
	}

	startNode(t, s, "b", answers(full))
	meet(t, c, 2)
	expect(t, c, time.Minute, verdict.Overloaded)
}

func TestANodeThatIsGoneIsPassedOver(t *testing.T) {
	s := natstest.Start(t)
	c := connectTo(t, s)
	c.nodes.heard("good")
	c.nodes.heard("gone")
	startNode(t, s, "full", answers(full))
	good := &fakeNode{id: "good", conn: c.Conn()}
	if _, err := good.conn.Subscribe(wire.NodeSubject("good"), func(msg *nats.Msg) { good.reply(msg, &human) }); err != nil {
		t.Fatal(err)
	}
	expect(t, c, time.Minute, verdict.Human)
	if node, _ := c.nodes.next([]string{"good", "full"}); node != "" {
		t.Errorf("%q is still known", node)
	}
}

func TestNoticesKeepALongPostOnOneNode(t *testing.T) {
	s := natstest.Start(t)
	first, _ := wire.NoticeTimes(time.Minute)
	node := startNode(t, s, "a", func(n *fakeNode, msg *nats.Msg) {
		n.reply(msg, nil)
		time.AfterFunc(3*first, func() { n.reply(msg, &human) })
	})
	expect(t, connectTo(t, s), time.Minute, verdict.Human)
	if n := node.requests.Load(); n != 1 {
		t.Errorf("the post was sent %d times", n)
	}
}

func TestSilenceEndsAtTheDeadline(t *testing.T) {
	s := natstest.Start(t)
	node := startNode(t, s, "a", silent)
	c := connectTo(t, s)
	expect(t, c, 200*time.Millisecond, verdict.Timeout)
	if n := node.requests.Load(); n > maxTries {
		t.Errorf("the post was sent %d times", n)
	}
	if n := len(c.exchange.calls); n != 0 {
		t.Errorf("%d calls are left behind", n)
	}
}

// stuckConn stops taking writes, as a socket does whose server is frozen.
type stuckConn struct {
	net.Conn
	stuck   atomic.Bool
	release chan struct{}
}

func (c *stuckConn) Dial(network, address string) (_ net.Conn, err error) {
	c.Conn, err = net.Dial(network, address)
	return c, err
}

func (c *stuckConn) Write(data []byte) (int, error) {
	if c.stuck.Load() {
		<-c.release
	}
	return c.Conn.Write(data)
}

func TestAStuckConnectionDoesNotOutlastTheBudget(t *testing.T) {
	socket := &stuckConn{release: make(chan struct{})}
	conn, err := nats.Connect(natstest.Start(t).ClientURL(), nats.SetCustomDialer(socket), nats.Timeout(time.Minute))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	c := New(conn)
	defer c.Close()
	socket.stuck.Store(true)
	defer close(socket.release)
	for range 3 {
		expect(t, c, 20*time.Millisecond, verdict.Timeout)
	}
}
