// Package wire defines what Byline's processes send each other over NATS.
package wire

// Subjects, and the JetStream stores that more than one package uses.
const (
	// ScoreSubject takes a post and replies with its verdict.
	ScoreSubject = "byline.score"
	// ScorerQueue is the queue group of the scorer nodes.
	ScorerQueue = "byline-scorers"
	// ReportSubject takes a [Report] as JSON. The review desk keeps a capped stream on it.
	ReportSubject = "byline.reports"
	// ForgetSubject takes a [verdict.Digest]. Every scorer drops what it has cached for that text.
	ForgetSubject = "byline.forget"
	// AppealsBucket is a KV bucket whose keys are the digests of texts that a moderator called human.
	AppealsBucket = "byline_appeals"
)
