# make poker       serve the poker room on a development appliance, with its publisher
# make test-poker  test its rules and its server, and play it in headless Chromium and Firefox
# make soak-poker  have bots play POKER_HANDS hands through injected faults
# make lint-poker  check its TypeScript and its tests

POKER := examples/poker
POKER_MODULES := $(POKER)/node_modules/.package-lock.json
POKER_DATA ?= $(POKER)/data
POKER_HANDS ?= 10000

TEST_TARGETS += test-poker
LINT_TARGETS += lint-poker

.PHONY: poker build-poker poker-parts test-poker soak-poker lint-poker clean-poker

$(POKER_MODULES): $(POKER)/package-lock.json | need-node
	cd $(POKER) && npm ci --no-audit --no-fund

build-poker: plumbing $(POKER_MODULES)
	cd $(POKER) && rm -rf dist && npm run --silent build

poker-parts: build-core build-publish build-poker
	@deploy/setup.sh softhsm2

poker: poker-parts
	@$(POKER)/run.sh "$(POKER_DATA)"

test-poker: poker-parts browsers
	cd $(POKER) && npm test

soak-poker: poker-parts
	node $(POKER)/test/soak/main.js $(POKER_HANDS)

lint-poker: build-poker
	$(JS)/node_modules/.bin/eslint --max-warnings 0 --config $(JS)/eslint.config.js $(POKER)

clean: clean-poker
clean-poker:
	rm -rf $(POKER)/dist $(POKER)/node_modules
