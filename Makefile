export GOTOOLCHAIN := go1.27.3

VERSION := $(or $(VERSION),$(shell git describe --tags --always --dirty 2>/dev/null || echo dev))
# TOKENIZER is rust or go.
TOKENIZER ?= $(if $(shell command -v cargo),rust,go)
# RACE=-race builds and tests with the race detector.
RACE ?=
# CACHE holds what is slow to build and does not depend on the checkout.
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/byline

TOKENIZERS_MODULE := github.com/daulet/tokenizers
TOKENIZERS_DIR := $(CACHE)/tokenizers-$(shell awk '$$1 == "$(TOKENIZERS_MODULE)" { print $$2 }' go.mod)
TOKENIZERS_LIB := $(if $(filter rust,$(TOKENIZER)),$(TOKENIZERS_DIR)/libtokenizers.a)
TAGS := $(if $(TOKENIZERS_LIB),tokenizers)

# The trainer is fifteen times slower without SIMD. LIBRARY_PATH, unlike CGO_LDFLAGS, leaves Go's
# build cache valid.
GO_ENV := GOEXPERIMENT=simd LIBRARY_PATH="$(TOKENIZERS_DIR)$(if $(LIBRARY_PATH),:$(LIBRARY_PATH))"
GO_FLAGS := $(RACE) -tags=$(TAGS)

.DEFAULT_GOAL := build
.PHONY: build binary tokenizer demo test browser lint clean

build: binary
	bin/byline setup

binary: tokenizer
	$(GO_ENV) go build $(GO_FLAGS) -ldflags="-X main.version=$(VERSION)" -o bin/byline ./cmd/byline

tokenizer: $(TOKENIZERS_LIB)

$(TOKENIZERS_DIR)/libtokenizers.a:
	scripts/build-tokenizers.sh $(TOKENIZERS_MODULE) "$(TOKENIZERS_DIR)"

demo: build
	$(GO_ENV) go build $(GO_FLAGS) -o bin/gateway ./examples/gateway
	bin/gateway $(ARGS)

# When JetStream starts anew, nats-server replaces its API queues with no lock, while a request may be
# reading the pointer. Either queue is served, so the test of that runs without the race detector.
RESTARTS_JETSTREAM := TestPostingGoesOnWhileNothingCanBeStored

test: build browser
	$(GO_ENV) go test $(GO_FLAGS) $(if $(RACE),-skip=$(RESTARTS_JETSTREAM)) ./...
	$(if $(RACE),$(GO_ENV) go test -tags=$(TAGS) -run=$(RESTARTS_JETSTREAM) ./companion)
	$(if $(TAGS),$(GO_ENV) go test $(RACE) ./internal/tokenize ./scorer)

browser:
	@command -v "$${CHROMIUM:-chromium}" >/dev/null || scripts/install-packages.sh chromium

lint: tokenizer
	$(GO_ENV) GOFLAGS="$$(go env GOFLAGS) $(RACE)" golangci-lint run
	$(GO_ENV) go vet $(RACE) ./...

clean:
	rm -rf bin build dist

include $(wildcard make/*.mk)
