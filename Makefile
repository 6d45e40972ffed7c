.DEFAULT_GOAL := help

# Kubernetes built from modules calls itself v0.0.0 unless stamped. The sandbox builds with the same flags.
KUBE_VERSION = $(shell go list -m -f '{{.Version}}' k8s.io/kubernetes)
kube_version_part = $(word $(1),$(subst ., ,$(KUBE_VERSION:v%=%)))
LDFLAGS = -X k8s.io/component-base/version.gitVersion=$(KUBE_VERSION) \
	-X k8s.io/component-base/version.gitMajor=$(call kube_version_part,1) \
	-X k8s.io/component-base/version.gitMinor=$(call kube_version_part,2)

GOLANGCI_LINT = bin/tools/v2.15.0/golangci-lint
CONTROLLER_GEN = bin/tools/v0.23.0/controller-gen

.PHONY: help
help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build Berth's programs into bin/.
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

# The timeout allows for the first run, which builds the control plane.
.PHONY: test
test: ## Run the unit, property and integration tests.
	go test -timeout 30m ./...

.PHONY: sandbox
sandbox: ## Run a three-zone cluster with both schedulers on loopback, until Ctrl-C.
	@echo 'Building the sandbox. The first build compiles Kubernetes and takes about ten minutes on two cores.'
	@go build -o bin/sandbox/sandbox ./test/sandbox/cmd/sandbox
	@exec bin/sandbox/sandbox

.PHONY: demo
demo: ## Run the same databases under Berth and the stock scheduler, and compare.
	@echo 'Building the demo. The first build compiles Kubernetes and takes about ten minutes on two cores.'
	@go build -o bin/sandbox/demo ./test/demo
	@exec bin/sandbox/demo

.PHONY: test-race
test-race: ## Run the tests of the plugins and their state under the race detector.
	go test -race -timeout 30m ./pkg/... ./internal/cluster/... ./internal/storage/... ./internal/wake/...

.PHONY: lint
lint: $(GOLANGCI_LINT) ## Run go vet and golangci-lint.
	go vet ./...
	$(GOLANGCI_LINT) run

.PHONY: fmt
fmt: $(GOLANGCI_LINT) ## Format the source.
	$(GOLANGCI_LINT) fmt

.PHONY: generate
generate: $(CONTROLLER_GEN) ## Write the generated code and manifests.
	$(CONTROLLER_GEN) object paths=./pkg/apis/...
	$(CONTROLLER_GEN) crd paths=./pkg/apis/berth/... output:crd:dir=manifests/crds

.PHONY: verify
verify: ## Fail if go.mod or a generated file is out of date.
	go mod tidy -diff
	hack/verify-generated.sh

# A tool is built from its own module, so that its dependencies stay out of go.mod.
$(GOLANGCI_LINT): PACKAGE = github.com/golangci/golangci-lint/v2/cmd/golangci-lint
$(CONTROLLER_GEN): PACKAGE = sigs.k8s.io/controller-tools/cmd/controller-gen
bin/tools/%:
	GOBIN=$(abspath $(@D)) go install $(PACKAGE)@$(notdir $(@D))
