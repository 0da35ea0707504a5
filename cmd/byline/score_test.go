package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/byline-gateway/byline/internal/testtext"
	"github.com/byline-gateway/byline/verdict"
)

func TestScoreCommand(t *testing.T) {
	machine := testtext.Machine(t)[7]
	text := writeFile(t, "post.txt", "<blockquote>"+machine+"</blockquote>")
	rows := writeFile(t, "posts.jsonl", `{"id":1,"text":"`+machine+`"}`+"\n{broken\n"+`{"id":3,"text":"hello"}`+"\n")

	for _, c := range []struct {
		args   []string
		code   int
		expect string
	}{
		{[]string{text}, 0, "too_short"},
		{[]string{"--markup=plain", text}, 0, "flagged"},
		{[]string{rows}, exitBadRows, "flagged unreadable too_short"},
		{[]string{filepath.Join(t.TempDir(), "missing.csv")}, exitFailure, ""},
		{[]string{"--llm-url=localhost", text}, exitFailure, ""},
		{[]string{"--suspect-rate=0.5", text}, exitUsage, ""},
	} {
		code, printed := runCommand(t, append([]string{"score", "--json"}, c.args...)...)
		var got []string
		for line := range strings.Lines(printed) {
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
