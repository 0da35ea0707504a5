package middleware

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/labstack/echo/v4"

	"github.com/byline-gateway/byline/internal/payload"
	"github.com/byline-gateway/byline/verdict"
)

// The request headers that carry a verdict to the app. A poster cannot set them: every incoming
// header that starts with "X-Byline-" is dropped, on every route.
const (
	HeaderLabel  = "X-Byline-Label"
	HeaderScore  = "X-Byline-Score"
	HeaderReason = "X-Byline-Reason"
	HeaderID     = "X-Byline-Id"
)

// dropForged also drops "X_Byline_Label", which CGI and PHP read as the same header.
func dropForged(header http.Header) {
	for name := range header {
		if len(name) > 8 && (name[1] == '-' || name[1] == '_') && (name[8] == '-' || name[8] == '_') &&
			name[0]|0x20 == 'x' && strings.EqualFold(name[2:8], "byline") {
			delete(header, name)
		}
	}
}

// note is what the guard and the handler tell each other about one request.
type note struct {
	verdict verdict.Verdict
	receipt atomic.Pointer[Receipt]
}

type noteKey struct{}

// Verdict returns the verdict on the post in an Echo request. Its Label is empty if there was no
// check: the route is unguarded or observed, the post was skipped, or the request has no text.
func Verdict(c echo.Context) verdict.Verdict { return FromContext(c.Request().Context()) }

// FromContext is [Verdict] for the context of a net/http request.
func FromContext(ctx context.Context) verdict.Verdict {
	if n, ok := ctx.Value(noteKey{}).(*note); ok {
		return n.verdict
	}
	return verdict.Verdict{}
}

// Receipt says where a saved post is. It goes with a flagged post to the review page.
type Receipt struct {
	// Post is the app's own name for the post, the same for all its edits.
	Post string
	// Link is the post's URL, or its path.
	Link   string
	Author string
}

// Saved tells the guard that the handler has saved the post. ctx is the request's. Fields that are
// left empty come from the route's templates. It does nothing if the post is not being checked.
func Saved(ctx context.Context, receipt Receipt) {
	if n, ok := ctx.Value(noteKey{}).(*note); ok {
		n.receipt.Store(&receipt)
	}
}

// Request is a post's request, as the functions of a [Config] see it. They run before the handler,
// and must read fields through [Request.Field], not from the body.
type Request struct {
	*http.Request
	// Echo is the request's context if the guard was mounted with [Guard.Echo], and otherwise nil.
	Echo echo.Context

	post *post
}

// Param returns the segment that ":name" matched in [Route.Path].
func (r Request) Param(name string) string { return r.post.match.param(name) }

// Field returns the value of a field in the query or the body. It is "" unless every way of
// reading the request gives the same value, so it is safe to skip a post by it.
func (r Request) Field(name string) string {
	value, _ := r.post.certain(payload.NewName(name))
	return value
}
