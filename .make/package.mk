# make package       leave a .deb, an .rpm and their digests in dist/
# make reproducible  package the last commit twice, and compare the digests
# make vm-test       follow the operator's guides in a virtual machine; needs root on Debian

NFPM_VERSION := v2.48.0
NFPM := $(TOOLS)/nfpm-$(NFPM_VERSION)

.PHONY: package reproducible vm-test test-parts-systemd

package: build $(NFPM)
	deploy/package/build.sh $(NFPM) $(VERSION)

reproducible: $(NFPM)
	deploy/package/reproduce.sh

vm-test: package
	deploy/vm/build.sh
	deploy/vm/test.sh dist/cutcard_*.deb

test-parts: test-parts-systemd
test-parts-systemd:
	@deploy/setup.sh systemd

$(NFPM):
	GOBIN=$(TOOLS) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)
	mv $(TOOLS)/nfpm $@
