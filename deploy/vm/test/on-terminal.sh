# Runs a script as an operator would: at a terminal, in root's home, typing the
# PIN when it is asked for. Some prompts discard what was typed ahead, so it is
# typed over and over.
cp cutcard_*.deb /root
cd /root || exit
export SYSTEMD_PAGER=cat SYSTEMD_COLORS=0 DEBIAN_FRONTEND=noninteractive TERM=dumb SHELL=/bin/bash
while sleep 2 && echo 123456; do :; done 2>/dev/null |
	script --quiet --return --echo never --command ". /payload/common.sh; . /payload/$1" /dev/null
