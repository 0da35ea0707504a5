package companion_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/byline-gateway/byline/client"
	"github.com/byline-gateway/byline/companion"
	"github.com/byline-gateway/byline/internal/embedded"
	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/internal/store/storetest"
	"github.com/byline-gateway/byline/internal/testtext"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/middleware"
	"github.com/byline-gateway/byline/middleware/middlewaretest"
	"github.com/byline-gateway/byline/scorer"
	"github.com/byline-gateway/byline/verdict"
)

// scripted judges a text of the form "FIRST LATER ...": live posts get the first label, and late
// scoring the second. A label with a question mark is provisional.
func scripted(post verdict.Post) verdict.Verdict {
	word := strings.Fields(post.Text)[0]
	if post.ID == "" {
		word = strings.Fields(post.Text)[1]
	}
	label, provisional := strings.CutSuffix(word, "?")
	if label == "timeout" {
		return verdict.NotScored("", verdict.Timeout)
	}
	return verdict.Verdict{Label: verdict.Label(label), Provisional: provisional}
}

func TestWhatBecomesOfAPost(t *testing.T) {
	s := start(t, companion.Config{Scorer: &middlewaretest.Scorer{Judge: scripted}}, middleware.Annotate)
	s.subscribe()
	cases := map[string]struct {
		event  string
		record bool
	}{
		"human human":       {"", false},
		"human? human":      {"", false},
		"machine machine":   {"flagged  machine", true},
		"suspect? suspect?": {"flagged  suspect", true},
		"timeout machine":   {"late unscored machine", true},
		"timeout human":     {"late unscored human", false},
		"human? machine":    {"revised human machine", true},
		"suspect? human":    {"revised suspect human", false},
	}
	for name := range cases {
		s.post("/posts", name, "author", "\n"+name+" is the text of this post")
	}
	s.await(6)
	natstest.Eventually(t, "all reports have come", func() bool { _, ever := s.stream(store.WaitingStream); return ever == 6 })
	for _, name := range []string{store.ReportStream, store.WaitingStream, wire.EventStream} {
		s.awaitMessages(name, 0)
	}
	events, records := s.await(6), map[string]store.Row{}
	for _, row := range s.list(store.Open) {
		records[row.Post] = row
	}
	for name, want := range cases {
		e, record := events[name], records[name]
		if got := strings.TrimSpace(fmt.Sprint(e.Kind, " ", e.Previous, " ", e.Verdict.Label)); got != want.event {
			t.Errorf("%s: event %q, want %q", name, got, want.event)
		}
		if onDisk := storetest.Traces(t, s.dir, "\n"+name+" is the text") != nil; onDisk != want.record {
			t.Errorf("%s: text on disk: %t", name, onDisk)
		}
		if want.record && (record.Code() != e.Verdict.ID || record.Author != "author" || record.Link == "" || record.Link != e.Link) {
			t.Errorf("%s: record %+v, event %+v", name, record, e)
		}
	}
	token := <-s.token
	natstest.Eventually(t, "the plots count each post once", func() bool {
		_, page := s.get("/byline/trends", token)
		return strings.Contains(page, "<strong>8</strong> posts checked")
	})
}

func TestRejectedAndPrivatePostsCauseNothing(t *testing.T) {
	const rejected = 10_000
	judge := &middlewaretest.Scorer{}
	s := start(t, companion.Config{Scorer: judge}, middleware.Annotate)
	s.subscribe()
	for i := range rejected {
		// Every other one could be scored again later, had the forum accepted it.
		s.post("/posts", "", "", "rejected words "+[]string{machine, middlewaretest.Unavailable}[i%2]+strconv.Itoa(i))
	}
	s.post("/messages", "1", "author", "private words "+machine)
	s.post("/messages", "2", "author", "private words "+middlewaretest.Unavailable)
	asked := len(judge.Posts())
	s.post("/posts", "last", "author", "accepted words "+machine)
	s.await(1)
	s.guard.Close()

	for name, want := range map[string]uint64{store.ReportStream: 1, store.WaitingStream: 0, "BYLINE_RECORDS": 1, "BYLINE_BLOCKED": 0, wire.EventStream: 1} {
		if _, ever := s.stream(name); ever != want {
			t.Errorf("%s has had %d messages, want %d", name, ever, want)
		}
	}
	if later := len(judge.Posts()) - asked; later != 1 || asked < rejected {
		t.Errorf("the scorer was asked %d times, and then %d", asked, later)
	}
	for words, want := range map[string]bool{"rejected words": false, "private words": false, "accepted words": true} {
		if onDisk := storetest.Traces(t, s.dir, words) != nil; onDisk != want {
			t.Errorf("%q on disk: %t", words, onDisk)
		}
	}
}

func TestLateVerdictsOutlastARestartAndAreSharedByGateways(t *testing.T) {
	const posts = 40
	server := natstest.Start(t)
	config := companion.Config{NATS: client.Config{URL: server.ClientURL()}}
	first := start(t, config, middleware.Annotate)
	first.subscribe()
	for i := range posts {
		if _, label := first.post("/posts", strconv.Itoa(i), "author", []string{"plain ", machine}[i%2]+strconv.Itoa(i)); label != verdict.Unscored {
			t.Fatalf("with no scorer, the label is %q", label)
		}
	}
	first.stop()

	second, third := start(t, config, middleware.Annotate), start(t, config, middleware.Annotate)
	second.subscribe()
	startScorer(t, server, &middlewaretest.Scorer{})
	for name, e := range second.await(posts) {
		if i, _ := strconv.Atoi(name); e.Kind != verdict.EventLate || e.Flagged() != (i%2 == 1) {
			t.Errorf("post %s: %+v", name, e)
		}
	}
	if rows := third.list(store.Open); len(rows) != posts/2 || len(second.token)+len(third.token) != 0 {
		t.Errorf("%d records, and %d more first tokens", len(rows), len(second.token)+len(third.token))
	}
}

func TestPostsThatAlwaysFailHoldUpNoOthersAndAreKept(t *testing.T) {
	const failing = 50
	var mended atomic.Bool
	s := start(t, companion.Config{Scorer: &middlewaretest.Scorer{Judge: func(post verdict.Post) verdict.Verdict {
		if strings.HasSuffix(post.Text, "fails") && !mended.Load() {
			return verdict.NotScored("", verdict.Unavailable)
		}
		return scripted(post)
	}}}, middleware.Annotate)
	s.subscribe()
	for i := range failing {
		s.post("/posts", strconv.Itoa(i), "author", fmt.Sprint("timeout human ", i, " fails"))
	}
	s.awaitMessages(store.WaitingStream, failing)
	s.post("/posts", "last", "author", "timeout machine")
	if events := s.await(1); !events["last"].Flagged() {
		t.Errorf("got %+v", events)
	}
	mended.Store(true)
	s.await(failing + 1)
	s.awaitMessages(store.WaitingStream, 0)
}

func TestWebhookIsSignedAndRetried(t *testing.T) {
	const secret = "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIzNDU2Nzg5MDE="
	verifier, err := standardwebhooks.NewWebhook(secret)
	must(t, err)
	var tries atomic.Int32
	delivered := make(chan verdict.Event, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var event verdict.Event
		if verifier.Verify(body, r.Header) != nil || json.Unmarshal(body, &event) != nil || bytes.Contains(body, []byte(machine)) {
			t.Errorf("the webhook got %s with %v", body, r.Header)
		}
		switch tries.Add(1) {
		case 1:
			w.WriteHeader(http.StatusInternalServerError)
		case 2:
			http.Redirect(w, r, "/login", http.StatusFound)
		default:
			delivered <- event
		}
	}))
	defer hook.Close()
	config := companion.Config{Scorer: &middlewaretest.Scorer{}, DataDir: t.TempDir(), WebhookURL: hook.URL, WebhookSecret: secret}
	s := start(t, config, middleware.Annotate)
	s.post("/posts", "1", "author", machine)
	natstest.Eventually(t, "the first try", func() bool { return tries.Load() > 0 })
	s.stop()

	s = start(t, config, middleware.Annotate)
	flagged := <-delivered
	must(t, s.store.Decide(t.Context(), flagged.Verdict.ID, verdict.DecidedHuman, "mod"))
	if decided := <-delivered; !flagged.Flagged() || decided.Kind != verdict.EventDecided || decided.Flagged() || decided.Post != "1" {
		t.Errorf("got %+v, then %+v", flagged, decided)
	}
}

func TestErasureOvertakesALateVerdict(t *testing.T) {
	scoring, proceed := make(chan struct{}), make(chan struct{})
	signal := sync.OnceFunc(func() { close(scoring) })
	s := start(t, companion.Config{Scorer: &middlewaretest.Scorer{Judge: func(post verdict.Post) verdict.Verdict {
		if post.ID == "" {
			signal()
			<-proceed
		}
		return scripted(post)
	}}}, middleware.Annotate)
	s.subscribe()
	forgotten, err := s.Client().Conn().SubscribeSync(wire.ForgetSubject)
	must(t, err)
	s.post("/posts", "1", "leaving-author", "timeout machine")
	<-scoring
	s.awaitMessages(store.ReportStream, 0)
	if n, err := s.store.Erase(t.Context(), store.Subject{Author: "leaving-author"}); n != 1 || err != nil {
		t.Errorf("erased %d: %v", n, err)
	}
	close(proceed)
	for range 2 { // The second time is for the verdict that the scorer has made since.
		_, err := forgotten.NextMsg(time.Minute)
		must(t, err)
	}
	if _, events := s.stream(wire.EventStream); events != 0 || len(s.list(store.Open)) != 0 || storetest.Traces(t, s.dir, "leaving-author") != nil {
		t.Error("the erased post came back")
	}
}

func TestAnAppealHoldsOnEveryNode(t *testing.T) {
	s := start(t, companion.Config{Node: scorer.NodeConfig{Engine: scorer.Options{Workers: 1}}}, middleware.Block)
	conn, err := embedded.Dial(s.dir)
	must(t, err)
	defer conn.Close()
	node, err := scorer.StartNode(t.Context(), conn, scorer.NodeConfig{Engine: scorer.Options{Workers: 1}, Logger: quiet})
	must(t, err)
	defer node.Close()

	var text string
	for _, text = range testtext.Machine(t) {
		if status, _ := s.post("/messages", "1", "author", text); status != http.StatusOK {
			break
		}
	}
	s.awaitMessages("BYLINE_BLOCKED", 1)
	record := s.list(store.Blocked)[0]
	if record.Text != nil || storetest.Traces(t, s.dir, text[:60]) != nil {
		t.Error("a private text was stored")
	}
	// The queue group picks a node at random, so a long run of one outcome has come from both.
	settlesOn := func(want int) {
		run := 0
		natstest.Eventually(t, "all nodes agree", func() bool {
			if status, _ := s.post("/posts", "2", "author", text+"\r\n"); status != want {
				run = -1
			}
			run++
			return run == 20
		})
	}
	must(t, s.store.Decide(t.Context(), record.Code(), verdict.DecidedHuman, "mod"))
	settlesOn(http.StatusOK)
	must(t, s.store.Decide(t.Context(), record.Code(), verdict.Undecided, "mod"))
	settlesOn(http.StatusUnprocessableEntity)
}

// The fixture is what version 1 stores. It must never be changed: a new format gets a new file.
func TestFormat1StillOpens(t *testing.T) {
	fixture, err := os.ReadFile("testdata/format1.jsonl")
	must(t, err)
	// Only its date moves, or the records would have expired.
	fixture = bytes.ReplaceAll(fixture, []byte("2027-01-01"), []byte(time.Now().UTC().AddDate(0, 0, -1).Format(time.DateOnly)))
	judge := &middlewaretest.Scorer{}
	s := start(t, companion.Config{Scorer: judge}, middleware.Annotate)
	s.subscribe()
	_, err = s.store.Restore(t.Context(), bytes.NewReader(fixture))
	must(t, err)
	if events := s.await(2); events["8"].Verdict.ID != "FRESH-AAAAA" || !events["9"].Flagged() {
		t.Errorf("the waiting posts led to %+v", events)
	}
	if post := judge.Posts()[0]; post.Prompt != "A title" || post.Markup != verdict.HTML || post.Rates.Suspect != 0.01 {
		t.Errorf("a waiting post was scored as %+v", post)
	}
	for path, parts := range map[string][]string{
		"/byline/":                  {"kept-author", "A <mark>flagged</mark> post.", `href="https://forum.example/p/7"`, "Strong evidence", "waiting-author"},
		"/byline/?show=decided":     {"BLOCK-AAAAA", ">human</strong>, said <bdi>mod</bdi>", ">Blocked</span>"},
		"/byline/trends?span=month": {"<strong>1,234</strong>"},
	} {
		_, page := s.get(path, "byline_bW9k.FIXTURE")
		for _, part := range parts {
			if !strings.Contains(page, part) {
				t.Errorf("%s lacks %s", path, part)
			}
		}
	}
}
