package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// recording is a reply of the LLM, and the time that it took.
type recording struct {
	Reply json.RawMessage `json:"reply"`
	Took  time.Duration   `json:"took"`
}

// recorder stands before the LLM and keeps its replies, so that the table can be made again for a
// new model without the LLM. It starts the LLM only when a reply is missing.
type recorder struct {
	ctx context.Context
	dir string

	mu    sync.Mutex
	llama *llama
	calls int
	took  time.Duration
}

func (r *recorder) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	rec, err := r.find(request)
	if err != nil {
		fmt.Fprintln(os.Stderr, "llmcheck:", err)
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	r.calls++
	r.took += rec.Took
	_, _ = w.Write(rec.Reply) // The caller sees a failure for itself.
}

func (r *recorder) find(request *http.Request) (rec recording, err error) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return rec, err
	}
	path := filepath.Join(r.dir, "replies", fmt.Sprintf("%x.json", sha256.Sum256(body)))
	file, err := os.ReadFile(path)
	if err == nil && json.Unmarshal(file, &rec) == nil {
		return rec, nil
	}
	if rec, err = r.ask(body); err != nil {
		return rec, err
	}
	if file, err = json.Marshal(rec); err != nil {
		return rec, err
	}
	return rec, os.WriteFile(path, file, 0o600)
}

func (r *recorder) ask(body []byte) (rec recording, err error) {
	if r.llama == nil {
		if r.llama, err = startLlama(r.ctx, r.dir); err != nil {
			return rec, err
		}
	}
	request, err := http.NewRequestWithContext(r.ctx, http.MethodPost, r.llama.url+"/v1/chat/completions", bytes.NewReader(body))
	if err != nil {
		return rec, err
	}
	before, err := r.llama.busyTime()
	if err != nil {
		return rec, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return rec, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return rec, fmt.Errorf("llama-server answered %s", response.Status)
	}
	if rec.Reply, err = io.ReadAll(response.Body); err != nil {
		return rec, err
	}
	after, err := r.llama.busyTime()
	rec.Took = after - before
	return rec, err
}

// take returns the calls since it was last called, and the time that the LLM took over them.
func (r *recorder) take() (calls int, took time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	calls, took = r.calls, r.took
	r.calls, r.took = 0, 0
	return calls, took
}

func (r *recorder) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.llama != nil {
		r.llama.stop()
	}
	r.llama = nil
}
