package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/byline-gateway/byline/internal/testtext"
	"github.com/byline-gateway/byline/verdict"
)

func TestScoreCommand(t *testing.T) {
	dir := t.TempDir()
	write := func(name, content string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	machine := testtext.Machine(t)[7]
	text := write("post.txt", "<blockquote>"+machine+"</blockquote>")
	rows := write("posts.jsonl", `{"id":1,"text":"`+machine+`"}`+"\n{broken\n"+`{"id":3,"text":"hello"}`+"\n")

	for _, c := range []struct {
		args   []string
		code   int
		expect string
	}{
		{[]string{text}, 0, "too_short"},
		{[]string{"--markup=plain", text}, 0, "flagged"},
		{[]string{rows}, 3, "flagged unreadable too_short"},
		{[]string{filepath.Join(dir, "missing.csv")}, exitFailure, ""},
		{[]string{"--llm-url=localhost", text}, exitFailure, ""},
		{[]string{"--suspect-rate=0.5", text}, exitUsage, ""},
	} {
		out, err := os.Create(filepath.Join(dir, "out"))
		if err != nil {
			t.Fatal(err)
		}
		stdout := os.Stdout
		os.Stdout = out
		code := run(t.Context(), append([]string{"score", "--json"}, c.args...))
		os.Stdout = stdout
		printed, err := os.ReadFile(out.Name())
		if out.Close(); err != nil {
			t.Fatal(err)
		}
		var got []string
		for line := range strings.Lines(string(printed)) {
			var v verdict.Verdict
			if err := json.Unmarshal([]byte(line), &v); err != nil {
				t.Fatal(err)
			}
			if v.Flagged() {
				v.Reason = "flagged"
			}
			got = append(got, string(v.Reason))
		}
		if code != c.code || strings.Join(got, " ") != c.expect {
			t.Errorf("%v: exit code %d and %q, want %d and %q", c.args, code, got, c.code, c.expect)
		}
	}
}
