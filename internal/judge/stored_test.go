package judge

import (
	"archive/zip"
	"encoding/json"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/byline-gateway/byline/internal/bundle"
	"github.com/byline-gateway/byline/internal/encoder"
	"github.com/byline-gateway/byline/verdict"
)

// Each archive is a tiny model as a Byline of that format wrote it, with the verdicts that it gave.
func TestOlderBundlesJudgeAsTheyDid(t *testing.T) {
	for _, name := range []string{"format1.zip", "format2.zip"} {
		t.Run(name, func(t *testing.T) { judgesAsItDid(t, filepath.Join("testdata", name)) })
	}
}

func judgesAsItDid(t *testing.T, path string) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	archive, err := zip.OpenReader(path)
	check(err)
	defer func() { check(archive.Close()) }()
	stored, resaved := t.TempDir(), filepath.Join(t.TempDir(), "model")
	check(os.CopyFS(stored, archive))
	file, err := fs.ReadFile(archive, "verdicts.json")
	check(err)
	var verdicts map[string]verdict.Verdict
	check(json.Unmarshal(file, &verdicts))
	if len(verdicts) == 0 {
		t.Fatal("no verdicts are stored")
	}

	for _, folder := range []string{stored, resaved} {
		b, err := bundle.Load(folder)
		check(err)
		j, err := Open(b, encoder.Options{Device: "cpu", Workers: 1})
		check(err)
		for text, want := range verdicts {
			post := verdict.Post{Text: text}
			r, reason := j.Read(t.Context(), post)
			got := j.Conclude(post, r, reason)
			// Int8 kernels round differently on different CPUs.
			if got.Label != want.Label || got.Family != want.Family || math.Abs(got.Distance-want.Distance) > 0.03 ||
				(folder == stored && got.Model != want.Model) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		}
		j.Close()
		if folder == stored {
			check(b.Save(resaved))
		}
	}
}
