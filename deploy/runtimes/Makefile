# Needs the tools of `hack/install-tools.sh runtimes lint`.
LOCAL ?= $(abspath ../../.local)
PYTHON := $(LOCAL)/prefix/python/bin/python3
export PATH := $(LOCAL)/prefix/nodejs/bin:$(PATH)
NODE_MODULES := nodejs/node_modules/.package-lock.json

.PHONY: lint test lint-nodejs lint-python test-nodejs test-python

lint: lint-nodejs lint-python
test: test-nodejs test-python

$(NODE_MODULES): nodejs/package-lock.json
	cd nodejs && npm ci --no-audit --no-fund

lint-nodejs: $(NODE_MODULES)
	cd nodejs && node_modules/.bin/tsc --checkJs --noEmit && node_modules/.bin/eslint . builder/build

lint-python:
	cd python && $(LOCAL)/bin/ruff check . && $(LOCAL)/bin/ruff format --check .
	cd python && $(LOCAL)/bin/mypy --strict --python-executable $(PYTHON) *.py builder/build

test-nodejs: $(NODE_MODULES)
	cd nodejs && node --test --test-timeout=60000 'test/*.test.js'

test-python:
	cd python/test && $(PYTHON) -B -m unittest
