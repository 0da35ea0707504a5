package bundle

import (
	"embed"
	"path"
)

// The weights are embedded as bytes, because reading them from an embed.FS would copy them.
var (
	//go:embed default/weights.safetensors
	defaultWeights []byte
	//go:embed default/*.json
	defaultFiles embed.FS
)

func readDefault(file string) ([]byte, error) {
	if file == weightsFile {
		return defaultWeights, nil
	}
	return defaultFiles.ReadFile(path.Join("default", file))
}
