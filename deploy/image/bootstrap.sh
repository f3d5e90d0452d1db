#!/bin/bash
# Installs two Debian systems in the new folder DEST: root, from which the image is made, and tools, which makes it.
# DEST/packages.txt lists every package's version. With such a list in PACKAGES, it installs just those versions.
#
#   bootstrap.sh DEST
set -euo pipefail

here=$(dirname "$(readlink -f "$0")")
dest=$1
suite=trixie
root=systemd-sysv,systemd-timesyncd,udev,linux-image-amd64,initramfs-tools,zstd,cryptsetup-bin,e2fsprogs
root+=,haproxy,openssl,logrotate,tpm-udev,${HSM_PACKAGES-libsofthsm2}
tools=systemd,systemd-ukify,systemd-boot-efi,erofs-utils,cryptsetup-bin,sbsigntool,mtools,dosfstools,e2fsprogs,fdisk,zip,jq
# Dates inside the packages' own output must not depend on the day of the build, nor on the commit.
export SOURCE_DATE_EPOCH=1767225600

bootstrap() {
	local name=$1 packages=$2
	[[ -z ${PACKAGES-} ]] || packages=$(sed -n "s/^$name //p" "$PACKAGES" | tr -d '\r' | paste -sd,)
	mmdebstrap --quiet --variant=essential --include="$packages" --dpkgopt=force-unsafe-io \
		--dpkgopt='path-exclude=/usr/share/'{man,info,locale}'/*' \
		--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-include=/usr/share/doc/*/copyright' \
		"${@:3}" "$suite" "$dest/$name" ${SOURCES:+"$SOURCES"}
	dpkg-query --admindir="$dest/$name/var/lib/dpkg" -W -f "$name "'${Package}=${Version}\n' >"$dest/$name.txt"
}

mkdir -p "$dest"
bootstrap tools "$tools" &
tooling=$!
bootstrap root "$root" \
	--dpkgopt='path-exclude=/usr/lib/modules/*/kernel/'{sound,net/{wireless,mac80211,bluetooth}}'/*' \
	--dpkgopt='path-exclude=/usr/lib/modules/*/kernel/drivers/'{gpu,media,staging,iio,comedi,bluetooth,net/wireless,firewire,thunderbolt}'/*' \
	--setup-hook='mkdir -p "$1/etc/initramfs-tools"' --setup-hook="sync-in '$here/initrd' /etc/initramfs-tools"
wait "$tooling"
cat "$dest"/{root,tools}.txt >"$dest/packages.txt"
