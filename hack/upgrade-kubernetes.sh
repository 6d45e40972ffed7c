#!/usr/bin/env bash
# Moves k8s.io/kubernetes, its staging modules and the sandbox's etcd to one release of Kubernetes.
# If a step fails, go.mod and go.sum are left as they were.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ $# -ne 1 || ! $1 =~ ^v1\.[0-9]+\.[0-9]+(-[a-z]+\.[0-9]+)?$ ]]; then
  echo "usage: $0 v1.MINOR.PATCH" >&2
  exit 2
fi
release=$1
staging=v0.${release#v1.}

backup=$(mktemp -d)
cp go.mod go.sum "$backup"
trap '[[ $? -eq 0 ]] || cp "$backup"/go.{mod,sum} .; rm -r "$backup"' EXIT

# A release's own go.mod says which modules it stages. The set changes between releases.
go_mod_of() { (cd / && go list -m -f '{{.GoMod}}' "k8s.io/kubernetes@$1"); }
staged_by() { awk '$2 == "=>" && $3 ~ /^\.\/staging\// { print $1 }' "$1"; }
old=$(go_mod_of "$(go list -m -f '{{.Version}}' k8s.io/kubernetes)")
new=$(go_mod_of "$release")

etcd=$(awk '$1 == "go.etcd.io/etcd/server/v3" { print $2 }' "$new")
edits=("-require=k8s.io/kubernetes@$release" "-require=go.etcd.io/etcd/server/v3@$etcd")
for module in $(comm -23 <(staged_by "$old" | sort) <(staged_by "$new" | sort)); do
  edits+=("-dropreplace=$module" "-droprequire=$module")
done
for module in $(staged_by "$new"); do
  edits+=("-replace=$module=$module@$staging")
  if awk -v module="$module" '$1 == module && $2 ~ /^v/ && $2 != "v0.0.0" { found = 1 } END { exit !found }' go.mod; then
    edits+=("-require=$module@$staging")
  fi
done
go mod edit "${edits[@]}"
go mod tidy

selected=$(go list -m -f '{{.Version}}' k8s.io/kubernetes)
if [[ $selected != "$release" ]]; then
  echo "Another module needs k8s.io/kubernetes $selected: see go mod graph." >&2
  exit 1
fi
echo "go.mod is on Kubernetes $release. Next: make generate test."
echo "For a new minor release, also review the chart's kubeVersion and ClusterRole, and the versions that the docs name."
