package bundle

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/byline-gateway/byline/verdict"
)

func saved(t *testing.T) (*Bundle, string) {
	t.Helper()
	b, err := Load("")
	if err != nil {
		t.Fatal(err)
	}
	folder := filepath.Join(t.TempDir(), "model")
	if err := b.Save(folder); err != nil {
		t.Fatal(err)
	}
	return b, folder
}

func TestSavingChangesNothing(t *testing.T) {
	shipped, err := Load("")
	if err != nil {
		t.Fatal(err)
	}
	b, folder := saved(t)
	again, err := Load(folder)
	if err != nil {
		t.Fatal(err)
	}
	if again.ID != shipped.ID || b.ID != shipped.ID {
		t.Fatalf("model %s was saved as %s, and came back as %s", shipped.ID, b.ID, again.ID)
	}
	if len(defaultWeights) > 30e6 {
		t.Errorf("the weights take %d bytes", len(defaultWeights))
	}
	if err := b.Save(folder); err == nil || !strings.Contains(err.Error(), "never overwritten") {
		t.Errorf("saving twice: %v", err)
	}
	b.Calibration.Bias++
	if err := b.Save(t.TempDir()); err != nil || b.ID == shipped.ID {
		t.Errorf("another calibration has the id %s: %v", b.ID, err)
	}
}

func TestADamagedBundleIsRefusedWithItsCause(t *testing.T) {
	b, folder := saved(t)
	replace := func(old, by string) func([]byte) []byte {
		return func(file []byte) []byte { return bytes.Replace(file, []byte(old), []byte(by), 1) }
	}
	halve := func(file []byte) []byte { return file[:len(file)/2] }
	for _, c := range []struct {
		file   string
		damage func([]byte) []byte
		want   string
	}{
		{weightsFile, halve, "weights.safetensors is damaged"},
		{tokenizerFile, halve, "tokenizer.json is damaged"},
		{calibrationFile, replace(`"bias": `, `"bias": 1`), "calibration.json is damaged"},
		{manifestFile, halve, "manifest.json is damaged"},
		{manifestFile, replace(`"format": 3`, `"format": 4, "encoder": "new"`), "format 4, and this Byline reads up to format 3"},
		{manifestFile, replace(`"layers": `, `"layers": 1`), "is missing"},
		{manifestFile, replace(`"gpt",`, ""), "family classifier"},
	} {
		_, err := load(func(name string) ([]byte, error) {
			file, err := os.ReadFile(filepath.Join(folder, name))
			if name == c.file {
				file = c.damage(file)
			}
			return file, err
		})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	if _, err := Load(t.TempDir()); err == nil || !strings.Contains(err.Error(), "not a model bundle") {
		t.Errorf("an empty folder: %v", err)
	}
	file, _ := readDefault(calibrationFile)
	if err := b.readCalibration(file, "other weights"); err == nil || !strings.Contains(err.Error(), "made for other weights") {
		t.Errorf("another model's calibration: %v", err)
	}
}

func TestTheShippedModelSparesCorrectedTextsAtEveryLength(t *testing.T) {
	b, err := Load("")
	if err != nil {
		t.Fatal(err)
	}
	c := b.Calibration
	for words := 30; words < 5000; words += 7 {
		if rate := c.HumanRate(words, c.Corrected-0.01); c.Corrected <= 0 || (verdict.Rates{}).Label(rate) == verdict.Machine {
			t.Fatalf("at %d words, evidence just under %v has the rate %v", words, c.Corrected, rate)
		}
	}
}
