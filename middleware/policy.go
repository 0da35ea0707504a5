package middleware

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/byline-gateway/byline/internal/forum"
	"github.com/byline-gateway/byline/internal/payload"
	"github.com/byline-gateway/byline/internal/urlpath"
	"github.com/byline-gateway/byline/internal/yamlconf"
	"github.com/byline-gateway/byline/verdict"
)

// policy is a checked [Config] with its preset and defaults filled in.
type policy struct {
	Config
	routes          []*route
	sessions        []session
	public, private []forum.Rule
	site            *url.URL

	threads *forum.Memory[thread]
	members *forum.Memory[member]
}

type route struct {
	Route
	pattern            urlpath.Pattern
	when               []condition
	text, title        []payload.Name
	visibility         []visibilityRule
	accepted           []forum.Rule
	post, link, author forum.Template
	page               forum.Template
}

type condition struct {
	field   payload.Name
	pattern *regexp.Regexp
}

type visibilityRule struct {
	is         sight
	conditions []condition
	unless     []payload.Name
	ask, title forum.Template
}

type session struct {
	ask        string
	rule       forum.Rule
	name, role forum.Template
}

// The sources that each kind of template may use.
var (
	answerSources  = []string{"json", "header", "match"}
	askSources     = append([]string{"field", "path"}, answerSources...)
	receiptSources = slices.Concat(askSources, []string{"session", "page"})
)

// compiler turns a [Config] into a policy, and notes every fault on the way.
type compiler struct {
	yamlconf.Faults
	basePath string
	base     urlpath.Pattern
}

func compile(config Config) (*policy, error) {
	var c compiler
	config, keys := c.withPreset(config)
	p := &policy{Config: config}
	c.settings(p)
	for i, spec := range config.Routes {
		if r := c.route(keys[i], spec, p); r.Mode != Off {
			p.routes = append(p.routes, r)
		}
	}
	for i, spec := range config.Sessions {
		p.sessions = append(p.sessions, c.session(fmt.Sprintf("sessions[%d]", i), spec))
	}
	if err := c.Err(); err != nil {
		return nil, err
	}
	p.threads, p.members = forum.NewMemory[thread](), forum.NewMemory[member]()
	return p, nil
}

func (c *compiler) check(key string, err error) {
	if err != nil {
		c.Addf(key, "%v", err)
	}
}

func (c *compiler) settings(p *policy) {
	if p.Format != 0 && p.Format != 1 {
		c.Addf("format", "this release reads format 1, not %d", p.Format)
	}
	p.Mode = cmp.Or(choice(c, "mode", p.Mode, Observe, Annotate, Block), Annotate)
	p.Markup = cmp.Or(c.markup("markup", p.Markup), verdict.Markdown)
	c.check("rates", p.Rates.Validate())
	if p.Budget = cmp.Or(p.Budget, DefaultBudget); p.Budget < 0 {
		c.Addf("budget", "must be positive, not %v", p.Budget)
	}
	if c.basePath = strings.TrimRight(p.BasePath, "/"); c.basePath != "" {
		var err error
		c.base, err = urlpath.Parse(c.basePath)
		c.check("base_path", err)
	}
	if p.SiteURL != "" {
		var err error
		if p.site, err = url.Parse(p.SiteURL); err != nil || !isWeb(p.site) || strings.Trim(p.site.Path, "/") != "" {
			c.Addf("site_url", "must be an origin such as https://forum.example; a path goes in base_path")
		}
	}
	if len(p.TrustedNames) > 0 && len(p.Sessions) == 0 {
		c.Addf("trusted_names", "needs sessions, to ask the forum who is posting")
	}
	if len(p.TrustedRoles) > 0 && !slices.ContainsFunc(p.Sessions, func(s Session) bool { return s.Role != "" }) {
		c.Addf("trusted_roles", "needs sessions with a role; use trusted_names instead")
	}
	p.Messages = p.Messages.orDefault()
	if !strings.Contains(p.Messages.Blocked+p.Messages.Appeal, codePlaceholder) {
		c.Addf("messages.blocked", "needs %s, by which a moderator finds the post", codePlaceholder)
	}
	c.check("refusal", p.Refusal.validate())
	p.private = c.answers("anonymous.private", p.Anonymous.Private)
	if p.public = c.answers("anonymous.public", p.Anonymous.Public); p.public == nil {
		p.public = []forum.Rule{{Status: []int{http.StatusOK}}}
	}
}

func (c *compiler) route(key string, spec Route, p *policy) *route {
	r := &route{Route: spec}
	pattern, err := urlpath.Parse(spec.Path)
	c.check(key+".path", err)
	r.pattern = pattern.Under(c.base)
	r.Methods = nil
	for _, method := range spec.Methods {
		r.Methods = append(r.Methods, choice(c, key+".methods", method, "POST", "PUT", "PATCH"))
	}
	if r.Methods == nil {
		r.Methods = []string{"POST", "PUT", "PATCH"}
	}
	if len(spec.Text) == 0 {
		c.Addf(key+".text", "needs the field that holds the post")
	}
	r.text, r.title = c.names(key+".text", spec.Text), c.names(key+".title", spec.Title)
	r.when = c.conditions(key+".when", spec.When, func(pattern string) string { return pattern })
	r.Mode = cmp.Or(choice(c, key+".mode", spec.Mode, Off, Observe, Annotate, Block), p.Mode)
	r.Markup = cmp.Or(c.markup(key+".markup", spec.Markup), p.Markup)
	r.Rates = verdict.Rates{Suspect: cmp.Or(spec.Rates.Suspect, p.Rates.Suspect), Machine: cmp.Or(spec.Rates.Machine, p.Rates.Machine)}
	if r.Rates != p.Rates {
		c.check(key+".rates", r.Rates.Validate())
	}
	c.check(key+".refusal", spec.Refusal.validate())
	r.Refusal = cmp.Or(spec.Refusal, p.Refusal)
	for i, rule := range spec.Visibility {
		r.visibility = append(r.visibility, c.visibility(fmt.Sprintf("%s.visibility[%d]", key, i), rule, r))
	}
	r.accepted = c.answers(key+".accepted", spec.Accepted)
	r.page = c.routeTemplate(key+".page", c.underBase(spec.Page), r, askSources)
	r.post = c.routeTemplate(key+".post", spec.Post, r, receiptSources)
	r.link = c.routeTemplate(key+".link", c.underBase(spec.Link), r, receiptSources)
	r.author = c.routeTemplate(key+".author", spec.Author, r, receiptSources)
	return r
}

func (c *compiler) visibility(key string, spec Visibility, r *route) visibilityRule {
	if (spec.Is == "") == (spec.Ask == "") {
		c.Addf(key, `needs either "is" or "ask"`)
	}
	if spec.Ask != "" && !strings.HasPrefix(spec.Ask, "/") {
		c.Addf(key+".ask", `must be a path that starts with "/"`)
	}
	return visibilityRule{
		is: choice(c, key+".is", sight(spec.Is), public, private),
		conditions: c.conditions(key+".if", spec.If, func(values string) string {
			return "^(" + strings.ReplaceAll(regexp.QuoteMeta(values), `\|`, "|") + ")$"
		}),
		unless: c.names(key+".unless", spec.Unless),
		ask:    c.routeTemplate(key+".ask", c.underBase(spec.Ask), r, askSources),
		title:  c.template(key+".title", spec.Title, answerSources),
	}
}

func (c *compiler) session(key string, spec Session) session {
	if !strings.HasPrefix(spec.Ask, "/") {
		c.Addf(key+".ask", `must be a path that starts with "/"`)
	}
	if !strings.Contains(spec.Name, "{") {
		c.Addf(key+".name", "needs a template such as {json.username}")
	}
	return session{
		ask:  c.basePath + spec.Ask,
		rule: forum.Rule{Status: []int{http.StatusOK}, Body: c.regexp(key+".body", spec.Body)},
		name: c.template(key+".name", spec.Name, answerSources),
		role: c.template(key+".role", spec.Role, answerSources),
	}
}

func (c *compiler) answers(key string, specs []Answer) []forum.Rule {
	var rules []forum.Rule
	for i, spec := range specs {
		key := fmt.Sprintf("%s[%d]", key, i)
		if len(spec.Status) == 0 || slices.Min(spec.Status) < 200 || slices.Max(spec.Status) > 599 {
			c.Addf(key+".status", "needs one or more HTTP statuses")
		}
		rules = append(rules, forum.Rule{
			Status: spec.Status, JSON: spec.JSON,
			Location: c.regexp(key+".location", spec.Location), Body: c.regexp(key+".body", spec.Body),
		})
	}
	return rules
}

func (c *compiler) conditions(key string, specs map[string]string, toRegexp func(string) string) []condition {
	var conditions []condition
	for _, field := range slices.Sorted(maps.Keys(specs)) {
		pattern := c.regexp(key+"."+field, cmp.Or(toRegexp(specs[field]), "^"))
		if pattern != nil {
			conditions = append(conditions, condition{c.names(key, []string{field})[0], pattern})
		}
	}
	return conditions
}

func (c *compiler) names(key string, spellings []string) []payload.Name {
	names := make([]payload.Name, len(spellings))
	for i, spelling := range spellings {
		if names[i] = payload.NewName(spelling); !names[i].Valid() || strings.Contains(spelling, ",") {
			c.Addf(key, "%q is not the name of one field; a list is written [a, b]", spelling)
		}
	}
	return names
}

func (c *compiler) regexp(key, pattern string) *regexp.Regexp {
	if pattern == "" {
		return nil
	}
	compiled, err := regexp.Compile(pattern)
	c.check(key, err)
	return compiled
}

func (c *compiler) template(key, text string, sources []string) forum.Template {
	template, err := forum.ParseTemplate(text, sources...)
	c.check(key, err)
	return template
}

func (c *compiler) routeTemplate(key, text string, r *route, sources []string) forum.Template {
	template := c.template(key, text, sources)
	for _, name := range template.Names("path") {
		inWhen := slices.ContainsFunc(r.when, func(w condition) bool { return w.pattern.SubexpIndex(name) >= 0 })
		if !inWhen && !r.pattern.Has(name) {
			c.Addf(key, "{path.%s} needs :%[1]s in the route's path", name)
		}
	}
	return template
}

// underBase puts the base path before each alternative of a template that is written as a path.
func (c *compiler) underBase(template string) string {
	const separator = " || "
	return strings.ReplaceAll(separator+template, separator+"/", separator+c.basePath+"/")[len(separator):]
}

func (c *compiler) markup(key string, markup verdict.Markup) verdict.Markup {
	return choice(c, key, markup, verdict.Markdown, verdict.Discourse, verdict.HTML, verdict.BBCode, verdict.Plain)
}

// choice returns the allowed value that equals value apart from letter case, or else "".
func choice[T ~string](c *compiler, key string, value T, allowed ...T) T {
	for _, option := range allowed {
		if strings.EqualFold(string(value), string(option)) {
			return option
		}
	}
	if value != "" {
		c.Addf(key, "%q is not one of %v", value, allowed)
	}
	return ""
}

func isWeb(u *url.URL) bool { return (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" }
