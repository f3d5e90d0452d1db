# Stand-ins for runuser and systemctl, with which the manual's pages run in a test's folder.

runuser() {
	shift 3
	if [[ $2 == export ]]; then "$@"; else "$1" "$2" --config cutcard.toml "${@:3}"; fi
}

# exec_start UNIT ENVIRONMENT-FILE runs a shipped unit's command, with its paths in this folder.
exec_start() (
	set +u
	while read -r setting; do export "${setting?}"; done <"$2"
	command=$(grep -Pzo '\nExecStart=(/usr/bin/)?\K(.*\\\n)*.*' "$SRC/deploy/$1" | tr -d '\0')
	eval "$(sed -E 's#/(run/cutcard|var/lib/cutcard-archive)/#./#; s#/usr/share/cutcard#$SRC/deploy#' <<<"$command")"
)

systemctl() {
	case $* in
	'start cutcardd')
		cutcardd serve --config cutcard.toml >>daemon.log 2>&1 &
		daemon_pid=$!
		curl -fs -o /dev/null --retry 90 --retry-delay 1 --retry-all-errors --unix-socket game.sock http://cutcard/v1/key
		;;
	'stop cutcardd*') kill "$daemon_pid" && wait "$daemon_pid" ;;
	'restart cutcardd') systemctl stop 'cutcardd*' && systemctl start cutcardd ;;
	'start cutcard-archive.service') TRUST=trust exec_start systemd/cutcard-archive.service archive.env ;;
	'enable --now cutcard-proxy@poker')
		for side in appliance game-host; do
			KEYS=$side/poker exec_start haproxy/cutcard-proxy@.service $side/poker/env &
		done
		;;
	'enable --now cutcard-archive.timer') test -f "$SRC/deploy/systemd/$3" ;;
	'restart cutcard-publish') test -f "$SRC/deploy/systemd/$2.service" ;;
	*) echo "no stand-in for systemctl $*" && false ;;
	esac
}
