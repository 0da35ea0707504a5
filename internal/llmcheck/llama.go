package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gomlx/go-huggingface/hub"
)

const llmName = "HuggingFaceTB/SmolLM2-135M-Instruct"

// llama is llama.cpp's server, on one thread and a loopback port.
type llama struct {
	url     string
	process *os.Process
	exited  chan struct{}
}

func startLlama(ctx context.Context, dir string) (*llama, error) {
	model := filepath.Join(dir, "model.gguf")
	if _, err := os.Stat(model); err != nil {
		if err := fetchModel(ctx, model); err != nil {
			return nil, fmt.Errorf("%s: %w", llmName, err)
		}
	}
	free := httptest.NewServer(nil)
	free.Close()
	at, err := url.Parse(free.URL)
	if err != nil {
		return nil, err
	}
	log := filepath.Join(dir, "llama.log")
	server := exec.CommandContext(ctx, "nice", "-n", "5", "llama-server", "--model", model,
		"--host", at.Hostname(), "--port", at.Port(), "--log-file", log,
		"--threads", "1", "--parallel", "1", "--ctx-size", "1024", "--cache-ram", "0", "--seed", "1")
	server.Env = append(os.Environ(), "MKL_NUM_THREADS=1")
	if err := server.Start(); err != nil {
		return nil, err
	}
	exited := make(chan struct{})
	go func() {
		_ = server.Wait() // It always ends by a signal or a fault, and its log says which.
		close(exited)
	}()
	for !healthy(ctx, free.URL) {
		select {
		case <-exited:
			return nil, errors.New("llama-server did not start: see " + log)
		case <-time.After(500 * time.Millisecond):
		}
	}
	return &llama{free.URL, server.Process, exited}, nil
}

func (l *llama) stop() {
	_ = l.process.Kill() // It may have ended already.
	<-l.exited
}

// busyTime is the CPU time that the server has used, from Linux's /proc. On one thread that is the
// time that it would have taken on an idle machine.
func (l *llama) busyTime() (time.Duration, error) {
	const userField, tick = 13, 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", l.process.Pid))
	if err != nil {
		return 0, err
	}
	var user, system int64
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[userField:], " "), &user, &system)
	return time.Duration(user+system) * tick, err
}

func healthy(ctx context.Context, address string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address+"/health", nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

// fetchModel downloads the LLM and quantises it to 8 bits.
func fetchModel(ctx context.Context, model string) error {
	paths, err := hub.New(llmName).WithProgressBar(false).DownloadFilesCtx(ctx, checkpointFiles...)
	if err != nil {
		return err
	}
	full, err := os.CreateTemp(filepath.Dir(model), "*.gguf")
	if err != nil {
		return err
	}
	defer os.Remove(full.Name())
	if err := errors.Join(convert(paths, full), full.Close()); err != nil {
		return err
	}
	quantise := exec.CommandContext(ctx, "llama-quantize", full.Name(), model+".part", "Q8_0", "1")
	if output, err := quantise.CombinedOutput(); err != nil {
		return fmt.Errorf("llama-quantize: %w\n%s", err, output)
	}
	return os.Rename(model+".part", model)
}
