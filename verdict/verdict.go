// Package verdict holds what every part of Byline shares: a post, the verdict on it, and the
// interface of whatever turns one into the other.
package verdict

// Label is the outcome of a check.
type Label string

// The labels, from the least evidence of a machine to the most.
const (
	// Unscored means that the post was not judged. [Verdict.Reason] says why.
	Unscored Label = "unscored"
	// Human means that there is no evidence of a machine.
	Human Label = "human"
	// Suspect means that the post is past the threshold of [Rates.Suspect].
	Suspect Label = "suspect"
	// Machine means that the post is past the threshold of [Rates.Machine]. Only this label can block.
	Machine Label = "machine"
)

// Reason says why a post is [Unscored].
type Reason string

// The reasons for an [Unscored] verdict.
const (
	TooShort    Reason = "too_short"
	Language    Reason = "language"
	TooLarge    Reason = "too_large"
	Unreadable  Reason = "unreadable"
	Timeout     Reason = "timeout"
	Overloaded  Reason = "overloaded"
	Unavailable Reason = "unavailable"
)

// Transient reports whether the same post could be scored by asking again later.
func (r Reason) Transient() bool {
	return r == Timeout || r == Overloaded || r == Unavailable
}

// Reference says what a post was compared with.
type Reference string

// The kinds of reference.
const (
	// Screen means that the linear screen cleared the post, so no distance was computed.
	Screen Reference = "screen"
	// Bank means the Text B embeddings that ship with the model.
	Bank Reference = "bank"
	// Cache means the bank and a stored Text B for the post's prompt.
	Cache Reference = "cache"
	// Generated means the bank and a Text B that an LLM wrote for this request.
	Generated Reference = "generated"
)

// Span is a passage that reads as machine-written, as byte offsets into the text as posted.
type Span struct {
	Start int     `json:"start"`
	End   int     `json:"end"`
	Score float64 `json:"score"`
}

// Verdict is the judgement of one post. It is never an error: a post that could not be judged is
// [Unscored].
type Verdict struct {
	// ID is the post's [Post.ID].
	ID     string `json:"id"`
	Label  Label  `json:"label"`
	Reason Reason `json:"reason,omitempty"`
	// Score runs from 0 to 1 and rises with the evidence of a machine. It is not the probability
	// that a machine wrote the post: see [Verdict.HumanRate].
	Score float64 `json:"score"`
	// Distance is the L2 distance from the most suspicious passage to its nearest references.
	Distance  float64   `json:"distance"`
	Reference Reference `json:"reference,omitempty"`
	// Family is a guess at the LLM family behind a flagged post, or "unknown".
	Family string `json:"family,omitempty"`
	Spans  []Span `json:"spans,omitempty"`
	// Words counts the author's own words, without quotes and code.
	Words int `json:"words"`
	// Model is the id of the model bundle.
	Model string `json:"model,omitempty"`
	// Provisional means that more time could change the verdict: the deadline came before the last
	// window was encoded, or before an LLM could write Text B.
	Provisional bool `json:"provisional,omitempty"`
}

// NotScored returns the [Unscored] verdict for the post with this id.
func NotScored(id string, reason Reason) Verdict {
	return Verdict{ID: id, Label: Unscored, Reason: reason}
}

// Flagged reports whether the label is [Suspect] or [Machine].
func (v Verdict) Flagged() bool { return v.Label == Suspect || v.Label == Machine }

// Final reports whether asking again with more time would give the same verdict.
func (v Verdict) Final() bool { return !v.Provisional && !v.Reason.Transient() }

// HumanRate is the share of human posts of this length that score at least as high.
func (v Verdict) HumanRate() float64 {
	if v.Score <= 0 {
		return 1
	}
	return min(1, midpointRate*(1-v.Score)/v.Score)
}

// midpointRate is the human rate whose score is 0.5. It is fixed, so that a score means the same
// whatever rates an operator sets.
const midpointRate = 0.005

// ScoreAt is the score that the given share of human posts reach: the inverse of [Verdict.HumanRate].
func ScoreAt(humanRate float64) float64 { return midpointRate / (midpointRate + humanRate) }
