#!/bin/sh
# Usage: examples/with-appliance.sh COMMAND...
#
# Starts a fresh development appliance, and runs COMMAND with two more arguments: its game socket
# and its trust file. The appliance and its log are removed when COMMAND ends or is interrupted.
# CUTCARDD names the daemon, if it is not bin/cutcardd.
set -eu

[ $# -gt 0 ] || { echo "usage: $0 COMMAND..." >&2; exit 2; }
scratch=$(mktemp -d)
dir=$scratch/appliance
running=
# A second signal must not cut the cleaning short.
# shellcheck disable=SC2086 # one word a process
trap 'trap "" HUP INT TERM; kill $running 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT
trap 'trap "" HUP INT TERM; exit 130' HUP INT TERM

"${CUTCARDD:-$(dirname "$0")/../bin/cutcardd}" dev --dir "$dir" >"$scratch/output" 2>&1 &
running=$!
until [ -S "$dir/game.sock" ] && [ -s "$dir/trust" ]; do
	kill -0 "$running" 2>/dev/null || { cat "$scratch/output" >&2; exit 1; }
	sleep 0.1
done
echo "Development appliance in $dir"

# In the background, so that a signal ends the wait.
"$@" "$dir/game.sock" "$dir/trust" &
running="$running $!"
wait $!
