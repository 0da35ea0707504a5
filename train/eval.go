package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"unique"

	"github.com/byline-gateway/byline/internal/dataset"
	"github.com/byline-gateway/byline/internal/judge"
	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/verdict"
)

// EvalOptions describe an evaluation.
type EvalOptions struct {
	Common
	// Sets are files and folders. Each is reported apart.
	Sets []string
	// Models are the folders of one bundle, or of two to compare. An empty name is the one in the binary.
	Models   []string
	Rates    verdict.Rates
	NoScreen bool
	// MinWords leaves out texts with fewer words of prose.
	MinWords int
	// FirstWords, if set, cuts each text after so many words.
	FirstWords int
	// Stress also measures disguised machine posts, decorated human posts and mixed posts.
	Stress bool
	// Report, if set, names an HTML file to write about the first model.
	Report string
}

// outcome is what one model made of one text.
type outcome struct {
	set, source, label, family string
	verdict                    verdict.Verdict
	// sixWay is the likeliest of sixClasses.
	sixWay int
	// embedding is kept only for a report, and is nil for a text that was not encoded.
	embedding []float32
}

// sixClasses are those on which attribution is compared. They are the first of families.
var sixClasses = families[:6]

// Evaluate prints how often a model flags texts, by set, source and length. Texts need no labels:
// for those without, it shows what would have been flagged, blocked and left unscored.
func Evaluate(ctx context.Context, o EvalOptions) error {
	if err := o.Rates.Validate(); err != nil {
		return err
	}
	var outcomes [][]*outcome
	for _, folder := range o.Models {
		found, err := o.evaluateModel(ctx, folder)
		if err != nil {
			return err
		}
		outcomes = append(outcomes, found)
	}
	if len(outcomes) == 2 {
		if err := printChanges(o.Output, outcomes[0], outcomes[1]); err != nil {
			return err
		}
	}
	if o.Report == "" {
		return nil
	}
	return writeReport(o.Report, outcomes[0])
}

func (o EvalOptions) evaluateModel(ctx context.Context, folder string) ([]*outcome, error) {
	j, err := o.load(folder)
	if err != nil {
		return nil, err
	}
	defer j.Close()
	j.NoScreen = o.NoScreen
	fmt.Fprintf(o.Output, "Model %s. Shares have 95%% intervals. A block needs the label \"machine\".\n", j.Bundle.ID)
	var all []*outcome
	for _, path := range o.Sets {
		outcomes, kept, err := o.evaluateSet(ctx, j, path)
		if err != nil {
			return nil, err
		}
		if len(outcomes) == 0 {
			return nil, fmt.Errorf("%s holds no text of %d words or more", path, o.MinWords)
		}
		if err := errors.Join(printRates(o.Output, outcomes), printFamilies(o.Output, outcomes)); err != nil {
			return nil, err
		}
		if o.Stress {
			if err := o.stress(ctx, j, kept); err != nil {
				return nil, err
			}
		}
		all = append(all, outcomes...)
	}
	return all, nil
}

// evaluateSet streams one set. It keeps its records only for the stress test.
func (o EvalOptions) evaluateSet(ctx context.Context, j *judge.Judge, path string) (outcomes []*outcome, kept []judged, err error) {
	const chunkSize = 512
	var chunk []dataset.Record
	set := filepath.Base(path)
	progress := newProgress(o.Log, set+", texts scored", 0, 0)
	flush := func() error {
		results := make([]*outcome, len(chunk))
		err := inParallel(ctx, len(chunk), func(i int) error {
			defer progress.add()
			if o.prepare(&chunk[i]) {
				results[i] = o.outcome(ctx, j, set, chunk[i])
			}
			return nil
		})
		for i, result := range results {
			if result == nil {
				continue
			}
			if outcomes = append(outcomes, result); o.Stress {
				kept = append(kept, judged{chunk[i], result.verdict.Flagged()})
			}
		}
		chunk = chunk[:0]
		return cmp.Or(err, ctx.Err())
	}
	err = eachRecord(ctx, o.Log, []string{path}, func(r dataset.Record) error {
		if chunk = append(chunk, r); len(chunk) < chunkSize {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	return outcomes, kept, err
}

// prepare cuts a record's text as the options ask, and reports whether it takes part.
func (o EvalOptions) prepare(r *dataset.Record) bool {
	if o.MinWords == 0 && o.FirstWords == 0 {
		return true
	}
	words := prose.Extract(r.Text, o.Markup).Words
	if 0 < o.FirstWords && o.FirstWords < len(words) {
		r.Text = r.Text[:words[o.FirstWords-1].End]
	}
	return len(words) >= o.MinWords
}

func (o EvalOptions) judge(ctx context.Context, j *judge.Judge, text string) (*judge.Reading, verdict.Verdict) {
	post := verdict.Post{Text: text, Markup: o.Markup, Rates: o.Rates}
	reading, reason := j.Read(ctx, post)
	return reading, j.Conclude(post, reading, reason)
}

func (o EvalOptions) outcome(ctx context.Context, j *judge.Judge, set string, r dataset.Record) *outcome {
	reading, v := o.judge(ctx, j, r.Text)
	v.Spans = nil
	result := &outcome{set: set, source: unique.Make(r.Source).Value(), label: cmp.Or(r.Label, "unlabelled"), family: unique.Make(r.Family).Value(), verdict: v}
	if v.Reference == verdict.Bank {
		result.sixWay = argmax(j.FamilyOdds(reading)[:min(len(sixClasses), len(j.Bundle.Families))])
		if o.Report != "" {
			result.embedding = slices.Concat(reading.Embedding(), judge.FamilyVector(reading.Windows))
		}
	}
	return result
}
