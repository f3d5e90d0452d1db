# make bench-browser  time the player's guard and the verifier page in a throttled Chromium

.PHONY: bench-browser

bench: bench-browser
bench-browser: build-core build-publish js browsers bench-parts
	node shuffle/js/test/bench/main.js
