package verdict

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// MaxTextBytes is the size of the largest text that is scored. A larger one is [TooLarge].
const MaxTextBytes = 256 << 10

// Markup names the rules by which a platform shows a text.
type Markup string

// The kinds of markup. The empty value means [Markdown].
const (
	// Markdown is CommonMark with inline HTML.
	Markdown Markup = "markdown"
	// Discourse is [Markdown] with BBCode's [quote] and [code] blocks.
	Discourse Markup = "discourse"
	HTML      Markup = "html"
	BBCode    Markup = "bbcode"
	Plain     Markup = "plain"
)

// Post is a text to be judged.
type Post struct {
	// ID comes back as [Verdict.ID]. The middleware makes it the reference code that a blocked
	// poster is shown.
	ID string
	// Text is the text as posted. [Span] offsets point into it.
	Text   string
	Markup Markup
	// Prompt is the title or question that the text answers, if known.
	Prompt string
	// Public says that anyone may read the text. Only then may it be stored or sent to an LLM.
	Public bool
	Rates  Rates
}

// Scorer judges posts. The deadline of ctx is the latency budget.
type Scorer interface {
	Score(ctx context.Context, post Post) Verdict
}

// Digest names a text without holding it. Appeals and erasure go by it. Spacing does not count,
// because a browser changes line ends when it sends a draft again.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(strings.Join(strings.Fields(text), " ")))
	return hex.EncodeToString(sum[:16])
}
