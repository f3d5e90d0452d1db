# make js          build the JavaScript package in shuffle/js/dist
# make js-package  pack it into dist/, for npm install
# make holdem      run the hold'em example on a development appliance; needs no Node
# make spanish21   serve the Spanish 21 example on a development appliance
# make test-js     test the package and the Spanish 21 table, on Node and in headless Chromium and Firefox
# make lint-js     check their TypeScript and their tests

JS := shuffle/js
PLUMBING := examples/plumbing
SPANISH21 := examples/spanish21
NPM_INSTALLED := node_modules/.package-lock.json

TEST_TARGETS += test-js
LINT_TARGETS += lint-js

.PHONY: js js-package plumbing holdem spanish21 build-spanish21 test-js lint-js clean-js need-node

need-node:
	@command -v node >/dev/null || deploy/setup.sh nodejs npm
	@node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' || { echo "This needs Node 20 or later on PATH, not $$(node -v)."; exit 1; }

$(JS)/$(NPM_INSTALLED) $(SPANISH21)/$(NPM_INSTALLED): %/$(NPM_INSTALLED): %/package-lock.json | need-node
	cd $* && npm ci --no-audit --no-fund

js: $(JS)/$(NPM_INSTALLED)
	cd $(JS) && rm -rf dist && npm run --silent build

js-package: js
	mkdir -p dist
	cd $(JS) && npm pack --silent --pack-destination $(CURDIR)/dist

test-parts: js-package

plumbing: js
	rm -rf $(PLUMBING)/dist && $(JS)/node_modules/.bin/tsc -p $(PLUMBING)

build-spanish21: plumbing $(SPANISH21)/$(NPM_INSTALLED)
	cd $(SPANISH21) && npm run --silent build

spanish21: build-core build-spanish21
	@deploy/setup.sh softhsm2
	@examples/with-appliance.sh node $(SPANISH21)/dist/server.js

holdem: build-core
	@deploy/setup.sh softhsm2
	go build -o $(TOOLS)/holdem ./examples/holdem
	@examples/with-appliance.sh examples/holdem/restart.sh $(TOOLS)/holdem

test-js: build-core build-spanish21 browsers
	@deploy/setup.sh softhsm2
	cd $(JS) && npm test
	cd $(SPANISH21) && npm test

# Building runs tsc --strict.
lint-js: build-spanish21
	$(JS)/node_modules/.bin/eslint --max-warnings 0 --config $(JS)/eslint.config.js $(JS) $(PLUMBING) $(SPANISH21)

clean: clean-js
clean-js:
	rm -rf $(JS)/dist $(JS)/node_modules $(PLUMBING)/dist $(SPANISH21)/dist $(SPANISH21)/node_modules
