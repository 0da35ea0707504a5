package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"path/filepath"
	"strings"

	"github.com/byline-gateway/byline/internal/dataset"
	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/verdict"
)

// text is a record with its prose.
type text struct {
	dataset.Record
	prose prose.Prose
	// topic is 0 until [sortByTopic] has set it.
	topic int
	// corrected marks a person's text that an LLM has corrected.
	corrected bool
}

func (t *text) machine() bool { return t.Label == dataset.Machine }
func (t *text) human() bool   { return t.Label == dataset.Human }
func (t *text) words() int    { return len(t.prose.Words) }

// scorable reports whether the scorer would judge the text rather than leave it unscored.
func (t *text) scorable() bool { return t.words() >= prose.MinWords && t.prose.English() }

// share maps the text's group to [0, 1), so that a split by it keeps a prompt's texts together.
func (t *text) share() float64 {
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, t.Group)
	return float64(hash.Sum64()*0x9e3779b97f4a7c15>>11) / (1 << 53)
}

// eachRecord reads files and folders. A bad row is reported to log by file and line, and skipped.
func eachRecord(ctx context.Context, log io.Writer, paths []string, visit func(dataset.Record) error) error {
	for record, err := range dataset.ReadStrict(paths...) {
		if _, badRow := errors.AsType[*dataset.RowError](err); badRow {
			fmt.Fprintln(log, "skipped", err)
			continue
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if record.Source == "" {
			record.Source, _, _ = strings.Cut(filepath.Base(record.File), ".")
		}
		if err := visit(record); err != nil {
			return err
		}
	}
	return nil
}

// extractProse replaces each text with its prose.
func extractProse(ctx context.Context, markup verdict.Markup, texts []*text) error {
	return inParallel(ctx, len(texts), func(i int) error {
		texts[i].prose, texts[i].Text = prose.Extract(texts[i].Text, markup), ""
		return nil
	})
}

// readLabelled reads the scorable texts that are labelled human or machine, and needs both kinds.
func readLabelled(ctx context.Context, log io.Writer, markup verdict.Markup, paths ...string) ([]*text, error) {
	var texts []*text
	err := eachRecord(ctx, log, paths, func(r dataset.Record) error {
		if t := (&text{Record: r}); t.human() || t.machine() {
			texts = append(texts, t)
		}
		return nil
	})
	if err := cmp.Or(err, extractProse(ctx, markup, texts)); err != nil {
		return nil, err
	}
	texts = filter(texts, (*text).scorable)
	return texts, needBothLabels(strings.Join(paths, ", "), texts)
}

// splitByGroup sets about a share of the texts aside, and keeps a prompt's texts together.
func splitByGroup(texts []*text, share float64) (rest, aside []*text) {
	return filter(texts, func(t *text) bool { return t.share() >= share }), filter(texts, func(t *text) bool { return t.share() < share })
}

func needBothLabels(name string, texts []*text) error {
	if humans := len(filter(texts, (*text).human)); humans == 0 || humans == len(texts) {
		return fmt.Errorf("%s: %d human and %d machine texts of %d English words or more; both labels are needed",
			name, humans, len(texts)-humans, prose.MinWords)
	}
	return nil
}

// byGroup gathers the texts that answer one prompt.
func byGroup(texts []*text) map[string][]*text {
	groups := map[string][]*text{}
	for _, t := range texts {
		groups[t.Group] = append(groups[t.Group], t)
	}
	return groups
}
