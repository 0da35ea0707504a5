package middleware

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/byline-gateway/byline/internal/forum"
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
		saved.Author = p.expand(ctx, p.match.author, &forum.Response{}, strings.TrimSpace)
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
