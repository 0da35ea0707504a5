package verdict

import "time"

// EventKind says why an [Event] was sent.
type EventKind string

// The kinds of event. A post causes at most one of the first three.
const (
	// EventFlagged means that an accepted post was flagged, and that its label stands.
	EventFlagged EventKind = "flagged"
	// EventLate means that a post which went on as [Unscored] now has a verdict, flagged or not.
	EventLate EventKind = "late"
	// EventRevised means that more time changed the label that a post went on with.
	EventRevised EventKind = "revised"
	// EventDecided means that a moderator decided on a flagged post, or undid a decision.
	EventDecided EventKind = "decided"
)

// Decision is what a moderator made of a text.
type Decision string

// The decisions.
const (
	Undecided      Decision = ""
	DecidedHuman   Decision = "human"
	DecidedMachine Decision = "machine"
	DecidedUnsure  Decision = "unsure"
)

// Event is news about a public post that the forum has accepted. It holds no post text.
type Event struct {
	// ID is the same each time that this event is delivered.
	ID   string    `json:"id"`
	Kind EventKind `json:"kind"`
	Time time.Time `json:"time"`
	// Verdict is the latest verdict. Its ID is the reference code that the forum got with the post.
	Verdict Verdict `json:"verdict"`
	// Previous is the label that the post went on with, in late and revised events.
	Previous Label `json:"previous,omitempty"`
	// Decision is set in decided events, unless the event is an undo.
	Decision Decision `json:"decision,omitempty"`
	// Post, Link and Author are the forum's own, where its response gave them.
	Post   string `json:"post,omitempty"`
	Link   string `json:"link,omitempty"`
	Author string `json:"author,omitempty"`
}

// Flagged reports whether the post stands flagged: by its verdict, and not cleared by a moderator.
func (e Event) Flagged() bool { return e.Verdict.Flagged() && e.Decision != DecidedHuman }
