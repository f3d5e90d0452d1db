#!/bin/bash
# Packs the programs in bin/ as a .deb and an .rpm in dist/. Run `make package`.
#
#   build.sh NFPM VERSION
set -euo pipefail
export LC_ALL=C TZ=UTC
umask 022

nfpm=$1 version=$2
programs=(cutcard cutcardd cutcard-publish)
cd "$(dirname "$0")/../.."
dist=$PWD/dist

SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
GOARCH=$(go env GOARCH)
GLIBC=$(objdump -T "${programs[@]/#/bin/}" 2>/dev/null | grep -oP 'GLIBC_\K[0-9.]+' | sort -V | tail -1 || true)
: "${GLIBC:?objdump found no glibc symbol in bin/cutcardd; run make package}"
# A version starts with a digit, and an untagged build sorts before every release.
[[ $version == v[0-9]* ]] || version=0~git$(date -d "@$SOURCE_DATE_EPOCH" +%Y%m%d%H%M%S).$version
version=${version#v}
PACKAGE_VERSION=${version//-/+}
export SOURCE_DATE_EPOCH GOARCH GLIBC PACKAGE_VERSION

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$dist" "$stage"/{bin,man,bash,zsh,fish,doc,share}
cp -r deploy/{systemd,package,cutcard.toml,publish.toml} "$stage"
cp -r deploy/{prometheus,grafana,haproxy} "$stage/share"
cp -r docs "$stage/doc"
for program in "${programs[@]}"; do
	cp "bin/$program" "$stage/bin"
	go run ./deploy/package/manpage "bin/$program" | gzip -9n >"$stage/man/$program.1.gz"
	"bin/$program" completion bash >"$stage/bash/$program"
	"bin/$program" completion zsh >"$stage/zsh/_$program"
	"bin/$program" completion fish >"$stage/fish/$program.fish"
done

# The checkout's modes and times must not reach the packages.
cd "$stage"
chmod -R a-st,u=rwX,go=rX .
find . -exec touch -d "@$SOURCE_DATE_EPOCH" {} +

rm -f "$dist"/cutcard_*.deb "$dist"/cutcard-*.rpm
for format in deb rpm; do
	"$nfpm" package --config package/nfpm.yaml --packager $format --target "$dist"
done
cd "$dist/.."
sha256sum "${programs[@]/#/bin/}" dist/cutcard_*.deb dist/cutcard-*.rpm | tee dist/SHA256SUMS
