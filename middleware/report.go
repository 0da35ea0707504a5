package middleware

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/byline-gateway/byline/internal/forum"
	"github.com/byline-gateway/byline/internal/payload"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

// maxFollowUps bounds the posts that are held in memory after their requests.
const maxFollowUps = 256

// reporter is a scorer that leads to a review desk.
type reporter interface{ Report(wire.Report) }

// followUp does work that the poster need not wait for. When too much is under way, the poster
// waits after all, so that no post goes unreported.
func (g *Guard) followUp(ctx context.Context, work func(context.Context)) {
	run := func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*forum.AskTimeout)
		defer cancel()
		work(ctx)
	}
	select {
	case g.work <- struct{}{}:
		go func() {
			defer func() { <-g.work }()
			run()
		}()
	default:
		run()
	}
}

func needsReview(v verdict.Verdict) bool { return v.Flagged() || !v.Final() }

// due reports whether the review desk must hear of the post if the app saves it.
func (p *post) due() bool { return slices.ContainsFunc(p.verdicts, needsReview) }

// settle runs once the app has answered. Only a post that it saved causes any more work.
func (g *Guard) settle(ctx context.Context, p *post, x exchange, notes *note) {
	if !x.recorder.KeepBody {
		return
	}
	if p.payload.Pending() {
		p.payload.Finish()
		if p.verdicts = nil; !p.extract() || !g.admit(p, x) {
			return
		}
	}
	answer, receipt := x.recorder.Response, notes.receipt.Load()
	if accepted := p.accepted(&answer); receipt == nil && !accepted {
		return
	}
	origin := originOf(x.r)
	g.followUp(ctx, func(ctx context.Context) {
		if p.verdicts == nil && !g.judgeSaved(ctx, p) {
			return
		}
		desk, ok := g.scorer.(reporter)
		if !ok || !p.due() || p.exempt(ctx) != "" || !p.savedInPublic(ctx, &answer) {
			return
		}
		saved := p.receipt(ctx, &answer, *cmp.Or(receipt, &Receipt{}), origin)
		for i, v := range p.verdicts {
			if needsReview(v) {
				desk.Report(p.report(i, saved))
			}
		}
	})
}

func (p *post) accepted(answer *forum.Response) bool {
	if len(p.match.accepted) == 0 {
		return !p.match.SavedOnly && answer.LooksSaved()
	}
	return answer.Matches(p.match.accepted...) && !p.match.SavedOnly
}

// judgeSaved judges a post that did not wait for its verdict. It reports false if the post is skipped.
func (g *Guard) judgeSaved(ctx context.Context, p *post) bool {
	p.inquire()
	result := p.exempt(ctx)
	if result == "" {
		_, result = g.judge(ctx, p)
	}
	reason := p.firstReason(verdict.Reason.Transient)
	if reason != "" {
		result = failedOpen
	}
	g.monitor.count(ctx, cmp.Or(result, observed), reason)
	return !result.skips()
}

func (g *Guard) reportBlocked(ctx context.Context, p *post, worst verdict.Verdict) {
	desk, ok := g.scorer.(reporter)
	if !ok {
		return
	}
	// The app has not vouched for this request, so it may not name a post and join its record.
	var saved Receipt
	if p.thread.sight == public {
		saved.Author = p.receipt(ctx, &forum.Response{}, Receipt{}, origin{}).Author
	}
	report := p.report(slices.IndexFunc(p.verdicts, func(v verdict.Verdict) bool { return v.ID == worst.ID }), saved)
	report.Blocked = true
	desk.Report(report)
}

func (p *post) report(i int, saved Receipt) wire.Report {
	report := wire.Report{
		Format: wire.ReportFormat, Time: time.Now(), Verdict: p.verdicts[i], Digest: verdict.Digest(p.texts[i]),
		Markup: p.match.Markup, Rates: p.match.Rates, Post: saved.Post, Link: saved.Link, Author: saved.Author,
	}
	if p.thread.sight == public {
		report.Text, report.Prompt = []byte(p.texts[i]), p.title()
	}
	return report
}

// origin is where a request was sent, and from which page.
type origin struct {
	site    url.URL
	referer string
}

func originOf(r *http.Request) origin {
	o := origin{site: url.URL{Scheme: "http", Host: r.Host, Path: r.URL.Path}}
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		o.site.Scheme = "https"
	}
	if referer, err := url.Parse(r.Referer()); err == nil && strings.HasPrefix(referer.Path, "/") {
		o.referer = referer.EscapedPath()
	}
	return o
}

// receipt fills in what the handler left out of given, from the route's templates.
func (p *post) receipt(ctx context.Context, answer *forum.Response, given Receipt, from origin) Receipt {
	expand := func(template forum.Template, escape func(string) string) string {
		return label(template.Expand(func(source, name string) string {
			switch source {
			case "path":
				return escape(p.match.param(name))
			case "field":
				return escape(p.payload.Fields.First(payload.NewName(name)))
			case "request":
				return from.referer
			case "session":
				p.askMember()
				return escape(p.memberLookup.Wait(ctx).name)
			default:
				return answer.Value(source, name)
			}
		}))
	}
	if given.Post == "" {
		// Paths match in any letter case, and an edit must find its post.
		given.Post = strings.ToLower(expand(p.match.post, strings.TrimSpace))
	}
	if given.Author == "" {
		given.Author = expand(p.match.author, strings.TrimSpace)
	}
	if given.Link == "" {
		given.Link = cmp.Or(expand(p.match.link, url.QueryEscape), p.defaultLink(answer))
	}
	given.Link = p.absolute(given.Link, answer, from)
	return given
}

// defaultLink is where the app sends the poster, for a route without a template.
func (p *post) defaultLink(answer *forum.Response) string {
	if p.match.Link != "" {
		return ""
	}
	return label(answer.Header.Get("Location"))
}

// absolute returns a link that is safe to show to a moderator, or "".
func (p *post) absolute(link string, answer *forum.Response, from origin) string {
	target, err := url.Parse(link)
	if err != nil || link == "" || target.Scheme == "" && target.Host != "" {
		return ""
	}
	// The Host header is the poster's word, and a redirect is the app's.
	base := &from.site
	if location, err := url.Parse(answer.Header.Get("Location")); err == nil && isWeb(location) {
		base = location
	}
	if target = base.ResolveReference(target); !isWeb(target) {
		return ""
	}
	if site := p.policy.site; site != nil {
		target.Scheme, target.Host = site.Scheme, site.Host
	}
	target.User = nil
	return target.String()
}
