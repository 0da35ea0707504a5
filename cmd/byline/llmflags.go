package main

import (
	"time"

	"github.com/byline-gateway/byline/generator"
)

// llmFlags name the LLM that writes Text B.
type llmFlags struct {
	LLMURL          string        `name:"llm-url" group:"LLM" placeholder:"URL" help:"Base URL of an OpenAI-compatible API, such as http://localhost:11434/v1. Without it no text leaves this machine."`
	LLMModel        string        `name:"llm-model" group:"LLM" placeholder:"NAME" help:"Model to ask for."`
	LLMKey          string        `name:"llm-key" group:"LLM" placeholder:"KEY" help:"API key. Prefer the variable: other users can read a command line."`
	LLMTimeout      time.Duration `name:"llm-timeout" group:"LLM" default:"1m" help:"Longest wait for one call."`
	LLMConcurrency  int           `name:"llm-concurrency" group:"LLM" default:"2" help:"Most calls at once from this process."`
	LLMMaxTokens    int           `name:"llm-max-tokens" group:"LLM" default:"256" help:"Most tokens in one Text B."`
	LLMTokensPerDay int           `name:"llm-tokens-per-day" group:"LLM" default:"1000000" help:"Most tokens that this process uses in a UTC day."`
}

func (f llmFlags) config() generator.Config {
	return generator.Config{
		URL:          f.LLMURL,
		Model:        f.LLMModel,
		APIKey:       f.LLMKey,
		Timeout:      f.LLMTimeout,
		Concurrency:  f.LLMConcurrency,
		MaxTokens:    f.LLMMaxTokens,
		TokensPerDay: f.LLMTokensPerDay,
	}
}
