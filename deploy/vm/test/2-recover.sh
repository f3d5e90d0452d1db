say "The daemon started by itself"
await is ActiveState active
finish 2 "$(</payload/cards)"
await published 2
systemctl disable --now cutcard-publish # or its calls would start the daemon below
follow attestation.md "Verify"

say "A wrong PIN ends in status 78, and is not tried again"
cp /etc/cutcard/cutcard.toml sealed.toml
sed -i 's/^pin_sealed/#&/; s/^#pin_credential/pin_credential/' /etc/cutcard/cutcard.toml
mkdir -p /run/systemd/system/cutcardd.service.d
printf '[Service]\nLoadCredential=pin:/run/pin\n' >/run/systemd/system/cutcardd.service.d/pin.conf
systemctl daemon-reload
echo 654321 >/run/pin
exits 1 systemctl restart cutcardd
is ExecMainStatus 78
is ActiveState failed
turned_away
await logged 'has refused this PIN before'

say "The right PIN, as a credential, starts it"
echo 123456 >/run/pin
systemctl start cutcardd
systemd-run --quiet --pipe --uid=cutcard -p LoadCredential=pin:/run/pin cutcardd doctor --json </dev/null |
	jq -e '.passed and any(.findings[]; .check == "key" and .level == "ok")'

hand 3/commit -d '{}' >/dev/null
deal 3 >cards
cp sealed.toml /etc/cutcard/cutcard.toml
