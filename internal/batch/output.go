package batch

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/byline-gateway/byline/scorer"
	"github.com/byline-gateway/byline/verdict"
)

const (
	rowFormat = "%-8s  %5s  %5s  %-10s  %-8s  %s\n"
	// Explanations are wrapped to lineWidth, beside their names.
	nameWidth, lineWidth = 18, 100
)

func jsonWriter(out io.Writer) func(*item) error {
	encoder := json.NewEncoder(out)
	return func(it *item) error {
		return encoder.Encode(struct {
			verdict.Verdict
			Explanation *scorer.Explanation `json:"explanation,omitempty"`
		}{it.verdict, it.explanation})
	}
}

// tableWriter has columns of fixed width, so that no row waits for a later one.
func tableWriter(out io.Writer) func(*item) error {
	header := fmt.Sprintf(rowFormat, "LABEL", "SCORE", "WORDS", "BASIS", "FAMILY", "ID")
	return func(it *item) error {
		v := it.verdict
		score, basis := fmt.Sprintf("%.3f", v.Score), string(v.Reference)
		if v.Label == verdict.Unscored {
			score, basis = "-", string(v.Reason)
		}
		family, id := v.Family, printable(v.ID)
		if family == "" {
			family = "-"
		}
		if v.Provisional {
			id += " (provisional)"
		}
		text := header + fmt.Sprintf(rowFormat, v.Label, score, fmt.Sprint(v.Words), basis, family, id)
		if header = ""; it.explanation != nil {
			text += explain(it)
		}
		_, err := io.WriteString(out, text)
		return err
	}
}

func explain(it *item) string {
	var b strings.Builder
	field := func(name, value string) {
		line := fmt.Sprintf("  %-*s", nameWidth, name)
		words := strings.Fields(printable(value))
		for i, word := range words {
			if i > 0 && len(line)+len(word) >= lineWidth {
				b.WriteString(line + "\n")
				line = strings.Repeat(" ", 2+nameWidth)
			}
			line += " " + word
		}
		if len(words) > 0 {
			b.WriteString(line + "\n")
		}
	}
	distance := func(name string, d float64) {
		if d > 0 {
			field(name, fmt.Sprintf("%.3f", d))
		}
	}
	e := it.explanation
	field("kind of prompt", e.Signals.Kind)
	field("templates", strings.Join(e.Signals.Templates, " / "))
	field("sentiment", e.Signals.Sentiment)
	if e.Signals.Kind != "" {
		field("inverted prompt", e.Prompt)
	} else {
		field("prompt", e.Prompt)
	}
	field("Text B", e.Text)
	field("no Text B used", e.Note)
	distance("post to bank", e.BankDistance)
	distance("post to Text B", e.PostToTextB)
	distance("Text B to bank", e.TextBToBank)
	distance("final distance", it.verdict.Distance)
	for _, span := range it.verdict.Spans {
		field(fmt.Sprintf("passage at %.3f", span.Score), it.record.Text[span.Start:span.End])
	}
	return b.String() + "\n"
}

// printable keeps text from a file or an LLM from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}
