package tokenize

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxWordBytes is more than WordPiece's longest word, past which any word is the unknown token.
const maxWordBytes = 512

// appendWords appends the ids of text until there are limit or more in all. WordPiece takes each
// word by itself, so the library is needed only for those that are not plainly in the vocabulary.
// That is many times faster than either library alone, and the pure-Go one is quadratic.
func (t *Tokenizer) appendWords(ids []int32, text string, limit int) []int32 {
	for text != "" && len(ids) < limit {
		end := strings.IndexFunc(text, endsWord)
		switch end {
		case -1:
			end = len(text)
		case 0:
			_, end = utf8.DecodeRuneInString(text)
		}
		word := text[:end]
		if id, ok := t.words[word]; ok && !strings.ContainsFunc(word, mayBeNormalised) {
			ids = append(ids, int32(id))
		} else {
			ids = t.library.appendIDs(ids, word[:min(end, maxWordBytes)])
		}
		text = strings.TrimLeft(text[end:], " ")
	}
	return ids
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
