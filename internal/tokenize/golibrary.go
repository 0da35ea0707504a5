package tokenize

import (
	"errors"
	"strings"
	"unicode"

	"github.com/gomlx/go-huggingface/tokenizers/api"
	"github.com/gomlx/go-huggingface/tokenizers/hftokenizer"
)

// goLibrary is in both builds, so that one test can compare it with the Rust library.
type goLibrary struct {
	tokenizer *hftokenizer.Tokenizer
	special   []int32
}

func openGoLibrary(s *spec) (library, error) {
	if !s.isWordPiece() {
		return nil, errors.New("is not BERT's WordPiece, the only kind that the pure-Go tokenizer gets right: " +
			"install cargo and run `make build` for the Rust tokenizer")
	}
	s.Model.Type = "WordPiece" // Older files, such as bert-base-uncased's, leave it out.
	tokenizer, err := hftokenizer.NewFromStruct(nil, &s.TokenizerJSON)
	if err != nil {
		return nil, err
	}
	lib := &goLibrary{tokenizer: tokenizer, special: appendInt32(nil, tokenizer.Encode(""))}
	return lib, tokenizer.With(api.EncodeOptions{AddSpecialTokens: false})
}

func (l *goLibrary) appendIDs(ids []int32, text string) []int32 {
	return appendInt32(ids, l.tokenizer.Encode(strings.Map(dropInvisible, text)))
}

// dropInvisible removes what Hugging Face removes or takes for a space, and this library keeps.
func dropInvisible(r rune) rune {
	if r > unicode.MaxASCII && unicode.In(r, unicode.Cf, unicode.Co, unicode.Zl, unicode.Zp) {
		return -1
	}
	return r
}

func (l *goLibrary) frame() []int32 { return l.special }

func (l *goLibrary) close() {}
