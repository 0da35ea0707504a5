package train

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/byline-gateway/byline/generator"
	"github.com/byline-gateway/byline/verdict"
)

// cachedLLM keeps an LLM's replies in a folder, one to a file, so that no run pays for one twice.
type cachedLLM struct {
	*generator.Generator
	model, folder string
	log           io.Writer
}

func (s *study) openLLM(model string) (cachedLLM, error) {
	config := s.LLM
	config.Model = model
	if err := os.MkdirAll(s.Replies, 0o700); err != nil {
		return cachedLLM{}, err
	}
	g, err := generator.New(config)
	return cachedLLM{g, model, s.Replies, s.Log}, err
}

// ask returns the reply to each input for one task. A reply that was unusable is empty.
func (c cachedLLM) ask(ctx context.Context, task string, inputs []string, call func(input string) (string, error)) ([]string, error) {
	replies, progress := make([]string, len(inputs)), newProgress(c.log, task, 0, len(inputs))
	return replies, inParallel(ctx, len(inputs), func(i int) error {
		defer progress.add()
		path := filepath.Join(c.folder, verdict.Digest(task+" "+c.model+" "+inputs[i]))
		kept, err := os.ReadFile(path)
		if replies[i] = string(kept); err == nil {
			return nil
		}
		if replies[i], err = call(inputs[i]); err != nil && !errors.Is(err, generator.ErrUnusable) {
			return err
		}
		return os.WriteFile(path, []byte(replies[i]), 0o600)
	})
}
