package admin

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/verdict"
)

const (
	// excerptBytes is how much of a post a list shows, and leadBytes how much of that comes before
	// the first marked passage.
	excerptBytes = 600
	leadBytes    = 160
)

// card shows a post with its evidence.
type card struct {
	store.Record
	Passages []passage
	// Cut says that the passages are not the whole text.
	Cut      bool
	Versions int
	// Family is empty unless the user is an admin.
	Family string
	// CSRF and Back go into the card's form.
	CSRF, Back string
}

type passage struct {
	Text   string
	Marked bool
}

func (v *visit) card(r store.Record, excerpt bool) card {
	c := card{Record: r, CSRF: v.CSRF, Back: v.r.URL.RequestURI()}
	if v.Admin() && r.Verdict.Family != "unknown" {
		c.Family = r.Verdict.Family
	}
	text, from, to := string(r.Text), 0, len(r.Text)
	if excerpt && to > excerptBytes {
		if spans := r.Verdict.Spans; len(spans) > 0 {
			from = wordStart(text, min(spans[0].Start-leadBytes, to-excerptBytes))
		}
		to, c.Cut = wordStart(text, from+excerptBytes), true
	}
	c.Passages = highlight(text, r.Verdict.Spans, from, to)
	return c
}

// wordStart moves back to the start of the word at an offset, or of its letter if the word is long.
func wordStart(text string, at int) int {
	if at <= 0 || at >= len(text) {
		return max(0, min(at, len(text)))
	}
	near := max(0, at-40)
	if space := strings.LastIndexAny(text[near:at], " \n"); space >= 0 {
		return near + space + 1
	}
	for at > near && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// highlight splits text[from:to] at the spans, which may overlap or lie outside it.
func highlight(text string, spans []verdict.Span, from, to int) []passage {
	var passages []passage
	at := from
	add := func(end int, marked bool) {
		if end = min(end, to); end > at {
			passages = append(passages, passage{strings.ToValidUTF8(text[at:end], "\uFFFD"), marked})
			at = end
		}
	}
	if from > 0 {
		passages = append(passages, passage{Text: "… "})
	}
	for _, span := range slices.SortedFunc(slices.Values(spans), func(a, b verdict.Span) int { return cmp.Compare(a.Start, b.Start) }) {
		add(span.Start, false)
		add(span.End, true)
	}
	add(to, false)
	if to < len(text) {
		passages = append(passages, passage{Text: " …"})
	}
	return passages
}

// Href is the link to the post, if it is one that a browser can follow from here.
func (c card) Href() string {
	if u, err := url.Parse(c.Link); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	return c.Link
}

var headlines = map[verdict.Label]string{
	verdict.Machine:  "Strong evidence",
	verdict.Suspect:  "Some evidence",
	verdict.Human:    "No evidence",
	verdict.Unscored: "Not checked",
}

// Headline says how strong the evidence of a machine is.
func (c card) Headline() string { return headlines[c.Verdict.Label] }

var reasons = map[verdict.Reason]string{
	verdict.TooShort:    "It has too few words of its own to judge.",
	verdict.Language:    "It is not in the model's language.",
	verdict.TooLarge:    "It is larger than Byline reads.",
	verdict.Unreadable:  "The request could not be read.",
	verdict.Timeout:     "No verdict came in time.",
	verdict.Overloaded:  "The scorers were too busy.",
	verdict.Unavailable: "No scorer could be reached.",
}

// Evidence says how often people's posts score as high.
func (c card) Evidence() string {
	v := c.Verdict
	switch rate := v.HumanRate(); {
	case v.Label == verdict.Unscored:
		return reasons[v.Reason]
	case rate > verdict.MaxRate:
		return "People's posts often score this high."
	case rate < 1e-3:
		// Calibration has too few human posts beyond this point to tell rarer rates apart.
		return "Fewer than 1 in 1,000 posts by people score this high."
	default:
		step := math.Pow(10, math.Floor(math.Log10(1/rate))-1)
		return fmt.Sprintf("About 1 in %s posts by people score this high.", number(int(math.Round(1/rate/step)*step)))
	}
}
