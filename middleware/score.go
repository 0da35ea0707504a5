package middleware

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/byline-gateway/byline/internal/telemetry"
	"github.com/byline-gateway/byline/verdict"
)

// judge returns the post's verdict within the budget, or else why the post is skipped.
func (g *Guard) judge(ctx context.Context, p *post) (verdict.Verdict, outcome) {
	// A poster who half-closes the connection cancels the request's context, and still posts.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.policy.Budget)
	defer cancel()
	ctx, end := telemetry.Stage(ctx, "check")
	defer end()
	if skipped := p.exemptWithin(p.policy.Budget / 2); skipped != "" {
		return verdict.Verdict{}, skipped
	}

	p.verdicts = make([]verdict.Verdict, len(p.texts))
	score := func(i int) {
		id := p.id
		if i > 0 {
			id += "-" + strconv.Itoa(i+1)
		}
		p.verdicts[i] = g.scorer.Score(ctx, verdict.Post{
			ID: id, Text: p.texts[i], Markup: p.match.Markup, Prompt: p.title(),
			Public: p.thread.sight == public, Rates: p.match.Rates,
		})
		p.verdicts[i].ID = id
	}
	var others sync.WaitGroup
	for i := 1; i < len(p.texts); i++ {
		others.Go(func() { score(i) })
	}
	if len(p.texts) > 0 {
		score(0)
	}
	others.Wait()

	all := p.verdicts
	if p.problem != "" || len(all) == 0 {
		all = append(slices.Clip(all), verdict.NotScored(p.id, cmp.Or(p.problem, verdict.Unreadable)))
	}
	worst := slices.MaxFunc(all, func(a, b verdict.Verdict) int {
		return cmp.Or(cmp.Compare(severity(a), severity(b)), cmp.Compare(a.Score, b.Score))
	})
	telemetry.Verdict(ctx, worst)
	return worst, ""
}

// severity orders the verdicts on the readings of one request. A reading that was not judged
// outranks a human one, because it may be the one that the app saves.
func severity(v verdict.Verdict) int {
	switch {
	case v.Label == verdict.Machine:
		return 5
	case v.Label == verdict.Suspect:
		return 4
	case isUnreadable(v.Reason):
		return 3
	case v.Reason.Transient():
		return 2
	case v.Label == verdict.Human:
		return 1
	default:
		return 0
	}
}

func isUnreadable(reason verdict.Reason) bool {
	return reason == verdict.TooLarge || reason == verdict.Unreadable
}

// firstReason returns the first reason, of the request or of a text, for which is holds.
func (p *post) firstReason(is func(verdict.Reason) bool) verdict.Reason {
	if is(p.problem) {
		return p.problem
	}
	for _, v := range p.verdicts {
		if is(v.Reason) {
			return v.Reason
		}
	}
	return ""
}

// decide says what becomes of a judged post, and for what reason if it is not for its label.
func (p *post) decide(worst verdict.Verdict) (outcome, verdict.Reason) {
	unreadable, transient := p.firstReason(isUnreadable), p.firstReason(verdict.Reason.Transient)
	switch mode := p.match.Mode; {
	case mode == Block && worst.Label == verdict.Machine:
		return blocked, ""
	case mode == Block && unreadable != "":
		return refused, unreadable
	// A body that found no room to wait was not read, and any poster can take up that room.
	case transient != "" && p.policy.FailClosed, mode == Block && p.problem.Transient():
		return failedClosed, transient
	case transient != "":
		return failedOpen, transient
	default:
		return passed, ""
	}
}

func annotate(header http.Header, v verdict.Verdict) {
	header[HeaderID], header[HeaderLabel] = []string{v.ID}, []string{string(v.Label)}
	if v.Label == verdict.Unscored {
		header[HeaderReason] = []string{string(v.Reason)}
	} else {
		header[HeaderScore] = []string{strconv.FormatFloat(v.Score, 'f', 4, 64)}
	}
}
