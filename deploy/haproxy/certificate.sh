#!/bin/sh
# Makes one end's key and self-signed certificate. Give the other end own.crt.
# Each HOST is a name or an address by which clients reach this end.
#
#   certificate.sh FOLDER NAME [HOST...]
set -eu
[ $# -ge 2 ] || { echo "usage: $0 FOLDER NAME [HOST...]" >&2; exit 2; }
folder=$1 name=$2 hosts=
shift 2
for host; do
	case $host in
	'' | *[!A-Za-z0-9.:-]*) echo "$host is neither a host name nor an address" >&2; exit 2 ;;
	*:*) hosts=$hosts,IP:$host ;;
	*[!0-9.]*) hosts=$hosts,DNS:$host ;;
	*) hosts=$hosts,IP:$host ;;
	esac
done
# Certificates are public, and the daemon reads their dates.
umask 022
mkdir -p "$folder"
cd "$folder"
[ ! -e own.pem ] || { echo "$folder/own.pem exists, and is not overwritten" >&2; exit 1; }
umask 077
trap 'rm -f own.key' EXIT
# Its key can vouch for no other certificate, so to trust this one is to pin it. Every TLS library knows P-256.
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 -subj "/CN=$name" \
	-addext basicConstraints=critical,CA:FALSE ${hosts:+-addext "subjectAltName=${hosts#,}"} -keyout own.key -out own.crt
cat own.key own.crt >own.pem
chmod 644 own.crt
