set -Eeuo pipefail
trap 'echo "FAILED at ${BASH_SOURCE[0]}:$LINENO: $BASH_COMMAND"; ((BASH_SUBSHELL)) || journalctl -b -n 60 -u "cutcard*"' ERR

say() { printf '\n--- %s\n' "$*"; }

# follow PAGE HEADING runs the commands that the manual gives there.
follow() {
	say "$1: $2"
	awk -v heading="$2" -f /payload/section.awk "/payload/$1" >/run/section.sh
	. /run/section.sh
}

# To spare a boot for each message, the security team works on the box itself.
box() { cutcardd "$@"; }

await() {
	local deadline=$((SECONDS + 300))
	until "$@" >/dev/null 2>&1; do
		((SECONDS < deadline))
		sleep 1
	done
}

# exits STATUS COMMAND... leaves the command's output in the file said.
exits() {
	local status=0
	"${@:2}" >said 2>&1 || status=$?
	cat said
	((status == $1))
}

property() { systemctl show --value --property "$1" cutcardd; }
is() { [[ $(property "$1") == "$2" ]]; }
logged() { journalctl -b -u "${2:-cutcardd}" | grep "$1"; }
ready() { curl -fsS --max-time 300 http://127.0.0.1:9470/readyz; }

hand() { runuser -u poker -- curl -fsS --max-time 300 --unix-socket /run/cutcard/game.sock "http://cutcard/v1/tables/holdem-1/hands/$1" "${@:2}"; }
deal() { hand "$1/deal" -d '{"seats":[{"seed":"lucky 7"},{}]}' | jq -ce .cards; }

published() { curl -fsS "http://127.0.0.1:9480/hands/holdem-1/$1" | cutcard verify --trust /etc/cutcard/trust --seed 'lucky 7' -; }

# turned_away requires that a caller's connection is closed, and not left waiting.
turned_away() {
	local status=0
	hand 1 || status=$?
	[[ $status == 5[256] ]] # curl's: no reply, or a failure to send or to receive
}

# finish N CARDS requires that an open hand is dealt and verified with the cards that it had.
finish() {
	say "Hand $1 finishes with the same cards"
	[[ $(deal "$1") == "$2" ]]
	hand "$1/reveal" -d '{}' >/dev/null
	hand "$1" | cutcard verify --trust /etc/cutcard/trust --seed 'lucky 7' --json - >verdict.json
	[[ $(jq -c .cards verdict.json) == "$2" ]]
	runuser -u poker -- cutcard audit --trust /etc/cutcard/trust /run/cutcard/game.sock
}
