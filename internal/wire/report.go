package wire

import (
	"time"

	"github.com/byline-gateway/byline/verdict"
)

// ReportFormat is the version of [Report] that this release writes.
const ReportFormat = 1

// Report tells the review desk what became of a post. The middleware publishes one on
// [ReportSubject] after the forum has answered: for a blocked post, and for an accepted public post
// whose verdict is flagged or not final. Nothing else causes lasting work.
type Report struct {
	Format  int             `json:"format"`
	Time    time.Time       `json:"time"`
	Verdict verdict.Verdict `json:"verdict"`
	Blocked bool            `json:"blocked,omitempty"`
	// Digest is [verdict.Digest] of the text. It is all that is kept of a blocked private post.
	Digest string `json:"digest"`
	// Text and Prompt are empty unless the post is public. Text is bytes, because JSON strings
	// would replace invalid UTF-8 and so move the verdict's spans.
	Text   []byte         `json:"text,omitempty"`
	Prompt string         `json:"prompt,omitempty"`
	Markup verdict.Markup `json:"markup,omitempty"`
	Rates  verdict.Rates  `json:"rates,omitzero"`
	// Post is the forum's own name for the post, the same for all its edits. It may be empty.
	Post   string `json:"post,omitempty"`
	Link   string `json:"link,omitempty"`
	Author string `json:"author,omitempty"`
}
