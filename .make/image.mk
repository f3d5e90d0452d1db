# make image       build a bootable appliance in $(OUT), with the files in $(OVERLAY); see docs/operator/image.md
# make image-test  follow that guide under QEMU
#
# Both need root on Debian.

OVERLAY ?= overlay
OUT ?= dist/image

.PHONY: image image-test

image:
	CGO_ENABLED=1 $(GO_BUILD) -o '$(OUT)/cutcardd' ./cmd/cutcardd
	deploy/image/build.sh '$(OUT)/cutcardd' '$(VERSION)' '$(OVERLAY)' '$(OUT)'

image-test: build-core build-publish
	@deploy/setup.sh qemu-system-x86 ovmf swtpm swtpm-tools haproxy postgresql socat curl openssl zip unzip mtools softhsm2 fdisk e2fsprogs
	go test -trimpath -tags image -count 1 -v -timeout 3h ./cmd/internal/test/image
