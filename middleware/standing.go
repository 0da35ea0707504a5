package middleware

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/byline-gateway/byline/internal/forum"
	"github.com/byline-gateway/byline/internal/payload"
)

// How long the app's answers are kept. A "no" is kept briefly, because a poster can cause one for
// a thread that does not exist yet.
const (
	keepYes = time.Minute
	keepNo  = 5 * time.Second
)

// sight says who may read a post. The zero value is unknown: such a post is judged, but not stored.
type sight string

const (
	public  sight = "public"
	private sight = "private"
)

type thread struct {
	sight sight
	title string
}

type member struct{ name, role string }

// standing is what is known, or being asked, about a post's thread and its poster.
type standing struct {
	thread       thread
	threadLookup *forum.Lookup[thread]
	// believeNo says that the app reads the thread's id as it was read here.
	believeNo    bool
	memberLookup *forum.Lookup[member]

	stranger, poster forum.Visitor
	hasCredentials   bool
}

// admit runs the Config's functions. It reports false if the post is to be left alone.
func (p *post) admit(r Request, app http.Handler) bool {
	if p.policy.Skipper != nil && p.policy.Skipper(r) {
		return false
	}
	if p.policy.Prompt != nil {
		p.prompt = p.policy.Prompt(r)
	}
	p.standing = standing{}
	if p.policy.Public != nil && p.policy.Public(r) {
		p.thread.sight = public
	}
	if len(p.match.visibility) > 0 || len(p.policy.sessions) > 0 || p.match.Page != "" {
		app = cmp.Or(p.policy.Forum, app)
		p.stranger = forum.Stranger(app, r.Request)
		p.poster, p.hasCredentials = forum.Poster(app, r.Request)
	}
	return true
}

// inquire starts the questions that decide whether the post is skipped.
func (p *post) inquire() {
	if len(p.policy.TrustedNames)+len(p.policy.TrustedRoles) > 0 {
		p.askMember()
	}
	if p.policy.Public != nil {
		return
	}
	found := p.visibility(&forum.Response{})
	p.thread.sight, p.believeNo = found.is, found.believeNo
	if found.target != "" {
		policy, stranger := p.policy, p.stranger
		p.threadLookup = policy.threads.Ask(stranger, found.target, func(ctx context.Context) (thread, time.Duration) {
			answer := policy.askThread(ctx, stranger, found)
			if answer.sight == public {
				return answer, keepYes
			}
			return answer, keepNo
		})
	}
}

// exempt waits for the app's answers until ctx ends, and says why the post is skipped, if it is.
func (p *post) exempt(ctx context.Context) outcome {
	if answer := p.threadLookup.Wait(ctx); answer.sight == public || answer.sight == private && p.believeNo {
		p.thread = answer
	}
	if p.thread.sight == private && !p.policy.CheckPrivate {
		return skippedPrivate
	}
	poster := p.memberLookup.Wait(ctx)
	if poster.name != "" && (slices.Contains(p.policy.TrustedNames, poster.name) ||
		poster.role != "" && slices.Contains(p.policy.TrustedRoles, poster.role)) {
		return skippedTrusted
	}
	return ""
}

// exemptWithin is exempt with a time limit.
func (p *post) exemptWithin(limit time.Duration) outcome {
	if p.threadLookup == nil && p.memberLookup == nil {
		return p.exempt(context.Background())
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return p.exempt(ctx)
}

// savedInPublic decides whether a saved post's text may be stored. It asks afresh, and about the
// post itself where the app's answer names it.
func (p *post) savedInPublic(ctx context.Context, answer *forum.Response) bool {
	if p.policy.Public == nil {
		if found := p.visibility(answer); found.target != "" {
			now := p.policy.askThread(ctx, p.stranger, found)
			p.thread = thread{cmp.Or(now.sight, p.thread.sight), cmp.Or(p.thread.title, now.title)}
		} else {
			p.thread.sight = found.is
		}
	}
	return p.thread.sight == public
}

// finding is what a route's rules make of a post: who may read it, or else which page to ask for.
type finding struct {
	is        sight
	target    string
	title     forum.Template
	believeNo bool
}

// visibility applies the route's rules. A request that can be read in two ways gets no finding, so
// that it is neither skipped nor stored.
func (p *post) visibility(answer *forum.Response) finding {
	for _, rule := range p.match.visibility {
		may, sure := p.holds(rule)
		if !may {
			continue
		}
		if !sure || rule.is == private && !p.plain {
			return finding{}
		}
		if rule.is != "" {
			return finding{is: rule.is}
		}
		if found, applies := p.target(rule, answer); applies {
			return found
		}
	}
	if p.match.Public {
		return finding{is: public}
	}
	return finding{}
}

// holds reports whether a rule's conditions hold under some reading of the request, and under all.
func (p *post) holds(rule visibilityRule) (may, sure bool) {
	fields, sure := p.payload.Fields, true
	for _, name := range rule.unless {
		if slices.ContainsFunc(fields.Values(name), isFilled) {
			return false, false
		}
	}
	for _, c := range rule.conditions {
		if !slices.ContainsFunc(fields.Values(c.field), c.pattern.MatchString) {
			return false, false
		}
		_, certain := p.certain(c.field)
		sure = sure && certain && fields.Together(slices.Concat(p.match.text, []payload.Name{c.field})...)
	}
	return true, sure
}

func isFilled(value string) bool { return value != "" }

var (
	safeID = regexp.MustCompile(`^[\w-][\w.-]{0,199}$`)
	// An app may read "12x", "12.html", "012" or "0" as another thread than the page of that name shows.
	startsNumber = regexp.MustCompile(`^[0-9]`)
	plainNumber  = regexp.MustCompile(`^[1-9][0-9]{0,17}$`)
)

// target fills in the page that a rule asks for. The rule does not apply if an id is absent.
func (p *post) target(rule visibilityRule, answer *forum.Response) (found finding, applies bool) {
	found = finding{title: rule.title, believeNo: p.plain}
	doubtful := false
	found.target = rule.ask.Expand(func(source, name string) string {
		value := answer.Value(source, name)
		switch source {
		case "path":
			value = p.match.param(name)
			found.believeNo = found.believeNo && (!startsNumber.MatchString(value) || plainNumber.MatchString(value))
		case "field":
			field := payload.NewName(name)
			if !slices.ContainsFunc(p.payload.Fields.Values(field), isFilled) {
				return ""
			}
			value, _ = p.certain(field)
			doubtful = doubtful || value == ""
			found.believeNo = found.believeNo && plainNumber.MatchString(value)
		}
		doubtful = doubtful || value != "" && !safeID.MatchString(value)
		return value
	})
	if doubtful {
		return finding{}, true
	}
	for _, when := range p.match.when {
		_, certain := p.certain(when.field)
		found.believeNo = found.believeNo && certain
	}
	return found, found.target != ""
}

func (p *policy) askThread(ctx context.Context, stranger forum.Visitor, found finding) thread {
	switch answer := stranger.Get(ctx, found.target); {
	case answer.Matches(p.public...):
		return thread{public, label(found.title.Expand(answer.Value))}
	case answer.Matches(p.private...):
		return thread{sight: private}
	default:
		return thread{}
	}
}

func (p *post) askMember() {
	if p.memberLookup != nil || !p.hasCredentials || len(p.policy.sessions) == 0 {
		return
	}
	sessions, poster := p.policy.sessions, p.poster
	p.memberLookup = p.policy.members.Ask(poster, "", func(ctx context.Context) (member, time.Duration) {
		for _, s := range sessions {
			if answer := poster.Get(ctx, s.ask); answer.Matches(s.rule) {
				if name := s.name.Expand(answer.Value); name != "" {
					return member{strings.Clone(name), strings.Clone(s.role.Expand(answer.Value))}, keepYes
				}
			}
		}
		return member{}, keepNo
	})
}
