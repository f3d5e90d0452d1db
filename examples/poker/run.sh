#!/bin/sh
# Usage: [PORT=5252] [PUBLISHER_PORT=5253] [PUBLISHER_URL=URL] examples/poker/run.sh FOLDER
#
# Runs the poker room on a development appliance, with its publisher. The log, the tables and the hand files stay in
# FOLDER, so the next run goes on where this one ended. If one program ends, so do the others.
set -eu

[ $# -eq 1 ] || { echo "usage: $0 FOLDER" >&2; exit 2; }
here=$(dirname "$0")
bin=$here/../../bin
data=$1
publisher=127.0.0.1:${PUBLISHER_PORT:-5253}
mkdir -p "$data"
cat >"$data/publish.toml" <<TOML
socket = "appliance/game.sock"
trust = "appliance/trust"
state_dir = "publisher"
hold_reveals = "none"
listen = "$publisher"
TOML

running=
# A second signal must not cut the cleaning short.
# shellcheck disable=SC2086 # one word a process
trap 'trap "" HUP INT TERM; kill $running 2>/dev/null || true; wait' EXIT
trap 'trap "" HUP INT TERM; exit 130' HUP INT TERM

# Waits a moment, and leaves if a program has ended.
tick() {
	sleep "$1"
	for pid in $running; do
		kill -0 "$pid" 2>/dev/null || { tail -n 5 "$data"/*.log >&2; exit 1; }
	done
}

"$bin/cutcardd" dev --dir "$data/appliance" >"$data/appliance.log" 2>&1 &
running=$!
until [ -S "$data/appliance/game.sock" ] && [ -s "$data/appliance/trust" ]; do tick 0.1; done

"$bin/cutcard-publish" --config "$data/publish.toml" >"$data/publisher.log" 2>&1 &
running="$running $!"
echo "Check saved evidence with: bin/cutcard verify --trust $data/appliance/trust FILE"
node "$here/dist/server/main.js" "$data/appliance/game.sock" "$data/appliance/trust" \
	"${PUBLISHER_URL:-http://$publisher/}" "$data/room" &
running="$running $!"
while true; do tick 1; done
