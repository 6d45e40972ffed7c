#!/usr/bin/env bash
# Packs the programs that `make static` built, the chart and the plain manifest into dist/, with checksums.
# Usage: hack/dist.sh HELM VERSION OS/ARCH...
set -euo pipefail
cd "$(dirname "$0")/.."
helm=$1 version=$2
shift 2

rm -rf dist
mkdir dist
for platform in "$@"; do
  name=berth-$version-${platform/\//-}
  mkdir "dist/$name"
  cp "bin/static/$platform"/* LICENSE "dist/$name"
  tar -C dist --owner=0 --group=0 --numeric-owner -czf "dist/$name.tar.gz" "$name"
  rm -r "dist/$name"
done
"$helm" package manifests/chart --destination dist
cp manifests/install.yaml dist

cd dist
files=(*)
if command -v sha256sum >/dev/null; then
  sha256sum "${files[@]}" >SHA256SUMS
else
  shasum -a 256 "${files[@]}" >SHA256SUMS
fi
