#!/bin/sh
# The log, its mark and the users stay, even after a purge.
set -e

# These are dpkg's and rpm's words for a removal that is not an upgrade.
if [ "$1" = remove ] || [ "$1" = 0 ]; then
	# The sockets come before the daemon, so that no caller starts it again.
	set -- cutcard-archive.timer cutcard-archive.service cutcard-publish.service \
		cutcardd.socket cutcardd-admin.socket cutcardd-metrics.socket cutcardd.service
	systemctl --quiet --no-reload disable "$@"
	if [ -d /run/systemd/system ]; then
		systemctl stop "$@"
	fi
fi
