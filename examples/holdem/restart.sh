#!/bin/sh
# Usage: restart.sh HOLDEM SOCKET TRUST_FILE
# Runs the dealer until the flop of hand 2, then starts it again.
set -eu

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
"$1" -dir "$state" -crash 2 "$2" "$3"
echo "--- The dealer and its bots have stopped in mid-hand. Starting them again."
"$1" -dir "$state" "$2" "$3"
