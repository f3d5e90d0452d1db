# make web        build the verifier page, which cutcard-publish embeds; needs only Go
# make test-web   drive it in headless Chromium and Firefox
# make lint-web   check its TypeScript and its WebAssembly package

ESBUILD_VERSION := v0.28.2
ESBUILD := $(TOOLS)/esbuild-$(ESBUILD_VERSION)
WEB_SITE := $(CURDIR)/cmd/cutcard-publish/internal/page/built/site
# A go.mod of their own keeps the Go files of npm packages out of ./...
WEB_MODULES := shuffle/web/node_modules/go.mod

BUILD_TARGETS += web
TEST_TARGETS += test-web
LINT_TARGETS += lint-web

.PHONY: web browsers test-web lint-web clean-web

web: $(ESBUILD)
	cd shuffle/web && go run ./internal/assemble $(ESBUILD) $(WEB_SITE)

test-parts: web

browsers: $(WEB_MODULES)
	@command -v chromium >/dev/null || deploy/setup.sh chromium
	@command -v firefox-esr >/dev/null || deploy/setup.sh firefox-esr

test-web: build-core build-publish browsers
	@deploy/setup.sh softhsm2
	cd shuffle/web && npm test

lint-web: $(WEB_MODULES) $(GOLANGCI_LINT)
	cd shuffle/web && npm run lint
	GOOS=js GOARCH=wasm go vet ./shuffle/web/internal/wasm
	GOOS=js GOARCH=wasm $(GOLANGCI_LINT) run ./shuffle/web/internal/wasm

$(ESBUILD):
	$(GO_INSTALL) github.com/evanw/esbuild/cmd/esbuild@$(ESBUILD_VERSION)
	mv $(TOOLS)/esbuild $@

$(WEB_MODULES): shuffle/web/package-lock.json
	@command -v node >/dev/null && command -v npm >/dev/null || deploy/setup.sh nodejs npm
	cd shuffle/web && npm ci --ignore-scripts --no-audit --no-fund
	echo 'module node_modules' >$@

clean: clean-web
clean-web:
	rm -rf $(WEB_SITE) shuffle/web/node_modules
