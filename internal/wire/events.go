package wire

import (
	"time"

	"github.com/byline-gateway/byline/verdict"
)

const (
	// EventSubjects is followed by a [verdict.EventKind], and takes an [Event] as JSON.
	EventSubjects = "byline.events."
	// EventStream keeps each event until every subscriber has taken it.
	EventStream = "BYLINE_EVENTS"
	// EventRetention is how long an event waits for a subscriber that is away or keeps failing.
	EventRetention = 3 * 24 * time.Hour
	// EventFormat is the version of [Event] that this release writes.
	EventFormat = 1
)

// Event is a [verdict.Event] as it is sent and stored.
type Event struct {
	Format int `json:"format"`
	verdict.Event
}
