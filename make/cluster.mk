# Checks of speed and of the cluster. They want an idle machine. TEXTS names a file or folder of
# texts labelled human and machine, and ARGS takes the flags that docs/operations.md lists.
.PHONY: speed latency cluster-check check-alerts

TEXTS ?= $(CORPUS)/unseen
END_TO_END = $(GO_ENV) go test -count=1 -timeout=30m -v ./internal/endtoend

# Downloads the two peers, about 600 MB, from Hugging Face.
speed: build
	$(END_TO_END) -tags=$(TAGS),speed -run='^TestSpeed$$' -corpus="$(abspath $(TEXTS))" $(ARGS)

# The poster, the gateway, NATS and the scorer share one core. taskset is part of util-linux.
latency: build
	$(END_TO_END) -tags=$(TAGS) -exec='taskset --cpu-list 0' -run='^$$' -bench=Post -benchtime=3s $(ARGS)

# CHECK picks one of Overload, Scaling, LongPost, Memory, ScorerFailures, NATSOutage and ModelSwap.
# Needs Linux, two cores and taskset.
cluster-check: build
	$(GO_ENV) go build -o bin/nats-server github.com/nats-io/nats-server/v2
	$(END_TO_END) -tags=$(TAGS),cluster -run='^TestCluster$(CHECK)' -corpus="$(abspath $(TEXTS))" $(ARGS)

check-alerts:
	@command -v promtool >/dev/null || { echo "Put promtool, which comes with Prometheus, on the PATH." >&2; exit 1; }
	promtool test rules deploy/alerts_test.yml
