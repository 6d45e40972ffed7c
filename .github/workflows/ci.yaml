name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    runs-on: ubuntu-latest
    # With a cold cache, Kubernetes is compiled twice: once for the race detector.
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-go@v5
        with: {go-version: "1.26", check-latest: true}
      - run: .ci/run

  # Apart from the checks, because a new advisory fails it with no change to the code.
  vulncheck:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-go@v5
        with: {go-version: "1.26", check-latest: true, cache: false}
      - run: make vulncheck

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      matrix:
        platform: [linux/amd64, linux/arm64]
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - run: make image IMAGE_PLATFORMS=${{ matrix.platform }}
