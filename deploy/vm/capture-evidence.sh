#!/bin/bash
# Enrols and attests an appliance in the test machine, with its PIN sealed, then
# boots it with another kernel command line. Leaves the files in the folder OUT.
#
#   make build && deploy/vm/build.sh && deploy/vm/capture-evidence.sh OUT
set -euo pipefail

out=${1:?usage: capture-evidence.sh OUT}
here=$(dirname "$(readlink -f "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out" "$work/payload"
cp "${BIN:-$here/../../bin}"/{cutcard,cutcardd} "$work/payload"

cat >"$work/payload/common" <<'END'
PATH=/payload:$PATH
cd /payload/out
use() { sed -i "s|^pin_.*|$1 = \"/var/lib/cutcard/$1\"|" /etc/cutcard/cutcard.toml; }
start() { systemd-run --quiet --collect --unit=cutcardd --service-type=notify -p RuntimeDirectory=cutcard /payload/cutcardd serve; }
END

cat >"$work/install" <<'END'
. ./common
mkdir -p /etc/cutcard /var/lib/cutcard
echo 123456 >/var/lib/cutcard/pin_file
softhsm2-util --init-token --free --label cutcard --so-pin 654321 --pin 123456
cat >/etc/cutcard/cutcard.toml <<TOML
origin = "vm.cutcard.invalid/fixture"
[store]
data_dir = "/var/lib/cutcard/data"
mark_file = "/var/lib/cutcard/mark"
[hsm]
module = "/usr/lib/softhsm/libsofthsm2.so"
token = "cutcard"
label = "cutcard"
pin_file = "/var/lib/cutcard/pin_file"
[tpm]
mode = "required"
event_log = "/sys/kernel/security/tpm0/binary_bios_measurements"
[sandbox]
read_only = ["/etc/softhsm"]
read_write = ["/var/lib/softhsm"]
[[client]]
name = "game"
uid = 0
tables = ["*"]
TOML
cutcardd init
cutcardd attest identity >identity.json
END

cat >"$work/attest" <<'END'
. ./common
cutcardd attest answer ../challenge.json >answer.json
start
cutcardd attest evidence --nonce "$(<../nonce)" >evidence.json
systemctl stop cutcardd
use pin_sealed
cutcardd seal --pin-file /var/lib/cutcard/pin_file
start
cutcardd status
END

cat >"$work/changed" <<'END'
. ./common
if refusal=$(timeout 120 cutcardd serve 2>&1); then exit 1; fi
grep -F 'PCR [9] changed' <<<"$refusal"
cutcardd seal --pin-file /var/lib/cutcard/pin_file
start
systemctl stop cutcardd
use pin_file
start
cutcardd attest evidence --nonce "$(<../nonce)" >evidence-other-cmdline.json
END

boot() { "$here/boot.sh" "$work/state" "$work/payload" "$work/$1" "${@:2}"; }
attest() { "$work/payload/cutcard" attest "$@"; }
sent=$work/state/out

boot install
cp "$work/state/ek-roots.pem" "$out"
attest challenge --roots "$out/ek-roots.pem" "$sent/identity.json" >"$work/payload/challenge.json"
attest nonce | tee "$out/nonce" >"$work/payload/nonce"

boot attest
attest enrol --challenge "$work/payload/challenge.json" "$sent/answer.json" >"$out/enrolment.json"
cp "$sent/evidence.json" "$out"
attest record --enrolment "$out/enrolment.json" --nonce "$(<"$out/nonce")" "$out/evidence.json" >"$out/policy.json"

boot changed loglevel=3
cp "$sent/evidence-other-cmdline.json" "$out"
