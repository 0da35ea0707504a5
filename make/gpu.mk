# GPU_POSTS is JSON Lines, plain or gzipped, or a folder of such files: a few thousand real posts.
GPU_POSTS ?= ../shared/corpus/unseen
GPU_VENV := $(CACHE)/gpu-check

.PHONY: gpu-check

# PyTorch, which the peer needs, brings the CUDA libraries that ONNX Runtime needs too.
gpu-check: binary
	@command -v nvidia-smi >/dev/null || { echo "gpu-check needs an NVIDIA GPU and its driver" >&2; exit 1; }
	@test -e "$(GPU_POSTS)" || { echo "gpu-check needs posts: make gpu-check GPU_POSTS=posts.jsonl" >&2; exit 1; }
	nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
	python3 -m venv "$(GPU_VENV)"
	"$(GPU_VENV)/bin/pip" install --quiet torch==2.15.0 sentence-transformers==6.2.0
	export LD_LIBRARY_PATH="$$(printf '%s:' "$(GPU_VENV)"/lib/python3*/site-packages/nvidia/*/lib)$${LD_LIBRARY_PATH:-/usr/lib}" && \
		bin/byline setup --gpu && \
		"$(GPU_VENV)/bin/python" scripts/gpu_check.py "$(GPU_POSTS)"
