package judge

import (
	"context"
	"log/slog"

	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/internal/telemetry"
	"github.com/byline-gateway/byline/verdict"
)

// Read takes a post through prose, the screen and the encoder. Where a platform could show it in
// two ways, it returns the more suspicious reading. If the post cannot be judged, the reason says
// why, and the reading holds no more than its prose.
func (j *Judge) Read(ctx context.Context, post verdict.Post) (*Reading, verdict.Reason) {
	_, screened := telemetry.Stage(ctx, "screen")
	readings, reason := j.screenPost(post)
	screened()
	worst := readings[0]
	if reason != "" {
		return worst, reason
	}
	score := func(r *Reading) float64 { return r.Verdict(j.Bundle.Calibration, post.Rates).Score }
	unfinished := false
	for _, r := range readings {
		if err := j.encodePending(ctx, r); err != nil {
			slog.ErrorContext(ctx, "the encoder failed", "error", err)
			return &Reading{Prose: r.Prose}, verdict.Unavailable
		}
		if unfinished = unfinished || r.Unfinished; r != worst && score(r) > score(worst) {
			worst = r
		}
	}
	worst.Unfinished = unfinished
	return worst, ""
}

// screenPost returns at least one reading: the English ones, or else an empty one with a reason.
func (j *Judge) screenPost(post verdict.Post) (readings []*Reading, reason verdict.Reason) {
	if len(post.Text) > verdict.MaxTextBytes {
		return []*Reading{{}}, verdict.TooLarge
	}
	shown := prose.Readings(post.Text, post.Markup)
	if len(shown[0].Words) < prose.MinWords {
		return []*Reading{{Prose: shown[0]}}, verdict.TooShort
	}
	for _, p := range shown {
		if p.English() {
			readings = append(readings, j.Screen(p))
		}
	}
	if readings == nil {
		return []*Reading{{Prose: shown[0]}}, verdict.Language
	}
	return readings, ""
}

func (j *Judge) encodePending(ctx context.Context, r *Reading) error {
	threshold := j.Bundle.Calibration.ScreenThreshold
	if j.NoScreen {
		threshold = EveryWindow
	}
	pending := r.Pending(threshold)
	if len(pending) == 0 {
		return nil
	}
	ctx, encoded := telemetry.Stage(ctx, "encode")
	defer encoded()
	return j.Encode(ctx, r, pending)
}

// Conclude gives the whole verdict for what [Judge.Read] returned.
func (j *Judge) Conclude(post verdict.Post, r *Reading, reason verdict.Reason) verdict.Verdict {
	v := verdict.Verdict{Label: verdict.Unscored, Reason: reason, Words: len(r.Prose.Words)}
	if reason == "" {
		v = r.Verdict(j.Bundle.Calibration, post.Rates)
	}
	if v.Flagged() {
		v.Family = j.Family(r)
	}
	v.ID, v.Model = post.ID, j.Bundle.ID
	return v
}
