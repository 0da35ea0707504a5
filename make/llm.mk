# CORPUS has train/, dev/ and test/: labelled texts with their prompts.
CORPUS ?= ../shared/corpus
LLAMA_DIR := $(CACHE)/llama.cpp

.PHONY: check-llm llama prompt-kinds

# The LLM's replies stay in build/llm-check, so that a run with a new model needs none.
check-llm: build llama
	PATH="$$PATH:$(LLAMA_DIR)/bin" $(GO_ENV) go run $(GO_FLAGS) ./internal/llmcheck -data $(CORPUS)/test -page docs/llm.md

llama:
	@command -v llama-server >/dev/null || test -x "$(LLAMA_DIR)/bin/llama-server" || \
		micromamba create -y -q -p "$(LLAMA_DIR)" -c conda-forge 'llama.cpp=*=cpu*' || \
		{ echo "Put llama.cpp's llama-server and llama-quantize, or micromamba, on the PATH." >&2; exit 1; }

prompt-kinds:
	mkdir -p build
	go run ./generator/internal/kinds/learn $(CORPUS)/train $(CORPUS)/dev > build/learned.json
	mv build/learned.json generator/internal/kinds/learned.json
