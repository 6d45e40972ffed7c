#!/usr/bin/env bash
# Packs the programs that `make static` built, the chart, the plain manifest and krew's into dist/, with checksums.
# Usage: [RELEASE_URL=where/dist/will/be] hack/dist.sh HELM VERSION OS/ARCH...
set -euo pipefail
cd "$(dirname "$0")/.."
helm=$1 version=$2
shift 2

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi
}

rm -rf dist
mkdir dist
sed -e '/^#/d' -e "s|@VERSION@|$version|" -e '/^  platforms:/q' .krew.yaml >dist/berth.yaml
for platform in "$@"; do
  name=berth-$version-${platform/\//-}
  mkdir "dist/$name"
  cp "bin/static/$platform"/* LICENSE "dist/$name"
  tar -C dist --owner=0 --group=0 --numeric-owner -czf "dist/$name.tar.gz" "$name"
  rm -r "dist/$name"
  sum=$(sha256 "dist/$name.tar.gz")
  sed -e '1,/^  platforms:/d' -e "s|@OS@|${platform%/*}|; s|@ARCH@|${platform#*/}|; s|@SHA256@|${sum%% *}|" \
    -e "s|@URI@|${RELEASE_URL:+$RELEASE_URL/}$name.tar.gz|" .krew.yaml >>dist/berth.yaml
done
"$helm" package manifests/chart --destination dist
cp manifests/install.yaml dist

cd dist
files=(*)
sha256 "${files[@]}" >SHA256SUMS
