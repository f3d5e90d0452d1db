#!/bin/bash
# Packages the last commit twice, in two clones, and compares all digests. The
# second build has another umask and time zone, and the build cache in
# SECOND_GOCACHE: by default an empty one, so that it compiles everything anew.
set -euo pipefail

repo=$(readlink -f "$(dirname "$0")/../..")
commit=$(git -C "$repo" rev-parse HEAD)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

package() {
	git clone --quiet --no-checkout "file://$repo" "$1"
	git -C "$1" checkout --quiet "$commit"
	make -C "$1" TOOLS="$repo/.cache/bin" package
}
package "$work/first"
(
	umask 077
	export TZ=Asia/Tokyo GOCACHE=${SECOND_GOCACHE:-$work/cache}
	package "$work/another/place"
)

diff "$work"/{first,another/place}/dist/SHA256SUMS
echo "Both builds of $commit have the same digests."
