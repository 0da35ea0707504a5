package scorer

import (
	"context"
	"encoding/json"
	"log/slog"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/byline-gateway/byline/client"
	"github.com/byline-gateway/byline/internal/load"
	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

var quietLogger = slog.New(slog.DiscardHandler)

type scoreFunc func(context.Context, verdict.Post) verdict.Verdict

func (f scoreFunc) Score(ctx context.Context, post verdict.Post) verdict.Verdict { return f(ctx, post) }

func clearsAll(_ context.Context, post verdict.Post) verdict.Verdict {
	return verdict.Verdict{ID: post.ID, Label: verdict.Human, Reference: verdict.Screen}
}

func serveFunc(tb testing.TB, s *server.Server, config ServiceConfig, score scoreFunc) *Service {
	tb.Helper()
	if config.Logger == nil {
		config.Logger = quietLogger
	}
	service, err := Serve(natstest.Connect(tb, s), score, config)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(service.Close)
	return service
}

func clientOf(tb testing.TB, s *server.Server) *client.Client {
	tb.Helper()
	c := client.New(natstest.Connect(tb, s))
	tb.Cleanup(c.Close)
	return c
}

// rawCaller sends bytes as they are, and reads each reply.
type rawCaller struct {
	t       *testing.T
	conn    *nats.Conn
	replies *nats.Subscription
}

func newRawCaller(t *testing.T, s *server.Server) rawCaller {
	t.Helper()
	conn := natstest.Connect(t, s)
	replies, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		t.Fatal(err)
	}
	return rawCaller{t, conn, replies}
}

func (c rawCaller) send(subject, data string) {
	c.t.Helper()
	if err := c.conn.PublishRequest(subject, c.replies.Subject, []byte(data)); err != nil {
		c.t.Fatal(err)
	}
}

func (c rawCaller) next() wire.Reply {
	c.t.Helper()
	msg, err := c.replies.NextMsg(time.Minute)
	if err != nil {
		c.t.Fatal(err)
	}
	reply, err := wire.ParseReply(msg.Data)
	if err != nil {
		c.t.Fatal(err)
	}
	return reply
}

func (c rawCaller) verdict() verdict.Verdict {
	c.t.Helper()
	for {
		if reply := c.next(); reply.Verdict != nil {
			return *reply.Verdict
		}
	}
}

const aMinuteLeft = `{"format":1,"time_left_us":60000000}` + "\ntext"

func TestServiceLeavesAMarginForTheReply(t *testing.T) {
	s := natstest.Start(t)
	left := make(chan time.Duration, 1)
	serveFunc(t, s, ServiceConfig{}, func(ctx context.Context, post verdict.Post) verdict.Verdict {
		deadline, _ := ctx.Deadline()
		left <- time.Until(deadline)
		return clearsAll(ctx, post)
	})
	newRawCaller(t, s).send(wire.ScoreSubject, aMinuteLeft)
	if got := <-left; got > time.Minute-maxReplyMargin || got < time.Minute/2 {
		t.Errorf("the scorer had %v of a minute", got)
	}
}

func TestServiceAnswersBadRequestsWithoutScoring(t *testing.T) {
	s := natstest.Start(t)
	serveFunc(t, s, ServiceConfig{}, func(context.Context, verdict.Post) verdict.Verdict {
		t.Error("the scorer was called")
		return verdict.Verdict{}
	})
	for data, want := range map[string]verdict.Reason{
		"":                              verdict.Unreadable,
		"just text":                     verdict.Unreadable,
		`{"format":2}`:                  verdict.Unavailable,
		`{"format":1,"time_left_us":0}`: verdict.Timeout,
	} {
		caller := newRawCaller(t, s)
		caller.send(wire.ScoreSubject, data)
		if v := caller.verdict(); v.Label != verdict.Unscored || v.Reason != want {
			t.Errorf("%q: got %+v, want %s", data, v, want)
		}
	}
}

func TestServiceTurnsAFaultIntoAVerdict(t *testing.T) {
	s := natstest.Start(t)
	var log strings.Builder
	service := serveFunc(t, s, ServiceConfig{Logger: slog.New(slog.NewTextHandler(&log, nil))},
		func(ctx context.Context, post verdict.Post) verdict.Verdict {
			switch post.ID {
			case "panic":
				panic(post.Text)
			case "nan":
				return verdict.Verdict{Label: verdict.Human, Score: math.NaN()}
			default:
				return clearsAll(ctx, post)
			}
		})
	c := clientOf(t, s)
	for _, id := range []string{"panic", "nan"} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		if v := c.Score(ctx, verdict.Post{ID: id, Text: "a secret"}); v.Reason != verdict.Unavailable || ctx.Err() != nil {
			t.Errorf("%s: got %+v, with the deadline's error %v", id, v, ctx.Err())
		}
		cancel()
	}
	if v := c.Score(t.Context(), verdict.Post{}); v.Label != verdict.Human {
		t.Errorf("afterwards: got %+v", v)
	}
	service.Close()
	if !strings.Contains(log.String(), "scoring panicked") || strings.Contains(log.String(), "secret") {
		t.Errorf("the log is %q", log.String())
	}
}

func TestServiceSendsNoticesAndDoesARepeatOnce(t *testing.T) {
	s := natstest.Start(t)
	var calls atomic.Int64
	finish := make(chan struct{})
	service := serveFunc(t, s, ServiceConfig{}, func(ctx context.Context, post verdict.Post) verdict.Verdict {
		calls.Add(1)
		<-finish
		return clearsAll(ctx, post)
	})
	caller := newRawCaller(t, s)
	notice := wire.Reply{Node: service.ID()}
	for _, subject := range []string{wire.ScoreSubject, wire.NodeSubject(service.ID())} {
		caller.send(subject, aMinuteLeft)
		if reply := caller.next(); reply != notice {
			t.Errorf("%s: got %+v, want a notice", subject, reply)
		}
	}
	close(finish)
	for range 2 {
		if v := caller.verdict(); v.Label != verdict.Human || calls.Load() != 1 {
			t.Errorf("got %+v after %d calls", v, calls.Load())
		}
	}
}

func TestServiceAnswersATryThatFollowsItsRefusalAtOnce(t *testing.T) {
	s := natstest.Start(t)
	serveFunc(t, s, ServiceConfig{}, func(context.Context, verdict.Post) verdict.Verdict {
		return verdict.NotScored("", verdict.Overloaded)
	})
	caller := newRawCaller(t, s)
	for range 500 {
		caller.send(wire.ScoreSubject, aMinuteLeft)
		if v := caller.verdict(); v.Reason != verdict.Overloaded {
			t.Fatalf("got %+v", v)
		}
	}
}

func TestServiceScoresPostsSideBySideAndDrains(t *testing.T) {
	const posts = 8
	s := natstest.Start(t)
	var started, answered sync.WaitGroup
	started.Add(posts)
	finish := make(chan struct{})
	service := serveFunc(t, s, ServiceConfig{Workers: posts}, func(ctx context.Context, post verdict.Post) verdict.Verdict {
		if post.ID == "held" {
			started.Done()
			<-finish
		}
		return clearsAll(ctx, post)
	})
	c := clientOf(t, s)
	for range posts {
		answered.Go(func() {
			if v := c.Score(t.Context(), verdict.Post{ID: "held"}); v.Label != verdict.Human {
				t.Errorf("a post that was under way got %+v", v)
			}
		})
	}
	started.Wait()
	if !service.Ready() {
		t.Error("not ready while serving")
	}
	answered.Go(service.Close)
	natstest.Eventually(t, "the node has left the group", func() bool {
		return c.Score(t.Context(), verdict.Post{}).Reason == verdict.Unavailable
	})
	if service.Ready() {
		t.Error("ready while draining")
	}
	close(finish)
	answered.Wait()
}

func TestNodesCanBeReplacedUnderLoad(t *testing.T) {
	s := natstest.Start(t)
	c := clientOf(t, s)
	old := serveFunc(t, s, ServiceConfig{}, clearsAll)
	ctx, stop := context.WithCancel(t.Context())
	result := make(chan load.Result)
	go func() {
		result <- load.Closed{Callers: 4, Count: 20_000, Budget: time.Minute}.Run(ctx, c, load.Distinct([]verdict.Post{{}}))
	}()
	for range 5 {
		next := serveFunc(t, s, ServiceConfig{}, clearsAll)
		old.Close()
		old.conn.Close()
		old = next
	}
	stop()
	if r := <-result; r.Sent == 0 || r.Scored != r.Sent || r.Elapsed > time.Minute {
		t.Errorf("%d of %d were scored: %v", r.Scored, r.Sent, r.Unscored)
	}
}

func TestServiceCanBeDiscovered(t *testing.T) {
	s := natstest.Start(t)
	service := serveFunc(t, s, ServiceConfig{Workers: 3, Model: "m1", Device: "cpu"}, clearsAll)
	msg, err := natstest.Connect(t, s).Request("$SRV.INFO."+ServiceName, nil, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	var info micro.Info
	if err := json.Unmarshal(msg.Data, &info); err != nil {
		t.Fatal(err)
	}
	if m := info.Metadata; info.ID != service.ID() || m["model"] != "m1" || m["device"] != "cpu" || m["workers"] != "3" {
		t.Errorf("got %s", msg.Data)
	}
}

func TestServiceStartsWhileNATSIsDown(t *testing.T) {
	options := natstest.Options(t)
	s := natstest.StartWith(t, options)
	c, err := client.Connect(client.Config{URL: s.ClientURL(), Logger: quietLogger})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	s.Shutdown()
	natstest.Eventually(t, "the connection is lost", func() bool { return !c.Connected() })
	service, err := Serve(c.Conn(), scoreFunc(clearsAll), ServiceConfig{})
	if err != nil || service.Ready() {
		t.Fatalf("error %v, or ready without NATS", err)
	}
	defer service.Close()
	natstest.StartWith(t, options)
	natstest.Eventually(t, "a post is scored", func() bool { return c.Score(t.Context(), verdict.Post{}).Label == verdict.Human })
}

// BenchmarkService times the client, the wire, loopback NATS and the service, without a model.
func BenchmarkService(b *testing.B) {
	s := natstest.Start(b)
	serveFunc(b, s, ServiceConfig{}, clearsAll)
	c := clientOf(b, s)
	post := verdict.Post{ID: "0123456789", Text: strings.Repeat("word. ", 150), Prompt: "A thread's title"}
	b.ReportAllocs()
	for b.Loop() {
		ctx, cancel := context.WithTimeout(b.Context(), time.Second)
		if v := c.Score(ctx, post); v.Label != verdict.Human {
			b.Fatalf("got %+v", v)
		}
		cancel()
	}
}
