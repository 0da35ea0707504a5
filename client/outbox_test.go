package client

import (
	"context"
	"encoding/json"
	"log/slog"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/internal/wire"
)

func reportStream(t *testing.T, conn *nats.Conn) jetstream.Stream {
	t.Helper()
	js, err := jetstream.New(conn)
	if err != nil {
		t.Fatal(err)
	}
	stream, err := js.CreateOrUpdateStream(t.Context(),
		jetstream.StreamConfig{Name: "reports", Subjects: []string{wire.ReportSubject}, MaxMsgSize: 4 << 10})
	if err != nil {
		t.Fatal(err)
	}
	return stream
}

// expectStored fails unless the stream holds the reports numbered from 0, once each and in order.
func expectStored(t *testing.T, stream jetstream.Stream, count int) {
	t.Helper()
	info, err := stream.Info(t.Context())
	if err != nil || info.State.Msgs != uint64(count) {
		t.Fatalf("the stream is %+v (error %v), want %d reports", info, err, count)
	}
	for i := range count {
		msg, err := stream.GetMsg(t.Context(), uint64(i+1))
		if err != nil {
			t.Fatal(err)
		}
		var report wire.Report
		if err := json.Unmarshal(msg.Data, &report); err != nil || report.Post != strconv.Itoa(i) || report.Format != wire.ReportFormat {
			t.Fatalf("report %d is %s (error %v)", i, msg.Data, err)
		}
	}
}

func TestReportsWaitForNATSAndThenForTheStream(t *testing.T) {
	options := natstest.Options(t)
	s := natstest.StartWith(t, options)
	c := connectTo(t, s)
	s.Shutdown()
	for i := range 50 {
		c.Report(wire.Report{Post: strconv.Itoa(i)})
	}
	s = natstest.StartWith(t, options)
	natstest.Eventually(t, "the client is back", c.Connected)
	stream := reportStream(t, natstest.Connect(t, s))
	natstest.Eventually(t, "the outbox is empty", func() bool { return c.outbox.size() == 0 })
	expectStored(t, stream, 50)
}

func TestCloseFlushesAndAnOversizedReportHoldsNoneUp(t *testing.T) {
	s := natstest.Start(t)
	stream := reportStream(t, natstest.Connect(t, s))
	c := connectTo(t, s)
	c.Report(wire.Report{Text: make([]byte, 8<<10)})
	c.Report(wire.Report{Link: strings.Repeat("a", 2<<20)})
	for i := range 10 {
		c.Report(wire.Report{Post: strconv.Itoa(i)})
	}
	c.Close()
	expectStored(t, stream, 10)
	if n := c.outbox.dropped.Load(); n != 2 {
		t.Errorf("%d reports count as dropped, want 2", n)
	}
}

func TestALostReportGoesToTheGivenLogger(t *testing.T) {
	var log strings.Builder
	c := NewWithLogger(natstest.Connect(t, natstest.Start(t)), slog.New(slog.NewTextHandler(&log, nil)))
	c.Close()
	if c.Report(wire.Report{}); !strings.Contains(log.String(), "dropping reports") {
		t.Errorf("the log is %q", log.String())
	}
}

func TestARepeatIsStoredOnce(t *testing.T) {
	c := connectTo(t, natstest.Start(t))
	stream := reportStream(t, c.Conn())
	for range 2 {
		if err := c.store(t.Context(), letter{id: "same", data: []byte(`{"format":1,"post":"0"}`)}); err != nil {
			t.Fatal(err)
		}
	}
	expectStored(t, stream, 1)
}

func TestTheOutboxIsCappedAndKeepsRoomForAcceptedPosts(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	hang := func(ctx context.Context, _ letter) error {
		<-ctx.Done()
		return ctx.Err()
	}
	o := newOutbox(hang, slog.New(slog.NewTextHandler(&log, nil)), 1000)
	for _, step := range []struct {
		blocked       bool
		size, dropped int64
	}{{true, 250, 175}, {false, 1000, 175 + 125}} {
		for range 200 {
			o.add(letter{data: make([]byte, 10)}, step.blocked)
		}
		if o.size() != step.size || o.dropped.Load() != step.dropped {
			t.Errorf("holds %d bytes and dropped %d, want %+v", o.size(), o.dropped.Load(), step)
		}
	}
	o.close()
	<-o.finished
	if n := o.dropped.Load(); n != 400 {
		t.Errorf("%d of 400 lost reports were counted", n)
	}
	if !strings.Contains(log.String(), "dropping reports") || !strings.Contains(log.String(), "reports=100") {
		t.Errorf("the log is %q", log.String())
	}
}
