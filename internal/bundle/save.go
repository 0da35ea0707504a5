package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/screen"
)

// CheckFree reports a folder that Save would refuse, so that long work can fail before it starts.
func CheckFree(folder string) error {
	entries, err := os.ReadDir(folder)
	if len(entries) > 0 {
		return fmt.Errorf("%s is not empty, and a model is never overwritten; name a new folder", folder)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return os.MkdirAll(filepath.Dir(filepath.Clean(folder)), 0o755)
	}
	return err
}

// Save writes the bundle to a new or empty folder, whole or not at all.
func (b *Bundle) Save(folder string) error {
	if err := CheckFree(folder); err != nil {
		return err
	}
	files, err := b.marshal()
	if err != nil {
		return err
	}
	folder = filepath.Clean(folder)
	draft, err := os.MkdirTemp(filepath.Dir(folder), ".byline-model-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(draft) }()
	for name, file := range files {
		if err := os.WriteFile(filepath.Join(draft, name), file, 0o644); err != nil {
			return err
		}
	}
	if err := os.Chmod(draft, 0o755); err != nil {
		return err
	}
	_ = os.Remove(folder) // An empty folder makes way. Any other makes the rename fail.
	return os.Rename(draft, folder)
}

func (b *Bundle) marshal() (files map[string][]byte, err error) {
	tensors := maps.Clone(b.Encoder.Tensors)
	tensors[bankTensor], tensors[familyTensor] = b.Bank, b.FamilyClassifier
	tensors[screenTensor] = &bert.Tensor{Shape: []int{1, screen.Buckets}, Int8: b.Screen.Weights, Scale: []float32{b.Screen.Scale}}
	if b.FamilyWording != nil {
		tensors[wordingTensor] = b.FamilyWording
	}
	files = map[string][]byte{tokenizerFile: b.Tokenizer}
	if files[weightsFile], err = bert.MarshalTensors(tensors); err != nil {
		return nil, err
	}
	b.Calibration.Weights = checksum(files[weightsFile])
	if files[calibrationFile], err = json.MarshalIndent(b.Calibration, "", " "); err != nil {
		return nil, err
	}
	m := manifest{
		Format: Format, Base: b.Base, Encoder: b.Encoder.Config, Families: b.Families, Training: b.Training,
		CutsAtPassage: b.CutsAtPassage, Checksums: map[string]string{},
	}
	for name, file := range files {
		m.Checksums[name] = checksum(file)
	}
	if b.ID, err = m.id(); err != nil {
		return nil, err
	}
	files[manifestFile], err = json.MarshalIndent(m, "", " ")
	return files, err
}
