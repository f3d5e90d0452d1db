#!/bin/sh
# Usage: restart.sh HOLDEM SOCKET TRUST_FILE
# Runs the dealer until the flop of hand 2, then starts it again.
set -eu

"$1" -crash 2 "$2" "$3"
echo "--- The dealer has stopped in mid-hand, and saved nothing. Starting it again."
"$1" "$2" "$3"
