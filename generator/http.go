package generator

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

const (
	maxReplyBytes = 1 << 20
	maxRetryAfter = time.Hour
)

// statusError is a reply other than success. It leaves out the server's message, which may quote
// the post or the key.
type statusError struct {
	status     int
	retryAfter time.Duration
	// wantsCompletionTokens means that the server knows max_tokens only by its newer name.
	wantsCompletionTokens bool
}

func (e *statusError) Error() string {
	hint := ""
	switch {
	case e.status == http.StatusUnauthorized || e.status == http.StatusForbidden:
		hint = ": check its API key"
	case e.status < http.StatusInternalServerError && !e.temporary():
		hint = ": check its URL, which often ends in /v1, and the model's name"
	}
	return fmt.Sprintf("the LLM answered %d %s%s", e.status, http.StatusText(e.status), hint)
}

func (e *statusError) temporary() bool {
	return e.status == http.StatusTooManyRequests || e.status == http.StatusRequestTimeout ||
		e.status >= http.StatusInternalServerError
}

// aboutRequest reports a status that one post can cause, and that says nothing of the LLM's health.
func (e *statusError) aboutRequest() bool {
	return e.status == http.StatusBadRequest || e.status == http.StatusRequestEntityTooLarge ||
		e.status == http.StatusUnprocessableEntity
}

// httpClient bounds replies, and keeps the Retry-After header that the OpenAI client's errors drop.
type httpClient struct{ *http.Client }

func newHTTPClient() httpClient {
	return httpClient{&http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute},
		// Text goes only to the address that the operator named.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (c httpClient) Do(request *http.Request) (*http.Response, error) {
	response, err := c.Client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReplyBytes))
	if err != nil {
		return nil, fmt.Errorf("reading the LLM's reply: %w", err)
	}
	if response.StatusCode != http.StatusOK {
		return nil, &statusError{
			status:                response.StatusCode,
			retryAfter:            retryAfter(response.Header.Get("Retry-After")),
			wantsCompletionTokens: bytes.Contains(body, []byte("max_completion_tokens")),
		}
	}
	whole := *response
	whole.Body = io.NopCloser(bytes.NewReader(body))
	return &whole, nil
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(time.Until(date), maxRetryAfter)
	}
	return 0
}
