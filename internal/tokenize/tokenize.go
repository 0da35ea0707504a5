// Package tokenize turns prose into an encoder's token ids, as a Hugging Face tokenizer.json says.
//
// With the build tag "tokenizers" the work is done by Hugging Face's own Rust library. Without it,
// a pure-Go library gives the same ids for BERT's WordPiece, the only kind that it accepts.
package tokenize

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/gomlx/go-huggingface/tokenizers/hftokenizer"
)

// library is a tokenizer library that has read a tokenizer.json.
type library interface {
	// appendIDs appends the ids of text, without special tokens.
	appendIDs(ids []int32, text string) []int32
	// frame returns the special tokens around an empty text.
	frame() []int32
	close()
}

// spec is a tokenizer.json, as written and as parsed.
type spec struct {
	hftokenizer.TokenizerJSON
	file []byte
}

func (s *spec) isWordPiece() bool {
	return s.Normalizer != nil && s.Normalizer.Type == "BertNormalizer" &&
		s.PreTokenizer != nil && s.PreTokenizer.Type == "BertPreTokenizer" && len(s.Model.Merges) == 0
}

// Tokenizer is safe for concurrent use.
type Tokenizer struct {
	library library
	// words is a WordPiece vocabulary, or nil for any other kind of tokenizer.
	words      map[string]int
	start, end int32
}

// New reads a tokenizer.json. Its truncation and padding are ignored, and the names of special
// tokens, such as [SEP], are ordinary text.
func New(tokenizerJSON []byte) (*Tokenizer, error) {
	t, err := newTokenizer(tokenizerJSON, openLibrary)
	if err != nil {
		return nil, fmt.Errorf("tokenizer.json: %w", err)
	}
	return t, nil
}

func newTokenizer(file []byte, open func(*spec) (library, error)) (*Tokenizer, error) {
	s := &spec{file: file}
	if err := json.Unmarshal(file, &s.TokenizerJSON); err != nil {
		return nil, err
	}
	if len(s.Model.Vocab) == 0 {
		return nil, errors.New("has no vocabulary")
	}
	// The Rust library would end the process at the first word that it does not know.
	if _, known := s.Model.Vocab[s.Model.UnkToken]; s.isWordPiece() && !known {
		return nil, fmt.Errorf("has the unknown token %q, which is not in its vocabulary", s.Model.UnkToken)
	}
	lib, err := open(s)
	if err != nil {
		return nil, err
	}
	frame := lib.frame()
	if len(frame) != 2 {
		lib.close()
		return nil, fmt.Errorf("adds %d special tokens to a text, not a start and an end token", len(frame))
	}
	t := &Tokenizer{library: lib, start: frame[0], end: frame[1]}
	if s.isWordPiece() {
		t.words = s.Model.Vocab
	}
	return t, nil
}

// Encode returns the ids of text between the start and end tokens. The text is cut so that there
// are at most maxTokens ids in all, but the two special ones are always there.
func (t *Tokenizer) Encode(text string, maxTokens int) []int32 {
	const bytesPerToken = 3 // a little under English prose, so that ids seldom grows
	limit := max(maxTokens, 2) - 1
	ids := make([]int32, 1, min(limit, len(text)/bytesPerToken+1)+1)
	ids[0] = t.start
	if t.words != nil {
		ids = t.appendWords(ids, text, limit)
	} else {
		ids = t.library.appendIDs(ids, text)
	}
	return append(ids[:min(len(ids), limit)], t.end)
}

// Close frees the tokenizer. No call may be running or follow.
func (t *Tokenizer) Close() { t.library.close() }

func appendInt32[T int | uint32](dst []int32, ids []T) []int32 {
	for _, id := range ids {
		dst = append(dst, int32(id))
	}
	return dst
}
