package generator

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sashabaranov/go-openai"
	"github.com/sony/gobreaker/v2"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/byline-gateway/byline/internal/telemetry"
)

const (
	attempts   = 3
	firstPause = 250 * time.Millisecond
	// The breaker opens after breakerFailures calls in a row have failed, and tries one after breakerRest.
	breakerFailures = 5
	breakerRest     = 30 * time.Second
	// reasoningTokens are added for a model that has spent a whole reply on reasoning.
	reasoningTokens = 2048
	// bytesPerToken errs towards too many tokens. It is used until, or unless, the server counts them.
	bytesPerToken = 3
)

// llm makes chat completions within the limits of its configuration.
type llm struct {
	config  Config
	http    httpClient
	client  *openai.Client
	breaker *gobreaker.CircuitBreaker[openai.ChatCompletionChoice]
	turns   chan struct{}
	tokens  allowance
	pause   pause
	latency latency

	// What the server has shown of itself. Ollama knows only max_tokens, and OpenAI's newer models only
	// max_completion_tokens.
	wantsCompletionTokens, reasons atomic.Bool
}

func newLLM(config Config) *llm {
	l := &llm{
		config: config,
		http:   newHTTPClient(),
		turns:  make(chan struct{}, config.Concurrency),
		tokens: allowance{perDay: config.TokensPerDay},
		breaker: gobreaker.NewCircuitBreaker[openai.ChatCompletionChoice](gobreaker.Settings{
			Timeout:     breakerRest,
			ReadyToTrip: func(counts gobreaker.Counts) bool { return counts.ConsecutiveFailures >= breakerFailures },
			IsExcluded: func(err error) bool {
				status, ok := errors.AsType[*statusError](err)
				return ok && status.aboutRequest() || errors.Is(err, context.Canceled) || errors.Is(err, ErrPaused)
			},
		}),
	}
	client := openai.DefaultConfig(config.APIKey)
	client.BaseURL, client.HTTPClient = strings.TrimRight(config.URL, "/"), l.http
	l.client = openai.NewClientWithConfig(client)
	return l
}

// complete returns the usable text of the LLM's reply to one message.
func (l *llm) complete(ctx context.Context, message string, maxTokens int) (string, error) {
	start := time.Now()
	choice, err := l.retry(ctx, message, maxTokens)
	if err == nil || errors.Is(err, context.DeadlineExceeded) {
		l.latency.observe(time.Since(start), err == nil)
	}
	if err != nil {
		return "", err
	}
	return usableText(choice)
}

func (l *llm) retry(ctx context.Context, message string, maxTokens int) (choice openai.ChatCompletionChoice, err error) {
	select {
	case l.turns <- struct{}{}:
		defer func() { <-l.turns }()
	case <-ctx.Done():
		return choice, ctx.Err()
	}
	for attempt := range attempts {
		if err := l.pause.wait(ctx); err != nil {
			return choice, err
		}
		q := question{message, maxTokens, l.wantsCompletionTokens.Load()}
		if l.reasons.Load() {
			q.maxTokens += reasoningTokens
		}
		choice, err = l.breaker.Execute(func() (openai.ChatCompletionChoice, error) { return l.call(ctx, q) })
		status, refused := errors.AsType[*statusError](err)
		switch {
		case errors.Is(err, gobreaker.ErrOpenState) || errors.Is(err, gobreaker.ErrTooManyRequests):
			return choice, fmt.Errorf("%w: %d in a row have failed", ErrPaused, breakerFailures)
		case refused && status.temporary():
			l.pause.extend(max(status.retryAfter, firstPause<<attempt))
		case refused && status.wantsCompletionTokens && !q.newName:
			l.wantsCompletionTokens.Store(true)
		case err == nil && choice.FinishReason == openai.FinishReasonLength && visibleText(choice) == "" && q.maxTokens == maxTokens:
			l.reasons.Store(true)
		default:
			return choice, err
		}
	}
	return choice, err
}

// question is one message, and the limit on its reply.
type question struct {
	message   string
	maxTokens int
	// newName sends the limit as max_completion_tokens.
	newName bool
}

func (l *llm) request(q question) openai.ChatCompletionRequest {
	request := openai.ChatCompletionRequest{
		Model:    l.config.Model,
		Messages: []openai.ChatCompletionMessage{{Role: openai.ChatMessageRoleUser, Content: q.message}},
	}
	older := request
	older.MaxTokens = q.maxTokens //nolint:staticcheck // Some servers know no other name for it.
	if !q.newName && openai.NewReasoningValidator().Validate(older) == nil {
		return older
	}
	request.MaxCompletionTokens = q.maxTokens
	return request
}

// call makes one HTTP request, and accounts for it.
func (l *llm) call(ctx context.Context, q question) (choice openai.ChatCompletionChoice, err error) {
	request, used := l.request(q), len(q.message)/bytesPerToken+q.maxTokens
	settle, err := l.tokens.reserve(time.Now(), used)
	if err != nil {
		return choice, err
	}
	defer func() { settle(used) }()

	ctx, cancel := context.WithTimeout(ctx, l.config.Timeout)
	defer cancel()
	ctx, span := otel.Tracer("github.com/byline-gateway/byline/generator").Start(ctx, strings.TrimSpace("chat "+request.Model),
		trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
			attribute.String("gen_ai.operation.name", "chat"),
			attribute.String("gen_ai.provider.name", "openai"),
			attribute.String("gen_ai.request.model", request.Model),
			attribute.Int("gen_ai.request.max_tokens", q.maxTokens)))
	defer span.End()

	response, err := l.client.CreateChatCompletion(ctx, request)
	if err == nil && len(response.Choices) == 0 {
		err = errors.New("the LLM's reply is no chat completion: check its URL")
	}
	if err != nil {
		if ctx.Err() == nil { // A call that was given up may still be charged for.
			used = 0
		}
		span.SetAttributes(attribute.String("error.type", errorType(err)))
		span.SetStatus(codes.Error, "the call failed")
		return choice, err
	}
	if counted := response.Usage.PromptTokens + response.Usage.CompletionTokens; counted > 0 {
		used = counted
		telemetry.Tokens(ctx, response.Usage.PromptTokens, response.Usage.CompletionTokens)
	}
	choice = response.Choices[0]
	span.SetAttributes(attribute.StringSlice("gen_ai.response.finish_reasons", []string{string(choice.FinishReason)}))
	return choice, nil
}

func errorType(err error) string {
	if status, ok := errors.AsType[*statusError](err); ok {
		return strconv.Itoa(status.status)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "timeout"
	}
	return "_OTHER"
}
