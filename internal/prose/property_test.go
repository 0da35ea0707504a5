package prose_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/internal/testtext"
	"github.com/byline-gateway/byline/verdict"
)

func TestDisguisesChangeNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sometimes := func(swaps map[rune][]string) func(string) string {
		return func(text string) string {
			var b strings.Builder
			for _, r := range text {
				if choices := swaps[r]; choices != nil && random.IntN(2) == 0 {
					b.WriteString(choices[random.IntN(len(choices))])
				} else {
					b.WriteRune(r)
				}
			}
			return b.String()
		}
	}
	disguises := map[string]func(string) string{
		"case": strings.ToUpper,
		"look-alikes": sometimes(map[rune][]string{
			'a': {"а", "α", "á"}, 'c': {"с", "ϲ"}, 'e': {"е", "ｅ"}, 'i': {"і", "ı"}, 'o': {"о", "ο", "օ"}, 'p': {"р", "ρ"},
			's': {"ѕ"}, 'y': {"у"}, 'A': {"А", "Α"}, 'B': {"В"}, 'I': {"І", "Ι"}, 'M': {"М"}, 'N': {"Ν"}, 'T': {"Т", "Τ"},
		}),
		"invisible":  sometimes(map[rune][]string{'e': {"e\u200b", "\u200de", "e\x00"}, ' ': {" \u2060", "\u00ad "}}),
		"spacing":    sometimes(map[rune][]string{' ': {"  ", "\u00a0", "\u2003"}, ',': {" ,", ",\n", ",\r\n\r\n"}}),
		"typography": sometimes(map[rune][]string{'\'': {"’"}, '-': {"—", " – ", "--"}, ' ': {" 🙂 ", " ✅ "}}),
		"emphasis":   func(text string) string { return "## **" + strings.ReplaceAll(text, ", ", "**,\n- **") + "**" },
	}
	for _, text := range append(testtext.Human(t), testtext.Machine(t)...) {
		for _, markup := range markups {
			want := prose.Extract(text, markup).Text
			for name, disguise := range disguises {
				if got := prose.Extract(disguise(text), markup).Text; got != want {
					t.Fatalf("%s in %s:\n got %s\nwant %s", name, markup, got, want)
				}
			}
		}
	}
}

// The words that are kept from Markdown are those that are kept from the page that a reference
// implementation makes of it.
func TestMarkdownAgreesWithGoldmark(t *testing.T) {
	prefixes := []string{"", "", "", "> ", ">", "- ", "1. ", "7) ", "  ", "   ", "    "}
	contents := []string{
		"W", "W", "W W", "", "", "```", "````", "~~~", "# W", "---", "===", "W `W` W", "W ` W", "W [W](/u \"W\") W",
		"W ![W](/u) W", "W [W](W W) W", "W \\` W", "W <code>W</code> W", "W <!-- W --> W", "[W [W](/u) W](W)",
	}
	reference := goldmark.New(goldmark.WithRendererOptions(html.WithUnsafe()))
	names := func(text string, markup verdict.Markup) []string {
		words := strings.FieldsFunc(prose.Extract(text, markup).Text, func(r rune) bool { return !unicode.IsLetter(r) })
		return slices.DeleteFunc(words, func(word string) bool { return word[0] != 'w' })
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		var text string
		for range 1 + random.IntN(6) {
			for range random.IntN(3) {
				text += prefixes[random.IntN(len(prefixes))]
			}
			text += contents[random.IntN(len(contents))] + "\n"
		}
		for n := 0; strings.Contains(text, "W"); n++ {
			text = strings.Replace(text, "W", "w"+string(rune('a'+n%26)), 1)
		}
		var page strings.Builder
		if err := reference.Convert([]byte(text), &page); err != nil {
			t.Fatal(err)
		}
		if got, want := names(text, verdict.Markdown), names(page.String(), verdict.HTML); !slices.Equal(got, want) {
			t.Errorf("%q\n got %v\nwant %v from %q", text, got, want, page.String())
		}
	}
}

// hostile are units whose repetition makes parsers take quadratic time.
var hostile = []string{
	">", "> ", "- ", "- a\n ", "[", "]", "[a](", "[a](<", "[a](b \"", "![", "[a][", "*a ", "`a``", "<a ", "<a b='", "<b>", "</b>",
	"<blockquote>", "<p>\n\n", "a <!--", "[quote]", "[quote]\n", "[quote=", "[code]", "a[code]", "[/quote]", "x", "a.", "a@", "&", "&a",
	"\\", "я", "а", "\u200b", "\u202ea ", "\ufdfa", "(", "\r", "1. ", ":a: ",
}

func FuzzExtract(f *testing.F) {
	for i, unit := range hostile {
		f.Add(strings.Repeat(unit, 50)+" it 's a [b](c) <i hidden>word</i>", uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, markup uint8) {
		checkShape(t, text, markups[int(markup)%len(markups)])
		prose.Extract(text, verdict.Plain).English()
	})
}

func TestAnyTextGivesWellFormedProse(t *testing.T) {
	pieces := slices.Concat(hostile, strings.Fields(`' " n't s . , 3 ) ! $ İ ½ ǅ ſ 你 ℃ &#0; &NewLine; &fjlig; :// www </p> --> <!-- ~~~ # =
		[b] [/code] [size=0] (/u) [a]: <i/hidden> <script> </`), []string{" ", "\t", "\n", "\n\n", "\xff", "\u202c", "\u20e3", "```"})
	random := rand.New(rand.NewPCG(5, 6))
	for i := range 20_000 {
		var text strings.Builder
		for range random.IntN(40) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		checkShape(t, text.String(), markups[i%len(markups)])
	}
}

func checkShape(t *testing.T, text string, markup verdict.Markup) {
	p := prose.Extract(text, markup)
	words := make([]string, len(p.Words))
	previous := int32(0)
	for i, word := range p.Words {
		words[i] = p.Slice(i, i+1)
		if word.Start < previous || word.End <= word.Start || int(word.End) > len(text) {
			t.Fatalf("word %q is at %d to %d, after %d, in %q", words[i], word.Start, word.End, previous, text)
		}
		previous = word.Start
		if len(words[i]) > 44 || strings.ContainsFunc(words[i], func(r rune) bool { return r <= ' ' }) ||
			!strings.ContainsFunc(words[i], func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			t.Fatalf("%q is no word, in %q", words[i], text)
		}
	}
	if p.Text != strings.Join(words, " ") || p.Text != strings.ToLower(p.Text) || !utf8.ValidString(p.Text) {
		t.Fatalf("%q is not the lower-case words %q", p.Text, words)
	}
}

func BenchmarkPost(b *testing.B) {
	texts := testtext.Machine(b)
	text := strings.Join(strings.Fields(texts[0] + " " + texts[1])[:150], " ")
	for _, markup := range markups {
		b.Run(string(markup), func(b *testing.B) {
			for b.Loop() {
				prose.Extract(text, markup).English()
			}
		})
	}
}

// BenchmarkHostile reads, in every markup, the largest text that is scored and a tenth of it. The
// bytes a second should be about the same for both.
func BenchmarkHostile(b *testing.B) {
	shapes := map[string]func(size int) string{
		"tags with one end": func(size int) string { return strings.Repeat("[b ", size/3-1) + "=](" },
		"many attributes": func(size int) string {
			tag := []byte("<a")
			for i := int64(0); len(tag) < size/2-8; i++ {
				tag = strconv.AppendInt(append(tag, ' '), i, 36)
			}
			return string(tag) + ">" + strings.Repeat("<b a>", size/10)
		},
	}
	for _, unit := range hostile {
		shapes[unit] = func(size int) string { return strings.Repeat(unit, size/len(unit)) }
	}
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		for _, size := range []int{verdict.MaxTextBytes / 10, verdict.MaxTextBytes} {
			text := shapes[name](size)
			b.Run(name+"/"+strconv.Itoa(size), func(b *testing.B) {
				b.ReportAllocs()
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					for _, markup := range markups {
						prose.Extract(text, markup).English()
					}
				}
			})
		}
	}
}
