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

// testdata/format1.zip is a tiny model as a format 1 Byline wrote it, with the verdicts that it gave.
func TestAFormat1BundleJudgesAsItDid(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	archive, err := zip.OpenReader("testdata/format1.zip")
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
