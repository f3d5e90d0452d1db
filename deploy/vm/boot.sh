#!/bin/bash
# Boots the machine that build.sh made, runs SCRIPT in it as root, and powers off.
#
#   boot.sh STATE PAYLOAD SCRIPT [KERNEL-ARGUMENT...]
#
# STATE is a folder that keeps the disk, firmware variables and TPM between
# boots; it is filled on first use. The TPM's EK certificate leads to
# STATE/ek-roots.pem. SCRIPT runs under "bash -euo pipefail" in a copy of the
# folder PAYLOAD, and what it leaves in out/ there comes back as STATE/out.
# It may call cut_power. The console is printed, and kept in STATE/console.log.
#
# The exit status is SCRIPT's; 99 after cut_power; or 98 if the machine ended
# otherwise, or ran for more than VM_TIMEOUT seconds (900).
set -euo pipefail

if (($# < 3)); then
	echo "usage: $0 STATE PAYLOAD SCRIPT [KERNEL-ARGUMENT...]" >&2
	exit 2
fi
here=$(dirname "$(readlink -f "$0")")
cache=$(readlink -m "$here/../../.cache/vm")
if [[ ! -f $cache/recipe ]]; then
	echo "$0: there is no machine yet; run deploy/vm/build.sh" >&2
	exit 2
fi
payload=$(readlink -e "$2")
script=$(readlink -e "$3")
mkdir -p "$1"
cd "$1" # relative paths keep the sockets' names short
shift 3

manufacture() {
	"$here/make-tpm.sh"
	cp /usr/share/OVMF/OVMF_VARS_4M.fd vars.fd
	cp --sparse=always "$cache/root.img" root.img.new
	mv root.img.new root.img
}
[[ -f root.img ]] || manufacture

rm -rf staged payload.img out tpm.sock
cp -rL "$payload" staged
mkdir -p staged/out
cp "$script" staged/.script
mke2fs -q -t ext4 -d staged payload.img "$(($(du -sm --apparent-size staged | cut -f1) + 256))M" >/dev/null
rm -rf staged

# Both die with this script, however it ends.
child=(setpriv --pdeathsig KILL)
"${child[@]}" swtpm socket --tpm2 --tpmstate dir=tpm --ctrl type=unixio,path=tpm.sock &
tpm=$!
until [[ -S tpm.sock ]]; do
	kill -0 "$tpm"
	sleep 0.05
done
exec {console}< <(exec "${child[@]}" qemu-system-x86_64 -accel tcg -machine q35 -m 2048 -smp 2 \
	-nic none -display none -monitor none -serial stdio -no-reboot \
	-drive if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.fd \
	-drive if=pflash,format=raw,file=vars.fd \
	-drive if=virtio,format=raw,file=root.img \
	-drive if=virtio,format=raw,file=payload.img \
	-chardev socket,id=tpm,path=tpm.sock -tpmdev emulator,id=tpm,chardev=tpm -device tpm-tis,tpmdev=tpm \
	-kernel "$cache/vmlinuz" -initrd "$cache/initrd.img" \
	-append "root=/dev/vda rw console=ttyS0 quiet panic=-1${*:+ $*}" </dev/null)
machine=$!

status=98
deadline=$((SECONDS + ${VM_TIMEOUT:-900}))
: >console.log
while ((SECONDS < deadline)) && IFS= read -r -t $((deadline - SECONDS)) -u "$console" line; do
	if [[ $line == *"cutcard-vm: cut the power"* ]]; then
		status=99
		break
	fi
	# Without progress meters, and the firmware's escape sequences, which would clear the terminal.
	sed -E 's/\x1b(\[[0-9;=?]*)?[A-Za-z]//g; s/\r+$//; s/.*\r//' <<<"$line" | tee -a console.log
done
kill -KILL "$machine" "$tpm" 2>/dev/null || true
wait "$machine" "$tpm" 2>/dev/null || true

e2fsck -fp payload.img >/dev/null || (($? == 1)) # 1: it replayed the journal
debugfs -R "rdump out ." payload.img 2>/dev/null
reported=$(debugfs -R "cat .status" payload.img 2>/dev/null)
rm payload.img
exit "${reported:-$status}"
