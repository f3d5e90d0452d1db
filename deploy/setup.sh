#!/bin/sh
# Installs those of the named Debian or Ubuntu packages that are missing.
set -eu

missing=
for package in "$@"; do
	case $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) in
	installed) ;;
	*) missing="$missing $package" ;;
	esac
done
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
	echo "This is not Debian or Ubuntu. Going on, in the hope that you installed:$missing" >&2
	exit 0
fi
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
echo "Installing$missing"
$sudo apt-get -q -o DPkg::Lock::Timeout=300 update
# shellcheck disable=SC2086 # one word a package
$sudo env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 install -y --no-install-recommends $missing

# Debian starts a server when it installs one, and the tests start their own.
for package in $missing; do
	case $package in
	postgresql | haproxy | prometheus)
		$sudo env PATH="$PATH:/usr/sbin:/sbin" sh -c "service $package stop; update-rc.d $package disable" ||
			echo "The $package service may be running. Cutcard does not need it." >&2
		;;
	esac
done
