// Package bundle reads and writes a model: a folder with a manifest, weights, a tokenizer and a
// calibration. docs/bundle.md describes the format.
package bundle

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/byline-gateway/byline/internal/bert"
	"github.com/byline-gateway/byline/internal/calibration"
	"github.com/byline-gateway/byline/internal/screen"
)

// Format is the version of the bundle format that this release writes, and the newest that it reads.
const Format = 3

// The files of a bundle.
const (
	manifestFile    = "manifest.json"
	weightsFile     = "weights.safetensors"
	tokenizerFile   = "tokenizer.json"
	calibrationFile = "calibration.json"
)

// The tensors of the weights file that are not the encoder's.
const (
	screenTensor  = "screen"
	bankTensor    = "bank"
	familyTensor  = "family"
	wordingTensor = "family_wording"
)

// Bundle is a model.
type Bundle struct {
	// ID changes with every file of the bundle. Load and Save set it.
	ID string
	// Base names the pretrained encoder.
	Base string
	// Training records the settings that made the model, for people to read.
	Training json.RawMessage

	Encoder   *bert.Model
	Tokenizer []byte
	Screen    screen.Model
	// CutsAtPassage says that windows follow the passage that the screen picks. Thresholds hold only
	// for the windows that they were set on, so it is false before format 3.
	CutsAtPassage bool
	// Bank is the Text B embeddings, one to a row.
	Bank *bert.Tensor
	// Families names the columns of FamilyClassifier, whose last row is its bias.
	Families         []string
	FamilyClassifier *bert.Tensor
	// FamilyWording adds to each family's odds for each bucket of n-grams. It is nil in format 1.
	FamilyWording *bert.Tensor
	Calibration   *calibration.Calibration
}

type manifest struct {
	Format   int             `json:"format"`
	Base     string          `json:"base"`
	Encoder  bert.Config     `json:"encoder"`
	Families []string        `json:"families"`
	Training json.RawMessage `json:"training,omitempty"`
	// CutsAtPassage is left out if false, so that older bundles keep their ids.
	CutsAtPassage bool `json:"cuts_at_passage,omitempty"`
	// Checksums has the SHA-256 of each other file.
	Checksums map[string]string `json:"checksums"`
}

// id does not depend on how the manifest's file is spaced.
func (m manifest) id() (string, error) {
	compact, err := json.Marshal(m)
	return checksum(compact)[:12], err
}

func checksum(file []byte) string {
	sum := sha256.Sum256(file)
	return hex.EncodeToString(sum[:])
}
