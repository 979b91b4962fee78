# Needs the tools of `hack/install-tools.sh runtimes lint test`.
LOCAL ?= $(abspath ../../.local)
PYTHON := $(LOCAL)/prefix/python/bin/python3
PHP := $(LOCAL)/prefix/php/bin/php
RUBY := $(LOCAL)/prefix/ruby/bin/ruby
LIBRARIES := $(LOCAL)/prefix/libraries/usr/share
export PATH := $(LOCAL)/prefix/nodejs/bin:$(PATH)
export CGO_ENABLED := 0
NODE_MODULES := nodejs/node_modules/.package-lock.json

.PHONY: lint test lint-nodejs lint-python lint-php lint-ruby lint-examples test-nodejs test-python test-supervised test-contract programs

# The top Makefile lints the Go code.
lint: lint-nodejs lint-python lint-php lint-ruby lint-examples
test: test-contract test-nodejs test-python test-supervised

$(NODE_MODULES): nodejs/package-lock.json
	cd nodejs && npm ci --no-audit --no-fund

lint-nodejs: $(NODE_MODULES)
	cd nodejs && node_modules/.bin/tsc --checkJs --noEmit && node_modules/.bin/eslint . builder/build

lint-python:
	cd python && $(LOCAL)/bin/ruff check . && $(LOCAL)/bin/ruff format --check .
	cd python && $(LOCAL)/bin/mypy --strict --python-executable $(PYTHON) *.py builder/build builder/*.py

# Both interpreters exit with 0 after a warning, so any other line than their approval fails.
lint-php:
	! $(PHP) -d error_reporting=E_ALL -l php/*.php 2>&1 | grep -v '^No syntax errors'

lint-ruby:
	! for file in ruby/*.rb ruby/fission/*.rb; do $(RUBY) -wc $$file; done 2>&1 | grep -vx 'Syntax OK'

# The examples are functions for these runtimes, and keep to the same rules.
lint-examples: $(NODE_MODULES)
	cd ../examples && ../runtimes/nodejs/node_modules/.bin/eslint --config ../runtimes/nodejs/eslint.config.mjs .
	cd ../examples && $(LOCAL)/bin/ruff check . && $(LOCAL)/bin/ruff format --check .

test-nodejs: $(NODE_MODULES)
	cd nodejs && node --test --test-timeout=60000 'test/*.test.js'

test-python:
	cd python/test && $(PYTHON) -B -m unittest --durations 0

programs:
	go build -buildvcs=false -ldflags '-s -w' -o $(LOCAL)/test/ ./go/supervisor ./go/gobuild

# The Go builder under test would inherit our GOFLAGS.
GO_TEST = GOFLAGS= PATH="$(LOCAL)/test:$(dir $(PYTHON)):$(dir $(PHP)):$(dir $(RUBY)):$$PATH" PHP_LIBRARIES=$(LIBRARIES)/php \
	RUBYLIB=$(wildcard $(LIBRARIES)/rubygems-integration/all/gems/rack-*/lib) \
	$(LOCAL)/bin/gotestsum --format testname -- -vet=off -count=1

# What all five runtimes have in common.
test-contract: programs $(NODE_MODULES)
	$(GO_TEST) ./contract $(TEST_ARGS)

# What is particular to Go, PHP and Ruby.
test-supervised: programs
	$(GO_TEST) ./go/... $(TEST_ARGS)
