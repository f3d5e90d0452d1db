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

follow deployment.md "Stop"
exits 7 hand 3

systemctl enable --now cutcardd cutcard-publish
follow deployment.md "Remove"
is ActiveState inactive
[[ ! -e /usr/bin/cutcardd && -s /var/lib/cutcard/mark/mark && -s /var/lib/cutcard/pin.sealed ]]
[[ -z $(find /etc/systemd/system -name 'cutcard*' -type l) ]]
