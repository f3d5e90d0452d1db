# make lab-long  show at full size that the battery catches faults and passes honest samples
# make lab-cut   show that a million cut decks pass, also from a house that never shuffles

.PHONY: lab-long lab-cut

lab-long:
	go test -count=1 -v -timeout 2h -run 'ClassicFaults|TooManyPairs|HonestSamples|PValues' ./shuffle/stats -long

lab-cut:
	go test -count=1 -v -timeout 2h -run CutDecks ./cmd/internal/test/e2e -lab.decks 1000000
