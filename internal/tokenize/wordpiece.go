package tokenize

import (
	"encoding/json"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gomlx/go-huggingface/tokenizers/api"
	"github.com/gomlx/go-huggingface/tokenizers/hftokenizer"
)

// maxWordBytes is more than WordPiece's longest word, past which any word is the unknown token.
const maxWordBytes = 512

// wordPiece is the pure-Go tokenizer. Its library takes quadratic time, so it is given one word at
// a time, and only those that are not plainly in the vocabulary.
type wordPiece struct {
	library    *hftokenizer.Tokenizer
	vocabulary map[string]int
	special    []int32
}

func newWordPiece(tokenizerJSON []byte) (*wordPiece, error) {
	var spec hftokenizer.TokenizerJSON
	if err := json.Unmarshal(tokenizerJSON, &spec); err != nil {
		return nil, err
	}
	if len(spec.Model.Vocab) == 0 {
		return nil, errors.New("has no vocabulary")
	}
	if spec.Normalizer == nil || spec.Normalizer.Type != "BertNormalizer" || len(spec.Model.Merges) > 0 ||
		spec.PreTokenizer == nil || spec.PreTokenizer.Type != "BertPreTokenizer" {
		return nil, errors.New("is not BERT's WordPiece, the only kind that the pure-Go tokenizer gets right: " +
			"install cargo and run `make build` for the Rust tokenizer")
	}
	spec.AddedTokens = nil
	library, err := hftokenizer.NewFromStruct(nil, &spec)
	if err != nil {
		return nil, err
	}
	w := &wordPiece{library: library, vocabulary: spec.Model.Vocab, special: appendInt32(nil, library.Encode(""))}
	return w, library.With(api.EncodeOptions{AddSpecialTokens: false})
}

// appendIDs appends the ids of text, and may stop once there are limit in all.
func (w *wordPiece) appendIDs(ids []int32, text string, limit int) []int32 {
	for text != "" && len(ids) < limit {
		if text[0] == ' ' {
			text = text[1:]
			continue
		}
		end := strings.IndexFunc(text, endsWord)
		switch end {
		case -1:
			end = len(text)
		case 0:
			_, end = utf8.DecodeRuneInString(text)
		}
		ids = w.appendWord(ids, text[:end])
		text = text[end:]
	}
	return ids
}

func (w *wordPiece) appendWord(ids []int32, word string) []int32 {
	if id, ok := w.vocabulary[word]; ok && !strings.ContainsFunc(word, mayBeNormalised) {
		return append(ids, int32(id))
	}
	word = strings.Map(dropInvisible, word)
	return appendInt32(ids, w.library.Encode(word[:min(len(word), maxWordBytes)]))
}

// endsWord reports whether BERT never joins r to its neighbours.
func endsWord(r rune) bool {
	if 'a' <= r && r <= 'z' {
		return false
	}
	if r < utf8.RuneSelf {
		return r == ' ' || r == '\n' || r == '\t' || r == '\r' || unicode.IsPunct(r) || unicode.IsSymbol(r)
	}
	return unicode.In(r, unicode.Z, unicode.P) || unicode.Is(unicode.Unified_Ideograph, r)
}

func mayBeNormalised(r rune) bool { return r <= ' ' || r > '~' || 'A' <= r && r <= 'Z' }

// dropInvisible removes what Hugging Face removes or takes for a space, and the Go library keeps.
func dropInvisible(r rune) rune {
	if unicode.In(r, unicode.Cf, unicode.Co, unicode.Zl, unicode.Zp) {
		return -1
	}
	return r
}

// frame returns the ids of an empty text.
func (w *wordPiece) frame() []int32 { return w.special }

func (w *wordPiece) close() {}
