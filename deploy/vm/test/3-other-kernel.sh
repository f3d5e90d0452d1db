say "With another command line, the PIN stays sealed"
await is ActiveState failed
is ExecMainStatus 78
await logged 'stays sealed.*PCR \[9\] changed'
turned_away
exits 1 runuser -u cutcard -- cutcardd doctor
grep -E '^FAIL +pin .*stays sealed' said

follow deployment.md "After a firmware or kernel update"
finish 3 "$(<cards)"

say "Attestation fails, for that PCR"
nonce=$(cutcard attest nonce)
cutcardd attest evidence --nonce "$nonce" >evidence.json
exits 1 cutcard attest verify --json --enrolment enrolment.json --policy policy.json --nonce "$nonce" evidence.json >/dev/null
jq -ce '[.checks[] | select(.passed | not).name] | select(. == ["pcr-9"])' said

pid=$(property MainPID)
follow deployment.md "Upgrade"
if is MainPID "$pid"; then false; fi
hand 3 >/dev/null

DEST=/srv/archive/log-1
install -d -o cutcard-archive /srv/archive
mkdir /etc/systemd/system/cutcard-archive.service.d
printf '[Unit]\nRequiresMountsFor=/srv/archive\n[Service]\nReadWritePaths=/srv/archive\n' \
	>/etc/systemd/system/cutcard-archive.service.d/override.conf
systemctl daemon-reload
follow archive.md "Start the archiver"
follow archive.md "Prune"
await logged 'The appliance pruned 0 records' cutcard-archive

follow deployment.md "Stop"
exits 7 hand 3

say "A start brings the metrics back too"
systemctl start cutcardd
ready

install -d -o cutcard /srv/work
cd /srv/work
follow recovery.md "Backups, moving and new keys"
follow recovery.md "Backups"
follow recovery.md "Moving to a new box" # on one box, this calls the move off
hand 3 >/dev/null

sed -E 's/log-1/log-2/; s#/(data|mark)"#/\1-2"#' /etc/cutcard/cutcard.toml >/etc/cutcard/next.toml
sed -i 's#^state_dir = .*#state_dir = "/var/lib/cutcard-publish/log-2"#' /etc/cutcard/publish.toml
printf '[[retired]]\nstate_dir = "/var/lib/cutcard-publish"\n' >>/etc/cutcard/publish.toml
follow recovery.md "Rotating the key"
hand 1/commit -d '{}' | grep -F cards.example.com/log-2
await published '2?oldest'

systemctl enable cutcard-publish
follow deployment.md "Remove"
is ActiveState inactive
[[ ! -e /usr/bin/cutcardd && -s /var/lib/cutcard/mark/mark && -s /var/lib/cutcard/pin.sealed && -s /etc/cutcard/trust ]]
[[ -z $(find /etc/systemd/system -name 'cutcard*' -type l) ]]
