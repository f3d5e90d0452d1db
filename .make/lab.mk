# make lab-long  show at full size that the battery catches faults and passes honest samples

.PHONY: lab-long

lab-long:
	go test -count=1 -v -timeout 1h -run 'ClassicFaults|HonestSamples|PValues' ./shuffle/stats -long
