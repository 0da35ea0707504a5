package desk

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/internal/queue"
	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/internal/store/storetest"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A worker that wakes to find its report gone takes back what it wrote, as after an erasure.
func TestAStalledWorkerTakesBackNothingOfTheOneThatReplacedIt(t *testing.T) {
	flagged := storetest.Report("CODE", "author", "1", "text")
	unscored := flagged
	unscored.Verdict = verdict.NotScored("CODE", verdict.Timeout)
	for _, c := range []struct {
		report                   wire.Report
		records, waiting, events int
	}{{report: flagged, records: 1, events: 1}, {report: unscored, waiting: 1}} {
		ctx := t.Context()
		d := &Desk{Config: Config{Store: storetest.Open(t, natstest.Start(t)), Logger: slog.Default()}}
		js := d.Store.JetStream()
		must(queue.Queue{JetStream: js, Stream: wire.EventStream, Name: "subscriber"}.Join(ctx))
		reports := must(queue.Queue{JetStream: js, Stream: store.ReportStream, Name: "reports"}.Join(ctx))
		must(js.Publish(ctx, wire.ReportSubject, must(json.Marshal(c.report))))

		replace := func(stalled jetstream.Msg) error {
			if err := stalled.Nak(); err != nil {
				return err
			}
			again := must(reports.Next())
			err := errors.Join(d.handler(d.sort)(ctx, again), again.Ack())
			natstest.Eventually(t, "the report to go", func() bool { return must(js.Stream(ctx, store.ReportStream)).CachedInfo().State.Msgs == 0 })
			return err
		}
		first := must(reports.Next())
		err := d.handler(func(ctx context.Context, j *job) error {
			if err := errors.Join(d.sort(ctx, j), replace(first)); err != nil {
				t.Error(err)
			}
			return nil
		})(ctx, first)

		held := must(d.Store.Export(ctx, store.Subject{Author: "author"}))
		if !errors.Is(err, errErased) || len(held.Records) != c.records || len(held.Waiting) != c.waiting || len(held.Events) != c.events {
			t.Errorf("%s: %d records, %d waiting, %d events: %v", c.report.Verdict.Label, len(held.Records), len(held.Waiting), len(held.Events), err)
		}
	}
}
