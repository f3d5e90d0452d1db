# make check  run the Go linters, and the tests that need no browser, database or load
# make fuzz   run every fuzzer for $(FUZZ_TIME), or those whose names match $(FUZZ)

FUZZ_TIME ?= 30s
FUZZ ?= .

# Left out are the packages whose tests run whole programs or need the built page, and the tests that this names.
SLOW_PACKAGES := /test/rig( |$$)|^[^ ]*/(postgres|internal/page|examples/[^ ]*)( |$$)
SLOW_TESTS := Postgres|TestBothStores|TestGigabyte|TestThousand

.PHONY: check check-parts fuzz

check-parts:
	@deploy/setup.sh softhsm2 opensc swtpm swtpm-tools tpm2-tools systemd zip

check: export GOFLAGS += -trimpath
check: check-parts lint-go
	@go test -vet off -skip '$(SLOW_TESTS)' \
		$$(go list -f '{{.ImportPath}} {{join .TestImports " "}} {{join .XTestImports " "}}' ./... | grep -Ev '$(SLOW_PACKAGES)' | cut -d ' ' -f 1)

# Go fuzzes one function at a time. It keeps an input that fails in the package's testdata.
fuzz: export GOFLAGS += -trimpath
fuzz: check-parts
	@fuzzers=$$(git grep --untracked -o '^func Fuzz[A-Za-z0-9_]*' -- '*_test.go' | sed 's|[^/]*:func |:|' | grep -E ':.*($(FUZZ))') || \
		{ echo "No fuzzer's name matches $(FUZZ)."; exit 1; }; \
	for fuzzer in $$fuzzers; do \
		echo "== $$fuzzer"; \
		go test "./$${fuzzer%:*}" -run '^$$' -fuzz "^$${fuzzer#*:}\$$" -fuzztime $(FUZZ_TIME) || failed="$$failed $$fuzzer"; \
	done; \
	[ -z "$$failed" ] || { echo "These failed:$$failed"; exit 1; }
