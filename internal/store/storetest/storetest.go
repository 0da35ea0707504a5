// Package storetest has what the tests of the store and of its users share.
package storetest

import (
	"bytes"
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/byline-gateway/byline/internal/natstest"
	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

// Open returns a store on a connection of its own, as one more process would have.
func Open(tb testing.TB, s *server.Server) *store.Store {
	tb.Helper()
	opened, err := store.New(natstest.Connect(tb, s))
	if err == nil {
		err = opened.CreateMissing(tb.Context())
	}
	if err != nil {
		tb.Fatal(err)
	}
	return opened
}

// Report returns a report on an accepted post that is machine-written throughout.
func Report(code, author, post, text string) wire.Report {
	score := verdict.ScoreAt(1e-4)
	return wire.Report{
		Format: wire.ReportFormat, Time: time.Now(), Text: []byte(text), Digest: verdict.Digest(text),
		Author: author, Post: post, Link: "https://forum.example/p/" + post,
		Verdict: verdict.Verdict{
			ID: code, Label: verdict.Machine, Score: score, Family: "gemini", Spans: []verdict.Span{{End: len(text), Score: score}},
		},
	}
}

// Traces returns the files below dir that hold the words, plainly or in base64 at any alignment.
func Traces(tb testing.TB, dir, words string) (paths []string) {
	tb.Helper()
	forms := []string{words}
	for skip := range 3 {
		rest := words[skip:]
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
	}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && !entry.IsDir() {
			data, err = os.ReadFile(path)
		}
		for _, form := range forms {
			if bytes.Contains(data, []byte(form)) {
				paths = append(paths, path)
			}
		}
		if os.IsNotExist(err) {
			return nil // JetStream has just removed it.
		}
		return err
	})
	if err != nil {
		tb.Fatal(err)
	}
	return paths
}
