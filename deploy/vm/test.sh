#!/bin/bash
# Installs a .deb in the machine that build.sh made, and follows the manual there
# over three boots. Run `make vm-test`.
#
#   test.sh DEB
set -euo pipefail

deb=${1:?usage: test.sh DEB}
here=$(dirname "$(readlink -f "$0")")
work=$(mktemp -d)
trap 'if (($? == 0)); then rm -rf "$work"; else echo "FAILED. The machine and its console.log are in $work/state." >&2; fi' EXIT
export VM_TIMEOUT=${VM_TIMEOUT:-1800}

mkdir "$work/payload"
cp "$deb" "$here"/test/* "$here"/../../docs/{operator/{deployment,archive,recovery},security/attestation}.md "$work/payload"
ln -s ../state/ek-roots.pem "$work/payload" # boot.sh makes it before it copies the payload

# boot SCRIPT STATUS [KERNEL-ARGUMENT...]
boot() {
	echo "=== Booting for $1"
	echo "exec bash on-terminal.sh $1" >"$work/script"
	local status=0
	"$here/boot.sh" "$work/state" "$work/payload" "$work/script" "${@:3}" || status=$?
	((status == $2))
}

boot 1-install.sh 99 # the power is cut
cp "$work/state/out/cards" "$work/payload"
boot 2-recover.sh 0
boot 3-other-kernel.sh 0 loglevel=3
echo "PASSED in $SECONDS s."
