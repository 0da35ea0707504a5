package middleware

import (
	"cmp"
	"encoding/json"
	"errors"
	"html/template"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/byline-gateway/byline/verdict"
)

const codePlaceholder = "{code}"

// Messages are the words that a refused poster reads. Each has an English default.
type Messages struct {
	// Blocked is for a machine post, and is followed by Appeal. One of them must hold {code}, which
	// becomes the reference code.
	Blocked string `yaml:"blocked"`
	Appeal  string `yaml:"appeal"`
	// TooLarge and Unreadable are for a body that is refused in [Block] mode.
	TooLarge   string `yaml:"too_large"`
	Unreadable string `yaml:"unreadable"`
	// Unavailable is for a post that is refused by [Config.FailClosed], or in [Block] mode for a full spool.
	Unavailable string `yaml:"unavailable"`
	// Heading and Draft are the HTML page's heading, and the label of the draft on it.
	Heading string `yaml:"heading"`
	Draft   string `yaml:"draft"`
}

func (m Messages) orDefault() Messages {
	messages := Messages{
		Blocked: "Your post was not published, because an automatic check found that it reads as " +
			"written by an AI. Such checks can be wrong.",
		Appeal: "If you wrote it yourself, send a moderator the reference code {code}. " +
			"Once they approve it, post the same text again.",
		TooLarge:    "Your post was not published, because it is too large for the site's automatic check. Please shorten it.",
		Unreadable:  "Your post was not published, because the site's automatic check could not read it. Please send it from a web browser.",
		Unavailable: "Your post was not published, because the site's automatic check is unavailable. Please try again in a minute.",
		Heading:     "Your post was not published",
		Draft:       "Your draft, to copy and keep",
	}
	overlay(&messages, m)
	return messages
}

func (r Refusal) validate() error {
	switch {
	case r.Status != 0 && (r.Status < 400 || r.Status > 599):
		return errors.New("status must be from 400 to 599")
	case r.JSON != "" && (!json.Valid([]byte(r.JSON)) || !strings.Contains(r.JSON, "{message")):
		return errors.New(`json must be valid JSON with {message} in a string, such as '{"error":"{message}"}'`)
	default:
		return nil
	}
}

var refusalPage = template.Must(template.New("").Parse(`<!doctype html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{.Heading}}</title>
<style>
:root { color-scheme: light dark }
body { font: 1rem/1.5 system-ui, sans-serif; max-width: 42rem; margin: 3rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem }
label { font-weight: 600 }
textarea { display: block; box-sizing: border-box; width: 100%; margin-top: .5rem; padding: .75rem; font: inherit }
</style>
<h1>{{.Heading}}</h1>
<p role="alert">{{.Message}}</p>
{{if .Draft}}<label for="draft">{{.Label}}</label>
<textarea id="draft" rows="14">
{{.Draft}}</textarea>{{end}}
`))

// refuse answers with the platform's own kind of error. A reason is given unless the post is blocked.
func (p *post) refuse(w http.ResponseWriter, r *http.Request, worst verdict.Verdict, reason verdict.Reason) {
	words, refusal := p.policy.Messages, p.match.Refusal
	status, message := http.StatusUnprocessableEntity, words.Blocked+" "+words.Appeal
	switch {
	case reason == verdict.TooLarge:
		status, message = http.StatusRequestEntityTooLarge, words.TooLarge
	case reason == verdict.Unreadable:
		status, message = http.StatusBadRequest, words.Unreadable
	case reason.Transient():
		status, message = http.StatusServiceUnavailable, words.Unavailable
		w.Header().Set("Retry-After", "30")
	}
	status, message = cmp.Or(refusal.Status, status), strings.ReplaceAll(message, codePlaceholder, worst.ID)
	if refusal.JSON == "" && wantsJSON(r) {
		refusal.JSON = `{"error":"{message}"}`
	}

	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if refusal.JSON != "" {
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		w.WriteHeader(status)
		quoted, _ := json.Marshal(message) // A string always has an encoding.
		escaped := string(quoted[1 : len(quoted)-1])
		fill := strings.NewReplacer("{message}", escaped, "{message%}", strings.ReplaceAll(escaped, "%", "%25"))
		_, _ = io.WriteString(w, fill.Replace(refusal.JSON))
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	w.WriteHeader(status)
	_ = refusalPage.Execute(w, struct{ Heading, Message, Label, Draft string }{words.Heading, message, words.Draft, p.draft()})
}

func wantsJSON(r *http.Request) bool {
	accept := r.Header.Get("Accept")
	return !strings.Contains(accept, "text/html") && strings.Contains(accept+r.Header.Get("Content-Type"), "json")
}

// draft is what the poster typed, even if it is too large to judge.
func (p *post) draft() string {
	var parts []string
	for _, name := range slices.Concat(p.match.title, p.match.text) {
		if value := p.payload.Fields.First(name); value != "" {
			parts = append(parts, value)
		}
	}
	return strings.ToValidUTF8(strings.Join(parts, "\n\n"), "\uFFFD")
}
