package generator

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sashabaranov/go-openai"

	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/verdict"
)

var (
	// reasoning matches a block of it. Its start may have been in the chat template, and its end cut off.
	reasoning   = regexp.MustCompile(`(?is)^.*</(?:think|thinking|thought|reasoning)>|<(?:think|thinking|thought|reasoning)>.*$`)
	sentenceEnd = regexp.MustCompile(`[.!?]["')*]*(?:\s|$)`)
	refusal     = regexp.MustCompile(`(?i)^(?:(?:i['’]?m |i am )?sorry|i apologi[sz]e|unfortunately|as an ai[a-z ]*)?[,. ]*(?:but )?` +
		`i(?: can['’]?t| cannot| won['’]t| will not|(?:['’]m| am) (?:unable|not able) to) ` +
		`(?:help|assist|provide|comply|fulfil|answer|write|create|generate|do that)`)
)

// visibleText is a reply without its reasoning.
func visibleText(choice openai.ChatCompletionChoice) string {
	return strings.TrimSpace(reasoning.ReplaceAllString(choice.Message.Content, ""))
}

// usableText is a reply's visible text. If that was cut off, it ends with its last whole sentence.
func usableText(choice openai.ChatCompletionChoice) (string, error) {
	text := visibleText(choice)
	switch {
	case choice.Message.Refusal != "" || choice.FinishReason == openai.FinishReasonContentFilter || refusal.MatchString(text):
		return "", fmt.Errorf("%w: it is a refusal", ErrUnusable)
	case text == "":
		return "", fmt.Errorf("%w: it is empty", ErrUnusable)
	}
	if ends := sentenceEnd.FindAllStringIndex(text, -1); choice.FinishReason == openai.FinishReasonLength && len(ends) > 0 {
		text = strings.TrimSpace(text[:ends[len(ends)-1][1]])
	}
	return text, nil
}

// copies reports whether half of a reply is taken word for word from source.
func copies(reply, source string) bool {
	const phraseWords = 5
	phrases := func(text string) []string {
		p := prose.Extract(text, verdict.Plain)
		var all []string
		for i := 0; i+phraseWords <= len(p.Words); i++ {
			all = append(all, p.Slice(i, i+phraseWords))
		}
		return all
	}
	known := map[string]bool{}
	for _, phrase := range phrases(source) {
		known[phrase] = true
	}
	all, copied := phrases(reply), 0
	for _, phrase := range all {
		if known[phrase] {
			copied++
		}
	}
	return 2*copied > len(all)
}
