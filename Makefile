# Programs that are not on PATH are installed on first use: see hack/program.sh.
PROGRAMS := etcd kube-apiserver kube-controller-manager prometheus
UNIT = $(shell go list ./... | grep -v /test/e2e)

# More flags for go test, as in: make test-e2e TESTFLAGS='-v -run LifeCycles'
TESTFLAGS ?=

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build bin/sluice
	go build -o bin/sluice ./cmd/sluice

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

.PHONY: dist
dist: ## Build archives and checksums into dist/; PLATFORMS=linux/amd64 builds only that one
	hack/dist.sh $(VERSION) $(PLATFORMS)

.PHONY: demo
demo: programs ## Promote a good update and roll back a bad one, on a local cluster
	@go build -o bin/ ./cmd/sluice ./test/demo
	@bin/demo

.PHONY: playground
playground: programs ## Run the demo's cluster and the dashboard until Ctrl-C
	@go build -o bin/ ./cmd/sluice ./test/demo
	@exec bin/demo -playground

.PHONY: test
test: test-unit test-e2e ## Run the unit and end-to-end tests

.PHONY: test-unit
test-unit: programs ## Run every test but the end-to-end ones; RACE=1 adds the race detector
	@hack/program.sh victoria-metrics >/dev/null
	go test $(if $(RACE),-race) -timeout 30m $(TESTFLAGS) $(UNIT)

# Never cached, since go test cannot know that these depend on cmd/sluice.
.PHONY: test-e2e
test-e2e: programs ## Run the end-to-end tests
	@hack/program.sh chromium >/dev/null
	go test -count=1 -timeout 30m ./test/e2e $(TESTFLAGS)

.PHONY: soak
soak: ## Run the simulator on new seeds: TIME=30s, or SEEDS=1000; FROM= gives the first
	go run ./engine/sim/internal/soak $(if $(TIME),-time $(TIME)) $(if $(SEEDS),-seeds $(SEEDS)) $(if $(FROM),-from $(FROM)) $(if $(SAVE),-save $(SAVE))

.PHONY: test-keda
test-keda: programs ## Build the real KEDA operator and adapter, and run the KEDA tests against them
	go -C tools/keda build -o $(CURDIR)/bin/keda/ tool
	go test -count=1 -timeout 30m ./test/e2e -run '^TestKEDA' $(TESTFLAGS) -keda $(CURDIR)/bin/keda

.PHONY: calibrate
calibrate: ## Measure the error rates of the sluice/compare gate, and check its targets
	go run ./test/calibrate

.PHONY: bench
bench: programs ## Measure a controller: N=1000, WAVES=10, CASE=settled or unrelated, CONTROLLER='command line'
	go run ./test/bench $(if $(N),-n $(N)) $(if $(WAVES),-waves $(WAVES)) $(if $(CASE),-case $(CASE)) $(CONTROLLER)

# The linter caches findings with their absolute paths, so a cache that two
# checkouts share reports files of the other one, past every exclusion.
.PHONY: lint
lint: ## Run go vet and golangci-lint
	go vet ./...
	linter=$$(hack/program.sh golangci-lint) && GOLANGCI_LINT_CACHE="$(CURDIR)/bin/.lint-cache" "$$linter" run

.PHONY: generate
generate: ## Regenerate the CRDs and the other generated files
	go generate ./...

.PHONY: verify
verify: ## Check that generated files are current and that go.mod is tidy
	hack/verify.sh

.PHONY: programs
programs: ## Install the local cluster's programs, unless they are on PATH
	@hack/program.sh $(PROGRAMS) >/dev/null

.PHONY: clean
clean: ## Remove what was built
	rm -rf bin dist

# Each target can use every core by itself.
.NOTPARALLEL:
