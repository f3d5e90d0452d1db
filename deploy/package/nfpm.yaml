# build.sh runs this in a folder that it has filled. Modes come from there.
name: cutcard
version: ${PACKAGE_VERSION}
version_schema: none
release: "1"
arch: ${GOARCH}
section: admin
maintainer: The Cutcard project <packages@cutcard.invalid>
description: |-
  Seed appliance for provably fair card games
  Draws a seed for each hand, and logs every step under a key in an HSM.
  Includes the daemon, the publisher and the verifier.

contents:
  - { src: bin/, dst: /usr/bin }
  - { src: systemd/, dst: /usr/lib/systemd/system }
  - { src: package/sysusers.conf, dst: /usr/lib/sysusers.d/cutcard.conf }
  - { src: package/tmpfiles.conf, dst: /usr/lib/tmpfiles.d/cutcard.conf }
  - { src: package/logrotate.conf, dst: /etc/logrotate.d/cutcard, type: config|noreplace }
  - { dst: /etc/cutcard, type: dir }
  - { src: cutcard.toml, dst: /etc/cutcard/cutcard.toml, type: config|noreplace }
  - { src: publish.toml, dst: /etc/cutcard/publish.toml, type: config|noreplace }
  - { src: man/, dst: /usr/share/man/man1 }
  - { src: bash/, dst: /usr/share/bash-completion/completions }
  - { src: fish/, dst: /usr/share/fish/vendor_completions.d }
  - { src: zsh/, dst: /usr/share/zsh/vendor-completions, packager: deb }
  - { src: zsh/, dst: /usr/share/zsh/site-functions, packager: rpm }
  - { src: doc, dst: /usr/share/doc/cutcard, type: tree }
  - { src: share, dst: /usr/share/cutcard, type: tree }

scripts:
  postinstall: package/after-install.sh
  preremove: package/before-remove.sh
  postremove: package/after-remove.sh

overrides:
  deb:
    depends: ["libc6 (>= ${GLIBC})", systemd (>= 247)]
    recommends: [tpm-udev, logrotate]
  rpm:
    depends: ["glibc >= ${GLIBC}", systemd >= 247]
    recommends: [tpm2-tss, logrotate]

rpm:
  buildhost: cutcard.invalid
