package prose

import (
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/mtibben/confusables"
	"golang.org/x/text/unicode/norm"
)

const (
	keycap    = '\u20e3'
	hairSpace = '\u200a'
	// A browser shows what stands between these two backwards.
	rightToLeftOverride, popDirection = '\u202e', '\u202c'
	// maxDecomposition, in bytes, leaves whole the few characters that stand for a phrase.
	maxDecomposition = 8
)

// add folds one character, which stands at src[start:end].
func (f *folder) add(r rune, start, end int) {
	switch {
	case r == '\n' || r == '\r':
		f.newline()
	case r == popDirection:
		f.endOverride()
	case f.overridden != nil:
		f.overridden = append(f.overridden, char{r, int32(start), int32(end)})
	case r == rightToLeftOverride:
		f.overridden = chunk{}
	case r == ' ' || '\t' <= r && r <= '\f':
		f.space()
	case r < ' ' || r == 0x7f:
	case r < utf8.RuneSelf:
		f.chunk = append(f.chunk, char{r, int32(start), int32(end)})
	default:
		f.addUnicode(r, start, end)
	}
}

// endOverride adds overridden characters in the order in which they are shown. Their places are not
// reversed, so words stay in order and cover the same passage.
func (f *folder) endOverride() {
	reversed := f.overridden
	f.overridden = nil
	for i, c := range reversed {
		if r := reversed[len(reversed)-1-i].r; r != rightToLeftOverride {
			f.add(r, int(c.start), int(c.end))
		}
	}
}

func (f *folder) addUnicode(r rune, start, end int) {
	if ascii := asciiFor(r); ascii != "" {
		for _, a := range ascii {
			f.add(a, start, end)
		}
		return
	}
	if r == keycap && len(f.chunk) > 0 {
		f.chunk = f.chunk[:len(f.chunk)-1] // The digit before it is part of an emoji.
	}
	if invisible(r) {
		return
	}
	var encoded [utf8.UTFMax]byte
	parts := norm.NFKD.Properties(utf8.AppendRune(encoded[:0], r)).Decomposition()
	if 0 < len(parts) && len(parts) <= maxDecomposition && !keepsShape(r) {
		for _, part := range string(parts) {
			f.add(part, start, end)
		}
		return
	}
	switch {
	case unicode.IsLetter(r) || unicode.IsDigit(r):
		f.chunk = append(f.chunk, char{r, int32(start), int32(end)})
	case unicode.Is(unicode.Pd, r):
		f.add('-', start, end)
	case unicode.Is(unicode.Sc, r):
		f.add('$', start, end)
	default: // Spaces, emoji, bullets, arrows and the like.
		f.space()
	}
}

// asciiFor spells the characters that Unicode's decomposition leaves alone or gets wrong for prose.
func asciiFor(r rune) string {
	switch r {
	case '‘', '’', '‚', '‛', '′', '´', 'ʹ', 'ʻ', 'ʼ', 'ˈ', '‹', '›', '❛', '❜', 'ꞌ':
		return "'"
	case '“', '”', '„', '‟', '″', '«', '»', '❝', '❞', '「', '」':
		return `"`
	case '−', '⁃', '─', '━', '˗':
		return "-"
	case '。', '۔':
		return "."
	case '、', '،':
		return ","
	case '⁄', '∕':
		return "/"
	case '\u0085', '\u2028', '\u2029':
		return "\n"
	case '\u115f', '\u3164', '\uffa0', '™', 'ℹ', '‼', '⁉', '〰': // Blank letters, and emoji that decompose.
		return " "
	case 'ß', 'ẞ':
		return "ss"
	case 'æ', 'Æ':
		return "ae"
	case 'œ', 'Œ':
		return "oe"
	}
	return ""
}

// keepsShape reports the lunate sigmas, which pass for a c but decompose to a sigma that does not.
func keepsShape(r rune) bool { return r == 'ϲ' || r == 'Ϲ' }

func invisible(r rune) bool {
	return r == utf8.RuneError || r == hairSpace ||
		unicode.In(r, unicode.M, unicode.Cf, unicode.Cc, unicode.Other_Default_Ignorable_Code_Point)
}

// smallCapitals are A to Z. Unicode has no small capital X.
var smallCapitals = []rune("ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘꞯʀꜱᴛᴜᴠᴡxʏᴢ")

// lookAlikes holds, for the characters that have been met, one more than what lookAlike returns.
var lookAlikes [1 << 16]atomic.Int32

// lookAlike returns the lower-case ASCII letter that r passes for, in either case, or else 0.
func lookAlike(r rune) rune {
	if int(r) >= len(lookAlikes) {
		return findLookAlike(r)
	}
	if lookAlikes[r].Load() == 0 {
		lookAlikes[r].Store(findLookAlike(r) + 1)
	}
	return lookAlikes[r].Load() - 1
}

func findLookAlike(r rune) rune {
	for i, small := range smallCapitals {
		if r == small {
			return 'a' + rune(i)
		}
	}
	for _, form := range [...]rune{r, unicode.ToUpper(r), unicode.ToLower(r)} {
		skeleton := strings.TrimRightFunc(confusables.Skeleton(string(form)), unicode.IsMark)
		switch {
		case skeleton == "rn": // Unicode's table files m under rn, and capital I under l.
			return 'm'
		case skeleton == "l" && unicode.IsUpper(form) && form != 'Ł':
			return 'i'
		case len(skeleton) == 1 && isLetter(skeleton[0]):
			return rune(lower(skeleton[0]))
		}
	}
	return 0
}

// unmask puts Latin letters in place of their look-alikes in a run of letters, unless it is a word
// of another script. A word made of look-alikes alone goes with the words before it.
func (f *folder) unmask(run []char) {
	latin, other, ascii := false, false, true
	for _, c := range run {
		if c.r < utf8.RuneSelf {
			latin = latin || isLetter(byte(c.r))
			continue
		}
		ascii = false
		latin = latin || unicode.Is(unicode.Latin, c.r)
		other = other || lookAlike(c.r) == 0
	}
	if latin || other {
		f.otherScript = !latin
	}
	if ascii || f.otherScript {
		return
	}
	for i, c := range run {
		if c.r >= utf8.RuneSelf {
			if letter := lookAlike(c.r); letter != 0 {
				run[i].r = letter
			}
		}
	}
}

// ideograph reports the characters that are words by themselves.
func ideograph(r rune) bool {
	return r >= 0x2e80 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
}

func isLetter(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }
func isDigit(b byte) bool  { return '0' <= b && b <= '9' }
func isSpace(b byte) bool  { return b == ' ' || '\t' <= b && b <= '\r' }

func lower(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b | 0x20
	}
	return b
}
