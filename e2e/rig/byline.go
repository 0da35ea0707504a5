//go:build unix

package rig

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/byline-gateway/byline/verdict"
)

// Byline is a running `byline serve`.
type Byline struct {
	*Process
	// URL is the proxy's origin, and AdminURL the admin listener's.
	URL, AdminURL string
	DataDir       string
}

// Root returns the folder of the repository.
func Root(tb testing.TB) string {
	tb.Helper()
	return filepath.Dir(strings.TrimSpace(run(tb, exec.Command("go", "env", "GOMOD"))))
}

// Binary returns $BYLINE_BIN, or else the binary that `make build` makes.
func Binary(tb testing.TB) string {
	tb.Helper()
	path := cmp.Or(os.Getenv("BYLINE_BIN"), filepath.Join(Root(tb), "bin", "byline"))
	if _, err := os.Stat(path); err != nil {
		tb.Fatalf("this test needs the byline binary: run make build, or set BYLINE_BIN: %v", err)
	}
	return path
}

// StartByline runs `byline serve` at the address listen, with more arguments such as --preset. Its
// budget is long, so that a loaded machine changes no verdict.
func StartByline(tb testing.TB, listen, upstream string, args ...string) *Byline {
	tb.Helper()
	admin, dataDir := Address(tb), tb.TempDir()
	command := exec.Command(Binary(tb), "serve", "--listen", listen, "--upstream", upstream,
		"--admin", admin, "--nats-listen", Address(tb), "--data-dir", dataDir, "--budget", "20s")
	command.Args = append(command.Args, args...)
	return &Byline{start(tb, command, "tcp", listen), "http://" + listen, "http://" + admin, dataDir}
}

// Labelled returns those of the texts to which the shipped model gives the label. It fails the
// test if they are fewer than atLeast.
func Labelled(tb testing.TB, texts []string, label verdict.Label, atLeast int) []string {
	tb.Helper()
	var lines bytes.Buffer
	for _, text := range texts {
		must(tb, json.NewEncoder(&lines).Encode(map[string]string{"text": text}))
	}
	path := filepath.Join(tb.TempDir(), "posts.jsonl")
	write(tb, path, lines.String())
	verdicts := json.NewDecoder(strings.NewReader(run(tb, exec.Command(Binary(tb), "score", "--json", path))))
	var chosen []string
	for _, text := range texts {
		var v verdict.Verdict
		must(tb, verdicts.Decode(&v))
		if v.Label == label {
			chosen = append(chosen, text)
		}
	}
	if len(chosen) < atLeast {
		tb.Fatalf("the model calls %d of %d texts %s, and the test needs %d", len(chosen), len(texts), label, atLeast)
	}
	return chosen
}
