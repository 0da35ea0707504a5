package dataset

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func write(tb testing.TB, folder, name, content string) string {
	tb.Helper()
	path := filepath.Join(folder, name)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		tb.Fatal(err)
	}
	return path
}

func gzipped(content string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(content)) // a buffer takes everything
	_ = w.Close()
	return packed.String()
}

var folderOfPath = regexp.MustCompile(`^[^:]*/`)

// describe gives a line for each record, bad row and other error.
func describe(records iter.Seq2[Record, error], show func(Record) string) (lines []string) {
	for record, err := range records {
		var bad *RowError
		switch {
		case errors.As(err, &bad):
			lines = append(lines, fmt.Sprintf("bad %d: %v", bad.Line, bad.Err))
		case err != nil:
			lines = append(lines, "stop: "+folderOfPath.ReplaceAllString(err.Error(), ""))
		default:
			lines = append(lines, show(record))
		}
	}
	return lines
}

func lineAndText(r Record) string { return fmt.Sprintf("%d %s.", r.Line, r.Text) }

func expectStarts(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got  %.200q\nwant %q", got, want)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const table = "id,text,label\n1,\"café, \"\"hot\"\"\nand sweet\",human\n2,tea,machine\n"
	const lines = `{"id": 1, "text": "caf\u00e9, \"hot\"\nand sweet", "label": "human"}` + "\n" + `{"ID": "2", "Text": "tea", "label": 1, "x": [{}]}`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(table)
	separated := func(by string) string { return strings.NewReplacer(", ", ", ", ",", by).Replace(table) }
	for name, content := range map[string]string{
		"plain.csv":       table,
		"no extension":    table,
		"semicolons.csv":  separated(";"),
		"tabs.txt":        separated("\t"),
		"bom.csv":         "\uFEFF" + table,
		"utf16.csv":       utf16,
		"crlf.csv":        strings.ReplaceAll(table, "\n", "\r\n"),
		"capitals.CSV":    strings.Replace(table, "id,text,label", "ID, Text ,LABEL,,", 1),
		"empty rows.csv":  strings.Replace(table, "\n2", "\n\n,,\n \n2", 1) + "\n\n",
		"title.csv":       "sep=,\nText\nOur \"posts,,\n\n" + table,
		"joined.csv":      strings.Replace(table, "\n2", "\n\uFEFFid,text,label\n2", 1),
		"packed.csv.gz":   gzipped(table),
		"plain.jsonl":     lines,
		"lines.json":      lines,
		"windows.jsonl":   "\uFEFF\r\n" + strings.ReplaceAll(lines, "\n", "\r\n\r\n"),
		"packed.jsonl.gz": gzipped(lines),
		"array.json":      "[" + strings.ReplaceAll(lines, "\n", ",\n") + "]",
		"indented":        strings.ReplaceAll(lines, `{"`, "{\n  \""),
	} {
		t.Run(name, func(t *testing.T) {
			got := describe(ReadStrict(write(t, t.TempDir(), name, content)), func(r Record) string { return r.ID + "|" + r.Text + "|" + r.Label })
			expectStarts(t, got, []string{"1|café, \"hot\"\nand sweet|human", "2|tea|machine"})
		})
	}
}

func TestBadRowsAndFiles(t *testing.T) {
	endless := strings.Repeat("x", maxRowBytes+1)
	for name, test := range map[string]struct {
		content string
		want    []string
	}{
		"rows.jsonl": {
			"{\"text\": \"a\n\n[1]\n{\"id\": 1}\n{\"text\": \"\xe9\"}\n{\"text\": \"a\"}{}\n{\"text\": null}\n{\"text\": \"\\ud83d\\u0000\"}\n" + endless + "\n{\"text\": \"z\"}",
			[]string{
				"bad 1: the row is bad JSON", "bad 3: the row is not a JSON object", `bad 4: the row has no "text"`, "bad 5: the row is not UTF-8",
				"bad 6: the row goes on", "7 .", "8 \uFFFD\x00.", "bad 9: the row is longer", "10 z.",
			},
		},
		"rows.csv": {
			"id,text\n1,\"open\n\n2,b\n3,a 5\" disk\n4,x,y\n5\n6,\xe9\n7,\n8,\"never closed\n9,z",
			[]string{
				"bad 2: the row has a quote", "4 b.", `5 a 5" disk.`, "bad 6: the row has 3 cells", "bad 7: the row has 1 cells",
				"bad 8: the row is not UTF-8", "9 .", "bad 10: the row has a quote", "11 z.",
			},
		},
		"long.csv":     {"text\n" + endless + "\nz", []string{"bad 2: the row is longer", "3 z."}},
		"array.json":   {"[\n{\"text\":\n\"a\"},\n7,\n{\"text\": \"b\"},\n{\"te", []string{"2 a.", "bad 4", "5 b.", "stop: array.json: cannot be read as JSON after line 5"}},
		"unnamed.csv":  {"id,words\n1,a\n", []string{`stop: unnamed.csv: has no header with a "text" column`}},
		"twice.csv":    {"text,Text\na,b\n", []string{"stop: twice.csv: has two columns named"}},
		"mac.csv":      {"text,id\ra,1\r", []string{"stop: mac.csv: ends its lines in CR"}},
		"indented.csv": {"id,text\n1,    code", []string{"2     code."}},
		"spaced.csv":   {"id, text\n1, \"a, b\"", []string{"2 a, b."}},
		"header.csv":   {"id,text", nil},
		"sheet.xlsx":   {"PK\x03\x04", []string{"stop: sheet.xlsx: is a zip archive"}},
		"cut.jsonl.gz": {gzipped("{\"text\": \"a\"}\n")[:20], []string{"stop: cut.jsonl.gz: unexpected EOF"}},
		"post.txt":     {"Mind, body, soul\n{\"a\"}\n", []string{"1 Mind, body, soul\n{\"a\"}\n."}},
		"empty.txt":    {"", []string{"1 ."}},
		"latin.txt":    {"caf\xe9", []string{"bad 1: the row is not UTF-8"}},
	} {
		t.Run(name, func(t *testing.T) {
			expectStarts(t, describe(Read(write(t, t.TempDir(), name, test.content)), lineAndText), test.want)
		})
	}
}

func TestPublishedFormats(t *testing.T) {
	for name, test := range map[string]struct {
		content string
		want    []string
	}{
		"hc3.jsonl": {
			`{"id": "7", "question": "why?", "human_answers": ["a", "b"], "chatgpt_answers": ["c"]}`,
			[]string{"7-human-1 a human human why?", "7-human-2 b human human why?", "7-chatgpt-1 c machine gpt why?"},
		},
		"daigt.csv": {
			"text,label,prompt_name,source,RDizzl3_seven\na,0,Cars,persuade_corpus,True\nb,1,Cars,llama2_chat,False\nc,1,Venus,moth,True\n",
			[]string{" a human human Cars", " b machine llama Cars", " c machine  Venus"},
		},
		"semeval.jsonl": {
			`{"id": 0, "text": "a", "model": "human", "label": 0}
			{"id": 1, "text": "b", "model": "davinci", "label": 3}
			{"id": 2, "text": "c", "model": "bloomz", "label": 4}`,
			[]string{"0 a human human ", "1 b machine gpt ", "2 c machine other "},
		},
		"discourse.csv": {"id,cooked,raw,title\n5,<p>a</p>,a,Hello\n", []string{"5 a   Hello"}},
		"wordpress.csv": {"comment_ID,comment_content,post_title\n5,a,Hello\n", []string{"5 a   Hello"}},
	} {
		t.Run(name, func(t *testing.T) {
			groups := map[string]string{}
			got := describe(ReadStrict(write(t, t.TempDir(), name, test.content)), func(r Record) string {
				key := cmp.Or(r.Prompt, r.Text)
				for other, group := range groups {
					if (other == key) != (group == r.Group) {
						t.Errorf("%q has group %q, and %q has %q", key, r.Group, other, group)
					}
				}
				groups[key] = r.Group
				return strings.Join([]string{r.ID, r.Text, r.Label, r.Family, r.Prompt}, " ")
			})
			if !slices.Equal(got, test.want) {
				t.Errorf("got  %q\nwant %q", got, test.want)
			}
		})
	}
}

func TestOnlyStrictReadingMindsLabelsAndDates(t *testing.T) {
	path := write(t, t.TempDir(), "a.csv", "text,label,date\na,spam,\nb,3,\nc,human,01/02/2020\nd,human,43861\ne,,NULL\n")
	expectStarts(t, describe(Read(path), lineAndText), []string{"2 a", "3 b", "4 c", "5 d", "6 e"})
	expectStarts(t, describe(ReadStrict(path), lineAndText), []string{
		`bad 2: the row has the label "spam"`, `bad 3: the row has the label "3"`,
		"4 c", `bad 5: the row has the date "43861"`, "6 e",
	})
}

func TestDates(t *testing.T) {
	want := time.Date(2021, time.March, 14, 15, 9, 0, 0, time.UTC)
	for _, value := range []string{
		"2021-03-14T15:09:00.000Z", "2021-03-14 15:09:00 UTC", "2021-03-14 15:09:00", "2021-03-14 16:09:00+01", "2021-03-14T10:09:00-05:00",
		"Sun, 14 Mar 2021 15:09:00 +0000", "14.03.2021 15:09", "3/14/2021 3:09 PM", "14/03/2021 15:09", "1615734540", "1615734540000",
	} {
		if got, err := parseDate(value); err != nil || !got.Equal(want) {
			t.Errorf("%q: got %v and error %v", value, got, err)
		}
	}
}

func TestADateThatCouldBeTwoDaysIsTheLaterOne(t *testing.T) {
	want := time.Date(2022, time.December, 3, 0, 0, 0, 0, time.UTC)
	for _, value := range []string{"12/3/2022", "03/12/2022", "3-12-2022", "12/3/22 0:00"} {
		if got, err := parseDate(value); err != nil || !got.Equal(want) {
			t.Errorf("%q: got %v and error %v", value, got, err)
		}
	}
}

func TestFoldersAndStandardInput(t *testing.T) {
	folder := t.TempDir()
	for name, content := range map[string]string{"b/c.csv": "text\nc", "a.txt": "a", "README.md": "no", ".git/d.txt": "no"} {
		write(t, folder, name, content)
	}
	in, err := os.Open(write(t, t.TempDir(), "in", gzipped(`{"text": "piped"}`)))
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	os.Stdin = in

	show := func(r Record) string { return filepath.Base(r.File) + " " + r.Text }
	expectStarts(t, describe(Read(folder, "-"), show), []string{"a.txt a", "c.csv c", "stdin piped"})
	expectStarts(t, describe(Read(folder, filepath.Join(folder, "typo")), show), []string{"stop: typo: no such file"})
	expectStarts(t, describe(Read(t.TempDir()), show), []string{"stop: "})
	for _, err := range Read(folder) {
		if err != nil {
			t.Error(err)
		}
		break // the runtime panics if Read goes on
	}
}

func TestAnyTextSurvivesEitherFormat(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "text", " ", ",", ";", "\t", `"`, "\n", `\`, "é", "😀", "\x00", "{", strings.Repeat("x", 5000)}
	var table, lines bytes.Buffer
	rows := [][]string{{"id", "text"}}
	var want []string
	for i := range 300 {
		text := ""
		for range random.IntN(12) {
			text += pieces[random.IntN(len(pieces))]
		}
		rows, want = append(rows, []string{fmt.Sprint(i), text}), append(want, text)
		if err := json.NewEncoder(&lines).Encode(map[string]string{"text": text}); err != nil {
			t.Fatal(err)
		}
	}
	if err := csv.NewWriter(&table).WriteAll(rows); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{"a.csv": table.String(), "a.jsonl": lines.String()} {
		if got := describe(Read(write(t, t.TempDir(), name, content)), func(r Record) string { return r.Text }); !slices.Equal(got, want) {
			t.Errorf("%s: the texts changed", name)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	text := strings.Repeat(`some words of a post.\n`, 40)
	for name, content := range map[string]string{
		"a.jsonl": strings.Repeat(`{"id": "1", "label": "human", "created": "2021-03-14 15:09:00", "text": "`+text+"\"}\n", 10_000),
		"a.csv":   "id,label,created,text\n" + strings.Repeat(`1,human,2021-03-14 15:09:00,"`+text+"\"\n", 10_000),
	} {
		path := write(b, b.TempDir(), name, content)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(content)))
			for b.Loop() {
				for _, err := range Read(path) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
