# make bench          measure dealing beside its baselines; needs vault, or micromamba to install it
# make bench-growth   measure a log of 2,000,000 hands, and one of $(HANDS) that is pruned; needs 40 GB of disk
# make bench-plot     draw docs/latency.svg again
# make profile        profile the daemon under `cutcard bench $(LOAD)`
# make soak           inject $(SOAK_ROUNDS) faults under load, in the order that $(SOAK_SEED) chooses
# make kills          kill the daemon or the archiver $(KILLS) times while they prune, on each store

BENCH := PATH="$(TOOLS):$$PATH:$(CURDIR)/.cache/vault/bin" go test ./cmd/cutcard/internal/bench -run '^$$' -benchtime 1x -timeout 0 -bench
TESSERA := cmd/internal/test/tessera
SOAK_ROUNDS ?= 200
SOAK_SEED ?= 1
HANDS ?= 10000000
KILLS ?= 200

.PHONY: bench bench-growth bench-plot profile soak kills bench-parts

bench-parts:
	@deploy/setup.sh softhsm2

bench: bench-parts
	@deploy/setup.sh postgresql
	@command -v vault >/dev/null || test -x .cache/vault/bin/vault || micromamba create -y -q -p $(CURDIR)/.cache/vault -c conda-forge vault=2.0.1 || \
		{ echo "The Vault baseline needs vault on PATH, or micromamba to install it."; exit 1; }
	go build -C $(TESSERA) -o $(TOOLS)/tessera .
	$(BENCH) Table

bench-growth: bench-parts s3-parts
	@deploy/setup.sh postgresql
	$(BENCH) Growth -hands $(HANDS)

bench-plot: bench-parts
	$(BENCH) Plot

profile: bench-parts
	@mkdir -p .cache
	go test ./cmd/cutcardd/internal/dev -run '^$$' -benchtime 1x -bench Profile -o .cache/bench.test -cpuprofile .cache/cpu.prof -load '$(LOAD)'
	go tool pprof -top -cum -nodecount 80 .cache/bench.test .cache/cpu.prof

soak: bench-parts
	go test ./cmd/internal/test/e2e -count 1 -v -timeout 0 -run 'TestSoak$$' -soak.rounds $(SOAK_ROUNDS) -soak.seed $(SOAK_SEED)

kills: bench-parts s3-parts
	@deploy/setup.sh postgresql
	PATH="$(TOOLS):$$PATH" go test ./cmd/internal/test/e2e -count 1 -v -timeout 0 -run TestKillsWhilePruning -prune.kills $(KILLS)
