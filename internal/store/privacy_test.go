package store_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/internal/store/storetest"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

func expectHeld(t *testing.T, s *store.Store, subject store.Subject, want string) store.Holdings {
	t.Helper()
	held, err := s.Export(t.Context(), subject)
	must(t, err)
	if got := fmt.Sprintf("%d records, %d waiting, %d events", len(held.Records), len(held.Waiting), len(held.Events)); got != want {
		t.Errorf("%+v has %s, want %s", subject, got, want)
	}
	return held
}

func TestErasingAnAuthorLeavesNoTraceOnDisk(t *testing.T) {
	server := natstest.Start(t)
	s, other, ctx := storetest.Open(t, server), storetest.Open(t, server), t.Context()
	_, err := s.JetStream().CreateConsumer(ctx, wire.EventStream, jetstream.ConsumerConfig{Durable: "failing-webhook"})
	must(t, err)
	forgotten, err := s.JetStream().Conn().SubscribeSync(wire.ForgetSubject)
	must(t, err)
	// Each store has the two authors' messages side by side, so that no file goes as a whole.
	for _, author := range []string{"leaving-author", "staying-author"} {
		post := func(n string) wire.Report { return report(author+n, author, author+n, "words by "+author+", part "+n) }
		attempt := blocked(report("try-"+author, "", "", string(post("1").Text)))
		keep(t, s, post("1"), attempt)
		must(t, s.Decide(ctx, author+"1", verdict.DecidedHuman, "mod"))
		_, err := s.Defer(ctx, post("2"))
		must(t, err)
		data, err := json.Marshal(post("3"))
		must(t, err)
		_, err = s.JetStream().Publish(ctx, wire.ReportSubject, data)
		must(t, err)
	}
	leaving := store.Subject{Author: "Leaving-Author"}
	held := expectHeld(t, other, leaving, "3 records, 2 waiting, 1 events")
	if data, _ := json.Marshal(held); !strings.Contains(string(data), "words by leaving-author, part 2") || strings.Contains(string(data), "staying") {
		t.Errorf("the export is %s", data)
	}

	if n, err := s.Erase(ctx, leaving); n != 6 || err != nil {
		t.Fatalf("erased %d: %v", n, err)
	}
	expectHeld(t, other, leaving, "0 records, 0 waiting, 0 events")
	expectHeld(t, other, store.Subject{Author: "staying-author"}, "3 records, 2 waiting, 1 events")
	expectList(t, other, store.Query{Search: "leaving"}, "")
	if appealed(t, s, "words by leaving-author, part 1") || !appealed(t, s, "words by staying-author, part 1") {
		t.Error("the wrong appeal is left")
	}
	for range 3 {
		_, err := forgotten.NextMsg(time.Minute)
		must(t, err)
	}
	dir := server.StoreDir()
	if server.Shutdown(); storetest.Traces(t, dir, "words by staying-author") == nil {
		t.Fatal("the search of the files finds nothing at all")
	}
	if paths := storetest.Traces(t, dir, "leaving-author"); paths != nil {
		t.Errorf("traces are left in %s", paths)
	}
}

func TestErasingAPostTakesItsEditsAndNoOtherPost(t *testing.T) {
	for _, name := range []string{"aaaaa bbbbb", "https://forum.example/p/7", "7"} {
		s := storetest.Open(t, natstest.Start(t))
		keep(t, s, report("AAAAA-BBBBB-2", "x", "7", "one"), report("EDIT", "y", "7", "two"), report("REPEAT", "z", "8", "one"))
		if n, err := s.Erase(t.Context(), store.Subject{Post: name}); n != 2 || err != nil {
			t.Errorf("%q erased %d: %v", name, n, err)
		}
		expectList(t, s, open, "REPEAT×1")
		if _, err := s.Erase(t.Context(), store.Subject{}); !errors.Is(err, store.ErrNoSubject) {
			t.Errorf("erasing nobody gave %v", err)
		}
	}
}

func TestExpiredRecordsAreHiddenAndOverwritten(t *testing.T) {
	server := natstest.Start(t)
	s := storetest.Open(t, server)
	aged := func(code string, days int) wire.Report {
		r := report(code, "x", code, "the words of "+code)
		r.Time = r.Time.AddDate(0, 0, -days)
		return r
	}
	keep(t, s, aged("OLD", 31), aged("RECENT", 29), aged("NEW", 0))
	expectList(t, s, open, "NEW×1 RECENT×1")
	// Every process goes by the stream's setting, whichever made it.
	must(t, storetest.Open(t, server).Configure(t.Context(), store.Settings{Retention: 24 * time.Hour}))
	must(t, s.CreateMissing(t.Context()))
	expectList(t, s, open, "NEW×1")
	must(t, s.Sweep(t.Context()))
	for code, want := range map[string]bool{"OLD": false, "RECENT": false, "NEW": true} {
		if onDisk := storetest.Traces(t, server.StoreDir(), "the words of "+code) != nil; onDisk != want {
			t.Errorf("%s on disk: %t", code, onDisk)
		}
	}
}
