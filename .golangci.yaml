version: "2"

run:
  timeout: 30m

linters:
  default: none
  enable:
    - containedctx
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
