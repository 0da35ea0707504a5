package generator

import "context"

// rewordedTokens bounds the reply to [Generator.Reword].
const rewordedTokens = 64

// Reword asks the LLM to put a sentence in its own words, in one call. Attribution by paraphrase
// compares a text with each candidate LLM's rewording. Its errors are those of [Generator.Answer].
func (g *Generator) Reword(ctx context.Context, sentence string) (string, error) {
	return g.llm.complete(ctx, "Say this sentence in your own words, and say nothing else: "+CleanPrompt(sentence), rewordedTokens)
}
