#!/usr/bin/env bash
# Fails if `make generate` changes or adds a file. Other uncommitted changes do not matter.
set -euo pipefail
cd "$(dirname "$0")/.."

checksums() { find pkg internal manifests docs -type f -exec cksum {} + | sort -k 3; }

before=$(checksums)
make --no-print-directory generate
if ! diff <(echo "$before") <(checksums); then
  echo "These generated files were out of date. They are now current: commit them." >&2
  exit 1
fi
