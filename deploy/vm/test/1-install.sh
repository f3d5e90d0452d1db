follow deployment.md "Install"
is ActiveState inactive
ls /usr/share/{man/man1/cutcard{,d,-publish}.1.gz,bash-completion/completions/cutcard{,d,-publish},cutcard/prometheus/{,publish-}alerts.yml}
# An emulated processor on a busy host can take seconds over one login.
sed -i 's/^\[hsm\]$/&\ntimeout = "60s"/' /etc/cutcard/cutcard.toml
follow deployment.md "Connect the HSM"
follow deployment.md "Create the log"
follow deployment.md "Seal the PIN"
follow deployment.md "Check the box"
follow deployment.md "Start"
follow deployment.md "Add a game server"
await runuser -u poker -- curl -f --unix-socket /run/cutcard/game.sock http://cutcard/v1/key
follow deployment.md "Deal a hand"

cp /payload/ek-roots.pem roots.pem
follow attestation.md "Enrol a box, once"
follow attestation.md "Record a policy"
follow attestation.md "Verify"
jq -e '.allow_no_event_log | not' policy.json
jq -r '.binary_sha256 + "  /usr/bin/cutcardd"' policy.json | sha256sum --check

say "The hardening is in force, and strangers are kept out"
cutcardd status --json >status.json
# Debian 12's kernel is too old for Landlock to limit ports.
jq -e '[.hardening[] | select(.in_force | not).name] - ["landlock_ports"] == [] and (.warnings | length) == 0' status.json
jq -e '.hardening[] | select(.name == "no_swap").detail == "all memory is locked"' status.json
exits 1 runuser -u poker -- cutcardd status
exits 22 runuser -u nobody -- curl -fsS --unix-socket /run/cutcard/game.sock http://cutcard/v1/key
exits 1 cutcardd doctor
grep -F 'runuser -u cutcard' said

say "A caller starts the daemon"
systemctl stop cutcardd.service
hand 1 >/dev/null
is ActiveState active

say "The watchdog spares a healthy daemon, and replaces a frozen one"
pid=$(property MainPID)
sleep 40
is MainPID "$pid"
kill -STOP "$pid"
await is NRestarts 1
await ready
logged 'Watchdog timeout'

say "The access log is rotated"
mv /var/log/cutcard/access.log{,.1}
systemctl reload cutcardd
await test -f /var/log/cutcard/access.log
grep -F '"hand":1,' /var/log/cutcard/access.log.1

sed -i 's/^hold_reveals.*/hold_reveals = "none"/' /etc/cutcard/publish.toml
follow deployment.md "Publish"
await published 1
curl -fsS http://127.0.0.1:9480/ | grep -Fi '<title>'

say "The power is cut in mid-hand"
sync # From here on, only the daemon's own syncs save anything on this disk.
hand 2/commit -d '{}' >/dev/null
deal 2 >/payload/out/cards
cut_power
