# The game servers in examples/remote are in Java and Python.

.PHONY: remote-parts

test-parts: remote-parts

remote-parts:
	@deploy/setup.sh default-jdk-headless python3
