#!/bin/bash
# Builds the image in the folder OUT, from the daemon DAEMON and the operator's folder OVERLAY. Run `make image`.
#
#   build.sh DAEMON VERSION OVERLAY OUT
set -euo pipefail
umask 022

here=$(dirname "$(readlink -f "$0")")
daemon=$1 version=$2 overlay=$3 out=$4
fail() { echo "$0: $*" >&2 && exit 2; }
((EUID == 0)) || fail "run this as root, on Debian"
grep -qs 'BEGIN PUBLIC KEY' "$overlay/usr/share/cutcard/image/owner.pub" ||
	fail "put the owner's public key in $overlay/usr/share/cutcard/image/owner.pub; see docs/operator/image.md"
[[ -f $overlay/usr/share/cutcard/image/cutcard.toml ]] || fail "put the image's cutcard.toml beside owner.pub"
for folder in var run tmp etc/cutcard; do
	[[ ! -e $overlay/$folder ]] || fail "the overlay cannot have $folder, since that is not part of the read-only root"
done
"$here/../setup.sh" mmdebstrap debian-archive-keyring

# Without a list of packages, Debian's are fetched anew each day, so that no image misses a security update.
recipe=$({
	cat "$here"/{bootstrap.sh,initrd/conf.d/*,initrd/hooks/*,initrd/scripts/*/*} ${SOURCES:+"$SOURCES"}
	echo "${HSM_PACKAGES-default}"
	if [[ -n ${PACKAGES-} ]]; then cat "$PACKAGES"; else date -u +%F; fi
} | sha256sum | cut -c1-16)
base=$here/../../.cache/image/$recipe
if [[ ! -f $base/packages.txt ]]; then
	rm -rf --one-file-system "$base"
	"$here/bootstrap.sh" "$base"
fi

work=$(mktemp -d "$base/work.XXXXXX")
trap 'rm -rf --one-file-system "$work"' EXIT
added=$work/added share=$work/added/usr/share/cutcard
mkdir -p "$work/out" "$out" "$share"/{image,haproxy} "$added"/{usr/bin,etc/{tmpfiles.d,logrotate.d}}
cp -r "$here"/root/* "$added"
cp "$daemon" "$added/usr/bin/cutcardd"
cp "$here"/../{systemd/cutcardd*,haproxy/cutcard-proxy@.service} "$added/etc/systemd/system"
cp "$here"/../haproxy/{appliance.cfg,certificate.sh} "$share/haproxy"
cp "$here/../package/tmpfiles.conf" "$added/etc/tmpfiles.d/cutcard.conf"
cp "$here/../package/logrotate.conf" "$added/etc/logrotate.d/cutcard"
cp -r --remove-destination "$overlay"/. "$added"
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git -C "$here" log -1 --format=%ct)}
echo "$SOURCE_DATE_EPOCH" >"$share/image/serial"
# The checkout's modes must not reach the image.
chmod -R a-st,u=rwX,go=rX "$added"
cp -al "$base/root" "$work/root"
cp "$here/assemble.sh" "$work"
if [[ -n ${SECURE_BOOT_KEY-} ]]; then
	cp "$SECURE_BOOT_KEY" "$work/secure-boot.key"
	cp "${SECURE_BOOT_CERT:?set it beside SECURE_BOOT_KEY}" "$work/secure-boot.crt"
fi

# The rest is done by the listed tools, not by this machine's.
env -i PATH=/usr/sbin:/usr/bin LC_ALL=C SOURCE_DATE_EPOCH="$SOURCE_DATE_EPOCH" VERSION="$version" \
	unshare --mount --pid --fork --net bash -ec \
	'mount --bind "$1" "$0/mnt"; mount -t proc proc "$0/proc"; chroot "$0" bash /mnt/assemble.sh' "$base/tools" "$work"
cp "$base/packages.txt" "$work/out"
rm -rf "$out/upgrade"
mv "$work"/out/* "$out"
echo "The root hash is $(<"$out/root-hash"). The image will be measured so:"
cat "$out/build.json"
