package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/byline-gateway/byline/internal/store"
	"github.com/byline-gateway/byline/verdict"
)

const (
	maxBody      = 8 << 20
	maxTexts     = 1000
	scoreTimeout = time.Minute
	// inFlight is how many texts of one request are scored at once. It leaves room for live posts.
	inFlight = 4
)

var markups = []verdict.Markup{"", verdict.Markdown, verdict.Discourse, verdict.HTML, verdict.BBCode, verdict.Plain}

// text is the Text of openapi.yaml.
type text struct {
	ID     string         `json:"id"`
	Text   *string        `json:"text"`
	Prompt string         `json:"prompt"`
	Markup verdict.Markup `json:"markup"`
	Rates  verdict.Rates  `json:"rates"`
}

func (t text) validate() error {
	if t.Text == nil {
		return errors.New(`"text" is missing`)
	}
	if !slices.Contains(markups, t.Markup) {
		return fmt.Errorf(`"markup" must be one of %q`, markups[1:])
	}
	return t.Rates.Validate()
}

// readTexts reads one object, or an array of them.
func readTexts(body []byte) (texts []text, many bool, err error) {
	if many = bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")); !many {
		var t text
		if err = json.Unmarshal(body, &t); err == nil {
			err = t.validate()
		}
		return []text{t}, false, err
	}
	// One at a time, so that an array past the limit costs no more than one at it.
	in := json.NewDecoder(bytes.NewReader(body))
	for _, err = in.Token(); err == nil && in.More(); {
		if len(texts) == maxTexts {
			return nil, true, fmt.Errorf("a request may have %d texts at most", maxTexts)
		}
		var t text
		if err = in.Decode(&t); err == nil {
			err = t.validate()
		}
		if texts = append(texts, t); err != nil {
			return nil, true, fmt.Errorf("text %d: %w", len(texts), err)
		}
	}
	if err == nil && !json.Valid(body) {
		err = errors.New("the body is not valid JSON")
	}
	return texts, true, err
}

func (s *server) score(w http.ResponseWriter, r *http.Request, token store.Token) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		writeError(w, http.StatusRequestEntityTooLarge, "the body is larger than 8 MiB")
		return
	}
	texts, many, parseErr := readTexts(body)
	if err = errors.Join(err, parseErr); err != nil {
		writeError(w, http.StatusBadRequest, err.Error())
		return
	}

	ctx, cancel := context.WithTimeout(r.Context(), scoreTimeout)
	defer cancel()
	verdicts := make([]verdict.Verdict, len(texts))
	var group errgroup.Group
	group.SetLimit(inFlight)
	for i, t := range texts {
		if t.Rates == (verdict.Rates{}) {
			t.Rates = s.Rates
		}
		group.Go(func() error {
			// The post has no id, so that the plots leave it out, and is not public, so that no LLM sees it.
			v := s.Scorer.Score(ctx, verdict.Post{Text: *t.Text, Prompt: t.Prompt, Markup: t.Markup, Rates: t.Rates})
			if v.ID = t.ID; token.Role != store.Admin {
				v.Family = ""
			}
			verdicts[i] = v
			return nil
		})
	}
	_ = group.Wait() // A verdict is never an error.
	if many {
		writeJSON(w, http.StatusOK, verdicts)
	} else {
		writeJSON(w, http.StatusOK, verdicts[0])
	}
}

func writeError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, map[string]string{"error": message})
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // The caller has left.
}
