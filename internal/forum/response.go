// Package forum reads the answers of the app behind the middleware, and asks it questions.
package forum

import (
	"bytes"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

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
		return r.isJSON() && !r.hasError("error") && !r.hasError("errors")
	case http.StatusFound, http.StatusSeeOther:
		return !loginPage.MatchString(r.Header.Get("Location"))
	default:
		return false
	}
}

// isJSON goes by the body if there is no type, which Go's handlers often leave out.
func (r *Response) isJSON() bool {
	contentType := r.Header.Get("Content-Type")
	return strings.Contains(contentType, "json") || contentType == "" && bytes.HasPrefix(r.Body, []byte("{"))
}

func (r *Response) hasError(key string) bool {
	return !slices.Contains([]string{"", "false", "0", "[]", "{}"}, r.Value("json", key))
}
