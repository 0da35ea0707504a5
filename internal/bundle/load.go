package bundle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/screen"
)

// Load reads the bundle in a folder, or the one in the binary if folder is empty. A damaged
// bundle, or one of a newer format, is refused.
func Load(folder string) (*Bundle, error) {
	name, read := folder, func(file string) ([]byte, error) { return os.ReadFile(filepath.Join(folder, file)) }
	if folder == "" {
		name, read = "(built in)", readDefault
	}
	b, err := load(read)
	if err != nil {
		return nil, fmt.Errorf("model %s: %w", name, err)
	}
	return b, nil
}

func load(read func(file string) ([]byte, error)) (*Bundle, error) {
	m, err := readManifest(read)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, name := range []string{weightsFile, tokenizerFile, calibrationFile} {
		if files[name], err = read(name); err != nil {
			return nil, err
		}
		if checksum(files[name]) != m.Checksums[name] {
			return nil, fmt.Errorf("%s is damaged or was edited: its checksum is not the one in %s; copy the bundle again, byte for byte", name, manifestFile)
		}
	}
	b := &Bundle{Base: m.Base, Training: m.Training, Families: m.Families, CutsAtPassage: m.CutsAtPassage, Tokenizer: files[tokenizerFile]}
	if b.ID, err = m.id(); err != nil {
		return nil, err
	}
	if err := b.readWeights(m.Encoder, files[weightsFile]); err != nil {
		return nil, fmt.Errorf("%s: %w", weightsFile, err)
	}
	if err := b.readCalibration(files[calibrationFile], m.Checksums[weightsFile]); err != nil {
		return nil, fmt.Errorf("%s: %w", calibrationFile, err)
	}
	return b, nil
}

// readManifest looks at the format first, because a newer one may have changed any other field.
func readManifest(read func(file string) ([]byte, error)) (m manifest, err error) {
	file, err := read(manifestFile)
	if err != nil {
		return m, fmt.Errorf("not a model bundle: %w", err)
	}
	err = json.Unmarshal(bytes.TrimPrefix(file, []byte("\ufeff")), &m)
	switch {
	case m.Format > Format:
		return m, fmt.Errorf("it has format %d, and this Byline reads up to format %d; upgrade Byline", m.Format, Format)
	case err != nil:
		return m, fmt.Errorf("%s is damaged: %w", manifestFile, err)
	case m.Format < 1:
		return m, fmt.Errorf("%s is damaged: it names no format", manifestFile)
	}
	return m, nil
}

func (b *Bundle) readWeights(config bert.Config, file []byte) error {
	tensors, err := bert.UnmarshalTensors(file)
	if err != nil {
		return err
	}
	take := func(name string) *bert.Tensor {
		defer delete(tensors, name)
		return tensors[name]
	}
	screenWeights, wording := take(screenTensor), take(wordingTensor)
	b.Bank, b.FamilyClassifier, b.Encoder = take(bankTensor), take(familyTensor), &bert.Model{Config: config, Tensors: tensors}
	if err := b.Encoder.Check(); err != nil {
		return err
	}
	distance, family := b.Encoder.Bias(bert.DistanceHead), b.Encoder.Bias(bert.FamilyHead)
	switch {
	case screenWeights == nil || len(screenWeights.Int8) != screen.Buckets:
		return errors.New("the screen is missing or has the wrong size")
	case distance == nil || b.Bank == nil || len(b.Bank.Float) == 0 || !slices.Equal(b.Bank.Shape, []int{b.Bank.Shape[0], distance.Shape[0]}):
		return errors.New("the bank is missing or does not fit the encoder")
	case family == nil || b.FamilyClassifier == nil || len(b.Families) < 2 || len(b.FamilyClassifier.Float) != (family.Shape[0]+1)*len(b.Families):
		return errors.New("the family classifier is missing or does not fit the encoder")
	case wording != nil && (len(wording.Int8) == 0 || wording.Axis != 1 || wording.Shape[1] != len(b.Families)):
		return errors.New("the families' wording does not fit the family classifier")
	}
	b.Screen, b.FamilyWording = screen.Model{Weights: screenWeights.Int8, Scale: screenWeights.Scale[0]}, wording
	return nil
}

func (b *Bundle) readCalibration(file []byte, weights string) error {
	if err := json.Unmarshal(file, &b.Calibration); err != nil {
		return err
	}
	if b.Calibration == nil || b.Calibration.Weights != weights {
		return errors.New("it was made for other weights; run `byline calibrate` on this model")
	}
	return b.Calibration.Check()
}
