package middleware

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"

	"github.com/byline-gateway/byline/internal/payload"
	"github.com/byline-gateway/byline/internal/urlpath"
	"github.com/byline-gateway/byline/verdict"
)

// maxLabel bounds what a poster can put in a title, an author's name or a link.
const maxLabel = 1 << 10

var (
	methodField     = payload.NewName("_method")
	overrideHeaders = []string{"X-Http-Method-Override", "X-Http-Method", "X-Method-Override"}
)

// match is a route that a request may be for.
type match struct {
	*route
	path urlpath.Match
	// groups are the named groups of the route's conditions.
	groups map[string]string
}

func (m match) param(name string) string { return cmp.Or(m.groups[name], m.path.Param(name)) }

// post is one request to a guarded route, on its way through the guard.
type post struct {
	policy     *policy
	payload    *payload.Payload
	candidates []match
	// methods are the request's own and those that its headers ask for.
	methods   []string
	plainPath bool

	match match
	// plain says that the request can be meant for no route but match.
	plain   bool
	texts   []string
	problem verdict.Reason

	id string
	// prompt is from the Config's function.
	prompt string
	standing
	// verdicts has one verdict for each of the texts.
	verdicts []verdict.Verdict
}

// post returns nil, without reading the body, if no route can apply to r.
// routed is the path as the app's router has split it, if that is known and can differ.
func (p *policy) post(r *http.Request, routed []string) *post {
	// A POST's body may ask for any other method.
	overridable := r.Method == http.MethodPost || mayOverride(r.URL.RawQuery) || methodOverrides(r.Header) != nil
	if !overridable && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
		return nil
	}
	path := urlpath.Of(r.URL, routed)
	var candidates []match
	for _, route := range p.routes {
		if found, ok := route.pattern.Match(path); ok && (overridable || route.allows(r.Method)) {
			candidates = append(candidates, match{route: route, path: found})
		}
	}
	if candidates == nil {
		return nil
	}
	return &post{policy: p, candidates: candidates, methods: append(methodOverrides(r.Header), r.Method), plainPath: path.Plain()}
}

// methodOverrides also finds "X_HTTP_Method_Override", which PHP reads as the same header.
func methodOverrides(header http.Header) []string {
	var methods []string
	for name, values := range header {
		if len(name) < len("X-Http-Method") || name[0]|0x20 != 'x' || name[2]|0x20 != 'h' && name[2]|0x20 != 'm' {
			continue
		}
		name = strings.ReplaceAll(name, "_", "-")
		if slices.ContainsFunc(overrideHeaders, func(known string) bool { return strings.EqualFold(name, known) }) {
			methods = append(methods, values...)
		}
	}
	return methods
}

// mayOverride reports whether a query may have a _method field, however that is escaped.
func mayOverride(query string) bool {
	for pair := range strings.SplitSeq(query, "&") {
		if name, _, _ := strings.Cut(pair, "="); strings.Contains(name, "method") || strings.Contains(name, "%") {
			return true
		}
	}
	return false
}

func (r *route) allows(method string) bool {
	return slices.ContainsFunc(r.Methods, func(m string) bool { return strings.EqualFold(m, strings.TrimSpace(method)) })
}

// everywhere reports whether the route is for every path, and so is picked by its fields alone.
func (r *route) everywhere() bool { return r.Path == "/*" }

// watched returns the fields that a poster could hide in a form, and so get past a route that blocks.
func (p *post) watched() (names []payload.Name) {
	for _, m := range p.candidates {
		if m.everywhere() && m.Mode == Block {
			for _, when := range m.when {
				names = append(names, when.field)
			}
		}
	}
	return names
}

// needsRest reports whether the rest of a large body must be read before the request can go on or
// be refused.
func (p *post) needsRest(isPost bool) bool {
	if isPost && p.match.Mode == Block {
		return p.problem == ""
	}
	return isPost && p.match.Mode == Annotate || p.watched() != nil
}

// strictness orders the modes.
func (m Mode) strictness() int { return slices.Index([]Mode{Observe, Annotate, Block}, m) }

// extract finds the route and the texts. Where several routes apply, the texts of all are judged
// under the strictest. It reports false if the request holds no post, as far as it has been read.
func (p *post) extract() bool {
	fields := p.payload.Fields
	incomplete := p.payload.Problem != "" || p.payload.Pending()
	methods := append(fields.Values(methodField), p.methods...)
	var names []payload.Name
	applying := 0
	p.match = match{}
	for _, m := range p.candidates {
		// What was not read may hold anything. A route for every path needs a sign of its own
		// field there, or it would take any upload to the site for a post.
		applies := m.meets(fields) && slices.ContainsFunc(methods, m.allows)
		hasText := slices.ContainsFunc(m.text, func(name payload.Name) bool { return fields.Values(name) != nil })
		if applies && (hasText || incomplete) || incomplete && (!m.everywhere() || p.payload.MayHide) {
			applying++
			names = append(names, m.text...)
			if p.match.route == nil || m.Mode.strictness() > p.match.Mode.strictness() {
				p.match = m
			}
		}
	}
	var fits bool
	p.plain, p.problem = applying == 1 && p.plainPath, p.payload.Problem
	if p.texts, fits = fields.Texts(names); !fits {
		p.problem = verdict.TooLarge
	}
	return applying > 0
}

// meets reports whether the route's conditions hold, and notes their named groups.
func (m *match) meets(fields payload.Fields) bool {
	for _, when := range m.when {
		values := fields.Values(when.field)
		at := slices.IndexFunc(values, when.pattern.MatchString)
		if at < 0 {
			return false
		}
		if m.groups == nil {
			m.groups = map[string]string{}
		}
		for i, group := range when.pattern.FindStringSubmatch(values[at]) {
			m.groups[when.pattern.SubexpNames()[i]] = group
		}
	}
	return true
}

// certain returns a field's value if every app would read just that.
func (p *post) certain(name payload.Name) (string, bool) {
	if value, ok := p.payload.Fields.Certain(name); ok && p.payload.Problem == "" && !p.payload.Pending() {
		return value, true
	}
	return "", false
}

// title prefers what the app says of the thread to what the poster says.
func (p *post) title() string {
	title := cmp.Or(p.prompt, p.thread.title)
	for _, name := range p.match.title {
		title = cmp.Or(title, p.payload.Fields.First(name))
	}
	return label(title)
}

func label(text string) string {
	return strings.ToValidUTF8(strings.TrimSpace(text[:min(len(text), maxLabel)]), "")
}

// newCode returns a reference code that a person can read out, such as "K7Q2M-XW4ZD".
func newCode() string {
	text := rand.Text()
	return text[:5] + "-" + text[5:10]
}
