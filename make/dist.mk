# GPU=1 puts the runtime for NVIDIA GPUs in the archive.
GPU ?=
DIST_NAME = byline-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)$(if $(GPU),-cuda)

.PHONY: dist dist-folder install-check

dist: dist-folder
	mkdir -p dist
	tar -czf dist/$(DIST_NAME).tar.gz -C build/dist byline
	@echo dist/$(DIST_NAME).tar.gz

# The glob deploy/* leaves out deploy/.env, which holds a secret.
dist-folder: binary
	rm -rf build/dist
	bin/byline setup $(if $(GPU),--gpu) --into build/dist/byline
	cp -R bin/byline LICENSE docs $(wildcard README.md CHANGELOG.md NOTICE) build/dist/byline/
	mkdir build/dist/byline/deploy
	cp -R deploy/* build/dist/byline/deploy/
	$(GO_ENV) scripts/collect-licences.sh build/dist/byline/licences -tags=$(TAGS) ./cmd/byline
	mv build/dist/byline/onnxruntime-* build/dist/byline/licences/
	$(if $(TOKENIZERS_LIB),cp -R "$(TOKENIZERS_DIR)/licences" build/dist/byline/licences/crates)

install-check: dist
	CACHE="$(CACHE)" scripts/install-check.sh dist/$(DIST_NAME).tar.gz
