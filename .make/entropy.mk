# make test-entropy  draw a gigabyte through the health tests, which is too slow under the race detector

TEST_TARGETS += test-entropy

.PHONY: test-entropy

test-entropy:
	go test -trimpath ./seedsvc/internal/entropy
