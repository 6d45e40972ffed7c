.DEFAULT_GOAL := help

# Kubernetes built from modules calls itself v0.0.0 unless stamped. The sandbox builds with the same flags.
KUBE_VERSION = $(shell go list -m -f '{{.Version}}' k8s.io/kubernetes)
kube_version_part = $(word $(1),$(subst ., ,$(KUBE_VERSION:v%=%)))
LDFLAGS = -X k8s.io/component-base/version.gitVersion=$(KUBE_VERSION) \
	-X k8s.io/component-base/version.gitMajor=$(call kube_version_part,1) \
	-X k8s.io/component-base/version.gitMinor=$(call kube_version_part,2)

GOLANGCI_LINT = bin/tools/v2.15.0/golangci-lint
CONTROLLER_GEN = bin/tools/v0.23.0/controller-gen
OPENAPI_GEN = bin/tools/$(shell awk '$$1 == "k8s.io/kube-openapi" { print $$2 }' go.mod)/openapi-gen
HELM = bin/tools/v4.3.2/helm
GOVULNCHECK = bin/tools/v1.10.0/govulncheck

VERSION = $(shell sed -n 's/.*Version = "\(.*\)"$$/\1/p' internal/version/version.go)
PROGRAMS = ./cmd/...
PLATFORMS = linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

# The plain manifest names the image that `make image` builds when it is given no other name.
LOCAL_IMAGE = localhost/berth
IMAGE = $(LOCAL_IMAGE)
TAG = $(VERSION)
ENGINE = $(firstword $(foreach engine,docker podman buildah,$(if $(shell command -v $(engine)),$(engine))) docker)
# Empty builds for the engine's own platform. For several, podman and buildah need a manifest list in place of a tag.
IMAGE_PLATFORMS =
comma = ,
manifest_list = $(and $(findstring $(comma),$(IMAGE_PLATFORMS)),$(filter podman buildah,$(notdir $(ENGINE))))

.PHONY: help
help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build Berth's programs into bin/.
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

.PHONY: install
install: ## Install Berth's programs into GOBIN.
	go install -ldflags '$(LDFLAGS)' $(PROGRAMS)

# The image and the archives both come from here, so they hold the same program and share a build cache.
# The other programs run in a cluster, so any other system than Linux gets only the kubectl plugin.
.PHONY: static
static:
	for platform in $(PLATFORMS); do \
		case $$platform in linux/*) programs='$(PROGRAMS)' ;; *) programs=./cmd/kubectl-berth ;; esac; \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} \
			go build -trimpath -buildvcs=false -ldflags '-s -w $(LDFLAGS)' -o bin/static/$$platform/ $$programs || exit; \
	done

.PHONY: dist
dist: static $(HELM) ## Write archives for PLATFORMS, the chart, the manifest and their checksums to dist/.
	hack/dist.sh $(HELM) $(VERSION) $(PLATFORMS)

# A build adds to a manifest list that exists, so an earlier one is removed first.
.PHONY: image
image: ## Build IMAGE:TAG with docker, podman or buildah.
	$(if $(manifest_list),$(ENGINE) manifest rm $(IMAGE):$(TAG) 2>/dev/null || true)
	$(ENGINE) build $(if $(manifest_list),--manifest,--tag) $(IMAGE):$(TAG) $(IMAGE_PLATFORMS:%=--platform %) $(IMAGE_FLAGS) .

.PHONY: push
push: ## Push IMAGE:TAG.
	$(ENGINE) $(if $(manifest_list),manifest push --all $(IMAGE):$(TAG) docker://$(IMAGE):$(TAG),push $(IMAGE):$(TAG))

POSTGRES_IMAGE = $(IMAGE)-postgres
POSTGRES_ARCHIVE = bin/images/berth-postgres.tar

.PHONY: image-postgres
image-postgres: ## Build POSTGRES_IMAGE:TAG, for a PostgresCluster, as an archive. It needs Debian and micromamba.
	hack/postgres-image.sh $(POSTGRES_ARCHIVE) $(POSTGRES_IMAGE):$(TAG)

.PHONY: push-postgres
push-postgres: ## Push that archive, with docker or podman.
	$(ENGINE) load --input $(POSTGRES_ARCHIVE)
	$(ENGINE) push $(POSTGRES_IMAGE):$(TAG)

# The timeout allows for the first run, which builds the control plane.
.PHONY: test
test: $(HELM) ## Run the unit, property and integration tests.
	go test -timeout 30m ./...

# Go fuzzes one target at a time. An input that fails is saved in the package's testdata/fuzz, where make test runs it.
FUZZ = .
FUZZTIME = 5m
# Go would spend up to a minute on shrinking each input that reaches new code, which leaves a slow target no time to search.
FUZZ_FLAGS = -fuzzminimizetime 10x
.PHONY: fuzz
fuzz: ## Run each fuzz target for FUZZTIME. FUZZ is a pattern that picks some, and FUZZ_FLAGS goes to go test.
	@grep -rEo --include '*_test.go' '^func Fuzz[A-Za-z0-9_]+' cmd hack internal pkg test | sed 's|/[^/]*:func | |' | grep -E '$(FUZZ)' | { \
		ran=; failed=; \
		while read -r package target; do \
			echo "$$target in $$package"; ran=yes; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) $(FUZZ_FLAGS) ./$$package || failed="$$failed $$target"; \
		done; \
		[ -n "$$ran" ] || { echo 'No fuzz target matches $(FUZZ).'; exit 1; }; \
		[ -z "$$failed" ] || { echo "Failed:$$failed"; exit 1; }; \
	}

.PHONY: sandbox
sandbox: ## Run a three-zone cluster with both schedulers on loopback, until Ctrl-C. SANDBOX_FLAGS=-h lists the options.
	@echo 'Building the sandbox. The first build compiles Kubernetes, which takes minutes.'
	@go build -o bin/sandbox/sandbox ./test/sandbox/cmd/sandbox
	@exec bin/sandbox/sandbox $(SANDBOX_FLAGS)

.PHONY: demo
demo: ## Run the same databases under Berth and the stock scheduler, and compare.
	@echo 'Building the demo. The first build compiles Kubernetes, which takes minutes.'
	@go build -o bin/sandbox/demo ./test/demo
	@exec bin/sandbox/demo

bin/sandbox/lab: FORCE
	@go build -o $@ ./test/lab/cmd/lab

.PHONY: FORCE
FORCE:

.PHONY: lab
lab: bin/sandbox/lab ## Run a cluster with real nodes, until Ctrl-C. It needs root and Debian 12; LAB_FLAGS=-h lists the options.
	@exec bin/sandbox/lab $(LAB_FLAGS)

# The timeout allows for the first run, which builds the images.
E2E_CLUSTER = $(if $(E2E_KUBECONFIG),-kubeconfig '$(abspath $(E2E_KUBECONFIG))',-lab)
.PHONY: e2e
e2e: ## Run the end-to-end tests in a lab, or on the cluster of the file E2E_KUBECONFIG. E2E_FLAGS goes to go test.
	go test -count 1 -timeout 1h -v ./test/e2e $(E2E_CLUSTER) $(E2E_FLAGS)

.PHONY: e2e-slow
e2e-slow: ## Replay, under the real CloudNativePG, the faults that it has shown. It takes the same variables.
	go test -count 1 -timeout 1h -v ./test/e2e $(E2E_CLUSTER) -slow -run '^TestSlow' $(E2E_FLAGS)

.PHONY: e2e-agent
e2e-agent: ## Run berth-agent and the real local-path provisioner, in a lab whose nodes have small disks. E2E_FLAGS goes to go test.
	go test -count 1 -timeout 1h -v ./test/e2e -lab -agent -run '^TestAgent' $(E2E_FLAGS)

.PHONY: e2e-postgres
e2e-postgres: ## Run PostgresClusters in a lab, under writes and faults. E2E_FLAGS goes to go test.
	go test -count 1 -timeout 3h -v ./test/e2e -lab -postgres -run '^TestPostgres' $(E2E_FLAGS)

# Karpenter listens on all interfaces, so the tests run in a network namespace, where nothing can be downloaded any more.
ISOLATED = unshare --user --map-root-user --net
.PHONY: e2e-autoscaler
e2e-autoscaler: ## Run Berth beside the real Karpenter, on simulated nodes. It needs Linux, unshare and ip. E2E_FLAGS goes to go test.
	go -C test/karpenter build -o $(abspath bin/sandbox/karpenter) sigs.k8s.io/karpenter/kwok
	go build ./cmd/... $$(go list tool)
	go test -count 1 -timeout 1h -v -exec '$(ISOLATED)' ./test/integration -karpenter -run '^TestKarpenter' $(E2E_FLAGS)

.PHONY: test-lab
test-lab: ## Test that a lab leaves nothing behind, however it ends.
	go test -count 1 -timeout 1h -v ./test/lab -lab

SIZE = quick
.PHONY: bench
bench: ## Benchmark Berth against the stock scheduler. SIZE is quick or full; BENCH_FLAGS=-h lists the rest.
	@go build -o bin/sandbox/perf ./test/perf
	@exec bin/sandbox/perf -size $(SIZE) $(BENCH_FLAGS)

# The tests that stop the mover after each write in turn run the same goroutines as its others, some sixty times over.
REPETITIVE = WhereverTheControllerHasDied|DeletingAMoveAtAnyStep

.PHONY: test-race
test-race: ## Run the unit tests of the plugins, the scheduler, the other programs and their sources under the race detector.
	go test -race -timeout 30m -skip '$(REPETITIVE)' ./pkg/... ./internal/scheduler/... ./internal/controller/... ./internal/agent/... \
		./internal/operator/... ./internal/postgres/... ./internal/source/... ./internal/kube/...

SEED = 1 2 3 4
FAULTS = 1000
.PHONY: soak
soak: ## Inject 1,000 faults while groups come and go. SEED picks the runs, which share FAULTS.
	go test -count 1 -timeout 2h -v ./test/integration -run '^TestFaults$$' -faults $(FAULTS) -seeds '$(SEED)'

MOVES = 500
MOVE_SEED = 1

.PHONY: moves
moves: $(HELM) ## Run MOVES moves while the controller is killed at every step, calls fail, and members and nodes go down.
	go test -count 1 -timeout 1h -v ./test/integration -run '^TestMovesUnderFaults$$' -moves $(MOVES) -move-seed $(MOVE_SEED)

FORECASTS = 20
.PHONY: forecasts
forecasts: ## Hold plan and capacity to what then happens, on FORECASTS random clusters for each question.
	go test -count 1 -timeout 1h ./test/integration -run '^Test(PlanForetells|CapacityCounts)' -forecasts $(FORECASTS)

# A directory, relative to this one, with kube-apiserver, kube-controller-manager and kube-scheduler.
KUBERNETES_1_34 = bin/tools/kubernetes-1.34/bin
.PHONY: test-1.34
test-1.34: $(KUBERNETES_1_34)/kube-apiserver $(HELM) ## Run the integration tests on Kubernetes 1.34, fetched with micromamba.
	BERTH_SANDBOX_CONTROL_PLANE=$(KUBERNETES_1_34) go test -count 1 -timeout 30m ./test/integration

bin/tools/kubernetes-1.34/bin/kube-apiserver:
	micromamba create --yes --prefix $(abspath $(@D)/..) --channel conda-forge kubernetes-server=1.34.3

.PHONY: lint
lint: $(GOLANGCI_LINT) ## Run go vet and golangci-lint.
	go vet ./...
	$(GOLANGCI_LINT) run

.PHONY: vulncheck
vulncheck: $(GOVULNCHECK) ## Look for known vulnerabilities that Berth's programs can reach.
	$(GOVULNCHECK) $(VULNCHECK_FLAGS) $(PROGRAMS)

.PHONY: fmt
fmt: $(GOLANGCI_LINT) ## Format the source.
	$(GOLANGCI_LINT) fmt

.PHONY: generate
generate: $(CONTROLLER_GEN) $(OPENAPI_GEN) $(HELM) ## Write the generated code, the manifests and docs/reference.
	$(CONTROLLER_GEN) object paths=./pkg/apis/...
	$(CONTROLLER_GEN) crd paths=./pkg/apis/berth/... output:crd:dir=manifests/crds
	$(OPENAPI_GEN) --output-dir internal/controller/apiserver --output-pkg berth.dev/berth/internal/controller/apiserver \
		--output-file zz_generated.openapi.go --output-model-name-file zz_generated.model_name.go \
		--readonly-pkg k8s.io/apimachinery/pkg/apis/meta/v1 --report-filename /dev/null ./pkg/apis/status/v1alpha1
	$(CONTROLLER_GEN) rbac:roleName=always,fileName=zz_generated.rbac.yaml paths=./internal/controller/... \
		output:rbac:dir=manifests/chart/files
	$(CONTROLLER_GEN) rbac:roleName=berth-operator,fileName=zz_generated.operator-rbac.yaml paths=./internal/operator/... \
		output:rbac:dir=manifests/chart/files
	rm -f manifests/chart/files/crds/*.yaml
	cp manifests/crds/*.yaml manifests/chart/files/crds
	cp internal/model/recognise/builtin.yaml manifests/chart/files/recognisers.yaml
	cp manifests/chart/values.yaml manifests/chart/files/defaults.yaml
	hack/render-manifest.sh $(HELM) $(LOCAL_IMAGE) >bin/install.yaml
	mv bin/install.yaml manifests/install.yaml
	go run ./hack/reference

.PHONY: verify
verify: ## Fail if go.mod or a generated file is out of date.
	go mod tidy -diff
	go -C test/lab/tools mod tidy -diff
	go -C test/karpenter mod tidy -diff
	hack/verify-generated.sh

# The tests ask for helm here, so that a plain go test finds it too.
.PHONY: helm-path
helm-path: $(HELM)
	@echo $(abspath $(HELM))

# A tool is built from its own module, so that its dependencies stay out of go.mod.
$(GOLANGCI_LINT): PACKAGE = github.com/golangci/golangci-lint/v2/cmd/golangci-lint
$(CONTROLLER_GEN): PACKAGE = sigs.k8s.io/controller-tools/cmd/controller-gen
$(OPENAPI_GEN): PACKAGE = k8s.io/kube-openapi/cmd/openapi-gen
$(HELM): PACKAGE = helm.sh/helm/v4/cmd/helm
$(GOVULNCHECK): PACKAGE = golang.org/x/vuln/cmd/govulncheck
bin/tools/%:
	GOBIN=$(abspath $(@D)) go install $(PACKAGE)@$(notdir $(@D))
