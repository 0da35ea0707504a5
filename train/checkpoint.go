package train

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"time"

	"github.com/byline-gateway/byline/internal/bert"
)

// checkpointInterval is the most work that a kill can lose.
const checkpointInterval = 2 * time.Minute

// checkpoint is a file from which a loop resumes where it stopped. A nil one does nothing.
type checkpoint struct {
	path string
	// run describes the data and settings, so that another run's file is not resumed.
	run string
	// state is the objective's own memory.
	state []float32
	saved time.Time
}

func (c *checkpoint) tensors(optimiser adamW, step []float32) map[string]*bert.Tensor {
	all := maps.Clone(optimiser.moments)
	maps.Copy(all, optimiser.model.Tensors)
	all["state"] = &bert.Tensor{Shape: []int{len(c.state)}, Float: c.state}
	all["step of "+c.run] = &bert.Tensor{Shape: []int{1}, Float: step}
	return all
}

// restore loads the file if there is one, and returns the number of steps done.
func (c *checkpoint) restore(optimiser adamW, log io.Writer) (int, error) {
	if c == nil {
		return 0, nil
	}
	c.saved = time.Now()
	file, err := os.ReadFile(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	stored, err := bert.UnmarshalTensors(file)
	if err != nil {
		return 0, fmt.Errorf("checkpoint %s: %w; delete it to start again", c.path, err)
	}
	step := []float32{0}
	for name, t := range c.tensors(optimiser, step) {
		if stored[name] == nil || len(stored[name].Float) != len(t.Float) {
			return 0, fmt.Errorf("checkpoint %s is from a run with other data or settings; delete it to start again", c.path)
		}
		copy(t.Float, stored[name].Float)
	}
	fmt.Fprintf(log, "resuming at step %.0f from %s\n", step[0], c.path)
	return int(step[0]), nil
}

// save writes the file if one is due or now is set. A kill leaves the old file or the new one.
func (c *checkpoint) save(optimiser adamW, step int, now bool) error {
	if c == nil || (!now && time.Since(c.saved) < checkpointInterval) {
		return nil
	}
	c.saved = time.Now()
	file, err := bert.MarshalTensors(c.tensors(optimiser, []float32{float32(step)}))
	if err != nil {
		return err
	}
	if err := os.WriteFile(c.path+".new", file, 0o600); err != nil {
		return err
	}
	return os.Rename(c.path+".new", c.path)
}
