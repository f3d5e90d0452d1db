#!/bin/bash
# Builds the test machine's kernel, initrd and root disk in .cache/vm, unless
# they are up to date. Run it as root on Debian: it installs what it needs.
set -euo pipefail

here=$(dirname "$(readlink -f "$0")")
cache=$here/../../.cache/vm
suite=bookworm
host_packages=(qemu-system-x86 ovmf swtpm swtpm-tools mmdebstrap e2fsprogs)
guest_packages=systemd-sysv,udev,dbus,linux-image-amd64,tpm2-tools,softhsm2,opensc,curl,jq

"$here/../setup.sh" "${host_packages[@]}"

recipe=$(cat "$here"/{build.sh,payload.service,run-payload} | sha256sum)
if [[ -f $cache/recipe && $(<"$cache/recipe") == "$recipe" ]]; then
	exit 0
fi
rm -rf "$cache"
mkdir -p "$cache"

# Prefer this machine's mirror to mmdebstrap's default.
sources=()
if [[ -f /etc/apt/sources.list.d/debian.sources ]]; then
	sources=(/etc/apt/sources.list.d/debian.sources)
fi
root=$cache/root
mmdebstrap --variant=apt --include="$guest_packages" "$suite" "$root" "${sources[@]}"

install -m 755 "$here/run-payload" "$root/usr/local/sbin/"
install -m 644 "$here/payload.service" "$root/etc/systemd/system/"
chroot "$root" systemctl enable payload.service
chroot "$root" systemctl mask serial-getty@ttyS0.service
echo cutcard-test >"$root/etc/hostname"

cp "$root"/boot/vmlinuz-* "$cache/vmlinuz"
cp "$root"/boot/initrd.img-* "$cache/initrd.img"
mke2fs -q -t ext4 -d "$root" "$cache/root.img" 4G
rm -rf --one-file-system "$root"
echo "$recipe" >"$cache/recipe"
