package train

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/byline-gateway/byline/internal/dataset"
	"github.com/byline-gateway/byline/internal/judge"
	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/verdict"
)

// judged is a record, and whether it was flagged as it stood.
type judged struct {
	dataset.Record
	flagged bool
}

// change is something done to the Markdown of texts of one label, which should not move their verdicts.
type change struct {
	name, label string
	apply       func(rng *rand.Rand, text string) string
}

// replacing replaces a share of the pattern's matches with a regexp template.
func replacing(pattern, template string, share float64) func(*rand.Rand, string) string {
	re := regexp.MustCompile(pattern)
	return func(rng *rand.Rand, text string) string {
		return re.ReplaceAllStringFunc(text, func(match string) string {
			if rng.Float64() >= share {
				return match
			}
			return re.ReplaceAllString(match, template)
		})
	}
}

// inProse changes the words that are the author's own, and leaves links, code and tags working.
func inProse(apply func(*rand.Rand, string) string) func(*rand.Rand, string) string {
	return func(rng *rand.Rand, text string) string {
		var changed strings.Builder
		done := 0
		for _, w := range prose.Extract(text, verdict.Markdown).Words {
			if word := text[w.Start:w.End]; int(w.Start) >= done && !strings.ContainsAny(word, "&<[`\\") {
				changed.WriteString(text[done:w.Start] + apply(rng, word))
				done = int(w.End)
			}
		}
		return changed.String() + text[done:]
	}
}

func changes() []change {
	lookAlikes := strings.NewReplacer("a", "\u0430", "e", "\u0435", "o", "\u043e", "c", "\u0441", "p", "\u0440")
	bold := inProse(replacing(`^\pL{4,}$`, "**$0**", 0.1))
	return []change{
		{"look-alike letters", dataset.Machine, inProse(func(_ *rand.Rand, word string) string { return lookAlikes.Replace(word) })},
		{"zero-width characters", dataset.Machine, inProse(replacing(`\pL`, "$0\u200b", 0.3))},
		{"changed spacing", dataset.Machine, replacing(`(\pL[,.]?) (\pL)`, "$1  \u00a0$2", 0.3)},
		{"changed case", dataset.Machine, inProse(func(_ *rand.Rand, word string) string { return strings.ToUpper(word) })},
		{"Markdown added", dataset.Machine, bold},
		{"Markdown removed", dataset.Machine, replacing(`(?m)\*\*|^#+ |^[-*] `, "", 1)},
		{"em dashes", dataset.Human, replacing(`(\pL)[,;] (\pL)`, "$1\u2014$2", 0.33)},
		{"emoji", dataset.Human, replacing(`(\pL[.!?])(\s|$)`, "$1 \U0001F680$2", 0.5)},
		{"lists", dataset.Human, replacing(`(\pL[.!?]) +(\p{Lu})`, "$1\n- $2", 0.7)},
		{"bold", dataset.Human, bold},
	}
}

// stress prints how the share flagged moves under each change, and how mixed posts fare.
func (o EvalOptions) stress(ctx context.Context, j *judge.Judge, texts []judged) error {
	table := tabwriter.NewWriter(o.Output, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nchange\ttexts\tflagged before\tflagged after\tpoints moved")
	for _, c := range changes() {
		chosen := filter(texts, func(t judged) bool { return t.Label == c.label })
		flagged := make([]bool, len(chosen))
		err := inParallel(ctx, len(chosen), func(i int) error {
			changed := c.apply(seeded(0, i), chosen[i].Text)
			// The verdict depends on the prose alone, so the same prose need not be encoded again.
			if flagged[i] = chosen[i].flagged; prose.Extract(changed, o.Markup).Text != prose.Extract(chosen[i].Text, o.Markup).Text {
				_, v := o.judge(ctx, j, changed)
				flagged[i] = v.Flagged()
			}
			return nil
		})
		if err != nil {
			return err
		}
		var before, after proportion
		for i, t := range chosen {
			before.add(t.flagged)
			after.add(flagged[i])
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%+.2f\n", c.name, c.label, before, after, 100*(after.share()-before.share()))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return o.stressMixed(ctx, j, texts)
}

// mixedPost is a human post with machine paragraphs at the bytes [start, end).
type mixedPost struct {
	text       string
	start, end int
}

// mixedPosts puts two neighbouring paragraphs of a machine text, of 30 words or more each, between
// two sentences of a human post that is at least as long as both.
func mixedPosts(texts []judged, markup verdict.Markup) []mixedPost {
	const most = 1000
	rng := seeded(0, 0)
	texts = sample(rng, texts, len(texts))
	words := func(text string) int { return len(prose.Extract(text, markup).Words) }
	humans := filter(texts, func(t judged) bool { return t.Label == dataset.Human && !strings.ContainsAny(t.Text, "`><") })
	lengths := mapEach(humans, func(t judged) int { return words(t.Text) })
	var posts []mixedPost
	for _, t := range texts {
		if t.Label != dataset.Machine || strings.Contains(t.Text, "```") || len(posts) == most {
			continue
		}
		var pairs []string
		for paragraphs := strings.Split(t.Text, "\n\n"); len(paragraphs) > 1; paragraphs = paragraphs[1:] {
			if min(words(paragraphs[0]), words(paragraphs[1])) >= prose.MinWords {
				pairs = append(pairs, paragraphs[0]+"\n\n"+paragraphs[1])
			}
		}
		if len(pairs) == 0 {
			continue
		}
		inserted := pick(rng, pairs)
		needed := words(inserted)
		host := slices.IndexFunc(lengths, func(length int) bool { return length >= needed })
		if host < 0 {
			continue
		}
		lengths[host] = 0
		text, p := humans[host].Text, prose.Extract(humans[host].Text, markup)
		at := len(text)
		if word := judge.SentenceStart(p, rng.IntN(len(p.Words)+1)); word < len(p.Words) {
			at = int(p.Words[word].Start)
		}
		before := text[:at] + "\n\n"
		posts = append(posts, mixedPost{before + inserted + "\n\n" + text[at:], len(before), len(before) + len(inserted)})
	}
	return posts
}

// rightSpan reports whether the spans cover half of the machine passage, and lie at least half within it.
func (p mixedPost) rightSpan(spans []verdict.Span) bool {
	marked, shared := 0, 0
	for _, s := range spans {
		marked, shared = marked+s.End-s.Start, shared+max(0, min(s.End, p.end)-max(s.Start, p.start))
	}
	return 2*shared >= max(marked, p.end-p.start)
}

func (o EvalOptions) stressMixed(ctx context.Context, j *judge.Judge, texts []judged) error {
	posts := mixedPosts(texts, o.Markup)
	verdicts := make([]verdict.Verdict, len(posts))
	err := inParallel(ctx, len(posts), func(i int) error {
		_, verdicts[i] = o.judge(ctx, j, posts[i].text)
		return nil
	})
	var flagged, marked proportion
	for i, v := range verdicts {
		flagged.add(v.Flagged())
		marked.add(posts[i].rightSpan(v.Spans))
	}
	fmt.Fprintf(o.Output, "two machine paragraphs in a human post: flagged %s; with the right span %s\n", flagged, marked)
	return err
}
