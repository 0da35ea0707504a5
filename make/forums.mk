GITEA_DIR := $(CACHE)/gitea

.PHONY: forums forum-programs gitea

# Real Gitea, WordPress and nginx around `byline serve`, driven in Chromium. RUN picks tests by name.
forums: build browser forum-programs gitea
	PATH="$$PATH:$(GITEA_DIR)/bin" $(GO_ENV) go test $(RACE) -tags=forums,$(TAGS) -count=1 -timeout=30m -v -run='$(RUN)' ./e2e/...

forum-programs:
	@PATH="$$PATH:/usr/sbin"; \
	command -v nginx >/dev/null && command -v mariadbd >/dev/null && command -v php >/dev/null && \
		test -d "$${WORDPRESS_DIR:-/usr/share/wordpress}" || \
		scripts/install-packages.sh git nginx mariadb-server php-cli php-mysql wordpress wordpress-theme-twentytwentythree

gitea:
	@command -v gitea >/dev/null || test -x "$(GITEA_DIR)/bin/gitea" || \
		micromamba create -y -q -p "$(GITEA_DIR)" -c conda-forge gitea || \
		{ echo "Put gitea, or micromamba, on the PATH." >&2; exit 1; }
