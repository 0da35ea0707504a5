package desk

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

// minSecret is the length in base64 of the 24 bytes that Standard Webhooks asks for at least.
const minSecret = 32

// Webhook posts events to a URL, signed as https://www.standardwebhooks.com describes.
type Webhook struct {
	url    string
	signer *standardwebhooks.Webhook
	client *http.Client
}

// NewWebhook checks the URL and the secret, which is base64, with or without the prefix whsec_.
func NewWebhook(address, secret string) (*Webhook, error) {
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the webhook's URL must start with http:// or https://")
	}
	signer, err := standardwebhooks.NewWebhook(secret)
	if err != nil || len(strings.TrimPrefix(secret, "whsec_")) < minSecret {
		return nil, errors.New("the webhook needs a secret of at least 24 bytes in base64: make one with `openssl rand -base64 32`")
	}
	return &Webhook{url: address, signer: signer, client: &http.Client{
		Timeout: 10 * time.Second,
		// A redirect would turn the POST into a GET, whose success means nothing.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Send delivers one event. Any status but 2xx is an error.
func (w *Webhook) Send(ctx context.Context, event verdict.Event) error {
	body, err := json.Marshal(wire.Event{Format: wire.EventFormat, Event: event})
	if err != nil {
		return err
	}
	now := time.Now()
	signature, err := w.signer.Sign(event.ID, now, body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(standardwebhooks.HeaderWebhookID, event.ID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	response, err := w.client.Do(request)
	if err != nil {
		return fmt.Errorf("webhook: %w", errors.Unwrap(err)) // without the URL, which may hold a secret
	}
	if response.StatusCode/100 != 2 {
		err = fmt.Errorf("the webhook answered %s", response.Status)
	}
	return errors.Join(err, response.Body.Close())
}
