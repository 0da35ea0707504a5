// Package testtext gives tests posts of known authorship, of 80 to 250 words each, on one line and
// without markup.
package testtext

import (
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// humanComments are comments in Go's source that people wrote before LLMs could, by their openings.
var humanComments = []struct{ file, opening string }{
	{"net/http/server.go", "We were past the end of the previous request's body"},
	{"runtime/proc.go", "In order to avoid needing heavy lifting here"},
	{"time/time.go", "The presentation computations - year, month, minute"},
	{"runtime/stack.go", "Be conservative about where we preempt."},
	{"runtime/mgc.go", "To avoid requesting more OS memory while there are unswept"},
	{"time/time.go", "The calendar runs on an exact 400 year cycle"},
	{"runtime/proc.go", "The main expense here is the call to signalstack"},
	{"internal/sync/mutex.go", "Mutex can be in 2 modes of operations"},
}

//go:embed testdata/machine.txt
var machine string

var goroot = sync.OnceValues(func() ([]byte, error) { return exec.Command("go", "env", "GOROOT").Output() })

// Human returns eight texts that people wrote, read from the Go distribution.
func Human(tb testing.TB) []string {
	tb.Helper()
	root, err := goroot()
	if err != nil {
		tb.Fatalf("finding the Go distribution: %v", err)
	}
	var texts []string
	for _, comment := range humanComments {
		source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), "src", comment.file))
		if err != nil {
			tb.Fatal(err)
		}
		at := strings.Index(string(source), "// "+comment.opening)
		if at < 0 {
			tb.Fatalf("Go's %s has no comment that starts %q", comment.file, comment.opening)
		}
		var words []string
		for line := range strings.Lines(string(source[at:])) {
			text, ok := strings.CutPrefix(strings.TrimSpace(line), "// ")
			if !ok {
				break
			}
			words = append(words, strings.Fields(text)...)
		}
		texts = append(texts, strings.Join(words, " "))
	}
	return texts
}

// Machine returns eight forum answers that an LLM wrote.
func Machine(testing.TB) []string { return MachineTexts() }

// MachineTexts is [Machine] for callers that are not tests.
func MachineTexts() []string { return strings.Split(strings.TrimSpace(machine), "\n%\n") }
