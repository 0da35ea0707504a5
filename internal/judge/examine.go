package judge

import (
	"context"
	"log/slog"
	"math"

	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/internal/telemetry"
	"github.com/byline-gateway/byline/verdict"
)

// Read takes a post through prose, the screen and the encoder. If it cannot be judged, the reason
// says why, and the reading holds no more than its prose.
func (j *Judge) Read(ctx context.Context, post verdict.Post) (*Reading, verdict.Reason) {
	_, screened := telemetry.Stage(ctx, "screen")
	r, reason := j.screenPost(post)
	screened()
	if reason != "" {
		return r, reason
	}
	threshold := j.Bundle.Calibration.ScreenThreshold
	if j.NoScreen {
		threshold = math.Inf(-1)
	}
	if pending := r.Pending(threshold); len(pending) > 0 {
		ctx, encoded := telemetry.Stage(ctx, "encode")
		defer encoded()
		if err := j.Encode(ctx, r, pending); err != nil {
			slog.ErrorContext(ctx, "the encoder failed", "error", err)
			return &Reading{Prose: r.Prose}, verdict.Unavailable
		}
	}
	return r, ""
}

func (j *Judge) screenPost(post verdict.Post) (*Reading, verdict.Reason) {
	if len(post.Text) > verdict.MaxTextBytes {
		return &Reading{}, verdict.TooLarge
	}
	switch p := prose.Extract(post.Text, post.Markup); {
	case len(p.Words) < prose.MinWords:
		return &Reading{Prose: p}, verdict.TooShort
	case !p.English():
		return &Reading{Prose: p}, verdict.Language
	default:
		return j.Screen(p), ""
	}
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
