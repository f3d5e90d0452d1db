#!/bin/sh
# The log, its mark and the users stay, even after a purge.
set -e

# These are dpkg's and rpm's words for a removal that is not an upgrade.
if [ "$1" = remove ] || [ "$1" = 0 ]; then
	systemctl --quiet --no-reload disable cutcardd.service cutcardd-metrics.socket cutcard-publish.service
	if [ -d /run/systemd/system ]; then
		systemctl stop 'cutcardd*' cutcard-publish.service
	fi
fi
