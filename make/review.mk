.PHONY: review-check review-bench

# The review page and the plugin against a real WordPress, and late verdicts after an outage.
review-check: build browser forum-programs
	$(GO_ENV) go test $(RACE) -tags=forums,$(TAGS) -count=1 -timeout=30m -v -run=TestReview ./e2e

# Each page of the review page, with 100,000 records.
review-bench: tokenizer
	$(GO_ENV) go test $(GO_FLAGS) -run='^$$' -bench=Pages -benchtime=10x -v ./internal/admin
