package middleware

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/byline-gateway/byline/internal/forum"
	"github.com/byline-gateway/byline/internal/payload"
)

// originOf returns where a request was sent.
func originOf(r *http.Request) *url.URL {
	origin := &url.URL{Scheme: "http", Host: r.Host, Path: r.URL.Path}
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		origin.Scheme = "https"
	}
	return origin
}

// receipt fills in what the handler left out of given, from the route's templates.
func (p *post) receipt(ctx context.Context, answer *forum.Response, given Receipt, origin *url.URL) Receipt {
	if given.Post == "" {
		// Paths match in any letter case, and an edit must find its post.
		given.Post = strings.ToLower(p.expand(ctx, p.match.post, answer, strings.TrimSpace))
	}
	if given.Author == "" {
		given.Author = p.expand(ctx, p.match.author, answer, strings.TrimSpace)
	}
	if p.match.Link == "" {
		given.Link = cmp.Or(given.Link, label(answer.Header.Get("Location")))
	} else if given.Link == "" {
		given.Link = p.expand(ctx, p.match.link, answer, url.QueryEscape)
	}
	given.Link = p.absolute(given.Link, answer, origin)
	return given
}

// expand fills in a template, with escape applied to whatever comes from the poster.
func (p *post) expand(ctx context.Context, template forum.Template, answer *forum.Response, escape func(string) string) string {
	return label(template.Expand(func(source, name string) string {
		switch source {
		case "path":
			return escape(p.match.param(name))
		case "field":
			return escape(p.payload.Fields.First(payload.NewName(name)))
		case "session":
			p.askMember()
			return escape(p.memberLookup.Wait(ctx).name)
		case "page":
			if found, _ := p.target(visibilityRule{ask: p.match.page}, answer); found.target != "" {
				return p.stranger.Get(ctx, found.target).Value("json", name)
			}
			return ""
		default:
			return answer.Value(source, name)
		}
	}))
}

// absolute returns a link that is safe to show to a moderator, or "".
func (p *post) absolute(link string, answer *forum.Response, origin *url.URL) string {
	target, err := url.Parse(link)
	if err != nil || link == "" || target.Scheme == "" && target.Host != "" {
		return ""
	}
	// The Host header is the poster's word, and a redirect is the app's.
	if location, err := url.Parse(answer.Header.Get("Location")); err == nil && isWeb(location) {
		origin = location
	}
	if target = origin.ResolveReference(target); !isWeb(target) {
		return ""
	}
	if site := p.policy.site; site != nil {
		target.Scheme, target.Host = site.Scheme, site.Host
	}
	target.User = nil
	return target.String()
}
