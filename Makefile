# make demo   deal, verify and audit some hands on a development appliance
# make build  leave the programs in bin/
# make check  run the Go linters and the quick tests
# make test   run every test, with the race detector
# make lint   run the formatter's check, the type checkers and the linters
#
# Each installs what it needs. The files in .make/ add further targets.

.DEFAULT_GOAL := build
.NOTPARALLEL:

TOOLS := $(CURDIR)/.cache/bin
VERSION ?= $(shell git describe --tags --always --dirty --abbrev=12 2>/dev/null || echo devel)
GO_BUILD := go build -trimpath -buildvcs=false -ldflags '-X github.com/cutcard/cutcard/cmd/internal/cli.Version=$(VERSION)'
# Tools run briefly, so optimising them takes longer than it saves.
GO_INSTALL := CGO_ENABLED=0 GOGC=400 GOBIN=$(TOOLS) go install -trimpath -ldflags=-w \
	-gcflags='github.com/...=-N -l -dwarf=false' -gcflags='modernc.org/...=-N -l -dwarf=false'
GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)
GO_PACKAGES := ./... ./seedsvc/testdata/pgtest ./shuffle/testdata/must

BUILD_TARGETS := build-core
TEST_TARGETS := test-go test-clone
LINT_TARGETS := lint-go

include $(wildcard .make/*.mk)

.PHONY: build build-core demo test test-go test-clone test-parts lint lint-go clean

build: $(BUILD_TARGETS)
test: $(TEST_TARGETS)
lint: export GOGC := 400
lint: $(LINT_TARGETS)

build-core:
	CGO_ENABLED=0 $(GO_BUILD) -o bin/ ./cmd/cutcard
	CGO_ENABLED=1 $(GO_BUILD) -o bin/ ./cmd/cutcardd

demo: build-core
	@deploy/setup.sh softhsm2
	@examples/with-appliance.sh go run -trimpath ./examples/demo bin/cutcard

# Other files add what the Go tests need as prerequisites of test-parts.
test-parts:
	@deploy/setup.sh softhsm2 opensc swtpm swtpm-tools tpm2-tools prometheus postgresql haproxy strace openssl curl zip

# make lint runs all of go vet.
test-go: test-parts
	PATH="$(TOOLS):$$PATH" go test -count 1 -race -vet off -timeout 25m ./...

# The last commit must be enough by itself.
test-clone:
	clone=$$(mktemp -d) && trap 'rm -rf $$clone' EXIT && git clone -q file://$(CURDIR) $$clone && $(MAKE) -C $$clone demo >/dev/null

# With the flags of make build, SQLite is not compiled once more.
lint-go: export GOFLAGS += -trimpath
lint-go: $(GOLANGCI_LINT)
	@unformatted=$$(gofmt -l $$(git ls-files '*.go')); [ -z "$$unformatted" ] || { echo "gofmt would change: $$unformatted"; exit 1; }
	go vet $(GO_PACKAGES)
	$(GOLANGCI_LINT) run $(GO_PACKAGES)

$(GOLANGCI_LINT):
	$(GO_INSTALL) github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	mv $(TOOLS)/golangci-lint $@

clean:
	rm -rf bin dist .cache
