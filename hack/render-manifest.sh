#!/usr/bin/env bash
# Prints the plain manifest: a namespace, and the chart with its default values.
# Usage: hack/render-manifest.sh HELM IMAGE_REPOSITORY
set -euo pipefail
helm=$1 image=$2

cat <<'YAML'
# Rendered from manifests/chart by `make generate`. Do not edit. docs/tasks/install.md says how to point it at your image.
apiVersion: v1
kind: Namespace
metadata:
  name: berth-system
  labels:
    app.kubernetes.io/name: berth
    pod-security.kubernetes.io/enforce: restricted
YAML
"$helm" template berth "$(dirname "$0")/../manifests/chart" --namespace berth-system --set-string "image.repository=$image" |
  sed '/^# Source: /d'
