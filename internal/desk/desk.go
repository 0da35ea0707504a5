// Package desk does the lasting work that a post can cause: it takes the gateways' reports, gets
// the verdicts that came too late, keeps records and announces them. Any number of desks share it.
package desk

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"

	"github.com/byline-gateway/byline/client"
	"github.com/byline-gateway/byline/internal/queue"
	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/internal/wire"
)

const (
	checkInterval = time.Second
	sweepInterval = time.Minute
	// lateWorkers is few, so that a backlog leaves the scorers room for people who are waiting.
	lateWorkers = 2
	// latePending posts are tried at a time. It leaves room behind those on which a scorer keeps failing,
	// and an outage of the scorers costs no more than twenty tries a second.
	latePending = 200
)

// Config is what a desk works with.
type Config struct {
	Client   *client.Client
	Store    *store.Store
	Settings store.Settings
	// Webhook may be nil.
	Webhook *Webhook
	// FirstToken gets the secret of the first admin token, if this desk is the one to make it.
	FirstToken func(secret string)
	Logger     *slog.Logger
}

// Desk is a running desk.
type Desk struct {
	Config
	counts *nats.Subscription
	gauge  metric.Registration
	stop   context.CancelFunc
	done   sync.WaitGroup

	// The rest belongs to the goroutine that maintains the store.
	working    bool
	failing    bool
	reconnects uint64
}

// Start returns once the desk is at work, has found JetStream down, or patience ends. In the last
// two cases the work begins when JetStream answers.
func Start(patience context.Context, config Config) (d *Desk, err error) {
	ctx, stop := context.WithCancel(context.Background())
	d = &Desk{Config: config, stop: stop}
	d.counts, err = d.Client.Conn().QueueSubscribe(wire.CountsSubject, "byline-desks", func(msg *nats.Msg) { d.count(ctx, msg) })
	if err == nil {
		d.gauge, err = d.observeWaiting()
	}
	if err != nil {
		stop()
		return nil, err
	}
	tried := make(chan struct{})
	d.done.Go(func() {
		d.setUp(ctx)
		close(tried)
		d.maintain(ctx)
	})
	select {
	case <-tried:
	case <-patience.Done():
	}
	return d, nil
}

// Close ends the work. What was not finished stays queued.
func (d *Desk) Close() {
	// These fail only if the connection or the meter is gone already.
	_, _ = d.counts.Unsubscribe(), d.gauge.Unregister()
	d.stop()
	d.done.Wait()
}

func (d *Desk) maintain(ctx context.Context) {
	var swept time.Time
	for tick := time.Tick(checkInterval); ctx.Err() == nil; {
		// A server that has come back may have come back empty.
		if d.failing || d.Client.Conn().Stats().Reconnects != d.reconnects {
			d.setUp(ctx)
		}
		// The first sweep also reads the records, ahead of the first moderator.
		if !d.failing && time.Since(swept) >= sweepInterval {
			swept = time.Now()
			sweep, cancel := context.WithTimeout(ctx, sweepInterval)
			d.note(ctx, d.Store.Sweep(sweep))
			cancel()
		}
		select {
		case <-ctx.Done():
		case <-tick:
		}
	}
}

func (d *Desk) setUp(ctx context.Context) {
	d.reconnects = d.Client.Conn().Stats().Reconnects
	err := d.Store.Configure(ctx, d.Settings)
	if err == nil {
		var secret string
		if secret, err = d.Store.FirstToken(ctx); secret != "" {
			d.FirstToken(secret)
		}
	}
	if err == nil && !d.working {
		err = d.work(ctx)
		d.working = err == nil
	}
	d.note(ctx, err)
}

// note logs when the store starts and stops failing.
func (d *Desk) note(ctx context.Context, err error) {
	if err != nil && !d.failing && ctx.Err() == nil {
		d.Logger.Warn("records and late verdicts wait for NATS with JetStream", "error", err)
	} else if err == nil && d.failing {
		d.Logger.Info("records and late verdicts are at work again")
	}
	d.failing = err != nil
}

func (d *Desk) work(ctx context.Context) error {
	if d.Webhook != nil {
		stop, err := d.Client.OnEvent("byline-webhook", d.Webhook.Send)
		if err != nil {
			return err
		}
		d.done.Go(func() {
			<-ctx.Done()
			stop()
		})
	}
	// Two queues, so that a record which needs no scorer never waits behind posts that do.
	reports := queue.Queue{
		JetStream: d.Store.JetStream(), Stream: store.ReportStream, Name: "reports", Logger: d.Logger,
		MaxPending: 1000, MaxRetryDelay: 10 * time.Second, Handle: d.handler(d.sort),
	}
	waiting := reports
	waiting.Stream, waiting.Name, waiting.MaxPending, waiting.Handle = store.WaitingStream, "late-verdicts", latePending, d.handler(d.rescore)
	d.done.Go(func() { reports.Work(ctx) })
	for range lateWorkers {
		d.done.Go(func() { waiting.Work(ctx) })
	}
	return nil
}

func (d *Desk) count(ctx context.Context, msg *nats.Msg) {
	var counts wire.Counts
	err := json.Unmarshal(msg.Data, &counts)
	if err == nil {
		err = d.Store.Count(ctx, time.Now(), counts)
	}
	if err != nil {
		d.Logger.Debug("counts for the plots were lost", "error", err)
	}
}

func (d *Desk) observeWaiting() (metric.Registration, error) {
	meter := otel.Meter("github.com/byline-gateway/byline/internal/desk")
	gauge, err := meter.Int64ObservableGauge("byline.review.waiting",
		metric.WithUnit("{post}"), metric.WithDescription("Accepted posts that wait for a late verdict."))
	if err != nil {
		return nil, err
	}
	return meter.RegisterCallback(func(ctx context.Context, o metric.Observer) error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if n, err := d.Store.Waiting(ctx); err == nil {
			o.ObserveInt64(gauge, int64(n))
		}
		return nil
	}, gauge)
}
