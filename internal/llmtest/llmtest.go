// Package llmtest is a stand-in for an OpenAI-compatible server, on loopback.
package llmtest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Call is a request for a chat completion.
type Call struct {
	Model               string
	Messages            []struct{ Content string }
	MaxTokens           int `json:"max_tokens"`
	MaxCompletionTokens int `json:"max_completion_tokens"`

	Request *http.Request `json:"-"`
	// Number counts the server's calls from 1.
	Number int `json:"-"`
}

// Message is what the LLM is asked.
func (c Call) Message() string { return c.Messages[0].Content }

// Handler answers a call.
type Handler func(w http.ResponseWriter, call Call)

// Server records the calls that it gets.
type Server struct {
	// URL is the API's base URL.
	URL string

	mu    sync.Mutex
	calls []Call
}

// Start serves until the test ends.
func Start(tb testing.TB, handle Handler) *Server {
	s := &Server{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := Call{Request: r}
		if err := json.NewDecoder(r.Body).Decode(&call); err != nil || r.URL.Path != "/v1/chat/completions" {
			http.NotFound(w, r)
			return
		}
		s.mu.Lock()
		call.Number = len(s.calls) + 1
		s.calls = append(s.calls, call)
		s.mu.Unlock()
		handle(w, call)
	}))
	tb.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL + "/v1"
	return s
}

// Calls returns the calls so far.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// Reply writes a completion that ended for the given reason. It counts as 100 tokens.
func Reply(w http.ResponseWriter, content, finishReason string) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{ // The caller may have left.
		"choices": []any{map[string]any{"message": map[string]string{"content": content}, "finish_reason": finishReason}},
		"usage":   map[string]int{"prompt_tokens": 40, "completion_tokens": 60},
	})
}

// Say answers every call with the same text.
func Say(content string) Handler {
	return func(w http.ResponseWriter, _ Call) { Reply(w, content, "stop") }
}

// Fail answers every call with a status, and quotes the message as some servers do.
func Fail(status int) Handler {
	return func(w http.ResponseWriter, call Call) {
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(map[string]any{"error": map[string]string{"message": call.Message()}})
	}
}

// Hang never answers.
func Hang(_ http.ResponseWriter, call Call) { <-call.Request.Context().Done() }
