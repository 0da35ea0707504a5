//go:build tokenizers

package tokenize

import (
	"encoding/json"
	"strings"

	"github.com/daulet/tokenizers"
)

// Backend names the tokenizer library that this build uses.
const Backend = "Rust"

type rustLibrary struct{ tokenizer *tokenizers.Tokenizer }

func openLibrary(s *spec) (library, error) {
	var parts map[string]json.RawMessage
	if err := json.Unmarshal(s.file, &parts); err != nil {
		return nil, err
	}
	parts["truncation"], parts["padding"] = nil, nil
	file, err := json.Marshal(parts)
	if err != nil {
		return nil, err
	}
	tokenizer, err := tokenizers.FromBytes(file, tokenizers.WithEncodeSpecialTokens())
	return rustLibrary{tokenizer}, err
}

// appendIDs first removes NUL, at which the library would stop, and invalid UTF-8, for which it
// would return nothing.
func (l rustLibrary) appendIDs(ids []int32, text string) []int32 {
	text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "")
	return appendInt32(ids, l.tokenizer.EncodeWithOptions(text, false).IDs)
}

func (l rustLibrary) frame() []int32 {
	return appendInt32(nil, l.tokenizer.EncodeWithOptions("", true).IDs)
}

func (l rustLibrary) close() { _ = l.tokenizer.Close() }
