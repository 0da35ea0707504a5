package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/byline-gateway/byline/verdict"
)

// ScoreFormat is the version of [Request] and [Reply] that this release reads and writes. Fields
// can be added without changing it.
const ScoreFormat = 1

// maxTimeLeft is the longest that a node works on one request.
const maxTimeLeft = 10 * time.Minute

const maxPromptBytes = 8 << 10

// ErrFormat means that a message is of a version that this release cannot read.
var ErrFormat = errors.New("unknown message format")

// errMalformed hides the decoder's own error, which can quote the post.
var errMalformed = errors.New("malformed message")

// Request asks for the verdict on a post.
type Request struct {
	Post verdict.Post
	// TimeLeft stands for the deadline, so that clocks need not agree.
	TimeLeft time.Duration
}

// requestHead is a request's first line. The text follows it as raw bytes, because a JSON string
// would replace invalid UTF-8 and so move the verdict's spans.
type requestHead struct {
	Format   int            `json:"format"`
	TimeLeft int64          `json:"time_left_us"`
	ID       string         `json:"id,omitempty"`
	Markup   verdict.Markup `json:"markup,omitempty"`
	Prompt   string         `json:"prompt,omitempty"`
	Public   bool           `json:"public,omitempty"`
	Rates    verdict.Rates  `json:"rates,omitzero"`
}

// CutPrompt shortens a prompt, so that a huge title cannot push its post past NATS's payload limit
// and thereby past the check.
func CutPrompt(prompt string) string {
	if len(prompt) <= maxPromptBytes {
		return prompt
	}
	return strings.ToValidUTF8(prompt[:maxPromptBytes], "")
}

// Append adds the encoded request to data. It fails if a rate is not a finite number.
func (r Request) Append(data []byte) ([]byte, error) {
	head, err := json.Marshal(requestHead{
		Format:   ScoreFormat,
		TimeLeft: r.TimeLeft.Microseconds(),
		ID:       r.Post.ID,
		Markup:   r.Post.Markup,
		Prompt:   CutPrompt(r.Post.Prompt),
		Public:   r.Post.Public,
		Rates:    r.Post.Rates,
	})
	if err != nil {
		return data, fmt.Errorf("encode request: %w", err)
	}
	data = append(append(data, head...), '\n')
	return append(data, r.Post.Text...), nil
}

// ParseRequest decodes a request. It returns [ErrFormat] for one of another version.
func ParseRequest(data []byte) (Request, error) {
	line, text, _ := bytes.Cut(data, []byte{'\n'})
	var head requestHead
	if err := checkDecoded(json.Unmarshal(line, &head), &head.Format); err != nil {
		return Request{}, err
	}
	return Request{
		TimeLeft: time.Duration(max(0, min(head.TimeLeft, maxTimeLeft.Microseconds()))) * time.Microsecond,
		Post: verdict.Post{
			ID:     head.ID,
			Text:   string(text),
			Markup: head.Markup,
			Prompt: head.Prompt,
			Public: head.Public,
			Rates:  head.Rates,
		},
	}, nil
}

// checkDecoded puts the version first: another one may well give the known fields other types.
func checkDecoded(err error, format *int) error {
	switch {
	case *format != 0 && *format != ScoreFormat:
		return fmt.Errorf("%w %d: this release reads %d", ErrFormat, *format, ScoreFormat)
	case err != nil || *format == 0:
		return errMalformed
	default:
		return nil
	}
}
