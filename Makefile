SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DEFAULT_GOAL := help
MAKEFLAGS += --no-print-directory
.NOTPARALLEL:

export CGO_ENABLED := 0
# Without the checkout's path in them, compiled packages serve every checkout, and a release is reproducible.
export GOFLAGS += -trimpath
# Trades memory for a fifth of the time that compiling and linting take.
export GOGC ?= 300
export GOMEMLIMIT ?= 4GiB
# Cached findings hold absolute paths, so in another checkout they would slip past every exclusion.
export GOLANGCI_LINT_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/fission-mt/lint-results$(CURDIR)
export KUBEBUILDER_ASSETS := $(CURDIR)/.local/bin
export PATH := $(CURDIR)/.local/bin:$(PATH)

UPSTREAM := github.com/fission/fission
CHART := charts/fission-all
VERSION := $(shell sed -n 's/^appVersion: //p' $(CHART)/Chart.yaml)
BUNDLE := ./cmd/fission-bundle
PROGRAMS := $(BUNDLE) ./cmd/fission-agent ./cmd/fission-mt $(addprefix $(UPSTREAM)/cmd/,builder fission-cli) \
	./cmd/fission-local/internal/pause ./deploy/examples/hello-server \
	./cmd/fission-lint ./deploy/runtimes/go/supervisor ./deploy/runtimes/go/gobuild

# Nothing of the time or the commit gets into a binary, so unchanged code keeps its image tag.
GO_BUILD = go build -buildvcs=false -o .local/build/ \
	-ldflags "-s -w -X $(UPSTREAM)/pkg/info.Version=$$(go list -m -f '{{.Version}}' $(UPSTREAM)) -X $$(go list -m)/internal/version.release=$(VERSION)"

ARCHITECTURES ?= amd64 arm64
# The client runs on developers' own machines.
CLIENT_SYSTEMS ?= linux darwin windows
# Programs that operators run themselves, as name=package's last element.
TOOLS := fission-migrate=fission-migrate fission-release=fission-release fission=fission-cli
NAMESPACE ?= fission
HELM_DOCS = helm-docs --chart-search-root $(CHART) --sort-values-order file --log-level warning

# `make lint` vets. Vetting here would analyse every dependency once more for each set of flags.
GO_TEST = go test -vet=off
# The same, but it prints each test's time and, at the end, the output of those that failed. `make slowest` reads the times.
TIMED_TEST = mkdir -p .local/times && gotestsum --format testname --format-hide-empty-pkg --jsonfile-timing-events .local/times/$@.json -- -vet=off $(SIZE)
# With -short no test is left out, but those of SCALED use fewer tenants, calls or uploads. `make test-scale` runs them in full.
SIZE = -short
SCALED = CyclesOfTheLabel|TenantOfMany|UploadsOf50MiB|LedgerAndTheLogAreExact
# The race detector needs its own build of every dependency, which takes half as long without optimization.
RACE_FLAGS = $(foreach tree,k8s.io sigs.k8s.io google.golang.org go.opentelemetry.io github.com/google,-gcflags='$(tree)/...=-N -l -dwarf=false')
# By default each test program would sleep for a second before it exits.
RACE_TEST = export CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 && $(TIMED_TEST) -race $(RACE_FLAGS)

# A line for each package with unit tests: its path, and what it and its tests import.
UNIT_IMPORTS = go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}} {{.Imports}} {{.TestImports}} {{.XTestImports}}{{end}}' \
	./pkg/... ./internal/... ./cmd/fission-agent ./cmd/fission-mt/... ./cmd/fission-local/internal/...
# A package that imports none of these has nothing for the race detector to find, and is tested in half the time without it.
CONCURRENCY = '[[ ](context|net|net/http|sync|sync/atomic|testing/synctest)[] ]'
# Go cannot see that Helm reads the chart, and would reuse results that it cached before the chart changed.
API = -count=1 -timeout 30m
# These run roles. The tests of faults take longest, and so start first.
API_PACKAGES = ./test/api/faults $$(go list ./test/api/... | grep -v /test/api/chart) ./cmd/fission-bundle
# These repeat a few requests for dozens of tenants or inputs, which takes twice as long under the race detector. It still
# sees dozens of tenants come and go at once, in the other tests that kill the executor.
REPETITIVE = CyclesOfTheLabel|TenantOfMany|ConditionsAreStuck|AnyStepOfAnOnboarding|AnyStepOfARemoval|WhicheverWriteFails|HarmfulArchives|TenLargeUploads|UseAllOfTheQuota|BadInputIsRefusedWithItsCause|ChangesPastTheBudget
REPETITIVE_PACKAGES = $$(grep -rlE '^func \w*($(REPETITIVE))' ./test/api ./cmd/fission-bundle | xargs dirname | sort -ur)
# The tests of faults that depend most on the watches. They run in both scopes.
BOTH_SCOPES = MadeAgain|MissedADeletion|StaticNamespace|ProvisionedIsRepaired|ExecutorAdopts|IdleTenant
# The end-to-end tests that stop or replace the control plane's pods. They run one at a time, and mostly wait.
DISRUPTIVE = WarmFunctionsOutlast|WarmCallsNeedNoExecutor|CanAlwaysBeDeleted|ThoughTheExecutorIsDown|LateBuilderAndARestart|OutageOfTheStorageService|WithoutEnforcement|KilledInMidDeploy|OutlastThePruner|LedgerAndTheLogAreExact
E2E = -count=1 -timeout 30m -exec 'fission-local exec --' ./test/e2e

.PHONY: help demo up down build fission-local need-go crds editor dist install need-registry values-reference rbac \
	lint lint-go lint-other test test-unit test-unit-race test-unit-plain test-runtimes test-api test-api-repetitive test-api-cluster-scope test-chart \
	slowest test-cluster-scope test-e2e test-e2e-disruptive test-e2e-parallel test-browser test-scale test-release soak flood bench bench-churn bench-records bench-go conformance

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-23s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: ## Start the local cluster, label a namespace, deploy a folder and call it (root)
up: ## Start the local cluster, or deploy changed code to it (root)
demo up:
	@hack/install-tools.sh node runtimes
	@$(MAKE) fission-local
	@.local/bin/fission-local $@

down: ## Stop the local cluster and delete its state (root)
	@[ -x .local/bin/fission-local ] || $(MAKE) fission-local
	@.local/bin/fission-local down

build: fission-local editor ## Compile the programs into .local/build
	$(GO_BUILD) $(PROGRAMS)
	@ln -sfn ../build/fission-cli .local/bin/fission
	@ln -sfn ../build/fission-mt .local/bin/fission-mt

fission-local: need-go
	@[ -e .local/build/$@ ] || echo "Compiling $@"
	@$(GO_BUILD) ./cmd/$@
	@mkdir -p .local/bin && ln -sfn ../build/$@ .local/bin/$@

need-go:
	@command -v go >/dev/null || { echo "go is missing: install Go from https://go.dev/dl" >&2; exit 1; }

crds: need-go ## Stage upstream's CRDs in the chart
	@go mod download $(UPSTREAM)
	@rm -rf $(CHART)/crds && mkdir -p $(CHART)/crds
	@install -m 644 "$$(go list -m -f '{{.Dir}}' $(UPSTREAM))"/crds/v1/fission.io_*.yaml $(CHART)/crds

editor: ## Stage the code editor for the console's page to embed
	@hack/install-tools.sh editor
	@hack/stage-editor.sh $(CURDIR)/.local/prefix/editor

dist: crds editor ## Build a release into dist/: the chart, images, programs and checksums
	@hack/install-tools.sh apiserver runtimes
	@$(MAKE) build BUNDLE=
	rm -rf dist .local/release && mkdir dist
	for architecture in $(ARCHITECTURES); do \
		GOOS=linux GOARCH=$$architecture $(GO_BUILD) -o .local/release/$$architecture/ \
			$(BUNDLE) ./cmd/fission-agent ./cmd/fission-migrate ./cmd/fission-release $(UPSTREAM)/cmd/fission-cli; \
		for tool in $(TOOLS); do cp .local/release/$$architecture/$${tool#*=} dist/$${tool%=*}-$(VERSION)-linux-$$architecture; done; \
		for system in $(CLIENT_SYSTEMS); do \
			GOOS=$$system GOARCH=$$architecture $(GO_BUILD) -o dist/fission-mt-$(VERSION)-$$system-$$architecture$$(GOOS=$$system go env GOEXE) ./cmd/fission-mt; \
		done; \
	done
	go run ./cmd/fission-release pack $(VERSION) dist/images .local/release/*
	helm package $(CHART) --destination dist
	cp LICENSE NOTICE dist
	cd dist && sums=$$(find * -type f | sort | xargs sha256sum) && echo "$$sums" >SHA256SUMS

install: need-registry dist ## Push a release to REGISTRY, and install it on the current kubeconfig's cluster
	go run ./cmd/fission-release push dist/images $(REGISTRY)
	kubectl apply --server-side --force-conflicts --filename $(CHART)/crds
	helm upgrade --install fission dist/fission-all-*.tgz --namespace $(NAMESPACE) --create-namespace --wait --skip-crds \
		--reset-then-reuse-values --set repository=$(REGISTRY) $(HELM_ARGS)

need-registry:
	@[ -n "$(REGISTRY)" ] || { echo "Name a registry that the cluster can pull from: make install REGISTRY=registry.example.com" >&2; exit 1; }

values-reference: ## Generate the chart's README.md from its values.yaml
	@hack/install-tools.sh lint
	$(HELM_DOCS)

rbac: ## Generate deploy/multitenant/rbac.yaml from the chart
	@hack/install-tools.sh apiserver
	hack/generate-rbac.sh

lint: lint-go lint-other ## Lint the Go code, the chart, the docs' names of tests, the runtimes and the page

lint-go:
	@hack/install-tools.sh lint
	golangci-lint run ./...

lint-other: crds
	@hack/install-tools.sh lint runtimes
	helm lint $(CHART)
	$(HELM_DOCS) --dry-run | diff --ignore-blank-lines - $(CHART)/README.md || { echo "Run make values-reference" >&2; exit 1; }
	hack/check-test-names.sh $(subst |, ,$(REPETITIVE) $(BOTH_SCOPES) $(DISRUPTIVE) $(SCALED))
	$(MAKE) -C deploy/runtimes lint
	$(MAKE) -C test/browser lint

test: test-unit test-api test-api-repetitive test-api-cluster-scope test-chart ## Run all tests; without root, all but test-e2e and test-browser
ifeq ($(shell id -u),0)
	@$(MAKE) test-e2e test-browser
else ifeq ($(CI),true)
	@echo "The end-to-end tests need root, and CI may leave nothing out." >&2; exit 1
else
	@echo "LEFT OUT: the end-to-end tests (make test-e2e test-browser), which need root to run a Kubernetes node."
endif

test-unit: test-unit-race test-unit-plain test-runtimes ## Test the packages and the runtimes

test-unit-race: crds
	@hack/install-tools.sh test apiserver runtimes s3
	$(RACE_TEST) $$($(UNIT_IMPORTS) | grep -E $(CONCURRENCY) | cut -d ' ' -f 1)

test-unit-plain: crds
	@hack/install-tools.sh test apiserver runtimes s3
	$(TIMED_TEST) $$($(UNIT_IMPORTS) | grep -vE $(CONCURRENCY) | cut -d ' ' -f 1) ./cmd/fission-local ./test/bench ./test/conformance

test-runtimes:
	@hack/install-tools.sh test runtimes
	$(MAKE) -C deploy/runtimes -j3 --output-sync test

test-api: crds ## Test the roles against a real API server with RBAC, under the race detector
	@hack/install-tools.sh test apiserver runtimes s3
	$(RACE_TEST) $(API) -skip '$(REPETITIVE)' $(TEST_ARGS) $(API_PACKAGES)

test-api-repetitive: crds ## Run the API tests that go through tenants or inputs by the dozen, without the race detector
	@hack/install-tools.sh test apiserver runtimes
	$(TIMED_TEST) $(API) -p 1 -run '$(REPETITIVE)' $(TEST_ARGS) $(REPETITIVE_PACKAGES)

test-api-cluster-scope: crds ## Repeat the API tests that depend most on the watches, with tenancy.watchScope=cluster
	@hack/install-tools.sh test apiserver
	export WATCH_SCOPE=cluster && $(RACE_TEST) $(API) ./test/api/faults -run '$(BOTH_SCOPES)'

test-chart: crds ## Test what the chart renders, what its roles and policies allow, and the migration to it
	@hack/install-tools.sh test apiserver
	$(TIMED_TEST) $(API) $(TEST_ARGS) ./test/api/chart/... ./cmd/fission-migrate

slowest: ## List the 25 slowest Go tests of the test targets' last runs
	@cat .local/times/*.json | gotestsum tool slowest --num 25 | sed "s|^$$(go list -m)/||"

test-cluster-scope: crds ## Run the roles' API tests and the end-to-end tests with tenancy.watchScope=cluster (root)
	@hack/install-tools.sh test apiserver
	export WATCH_SCOPE=cluster && $(RACE_TEST) $(API) $(addprefix ./test/api/,faults router buildermgr triggers tenancy)
	HELM_ARGS=--set=tenancy.watchScope=cluster $(MAKE) test-e2e

test-e2e: test-e2e-disruptive test-e2e-parallel ## Test on the local cluster, all but the soak and the floods (root)

test-e2e-disruptive: up
	@hack/install-tools.sh test
	. .local/env && $(TIMED_TEST) $(E2E) -run '$(DISRUPTIVE)'

test-e2e-parallel: up
	@hack/install-tools.sh test
	. .local/env && $(TIMED_TEST) $(E2E) -parallel 6 -skip '$(DISRUPTIVE)|^TestSoak$$|^TestFloods$$'

test-browser: up ## Test the console's page in Chromium, on the local cluster (root)
	@hack/install-tools.sh browser
	$(MAKE) -C test/browser test

test-scale: SIZE =
test-scale: up crds ## Run at full size the tests that `make test` runs with fewer tenants, calls or uploads (root)
	@hack/install-tools.sh test apiserver
	$(TIMED_TEST) $(API) ./test/api/faults -run '$(SCALED)'
	. .local/env && $(TIMED_TEST) $(E2E) -run '$(SCALED)'

test-release: dist ## Install dist/ through a registry, and upgrade to it from earlier releases and stock Fission, each on a new local cluster (root)
	test/release/run.sh $(SCENARIOS)

SEED ?= 1
SOAK_ARGS ?= -soak.strict -soak.tenants 100 -soak.steps 1000
soak: up ## Churn 100 tenants under faults and kills, and look for leaks (root)
	. .local/env && $(GO_TEST) $(E2E) -v -run '^TestSoak$$' $(SOAK_ARGS) -soak.seed $(SEED)

flood: up ## Flood routers and consoles that are limited to 512Mi, beside a bystander (root)
	. .local/env && $(GO_TEST) $(E2E) -v -run '^TestFloods$$'

bench: build crds ## Compare with stock Fission, each on a new local cluster (root)
	@hack/install-tools.sh node runtimes bench
	$(GO_BUILD) -o .local/bench/ $(UPSTREAM)/cmd/fission-bundle $(UPSTREAM)/cmd/fetcher ./test/bench/...
	NETWORK_POLICIES=off .local/bench/bench $(BENCH_ARGS)

bench-churn: up ## Label 1,000 tenants, edit their profile and unlabel them, beside a bystander (root)
	$(GO_BUILD) -o .local/bench/ ./test/bench/...
	.local/bench/bench -prepare
	. .local/env && fission-local exec -- .local/bench/bench -churn $(BENCH_ARGS)

bench-records: up ## Measure what records cost the warm path, how many lines are taken in, and pages of a large log (root)
	@hack/install-tools.sh bench
	$(GO_BUILD) -o .local/bench/ ./test/bench/...
	.local/bench/bench -prepare
	. .local/env && fission-local exec -- .local/bench/bench -records=warm,intake,pages $(BENCH_ARGS)

bench-go: ## Run the Go benchmarks of route matching, the proxy and the namespace manager
	$(GO_TEST) -run '^$$' -bench . -benchmem ./pkg/router/... ./pkg/tenancy

conformance: ## Run upstream's integration suite on the local cluster (root)
	test/conformance/run.sh $(CONFORMANCE_ARGS)
