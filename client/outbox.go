package client

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"
	"golang.org/x/time/rate"

	"github.com/byline-gateway/byline/internal/telemetry"
	"github.com/byline-gateway/byline/internal/wire"
)

const (
	// maxOutboxBytes holds three minutes of 200 posts a second, at 2.5 KB a report.
	maxOutboxBytes = 96 << 20
	storeTimeout   = 2 * time.Second
	retryWait      = 250 * time.Millisecond
	// flushPatience is how long Close waits for JetStream to take another report.
	flushPatience = 3 * time.Second
	// errCodeTooLarge is JetStream's "message size exceeds maximum allowed".
	errCodeTooLarge jetstream.ErrorCode = 10054
)

// Report hands a report to the review desk, and never blocks. The report waits in memory, in its
// order, until JetStream has stored it. One that finds no room is logged, counted and dropped.
func (c *Client) Report(report wire.Report) {
	report.Format = wire.ReportFormat
	report.Prompt = wire.CutPrompt(report.Prompt)
	data, err := json.Marshal(report)
	if err != nil {
		c.outbox.drop(err)
		return
	}
	c.outbox.add(letter{id: nuid.Next(), data: data}, report.Blocked)
}

// store returns nil once JetStream has the report. The id keeps a repeat from being stored twice.
func (c *Client) store(ctx context.Context, l letter) error {
	if !c.Connected() {
		return nats.ErrDisconnected
	}
	js, err := jetstream.New(c.conn)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	_, err = js.Publish(ctx, wire.ReportSubject, l.data, jetstream.WithMsgID(l.id), jetstream.WithRetryAttempts(0))
	return err
}

type letter struct {
	id   string
	data []byte
}

// outbox is a queue of reports with a cap in bytes.
type outbox struct {
	store    func(context.Context, letter) error
	logger   *slog.Logger
	maxBytes int

	mu      sync.Mutex
	letters []letter
	bytes   int
	closing bool

	wake        chan struct{}
	abandon     context.CancelFunc
	finished    chan struct{}
	dropped     atomic.Int64
	dropWarning rate.Sometimes
	stopMetrics []func()
}

func newOutbox(store func(context.Context, letter) error, logger *slog.Logger, maxBytes int) *outbox {
	ctx, abandon := context.WithCancel(context.Background())
	o := &outbox{
		store:       store,
		logger:      logger,
		maxBytes:    maxBytes,
		wake:        make(chan struct{}, 1),
		abandon:     abandon,
		finished:    make(chan struct{}),
		dropWarning: rate.Sometimes{Interval: warnInterval},
	}
	o.stopMetrics = []func(){
		telemetry.OutboxSize.Observe(o.size),
		telemetry.DroppedReports.Observe(o.dropped.Load),
	}
	go o.run(ctx)
	return o
}

func (o *outbox) size() int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return int64(o.bytes)
}

func (o *outbox) add(l letter, blocked bool) {
	room := o.maxBytes
	if blocked {
		// Anyone can have a post blocked, without logging in. They must not push out accepted posts.
		room /= 4
	}
	o.mu.Lock()
	fits := !o.closing && o.bytes+len(l.data) <= room
	if fits {
		o.letters = append(o.letters, l)
		o.bytes += len(l.data)
	}
	o.mu.Unlock()
	if !fits {
		o.drop(errors.New("the outbox is full or closed"))
	}
	o.signal()
}

func (o *outbox) signal() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

func (o *outbox) drop(cause error) {
	total := o.dropped.Add(1)
	o.dropWarning.Do(func() {
		o.logger.Error("dropping reports: their posts get no record and no late verdict", "total", total, "error", cause)
	})
}

func (o *outbox) run(ctx context.Context) {
	defer close(o.finished)
	warning := rate.Sometimes{Interval: time.Minute}
	for {
		l, ok := o.first()
		if !ok {
			return
		}
		switch err := o.store(ctx, l); {
		case err == nil:
			o.removeFirst()
		case tooLarge(err):
			o.drop(err)
			o.removeFirst()
		default:
			warning.Do(func() {
				o.logger.Warn("reports are waiting for NATS or for the review desk (byline serve)", "error", err)
			})
			select {
			case <-time.After(retryWait):
			case <-ctx.Done():
				return
			}
		}
	}
}

// tooLarge tells the errors that no retry can cure.
func tooLarge(err error) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return errors.Is(err, nats.ErrMaxPayload) || ok && refusal.ErrorCode == errCodeTooLarge
}

// first waits for a letter. It reports false when the outbox is closing and empty.
func (o *outbox) first() (letter, bool) {
	for {
		o.mu.Lock()
		letters, closing := o.letters, o.closing
		o.mu.Unlock()
		if len(letters) > 0 {
			return letters[0], true
		}
		if closing {
			return letter{}, false
		}
		<-o.wake
	}
}

func (o *outbox) removeFirst() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.bytes -= len(o.letters[0].data)
	o.letters[0] = letter{}
	o.letters = o.letters[1:]
}

// flush waits until the outbox is empty, or has stopped shrinking.
func (o *outbox) flush() {
	for before := int64(-1); o.size() != before; {
		before = o.size()
		select {
		case <-o.finished:
			return
		case <-time.After(flushPatience):
		}
	}
}

func (o *outbox) close() {
	o.mu.Lock()
	o.closing = true
	o.mu.Unlock()
	o.signal()
	o.flush()
	o.abandon()

	o.mu.Lock()
	left := len(o.letters)
	o.mu.Unlock()
	if left > 0 {
		o.dropped.Add(int64(left))
		o.logger.Error("closed with reports unsent: their posts get no record and no late verdict", "reports", left)
	}
	for _, stop := range o.stopMetrics {
		stop()
	}
}
