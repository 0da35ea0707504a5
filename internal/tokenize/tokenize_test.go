package tokenize

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/byline-gateway/byline/internal/bundle"
	"github.com/byline-gateway/byline/internal/prose"
	"github.com/byline-gateway/byline/internal/testtext"
	"github.com/byline-gateway/byline/verdict"
)

// wordPiece asks for truncation and padding, which must not be heeded.
const wordPiece = `{
	"version": "1.0",
	"truncation": {"max_length": 4, "strategy": "LongestFirst", "stride": 0},
	"padding": {"strategy": {"Fixed": 40}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "[UNK]"},
	"added_tokens": [{"id": 2, "special": true, "content": "[SEP]", "single_word": false, "lstrip": false, "rstrip": false, "normalized": false}],
	"normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "strip_accents": null, "lowercase": true},
	"pre_tokenizer": {"type": "BertPreTokenizer"},
	"post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
	"model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100,
		"vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "cat": 3, "##s": 4, ",": 5, "cafe": 6, "[": 7, "]": 8, "sep": 9, "猫": 10, "Cat": 11}}
}`

const byteLevelBPE = `{
	"version": "1.0",
	"added_tokens": [{"id": 0, "special": true, "content": "<s>", "single_word": false, "lstrip": false, "rstrip": false, "normalized": false}],
	"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true},
	"post_processor": {"type": "RobertaProcessing", "cls": ["<s>", 0], "sep": ["</s>", 1], "trim_offsets": true, "add_prefix_space": false},
	"model": {"type": "BPE", "merges": ["a t", "Ġ at"],
		"vocab": {"<s>": 0, "</s>": 1, "a": 2, "t": 3, "Ġ": 4, "at": 5, "Ġat": 6, "<": 7, "s": 8, ">": 9}}
}`

func mustOpen(tb testing.TB, file []byte, open func(*spec) (library, error)) *Tokenizer {
	tb.Helper()
	t, err := newTokenizer(file, open)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(t.Close)
	return t
}

func shippedTokenizer(tb testing.TB) []byte {
	tb.Helper()
	b, err := bundle.Load("")
	if err != nil {
		tb.Fatal(err)
	}
	return b.Tokenizer
}

func posts(tb testing.TB) []string {
	tb.Helper()
	texts := slices.Concat(testtext.Human(tb), testtext.Machine(tb))
	for i, text := range texts {
		texts[i] = prose.Extract(text, verdict.Plain).Text
	}
	return texts
}

func TestEncode(t *testing.T) {
	tokenizer := mustOpen(t, []byte(wordPiece), openLibrary)
	var running sync.WaitGroup
	for _, test := range []struct {
		name, text string
		maxTokens  int
		want       []int32
	}{
		{"nothing", "", 9, []int32{1, 2}},
		{"pieces and punctuation", " cats,cat \n dog", 9, []int32{1, 3, 4, 5, 3, 0, 2}},
		{"case and accents", "Cat CAFÉ", 9, []int32{1, 3, 6, 2}},
		{"ideographs", "cat猫猫", 9, []int32{1, 3, 10, 10, 2}},
		{"a special token's name", "[SEP]", 9, []int32{1, 7, 9, 8, 2}},
		{"NUL, invalid UTF-8 and invisible letters", "c\x00at ca\xfft c\u200bat", 9, []int32{1, 3, 3, 3, 2}},
		{"an endless word", strings.Repeat("cat", 100_000) + " cat", 9, []int32{1, 0, 3, 2}},
		{"a cut inside a word", "cat cats", 4, []int32{1, 3, 3, 2}},
		{"no room", "cat", 0, []int32{1, 2}},
	} {
		running.Go(func() {
			if got := tokenizer.Encode(test.text, test.maxTokens); !slices.Equal(got, test.want) {
				t.Errorf("%s: got %v, want %v", test.name, got, test.want)
			}
		})
	}
	running.Wait()
}

func TestBadFilesAreRefused(t *testing.T) {
	for file, want := range map[string]string{
		"":   "JSON",
		"{}": "no vocabulary",
		strings.Replace(wordPiece, `"post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},`, "", 1): "0 special tokens",
		strings.Replace(wordPiece, `"[UNK]": 0,`, "", 1): "unknown token",
	} {
		if _, err := New([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one that says %q", err, want)
		}
	}
}

func TestPureGoRefusesBPE(t *testing.T) {
	if _, err := newTokenizer([]byte(byteLevelBPE), openGoLibrary); err == nil || !strings.Contains(err.Error(), "make build") {
		t.Errorf("got error %v, want one that names the fix", err)
	}
}

func TestShippedVocabulary(t *testing.T) {
	got := mustOpen(t, shippedTokenizer(t), openLibrary).Encode("hello, world! tokenizers", 16)
	if want := []int32{101, 7592, 1010, 2088, 999, 19204, 17629, 2015, 102}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func BenchmarkEncode(b *testing.B) {
	texts := posts(b)
	for _, way := range []string{"by word", "library alone"} {
		tokenizer := mustOpen(b, shippedTokenizer(b), openLibrary)
		if way == "library alone" {
			tokenizer.words = nil
		}
		b.Run(way, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				tokenizer.Encode(texts[i%len(texts)], 512)
			}
		})
	}
}

func TestAFileThatNamesNoModelTypeStillSplitsWords(t *testing.T) {
	untyped := strings.Replace(wordPiece, `"type": "WordPiece", `, "", 1)
	if got := mustOpen(t, []byte(untyped), openLibrary).Encode("cats", 9); !slices.Equal(got, []int32{1, 3, 4, 2}) {
		t.Errorf("got %v", got)
	}
}
