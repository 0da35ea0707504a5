package generator

import (
	"cmp"
	"errors"
	"net/url"
	"time"
)

// The defaults of [Config].
const (
	DefaultTimeout      = time.Minute
	DefaultConcurrency  = 2
	DefaultMaxTokens    = 256
	DefaultTokensPerDay = 1_000_000
)

// Config names an LLM, and limits its use. The limits hold for one [Generator].
type Config struct {
	// URL is the base URL of an OpenAI-compatible API, such as http://localhost:11434/v1.
	// Default: none, which means no LLM.
	URL string
	// Model is the model's name. Default: none, which suits a server that has one model.
	Model string
	// APIKey is sent as a bearer token. Default: none.
	APIKey string
	// Timeout bounds one call. Default: [DefaultTimeout].
	Timeout time.Duration
	// Concurrency bounds the calls in progress. Default: [DefaultConcurrency].
	Concurrency int
	// MaxTokens bounds the length of Text B. Default: [DefaultMaxTokens].
	MaxTokens int
	// TokensPerDay bounds the tokens read and written in a UTC day. Default: [DefaultTokensPerDay].
	TokensPerDay int
}

func (c Config) orDefault() Config {
	c.Timeout = cmp.Or(c.Timeout, DefaultTimeout)
	c.Concurrency = cmp.Or(c.Concurrency, DefaultConcurrency)
	c.MaxTokens = cmp.Or(c.MaxTokens, DefaultMaxTokens)
	c.TokensPerDay = cmp.Or(c.TokensPerDay, DefaultTokensPerDay)
	return c
}

func (c Config) validate() error {
	var errs []error
	if u, err := url.Parse(c.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		errs = append(errs, errors.New("the LLM's URL must look like http://localhost:11434/v1"))
	}
	if c.Timeout < 0 || c.Concurrency < 0 || c.MaxTokens < 0 || c.TokensPerDay < 0 {
		errs = append(errs, errors.New("the LLM's timeout and limits must not be negative"))
	}
	return errors.Join(errs...)
}
