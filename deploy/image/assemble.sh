#!/bin/bash
# Inside the system of tools, for build.sh: turns Debian's root/ and our added/ into the files in out/.
set -euo pipefail
cd /mnt

# The files in root/ are links into the cache, so they are replaced, and never written to.
finish_root() {
	mv root/boot/vmlinuz-* vmlinuz
	mv root/boot/initrd.img-* initrd
	rm -rf root/{boot,var,dev,run,tmp,vmlinuz*,initrd.img*} root/etc/{apt,hostname,machine-id,resolv.conf,logrotate.d/*}
	# No way to log in, and nothing that turns outside input into a unit or an extension.
	rm -f root/usr/{bin,sbin}/{*getty,login,sulogin,su,runuser,systemd-{sysext,confext,firstboot}} \
		root/usr/lib/systemd/systemd-sulogin-shell \
		root/usr/lib/systemd/system/{*getty*.service,debug-shell.service,rescue.service,emergency.service}
	find root/usr/lib/systemd/system-generators -mindepth 1 ! -name systemd-fstab-generator -delete
	rm -rf root/etc/systemd/system/*
	mkdir root/{var,dev,run,tmp,efi}
	# Unlike cp, tar follows Debian's links from /lib and /bin.
	tar -C added -c . | tar -C root -x --keep-directory-symlink
	echo cutcard >root/etc/hostname
	# The journal's size is bounded only for one machine ID, and the root cannot keep a new one.
	echo 63757463617264000000000000000001 >root/etc/machine-id
	ln -s /run/cutcard-site root/etc/cutcard
	ln -s /etc/cutcard/resolv.conf root/etc/resolv.conf
	ln -s /etc/cutcard/network root/etc/systemd/network/50-site.network
	ln -sf /etc/cutcard/timesyncd.conf root/etc/systemd/timesyncd.conf
	sed -i /^tss:/d root/etc/{passwd,group,shadow,gshadow}
	systemd-sysusers --root="$PWD/root" 2>/dev/null
	systemctl --quiet --root=root enable cutcard.target logrotate.timer
	# The first would move PCR 11 on. The others serve people, load code, or would write to the root.
	systemctl --quiet --root=root mask systemd-pcrphase{,-sysinit}.service {ctrl-alt-del,getty,swap}.target \
		systemd-{creds,hostnamed,initctl,pcrextend,pcrlock,sysext}.socket proc-sys-fs-binfmt_misc.automount \
		sys-kernel-{config,debug,tracing}.mount {sys-fs-fuse-connections,dev-hugepages}.mount ldconfig.service \
		systemd-{binfmt,firstboot,logind,sysusers,hwdb-update,update-done,journal-catalog-update}.service
	ldconfig -r root --ignore-aux-cache
	rm -rf root/var/*
}

# The hash tree follows the file system, in one file. The UUID tells which of the disk's two slots holds it.
pack_root() {
	uuid=$(tar -C root -c --sort=name --mtime=@0 --numeric-owner . | sha256sum |
		sed -E 's/(.{8})(.{4})(.{4})(.{4})(.{12}).*/\1-\2-\3-\4-\5/')
	# Given that variable, it would keep the times of older files, such as those from the day Debian was installed.
	env -u SOURCE_DATE_EPOCH mkfs.erofs --quiet -T "$SOURCE_DATE_EPOCH" --all-time \
		-b 4096 -z lz4 -x -1 -U "$uuid" root.img root
	blocks=$(($(stat -c %s root.img) / 4096))
	veritysetup format --no-superblock --hash=sha256 --salt=- --data-blocks="$blocks" --hash-offset=$((blocks * 4096)) \
		--root-hash-file=out/root-hash root.img root.img >/dev/null
}

pack_kernel() {
	local line=(
		root=/dev/mapper/root rootfstype=erofs ro
		"verity_hash=$(<out/root-hash)" "verity_blocks=$blocks" "verity_uuid=$uuid"
		lockdown=confidentiality module.sig_enforce=1 nohibernate intel_iommu=on panic=10
		# systemd would take options from an EFI variable, and units from SMBIOS. Neither is in a PCR that is pinned.
		efi=noruntime systemd.import_credentials=no
		systemd.default_device_timeout_sec=300 console=tty0 console=ttyS0 quiet
	)
	ukify build --linux=vmlinuz --initrd=initrd --cmdline="${line[*]}" --os-release=@root/usr/lib/os-release \
		--uname="$(basename root/usr/lib/modules/*)" --output=cutcard.efi
	[[ ! -f secure-boot.key ]] || sbsign --key secure-boot.key --cert secure-boot.crt --output cutcard.efi cutcard.efi
}

digest() { sha256sum | cut -c1-64; }
zeros=$(printf %064d 0)

# extended prints what a PCR holds after the digests on standard input.
extended() {
	local value=$zeros next
	while read -r next; do value=$(basenc -d --base16 <<<"${value^^}${next^^}" | digest); done
	echo "$value"
}

# measured PCR VERB FILE prints the digests that systemd expects of a file.
measured() {
	/usr/lib/systemd/systemd-pcrlock "$2" "$3" --pcrlock=- |
		jq -er ".records[] | select(.pcr == $1) | .digests[] | select(.hashAlg == \"sha256\") | .digest"
}

# describe prints a build, given the digests of the programs that the firmware loads.
describe() {
	local pcr4 pcr11
	pcr4=$(printf '%s\n' "$(printf 'Calling EFI Application from Boot Option' | digest)" \
		"$(head -c 4 /dev/zero | digest)" "$@" | extended)
	pcr11=$(measured 11 lock-uki cutcard.efi | extended)
	jq -n --arg name "$VERSION" --arg pcr4 "$pcr4" --arg pcr11 "$pcr11" --arg zeros "$zeros" \
		--arg binary "$(digest <root/usr/bin/cutcardd)" \
		'{format: "cutcard/v1 policy", builds: [
			{name: $name, binary_sha256: $binary, pcrs: {"4": $pcr4, "11": $pcr11, "12": $zeros, "13": $zeros}}]}'
}

predict() {
	local image kernel
	image=$(measured 4 lock-pe cutcard.efi)
	kernel=$(measured 4 lock-pe vmlinuz)
	# Under Secure Boot the stub vouches for the kernel inside it, which the firmware then does not measure again.
	describe "$image" >out/build-secure-boot.json
	if [[ -f secure-boot.key ]]; then describe "$image"; else describe "$image" "$kernel"; fi >out/build.json
}

# Sizes and places are in MiB.
pack_disk() {
	(($(stat -c %s root.img) <= 1024 << 20)) || { echo "The root is over a slot's 1 GiB." >&2 && exit 1; }
	truncate -s 2562M out/disk.img
	sfdisk --quiet out/disk.img <<-END
		label: gpt
		start=1MiB, size=256MiB, name=cutcard-boot, type=uefi
		size=1024MiB, name=cutcard-a
		size=1024MiB, name=cutcard-b
		size=256MiB, name=cutcard-store
	END
	mformat -i out/disk.img@@1M -F -T $((256 << 11)) ::
	mmd -i out/disk.img@@1M ::/EFI ::/EFI/BOOT
	mcopy -i out/disk.img@@1M cutcard.efi ::/EFI/BOOT/BOOTX64.EFI
	mcopy -i out/disk.img@@1M cutcard.efi ::/EFI/cutcard-a.efi
	dd if=root.img of=out/disk.img bs=1M seek=257 conv=notrunc status=none
	mkfs.ext4 -q -T default -m 0 -J size=64 -E offset=$((2305 << 20)) out/disk.img 256M
}

finish_root
pack_root
pack_kernel
predict
pack_disk
chmod 644 out/root-hash
mkdir out/upgrade
ln root.img cutcard.efi out/build.json out/upgrade
