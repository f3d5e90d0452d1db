#!/bin/sh
# Prints a site's or an upgrade's folder as a zip file, after one line with the owner's signature on that.
# It adds the file serial, which holds the time, or else $SERIAL.
#
#   sign.sh KEY FOLDER
set -eu
[ $# = 2 ] || { echo "usage: $0 KEY FOLDER" >&2; exit 2; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
(cd "$2" && zip -qr0 "$work/packed.zip" . -x '.*' '*/.*')
echo "${SERIAL:-$(date +%s)}" >"$work/serial"
zip -qj "$work/packed.zip" "$work/serial"
signature=$(openssl dgst -sha256 -sign "$1" -hex <"$work/packed.zip")
echo "${signature##* }"
cat "$work/packed.zip"
