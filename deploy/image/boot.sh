#!/bin/bash
# Runs STATE/disk.img under QEMU until it reboots or this script is ended. The serial console is on standard input
# and output. STATE also keeps the TPM and the firmware's variables.
#
#   boot.sh STATE ADDRESS [QEMU-ARGUMENT...]
#
# The machine is 10.0.2.15, and can reach nothing. Its ports appear at ADDRESS, which is one of 127.0.0.0/8.
# If DATABASE_PORT is set, it finds that port of this host's loopback at 10.0.2.100:5432.
# If SECURE_BOOT is set, the firmware trusts only OVMF's test key.
set -euo pipefail

here=$(dirname "$(readlink -f "$0")")
cd "$1"
network=user,restrict=on,model=virtio-net-pci
for port in {7000..7018}; do network+=,hostfwd=tcp:$2:$port-10.0.2.15:$port; done
network+=${DATABASE_PORT:+",guestfwd=tcp:10.0.2.100:5432-cmd:socat - TCP:127.0.0.1:$DATABASE_PORT,,nodelay"}
firmware=${SECURE_BOOT:+.snakeoil}
if [[ ! -f vars.fd ]]; then
	"$here/../vm/make-tpm.sh"
	cp "/usr/share/OVMF/OVMF_VARS_4M$firmware.fd" vars.fd
fi

# It ends when QEMU hangs up, so the last boot's may still have its socket.
swtpm socket --tpm2 --tpmstate "dir=$PWD/tpm" --ctrl "type=unixio,path=tpm.$$" --terminate --daemon
exec qemu-system-x86_64 -accel tcg -machine q35 -m 2048 -nic "$network" \
	-display none -vga none -monitor none -serial stdio -no-reboot \
	-drive "if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M$firmware.fd" \
	-drive if=pflash,format=raw,file=vars.fd \
	-drive if=none,id=disk,format=raw,cache=unsafe,file=disk.img -device virtio-blk-pci,drive=disk,bootindex=0 \
	-device virtio-rng-pci \
	-chardev "socket,id=tpm,path=tpm.$$" -tpmdev emulator,id=tpm,chardev=tpm -device tpm-tis,tpmdev=tpm "${@:3}"
