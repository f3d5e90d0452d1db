#!/bin/sh
# Starts and restarts nothing: a new binary changes what the box attests, so the
# operator chooses the moment.
set -e

systemd-sysusers cutcard.conf
systemd-tmpfiles --create cutcard.conf
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
fi
