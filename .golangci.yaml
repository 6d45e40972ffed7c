version: "2"

run:
  timeout: 30m

linters:
  default: none
  enable:
    - containedctx
    - depguard
    - dupl
    - errcheck
    - errorlint
    - gocognit
    - gocritic
    - gosec
    - govet
    - ineffassign
    - lll
    - loggercheck
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - staticcheck
    - thelper
    - unconvert
    - unused
    - usetesting
  settings:
    # Imports point left only. CONTRIBUTING.md has the map.
    #   apis, kube, text <- model <- source <- scheduler <- pkg/plugins <- scheduler/{registry,app} <- simulate <- cli
    #                                source <- controller
    #                       model <- agent
    #   apis, kube, pki <- postgres <- operator
    depguard:
      rules:
        foundation:
          list-mode: lax
          files: ["**/pkg/apis/**", "**/internal/kube/**", "**/internal/text/**", "**/internal/pki/**", "!$test"]
          allow:
            - berth.dev/berth/pkg/apis
            - berth.dev/berth/internal/kube
            - berth.dev/berth/internal/text
          deny:
            - {pkg: berth.dev/berth, desc: "the foundation imports only itself"}
        model:
          list-mode: lax
          files: ["**/internal/model/**", "!$test"]
          allow:
            - berth.dev/berth/pkg/apis/berth
            - berth.dev/berth/pkg/apis/config/v1
            - berth.dev/berth/internal/text
            - berth.dev/berth/internal/model
          deny:
            - {pkg: berth.dev/berth, desc: "the model imports only the APIs and itself"}
            - {pkg: k8s.io/client-go/kubernetes, desc: "the model has no API client"}
            - {pkg: k8s.io/client-go/dynamic, desc: "the model has no API client"}
            - {pkg: k8s.io/client-go/rest, desc: "the model has no API client"}
            - {pkg: k8s.io/client-go/informers, desc: "the model has no API client"}
            - {pkg: sigs.k8s.io/controller-runtime, desc: "the model has no API client"}
            - {pkg: k8s.io/utils/clock, desc: "the model has no clock"}
            - {pkg: k8s.io/kubernetes/pkg/scheduler, desc: "the model knows no scheduler"}
        source:
          list-mode: lax
          files: ["**/internal/source/**", "!$test"]
          allow:
            - berth.dev/berth/pkg/apis
            - berth.dev/berth/internal/kube
            - berth.dev/berth/internal/text
            - berth.dev/berth/internal/model
            - berth.dev/berth/internal/source
          deny:
            - {pkg: berth.dev/berth, desc: "a source feeds the model, and knows no program"}
        scheduler:
          list-mode: lax
          files: ["**/internal/scheduler/**", "!**/internal/scheduler/registry/**", "!**/internal/scheduler/app/**", "!$test"]
          allow:
            - berth.dev/berth/pkg/apis
            - berth.dev/berth/internal/kube
            - berth.dev/berth/internal/text
            - berth.dev/berth/internal/model
            - berth.dev/berth/internal/source
            - berth.dev/berth/internal/scheduler
          deny:
            - {pkg: berth.dev/berth, desc: "the plugins import the scheduler's packages, and not the reverse"}
        plugins:
          list-mode: lax
          files: ["**/pkg/plugins/**", "**/internal/scheduler/registry/**", "**/internal/scheduler/app/**", "!$test"]
          allow:
            - berth.dev/berth/pkg/apis
            - berth.dev/berth/internal/kube
            - berth.dev/berth/internal/text
            - berth.dev/berth/internal/model
            - berth.dev/berth/internal/source
            - berth.dev/berth/internal/scheduler
            - berth.dev/berth/pkg/plugins
            - berth.dev/berth/internal/version
          deny:
            - {pkg: berth.dev/berth, desc: "the scheduler needs no other program"}
        simulate:
          list-mode: lax
          files: ["**/internal/simulate/**", "!$test"]
          allow:
            - berth.dev/berth/pkg/apis
            - berth.dev/berth/internal/kube
            - berth.dev/berth/internal/text
            - berth.dev/berth/internal/model
            - berth.dev/berth/internal/source
            - berth.dev/berth/internal/scheduler
            - berth.dev/berth/pkg/plugins
          deny:
            - {pkg: berth.dev/berth, desc: "a simulation serves any program"}
        cli:
          list-mode: lax
          files: ["**/internal/cli/**", "!$test"]
          allow:
            - berth.dev/berth/pkg/apis
            - berth.dev/berth/internal/kube
            - berth.dev/berth/internal/text
            - berth.dev/berth/internal/model
            - berth.dev/berth/internal/source
            - berth.dev/berth/internal/scheduler
            - berth.dev/berth/pkg/plugins
            - berth.dev/berth/internal/simulate
            - berth.dev/berth/internal/cli
            - berth.dev/berth/internal/version
          deny:
            - {pkg: berth.dev/berth, desc: "programs do not import each other"}
        controller:
          list-mode: lax
          files: ["**/internal/controller/**", "!$test"]
          allow:
            - berth.dev/berth/pkg/apis
            - berth.dev/berth/internal/kube
            - berth.dev/berth/internal/text
            - berth.dev/berth/internal/model
            - berth.dev/berth/internal/source
            - berth.dev/berth/internal/pki
            - berth.dev/berth/internal/daemon
            - berth.dev/berth/internal/controller
            - berth.dev/berth/internal/version
          deny:
            - {pkg: berth.dev/berth, desc: "controllers stop at the sources"}
        daemon:
          list-mode: lax
          files: ["**/internal/daemon/**", "!$test"]
          allow:
            - berth.dev/berth/internal/version
          deny:
            - {pkg: berth.dev/berth, desc: "what the programs share knows none of them"}
        agent:
          list-mode: lax
          files: ["**/internal/agent/**", "!$test"]
          allow:
            - berth.dev/berth/pkg/apis
            - berth.dev/berth/internal/model
            - berth.dev/berth/internal/daemon
            - berth.dev/berth/internal/agent
            - berth.dev/berth/internal/version
          deny:
            - {pkg: berth.dev/berth, desc: "the agent stops at the model"}
        operator:
          list-mode: lax
          files: ["**/internal/operator/**", "**/internal/postgres/**", "!$test"]
          allow:
            - berth.dev/berth/pkg/apis/berth
            - berth.dev/berth/internal/kube
            - berth.dev/berth/internal/pki
            - berth.dev/berth/internal/daemon
            - berth.dev/berth/internal/model/drivers
            - berth.dev/berth/internal/postgres
            - berth.dev/berth/internal/operator
            - berth.dev/berth/internal/version
          deny:
            - {pkg: berth.dev/berth, desc: "the operator imports nothing of the scheduler's"}
            - {pkg: k8s.io/kubernetes, desc: "the operator imports nothing of the scheduler's"}
    gocognit:
      min-complexity: 35
    gosec:
      excludes:
        - G115 # Counts of nodes and members are far below any integer's limit.
        - G404 # Random numbers here drive seeded tests and guard nothing.
        - G703 # No program here takes a path from anyone but the user who runs it.
    lll:
      line-length: 140
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict
    rules:
      - linters: [lll]
        source: "^\\s*// \\+kubebuilder:"
      - linters: [gocognit] # A property test is one loop that states its whole claim.
        path: _test\.go

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [berth.dev/berth]
