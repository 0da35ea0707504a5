package main

import (
	"regexp"
	"strings"

	"github.com/byline-gateway/byline/generator/internal/kinds"
)

// rules sort prompts into kinds by their opening words. The first that matches wins.
var rules = []struct {
	kind    string
	opening *regexp.Regexp
}{
	{"request for a summary", regexp.MustCompile(`^(please )?(summari[sz]e|(write|generate|give|provide) .*\b(summary|abstract)\b)`)},
	{"request for a review", regexp.MustCompile(`^(review of|write .*\breview\b)`)},
	{"request for a piece of writing", regexp.MustCompile(`^(please )?(write|generate|compose|draft|create|continue)\b`)},
	{"how-to question", regexp.MustCompile(`^(how (to|(do|can|should|would) (i|you|we|one))|(what's |what is )?(the )?best way)\b`)},
	{"request for an explanation", regexp.MustCompile(`^(why|how|(please )?(explain|describe))\b`)},
	{"open question", regexp.MustCompile(`^(what|what's|which|who|when|where)\b`)},
	{"yes-or-no question", regexp.MustCompile(`^(is|are|do|does|did|can|could|should|would|will|has|have) `)},
}

// kindOf is the index of the rule for a prompt, or -1 for a bare title or a statement.
func kindOf(prompt string) int {
	opening := strings.Join(kinds.Words(prompt, 10), " ")
	for i, rule := range rules {
		if rule.opening.MatchString(opening) {
			return i
		}
	}
	return -1
}
