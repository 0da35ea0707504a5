// Package tokenize turns prose into an encoder's token ids, as a Hugging Face tokenizer.json says.
//
// With the build tag "tokenizers" the work is done by Hugging Face's own Rust library. Without it,
// a pure-Go library gives the same ids for WordPiece, the only kind that it accepts.
package tokenize

import "fmt"

// Tokenizer is safe for concurrent use.
type Tokenizer struct {
	backend    *backend
	start, end int32
}

// New reads a tokenizer.json. Its truncation and padding are ignored, and the names of special
// tokens, such as [SEP], are ordinary text.
func New(tokenizerJSON []byte) (*Tokenizer, error) {
	b, err := newBackend(tokenizerJSON)
	if err != nil {
		return nil, fmt.Errorf("tokenizer.json: %w", err)
	}
	frame := b.frame()
	if len(frame) != 2 {
		b.close()
		return nil, fmt.Errorf("tokenizer.json: adds %d special tokens to a text, want a start and an end token", len(frame))
	}
	return &Tokenizer{backend: b, start: frame[0], end: frame[1]}, nil
}

// Encode returns the ids of text between the start and end tokens. The text is cut so that there
// are at most maxTokens ids in all, but the two special ones are always there.
func (t *Tokenizer) Encode(text string, maxTokens int) []int32 {
	const bytesPerToken = 3 // a little under English prose, so that ids seldom grows
	limit := max(maxTokens, 2) - 1
	ids := make([]int32, 1, min(limit, len(text)/bytesPerToken+1)+1)
	ids[0] = t.start
	ids = t.backend.appendIDs(ids, text, limit)
	return append(ids[:min(len(ids), limit)], t.end)
}

// Close frees the tokenizer. No call may be running or follow.
func (t *Tokenizer) Close() { t.backend.close() }

func appendInt32[T int | uint32](dst []int32, ids []T) []int32 {
	for _, id := range ids {
		dst = append(dst, int32(id))
	}
	return dst
}
