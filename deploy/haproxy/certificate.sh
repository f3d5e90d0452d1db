#!/bin/sh
# Makes one end's key and self-signed certificate. Give the other end own.crt.
#
#   certificate.sh FOLDER NAME
set -eu
[ $# = 2 ] || { echo "usage: $0 FOLDER NAME" >&2; exit 2; }
umask 077
mkdir -p "$1"
cd "$1"
[ ! -e own.pem ] || { echo "$1/own.pem exists, and is not overwritten" >&2; exit 1; }
# Its key can vouch for no other certificate, so to trust this one is to pin it.
openssl req -x509 -newkey ed25519 -nodes -days 365 -subj "/CN=$2" -addext basicConstraints=critical,CA:FALSE -keyout own.pem -out own.crt
cat own.crt >>own.pem
