package bert

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/gomlx/go-huggingface/hub"
)

// FromHub reads a BERT or RoBERTa checkpoint from a folder, or else by name from Hugging Face, and
// returns it with its tokenizer.json. It keeps the first layers, or all of them if layers is 0.
func FromHub(ctx context.Context, nameOrFolder string, layers int) (*Model, []byte, error) {
	files, err := readCheckpoint(ctx, nameOrFolder, "config.json", "model.safetensors", "tokenizer.json")
	if err != nil {
		return nil, nil, fmt.Errorf("encoder %s: %w", nameOrFolder, err)
	}
	var config checkpointConfig
	if err := json.Unmarshal(files[0], &config); err != nil {
		return nil, nil, fmt.Errorf("encoder %s: config.json: %w", nameOrFolder, err)
	}
	tensors, err := UnmarshalTensors(files[1])
	if err != nil {
		return nil, nil, fmt.Errorf("encoder %s: model.safetensors: %w", nameOrFolder, err)
	}
	model, err := importCheckpoint(config, tensors, layers)
	if err != nil {
		return nil, nil, fmt.Errorf("encoder %s: %w", nameOrFolder, err)
	}
	return model, files[2], nil
}

// hubName keeps a mistyped path from being sent to Hugging Face.
var hubName = regexp.MustCompile(`^\w[\w.-]*(/\w[\w.-]*)?$`)

func readCheckpoint(ctx context.Context, nameOrFolder string, names ...string) ([][]byte, error) {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(nameOrFolder, name)
	}
	if info, err := os.Stat(nameOrFolder); err != nil || !info.IsDir() {
		if !hubName.MatchString(nameOrFolder) {
			return nil, errors.New("there is no such folder")
		}
		repo := hub.New(nameOrFolder).WithProgressBar(false)
		repo.Verbosity = 0
		if paths, err = repo.DownloadFilesCtx(ctx, names...); err != nil {
			return nil, fmt.Errorf("it is no folder, and Hugging Face did not give it: %w", err)
		}
	}
	files := make([][]byte, len(paths))
	for i, path := range paths {
		var err error
		if files[i], err = os.ReadFile(path); err != nil {
			return nil, err
		}
	}
	return files, nil
}
