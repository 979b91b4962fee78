# Needs the tools of `hack/install-tools.sh runtimes browser`. The tests need the local cluster.
ROOT := $(abspath ../..)
export PATH := $(CURDIR)/node_modules/.bin:$(ROOT)/.local/prefix/nodejs/bin:$(PATH)
NODE_MODULES := node_modules/.package-lock.json

.PHONY: lint test

$(NODE_MODULES): package-lock.json
	npm ci --no-audit --no-fund

lint: $(NODE_MODULES)
	tsc
	cd $(ROOT) && eslint --config test/browser/eslint.config.js pkg/console/internal/page/static/js test/browser

# Not in the cluster's network: Chromium drops its requests whenever an interface comes or goes, as each pod's does.
test: $(NODE_MODULES)
	. $(ROOT)/.local/env && playwright test $(ARGS)
