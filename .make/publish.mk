# make build-publish  leave bin/cutcard-publish, with the verifier page inside

TORCHWOOD_VERSION := v0.6.1
ANVIL_VERSION := 1.7.1
WITNESS_INSTALLED := $(TOOLS)/.torchwood-$(TORCHWOOD_VERSION)
ANVIL_DIR := $(CURDIR)/.cache/anvil-$(ANVIL_VERSION)

BUILD_TARGETS += build-publish

.PHONY: build-publish test-parts-publish

build-publish: web
	CGO_ENABLED=0 $(GO_BUILD) -o bin/ ./cmd/cutcard-publish

test-parts: test-parts-publish
test-parts-publish: $(WITNESS_INSTALLED) $(ANVIL_DIR)/.installed

$(WITNESS_INSTALLED):
	$(GO_INSTALL) $(patsubst %,filippo.io/torchwood/cmd/%@$(TORCHWOOD_VERSION),litewitness witnessctl)
	touch $@

# npm picks the package that holds this platform's binary.
$(ANVIL_DIR)/.installed:
	@command -v npm >/dev/null || deploy/setup.sh nodejs npm
	npm install --prefix $(ANVIL_DIR) --ignore-scripts --no-audit --no-fund @foundry-rs/anvil@$(ANVIL_VERSION)
	mkdir -p $(TOOLS)
	ln -sf $(ANVIL_DIR)/node_modules/@foundry-rs/anvil-*/bin/anvil $(TOOLS)/anvil
	$(TOOLS)/anvil --version
	touch $@
