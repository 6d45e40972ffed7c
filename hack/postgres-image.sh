#!/usr/bin/env bash
# Writes the image of a PostgresCluster as an archive that docker, podman, skopeo, kind and containerd all load.
# Usage: hack/postgres-image.sh ARCHIVE NAME:TAG
#
# It only unpacks packages, so it needs neither root nor a container engine: only Debian 12 or later, and micromamba.
# Patroni is Debian 13's. PostgreSQL is conda-forge's, since a release of Debian has only one major version.
set -euo pipefail
archive=$1 reference=$2

suite=trixie
versions=(15 16 17 18)
# Patroni's package needs the library of some store, though Kubernetes's needs none. This is the smallest.
packages=(base-files bash coreutils dash libc-bin patroni python3-pysyncobj)

for program in apt-get dpkg-deb micromamba; do
  command -v $program >/dev/null || { echo "PATH has no $program. Run this on Debian 12 or later, with micromamba." >&2; exit 1; }
done
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root

# It asks this machine's own mirrors for the other release.
write_sources() {
  local own mirror release
  own=$(. /etc/os-release && echo "$VERSION_CODENAME")
  # shellcheck disable=SC2016 # apt expands these.
  apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' | sort -u | while read -r mirror release; do
    if [[ $release == "$own" || $release == "$own-security" ]]; then
      echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror ${release/$own/$suite} main"
    fi
  done
}

unpack_debian() {
  local apt=$work/apt deb name
  mkdir -p "$apt/lists/partial" "$apt/partial" "$root/var/lib/dpkg/status.d"
  write_sources >"$apt/sources.list"
  # apt works in that directory, as if nothing were installed, and without the machine's hooks.
  cat >"$apt/config" <<EOF
Dir::Etc::sourcelist "$apt/sources.list";
Dir::Etc::sourceparts "/dev/null";
Dir::State::lists "$apt/lists";
Dir::State::status "/dev/null";
Dir::State::extended_states "/dev/null";
Dir::Cache "$apt";
Dir::Cache::archives "$apt";
Debug::NoLocking "true";
APT::Install-Recommends "false";
APT::Sandbox::User "$(id -un)";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
EOF
  apt-get --config-file "$apt/config" -qq update --error-on=any
  apt-get --config-file "$apt/config" -qq install --download-only "${packages[@]}"
  for deb in "$apt"/*.deb; do
    dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink --no-same-owner -C "$root"
    # Scanners for vulnerabilities look here in an image that has no dpkg.
    name=$(dpkg-deb --field "$deb" Package)
    dpkg-deb --field "$deb" >"$root/var/lib/dpkg/status.d/$name"
  done
  rm -rf "$root"/usr/share/{info,locale,man}
  printf '%s\n' 'root:x:0:0::/root:/bin/bash' 'postgres:x:999:999::/tmp:/bin/bash' >"$root/etc/passwd"
  printf '%s\n' 'root:x:0:' 'postgres:x:999:' >"$root/etc/group"
}

# The versions share most of their files, as hard links.
unpack_postgresql() {
  local prefix=/usr/lib/postgresql/$1
  HOME=$work XDG_CACHE_HOME=$work micromamba create --yes --quiet --root-prefix "$work/conda" \
    --override-channels --channel conda-forge --prefix "$root$prefix" --relocate-prefix "$prefix" "postgresql=$1"
  rm -rf "$root$prefix"/{include,man,share/man,share/doc,lib/pgxs,lib/*.a}
}

write_archive() {
  local digest
  tar -c --sort=name --owner=0 --group=0 --numeric-owner --mode='u+rw,go=rX,a-s' -C "$root" . >"$work/layer.tar"
  digest=$(sha256sum <"$work/layer.tar")
  cat >"$work/config.json" <<EOF
{
  "os": "linux",
  "architecture": "$(go env GOHOSTARCH)",
  "config": {
    "User": "999:999",
    "Env": ["PATH=/usr/bin:/usr/lib/postgresql/${versions[-1]}/bin", "LANG=C.UTF-8", "PYTHONPYCACHEPREFIX=/tmp/python"],
    "Labels": {"org.opencontainers.image.title": "PostgreSQL ${versions[*]} with Patroni, for Berth"}
  },
  "rootfs": {"type": "layers", "diff_ids": ["sha256:${digest%% *}"]}
}
EOF
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$reference\"], \"Layers\": [\"layer.tar\"]}]" >"$work/manifest.json"
  mkdir -p "$(dirname "$archive")"
  tar -cf "$archive.new" -C "$work" config.json manifest.json layer.tar
  mv "$archive.new" "$archive"
}

unpack_debian
for version in "${versions[@]}"; do
  unpack_postgresql "$version"
done
write_archive
echo "$archive holds $reference"
