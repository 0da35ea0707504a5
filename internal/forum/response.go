// Package forum reads the answers of the app behind the middleware, and asks it questions.
package forum

import (
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxBody is how much of a response is kept.
const maxBody = 512 << 10

// Response is the start of an answer.
type Response struct {
	Status int
	Header http.Header
	Body   []byte

	groups map[string]string
}

// Value returns {json.PATH}, {header.NAME}, or {match.NAME} from the rule that matched last.
func (r *Response) Value(source, name string) string {
	switch source {
	case "json":
		return gjson.GetBytes(r.Body, name).String()
	case "header":
		return r.Header.Get(name)
	case "match":
		return r.groups[name]
	default:
		return ""
	}
}

// Rule describes a kind of response. All that is set must hold.
type Rule struct {
	Status         []int
	Location, Body *regexp.Regexp
	JSON           string
}

// Matches reports whether r fits any of the rules.
func (r *Response) Matches(rules ...Rule) bool {
	return slices.ContainsFunc(rules, func(rule Rule) bool {
		r.groups = map[string]string{}
		return (len(rule.Status) == 0 || slices.Contains(rule.Status, r.Status)) &&
			(rule.JSON == "" || r.Value("json", rule.JSON) != "") &&
			r.capture(rule.Location, []byte(r.Header.Get("Location"))) && r.capture(rule.Body, r.Body)
	})
}

func (r *Response) capture(pattern *regexp.Regexp, text []byte) bool {
	if pattern == nil {
		return true
	}
	groups := pattern.FindSubmatch(text)
	for i, group := range groups {
		if name := pattern.SubexpNames()[i]; name != "" && len(group) > 0 {
			r.groups[name] = html.UnescapeString(string(group))
		}
	}
	return groups != nil
}

var loginPage = regexp.MustCompile(`(?i)(^|[^a-z])(log[-_]?[io]n|sign[-_]?(in|up)|o?auth(2|orize|enticate)?|sessions?|sso|register)([^a-z]|$)`)

// LooksSaved guesses whether an app that no rule describes has saved a post. A 200 page does not
// count, since that is how apps show a form again with its errors.
func (r *Response) LooksSaved() bool {
	switch r.Status {
	case http.StatusCreated, http.StatusAccepted, http.StatusNoContent:
		return true
	case http.StatusOK:
		return strings.Contains(r.Header.Get("Content-Type"), "json") && !r.hasError("error") && !r.hasError("errors")
	case http.StatusFound, http.StatusSeeOther:
		return !loginPage.MatchString(r.Header.Get("Location"))
	default:
		return false
	}
}

func (r *Response) hasError(key string) bool {
	return !slices.Contains([]string{"", "false", "0", "[]", "{}"}, r.Value("json", key))
}

// Recorder notes a response as it passes to the client.
type Recorder struct {
	http.ResponseWriter
	// KeepBody says whether to keep more than the status.
	KeepBody bool
	Response Response
}

// WriteHeader implements [http.ResponseWriter].
func (r *Recorder) WriteHeader(status int) {
	if status >= http.StatusOK {
		r.note(status)
	}
	r.ResponseWriter.WriteHeader(status)
}

func (r *Recorder) note(status int) {
	if r.Response.Status != 0 {
		return
	}
	r.Response.Status = status
	if r.KeepBody {
		r.Response.Header = r.Header().Clone()
	}
}

// Write implements [http.ResponseWriter].
func (r *Recorder) Write(p []byte) (int, error) {
	r.note(http.StatusOK)
	if r.KeepBody {
		r.Response.Body = append(r.Response.Body, p[:min(len(p), maxBody-len(r.Response.Body))]...)
	}
	return r.ResponseWriter.Write(p)
}

// Flush implements [http.Flusher].
func (r *Recorder) Flush() {
	r.note(http.StatusOK)
	_ = http.NewResponseController(r.ResponseWriter).Flush()
}

// Unwrap lets [http.ResponseController] reach the connection.
func (r *Recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
