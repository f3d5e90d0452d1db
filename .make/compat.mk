# make lint-api     check that a Go program written against the release still compiles
# make compat       run the release's clients, verifier and publisher against this daemon; needs it in git's history
# make release-api  record the release's API again, after RELEASE has changed

RELEASE := 7c6deca
RELEASE_DIR := $(CURDIR)/.cache/release-$(RELEASE)
# One file of Go's export data for each package, so that a clone without history can be checked too.
RELEASE_API := $(CURDIR)/cmd/internal/test/api
MODULE := github.com/cutcard/cutcard
APIDIFF_VERSION := v0.0.0-20261121134650-e1094eeca1b5
APIDIFF := $(TOOLS)/apidiff-$(APIDIFF_VERSION)

LINT_TARGETS += lint-api

.PHONY: lint-api compat release-api

# apidiff exits with 0 whatever it finds.
lint-api release-api: export GOFLAGS += -trimpath
lint-api: $(APIDIFF)
	@for recorded in $(RELEASE_API)/*.export; do \
		package=$$(basename $$recorded .export | tr . /); \
		broken=$$($(APIDIFF) -incompatible $$recorded $(MODULE)/$$package) || exit 1; \
		[ -z "$$broken" ] || { printf '%s breaks programs written against $(RELEASE):\n%s\n' $$package "$$broken"; status=1; }; \
	done; exit $${status:-0}

release-api: $(APIDIFF) $(RELEASE_DIR)
	rm -rf $(RELEASE_API) && mkdir $(RELEASE_API)
	cd $(RELEASE_DIR) && for package in $$(go list -f '{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}' ./... | grep -v /internal/); do \
		$(APIDIFF) -w $(RELEASE_API)/$$(echo $${package#$(MODULE)/} | tr / .).export $$package || exit 1; \
	done

compat: build-core $(RELEASE_DIR)
	@deploy/setup.sh softhsm2
	$(MAKE) -C $(RELEASE_DIR) build js VERSION=$(RELEASE) TOOLS=$(TOOLS)
	cd $(RELEASE_DIR) && go build -trimpath -buildvcs=false -o bin/ ./examples/holdem
	mv $(RELEASE_DIR)/bin/cutcardd $(RELEASE_DIR)/bin/cutcardd-release
	cp bin/cutcardd $(RELEASE_DIR)/bin/
	cd $(RELEASE_DIR)/shuffle/js && node --test test/client.test.js
	go test -trimpath -tags compat -count 1 -v -run TestTheRelease ./cmd/internal/test/e2e -release $(RELEASE_DIR)

$(RELEASE_DIR):
	@git cat-file -e '$(RELEASE)^{commit}' || { echo "This clone lacks release $(RELEASE). Run git fetch --unshallow."; exit 1; }
	rm -rf $@.part && mkdir -p $@.part
	git archive $(RELEASE) | tar -x -C $@.part
	mv $@.part $@

$(APIDIFF):
	$(GO_INSTALL) golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)
	mv $(TOOLS)/apidiff $@
