package admin

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

const (
	pageSize    = 20
	maxVersions = 50
)

type listPage struct {
	Tabs         []tab
	Search       string
	Cards        []card
	Total        int
	Newer, Older string
	// Decided is the post that the last form decided on, which may have left this list.
	Decided *card
}

type tab struct {
	Filter  store.Filter
	Title   string
	Size    int
	Current bool
}

func (s *server) list(v *visit) error {
	form := v.r.Form
	q := store.Query{Filter: store.Filter(form.Get("show")), Search: strings.TrimSpace(form.Get("q")), Limit: pageSize}
	if q.Filter != store.Blocked && q.Filter != store.Decided {
		q.Filter = store.Open
	}
	if offset, err := strconv.Atoi(form.Get("from")); err == nil {
		q.Offset = max(0, offset)
	}
	found, err := s.Store.List(v.r.Context(), q)
	if err != nil {
		return err
	}
	page := listPage{Search: q.Search, Total: found.Total, Tabs: []tab{
		{Filter: store.Open, Title: "Flagged"}, {Filter: store.Blocked, Title: "Blocked"}, {Filter: store.Decided, Title: "Decided"},
	}}
	for i, t := range page.Tabs {
		page.Tabs[i].Size, page.Tabs[i].Current = found.Sizes[t.Filter], q.Search == "" && t.Filter == q.Filter
	}
	for _, row := range found.Rows {
		c := v.card(row.Record, true)
		c.Versions = row.Versions
		page.Cards = append(page.Cards, c)
	}
	at := func(offset int) string {
		return root + "?" + url.Values{"show": {string(q.Filter)}, "q": {q.Search}, "from": {strconv.Itoa(offset)}}.Encode()
	}
	if q.Offset > 0 {
		page.Newer = at(max(0, q.Offset-pageSize))
	}
	if q.Offset < found.Total-pageSize {
		page.Older = at(q.Offset + pageSize)
	}
	if code := form.Get("decided"); code != "" {
		if record, _, err := s.Store.Get(v.r.Context(), code); err == nil && record.Decision.Label != verdict.Undecided {
			page.Decided = new(v.card(record, true))
		}
	}
	return v.render(http.StatusOK, "list", page)
}

type postPage struct {
	Card card
	// Others are edits of the post, and repeats of its text. More counts those that are not listed.
	Others []store.Listed
	More   int
}

func (s *server) post(v *visit) error {
	record, related, err := s.Store.Get(v.r.Context(), v.r.PathValue("code"))
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(related.Versions, func(other store.Listed) bool { return other.Code == record.Code() })
	shown := min(len(others), maxVersions)
	return v.render(http.StatusOK, "post", postPage{v.card(record, false), others[:shown], len(others) - shown})
}

var decisions = map[string]verdict.Decision{
	"human": verdict.DecidedHuman, "machine": verdict.DecidedMachine, "unsure": verdict.DecidedUnsure, "undo": verdict.Undecided,
}

func (s *server) decide(v *visit) error {
	code := v.r.PathValue("code")
	decision, ok := decisions[v.r.PostFormValue("decision")]
	if !ok {
		return problem{http.StatusBadRequest, "The decision must be human, machine, unsure or undo."}
	}
	// A decision takes several writes, and a phone that loses its signal must not stop it part way.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(v.r.Context()), scoreTimeout)
	defer cancel()
	if err := s.Store.Decide(ctx, code, decision, v.User.Name); err != nil {
		return err
	}
	back := ownPage(v.r.PostFormValue("back"))
	query := back.Query()
	if query.Del("decided"); decision != verdict.Undecided && back.Path == root {
		query.Set("decided", code)
	}
	back.RawQuery = query.Encode()
	return v.redirect(back.String())
}

type tryPage struct {
	Text string
	Card *card
}

func (s *server) try(v *visit) error {
	page := tryPage{Text: v.r.PostFormValue("text")}
	if v.r.Method == http.MethodPost {
		ctx, cancel := context.WithTimeout(v.r.Context(), scoreTimeout)
		defer cancel()
		result := s.Scorer.Score(ctx, verdict.Post{Text: page.Text, Rates: s.Rates})
		page.Card = new(v.card(store.Record{Report: wire.Report{Text: []byte(page.Text), Verdict: result}}, false))
	}
	return v.render(http.StatusOK, "try", page)
}
