package store_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/byline-gateway/byline/internal/dataset"
	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/internal/store/storetest"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

var report = storetest.Report

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func keep(t *testing.T, s *store.Store, reports ...wire.Report) {
	t.Helper()
	for _, r := range reports {
		_, err := s.Keep(t.Context(), r)
		must(t, err)
	}
}

func blocked(r wire.Report) wire.Report {
	r.Blocked = true
	return r
}

// expectList compares a list with "CODE×versions", newest first.
func expectList(t *testing.T, s *store.Store, q store.Query, want string) {
	t.Helper()
	q.Limit = 100
	page, err := s.List(t.Context(), q)
	must(t, err)
	var got []string
	for _, row := range page.Rows {
		got = append(got, fmt.Sprintf("%s×%d", row.Code(), row.Versions))
	}
	if strings.Join(got, " ") != want || page.Total != len(got) {
		t.Errorf("%+v lists %q of %d, want %q", q, got, page.Total, want)
	}
}

var open = store.Query{Filter: store.Open}

func appealed(t *testing.T, s *store.Store, text string) bool {
	t.Helper()
	appeals, err := s.JetStream().KeyValue(t.Context(), wire.AppealsBucket)
	must(t, err)
	_, err = appeals.Get(t.Context(), verdict.Digest(text))
	return err == nil
}

func TestGrouping(t *testing.T) {
	elsewhere := report("B", "x", "1", "two")
	elsewhere.Link = "https://other.example/1"
	a := report("A", "x", "1", "one")
	for name, c := range map[string]struct {
		given  []wire.Report
		expect string
	}{
		"edits":                       {[]wire.Report{a, report("B", "x", "1", "two")}, "B×2"},
		"repeats":                     {[]wire.Report{a, report("B", "y", "2", " one\n")}, "B×2"},
		"a report that came twice":    {[]wire.Report{a, a}, "A×1"},
		"one name on two forums":      {[]wire.Report{elsewhere, a}, "A×1 B×1"},
		"a blocked post hides none":   {[]wire.Report{a, blocked(report("B", "x", "1", "one"))}, "A×1"},
		"posts that have no name":     {[]wire.Report{report("B", "x", "", "one"), report("C", "x", "", "two")}, "C×1 B×1"},
		"an edited repeat hides none": {[]wire.Report{a, report("B", "y", "2", "one"), report("C", "y", "2", "two")}, "C×2 A×1"},
	} {
		t.Run(name, func(t *testing.T) {
			s := storetest.Open(t, natstest.Start(t))
			keep(t, s, c.given...)
			expectList(t, s, open, c.expect)
		})
	}
}

func TestSearch(t *testing.T) {
	s := storetest.Open(t, natstest.Start(t))
	keep(t, s, report("ABCDE-FGHIJ", "Ünal", "1", "one"), blocked(report("KLMNO-PQRST", "", "", "two")), report("UVWXY-Z2345", "bot", "1", "three"))
	for search, want := range map[string]string{
		"abcde fghij": "ABCDE-FGHIJ×0", "ünA": "ABCDE-FGHIJ×0", "KLMN0PQRST": "KLMNO-PQRST×1", "-": "", "nobody": "",
	} {
		expectList(t, s, store.Query{Search: search}, want)
	}
}

func TestDecisionsHoldForATextOnEveryProcess(t *testing.T) {
	server := natstest.Start(t)
	one, other := storetest.Open(t, server), storetest.Open(t, server)
	keep(t, one, blocked(report("A", "", "", "one")), report("B", "x", "1", "one"), report("C", "x", "2", "two"))
	expectList(t, other, open, "C×1 B×1")

	must(t, one.Decide(t.Context(), "A", verdict.DecidedHuman, "mod"))
	expectList(t, other, store.Query{Filter: store.Decided}, "B×1 A×1")
	if record, _, err := other.Get(t.Context(), "B"); err != nil || record.Decision.By != "mod" || !appealed(t, other, "one") {
		t.Errorf("after the decision: %+v, %v", record.Decision, err)
	}

	must(t, other.Decide(t.Context(), "B", verdict.Undecided, "mod"))
	expectList(t, one, open, "C×1 B×1")
	if appealed(t, one, "one") {
		t.Error("the appeal outlived its undo")
	}

	must(t, one.Decide(t.Context(), "C", verdict.DecidedHuman, "mod"))
	keep(t, one, report("D", "x", "2", "an edit after the decision"))
	expectList(t, one, open, "D×2 B×1")
	if err := one.Decide(t.Context(), "Z", verdict.DecidedHuman, "mod"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("deciding on no post gave %v", err)
	}
}

func TestExportedDecisionsAreTrainingData(t *testing.T) {
	s := storetest.Open(t, natstest.Start(t))
	private := blocked(report("P", "", "", "private"))
	private.Text = nil
	first := report("A", "x", "1", "one \"quoted\"\nline")
	first.Prompt = "A title"
	keep(t, s, first, report("R", "y", "9", string(first.Text)), report("B", "x", "2", "two"), report("C", "x", "3", "three"), private)
	for code, label := range map[string]verdict.Decision{"A": "human", "B": "machine", "C": "unsure", "P": "human"} {
		must(t, s.Decide(t.Context(), code, label, "mod"))
	}
	var out bytes.Buffer
	must(t, s.ExportDecisions(t.Context(), &out))
	path := filepath.Join(t.TempDir(), "decisions.jsonl")
	must(t, os.WriteFile(path, out.Bytes(), 0o600))
	var got []string
	for r, err := range dataset.Read(path) {
		must(t, err)
		got = append(got, fmt.Sprint(r.ID, "|", r.Text, "|", r.Label, "|", r.Prompt, "|", r.Source, "|", time.Since(r.Created) < time.Hour))
	}
	if want := []string{"A|one \"quoted\"\nline|human|A title|review|true", "B|two|machine||review|true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFloodOfBlockedPostsIsCapped(t *testing.T) {
	s := storetest.Open(t, natstest.Start(t))
	keep(t, s, report("KEPT", "x", "1", "one"), blocked(report("DECIDED", "", "", "two")), blocked(report("PUSHED", "", "", "three")))
	must(t, s.Decide(t.Context(), "DECIDED", verdict.DecidedHuman, "mod"))
	for i := range 10_000 {
		keep(t, s, blocked(report(strconv.Itoa(i), "", "", strconv.Itoa(i))))
	}
	page, err := s.List(t.Context(), store.Query{Search: "PUSHED"})
	must(t, err)
	if got := fmt.Sprint(page.Total, page.Sizes); got != "0 map[blocked:10000 decided:1 open:1]" {
		t.Errorf("got %s", got)
	}
}

// A process that has followed any history of writes must list what a new process does.
func TestIndexFollowsAnyHistory(t *testing.T) {
	server := natstest.Start(t)
	writer, follower := storetest.Open(t, server), storetest.Open(t, server)
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(n int) string { return strconv.Itoa(random.IntN(n)) }
	lists := func(s *store.Store) (all string) {
		for _, filter := range []store.Filter{store.Open, store.Blocked, store.Decided} {
			page, err := s.List(t.Context(), store.Query{Filter: filter, Limit: 1000})
			must(t, err)
			data, err := json.Marshal(page)
			must(t, err)
			all += string(data)
		}
		return all
	}
	for step := range 200 {
		switch r := report("C"+strconv.Itoa(step), "author"+pick(8), pick(20), "text "+pick(30)); random.IntN(10) {
		case 0:
			_, err := writer.Erase(t.Context(), store.Subject{Author: r.Author})
			must(t, err)
		case 1, 2, 3:
			label := []verdict.Decision{"human", "machine", ""}[random.IntN(3)]
			if err := writer.Decide(t.Context(), "C"+pick(step+1), label, "mod"); !errors.Is(err, store.ErrNotFound) {
				must(t, err)
			}
		default:
			r.Blocked = random.IntN(4) == 0
			keep(t, writer, r)
		}
		if step%20 == 19 && lists(follower) != lists(storetest.Open(t, server)) {
			t.Fatalf("the lists differ after step %d", step)
		}
	}
}

func TestCountsFromSeveralProcessesAddUp(t *testing.T) {
	server := natstest.Start(t)
	var counts wire.Counts
	counts.Observe(verdict.Verdict{Label: verdict.Suspect, Score: 0.55}, 3*time.Millisecond)
	counts.Observe(verdict.NotScored("", verdict.Timeout), time.Second)
	var all sync.WaitGroup
	for range 3 {
		s := storetest.Open(t, server)
		all.Go(func() {
			for range 20 {
				if err := s.Count(t.Context(), time.Now().Add(-48*time.Hour), counts); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	s := storetest.Open(t, server)
	for length, want := range map[time.Duration]wire.Counts{
		time.Hour:      {},
		24 * time.Hour: {Suspect: 60, Missed: 60, Scores: [10]int{5: 60}, Latency: [10]int{2: 60, 9: 60}},
	} {
		periods, err := s.History(t.Context(), 24, length)
		must(t, err)
		var sum wire.Counts
		for _, p := range periods {
			sum.Add(p.Counts)
		}
		if sum != want {
			t.Errorf("periods of %s sum to %+v", length, sum)
		}
	}
}

func TestTokens(t *testing.T) {
	server := natstest.Start(t)
	s, ctx := storetest.Open(t, server), t.Context()
	first, err := s.FirstToken(ctx)
	must(t, err)
	secret, err := s.CreateToken(ctx, "модератор 1", store.Moderator)
	must(t, err)
	if token, err := s.Authenticate(ctx, secret); err != nil || token.Name != "модератор 1" || token.Role.Allows(store.Admin) {
		t.Errorf("got %+v, %v", token, err)
	}
	if _, random, _ := strings.Cut(secret, "."); storetest.Traces(t, server.StoreDir(), random) != nil {
		t.Error("the secret is on disk")
	}
	if _, err := s.CreateToken(ctx, "admin", store.Admin); !errors.Is(err, store.ErrTokenExists) {
		t.Errorf("a second admin gave %v", err)
	}
	for name, role := range map[string]store.Role{"": store.Admin, "a\nb": store.Admin, strings.Repeat("a", 65): store.Admin, "a": "root"} {
		if _, err := s.CreateToken(ctx, name, role); !errors.Is(err, store.ErrTokenInvalid) {
			t.Errorf("%q as %s gave %v", name, role, err)
		}
	}
	must(t, s.RevokeToken(ctx, "admin"))
	for _, wrong := range []string{first, "", "byline_.", "byline_>.x", secret + "x", secret[:len(secret)-1]} {
		if _, err := s.Authenticate(ctx, wrong); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("%q gave %v", wrong, err)
		}
	}
	if again, err := s.FirstToken(ctx); again != "" || err != nil {
		t.Errorf("a restart brought back the revoked admin: %q, %v", again, err)
	}
	if tokens, err := s.Tokens(ctx); len(tokens) != 1 || err != nil {
		t.Errorf("got %+v, %v", tokens, err)
	}
}
