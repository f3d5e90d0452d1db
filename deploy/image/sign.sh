#!/bin/sh
# Prints a site's or an upgrade's zip file, after one line with the owner's signature on it.
#
#   sign.sh KEY ZIP
set -eu
[ $# = 2 ] || { echo "usage: $0 KEY ZIP" >&2; exit 2; }
signature=$(openssl dgst -sha256 -sign "$1" -hex <"$2")
echo "${signature##* }"
cat "$2"
