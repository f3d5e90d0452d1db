//go:build image

package image

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/testdata/pgtest"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// Boots are slow, so this is one story, in which each part needs those before it.
func TestTheGuide(t *testing.T) {
	d := desk{t: t, dir: rig.Dir(t), followed: new([]string)}
	d = d.with("ADDRESS=10.0.2.15/24", "GATEWAY=10.0.2.2", "NTP=127.0.0.1")
	database, port := startDatabase(d)
	d = d.with("DATABASE_PORT=" + port)
	a := d.newMachine("a")

	firstBoot(a)
	disconnect := a.connect()
	library, _, _ := strings.Cut(a.run("sha256sum overlay"+vendorLibrary), " ")
	a.follow("Deal and audit a hand", "VALID", `"first"`, library)
	first := rig.NewFaceDown("holdem-1", 1, 3)
	a.play(first.Steps()...)
	verify(a.desk, first)

	open := rig.NewFaceDown("holdem-1", 2, 3)
	a.play(open.Steps()[:3]...)
	administer(a)
	findNoWayIn(a)
	upgrade(a)
	tampered := tamperWithClones(a)
	defer tampered()
	a.run(fmt.Sprintf(`mkdir -p token/lib/cutcard; chown 700:700 token/lib/cutcard
		debugfs -R 'rdump /lib/cutcard/softhsm token/lib/cutcard' "$DISK?offset=%d"`, storeOffset))

	a.boot()
	a.play(open.Steps()[3:]...)
	verify(a.desk, open)
	requireNoFailure(a)
	a.follow("Check the boot", "second")
	a.run(`box backup >backup.zip; unzip -p backup.zip 'tile/entries/*' | grep -a -A2 'event upgrade'`, "build second")
	disconnect()
	changeTheSite(a, database)
	tampered() // the database's timeouts leave no room for other machines
	moveTheLog(a)

	b := addStandby(d, a)
	b.connect()
	open = rig.NewFaceDown("holdem-1", 3, 3)
	a.play(open.Steps()[:3]...)
	a.run("box poweroff")
	a.awaitOff()
	b.play(open.Steps()[3:]...)
	verify(b.desk, open)
	b.restarting("Change the site") // for the quote at a clean stop
	audit(b, 4)
	if !slices.Equal(*d.followed, headings()) {
		t.Errorf("the guide has %q, but the test followed %q", headings(), *d.followed)
	}
}

const vendorLibrary = "/opt/vendor/libvendor.so"

func firstBoot(a *machine) {
	a.follow("Make the keys")
	// An emulated processor on a busy host can take seconds over one login.
	a.with("LIBRARY="+vendorLibrary, "PROBE="+probe).run(`install -D /usr/lib/softhsm/libsofthsm2.so "overlay$LIBRARY"
		sed -i "s|^module = .*|module = '$LIBRARY'\ntimeout = '60s'|" overlay/usr/share/cutcard/image/cutcard.toml
		mkdir -p overlay/etc/systemd/system/cutcardd.service.d
		echo "$PROBE" >overlay/etc/systemd/system/cutcardd.service.d/probe.conf`)
	a.with("VERSION=first").follow("Build", "The image will be measured so")
	a.follow("Describe the site")
	a.follow("Write the disk")
	a.follow("Define the calls")
	enrol(a)
	a.refused("box doctor", "FAIL") // which must leave nothing in the way of init
	a.run("echo 'a long PIN' >pin")
	a.follow("Create the log")
	a.follow("Seal the PIN", "PCR [0 2 4 7 11 12 13]")
	a.follow("Record the policy")
}

// enrol boots a new box, and requires the measurements that its build predicted.
func enrol(m *machine) {
	m.boot()
	m.run("cp " + m.state + "/ek-roots.pem .")
	digest, _, _ := strings.Cut(m.follow("Enrol the box"), " ")
	m.Await(m.t, "certificate is "+digest)
	m.follow("Check the boot")
}

// verify checks a hand as the player at seat 2 would.
func verify(d desk, hand *rig.FaceDown) {
	d.t.Helper()
	rig.Check(d.t, os.WriteFile(d.path("hand.json"), must.Get(json.Marshal(hand.SeatFile(d.t, 2, rig.History))), 0o600))
	d.run(fmt.Sprintf("cutcard verify --trust trust --seed %s hand.json", hand.Seeds[2]), "\nVALID")
}

func administer(a *machine) {
	a.follow("Daily work", "holdem-1", "Paused", "Resumed")
	a.run(`grep -q 'Finished logrotate' journal.txt; grep -q holdem-1 access.log; grep -q ^cutcard_ metrics.txt`)
	a.t.Log(a.try("box doctor").Stdout)
	a.run(`unzip -q backup.zip -d backup; cutcard audit --trust trust backup; [[ $(ls backup | xargs) == 'checkpoint tile' ]]`)
	a.run(`box status.json | grep -E '"free_bytes": [0-9]{11}'`) // the store has grown to fill the disk

	a.refused("ask pause", "the attester may")
	a.refused("box void -d table=holdem-1 -d hand=2", "idle")
	a.run("! call game-1 7000 status && ! call cutcard-attester 7000 status && ! call cutcard-operator 7011 v1/log -X GET")
	a.refused("box site -T site.signed", "not signed after")
	a.refused("box journal -d since=never", "never")

	publish := exec.Command(source+"/bin/cutcard-publish", "--config", a.path("publish.toml"))
	a.run(`printf '%s\n' 'socket = "cutcard-publish/sock"' 'trust = "trust"' 'state_dir = "published"' \
		"listen = \"$BOX:9480\"" 'hold_reveals = "none"' >publish.toml`)
	publisher := rig.Start(a.t, publish)
	a.await(`curl -fsS "http://$BOX:9480/hands/holdem-1/1" | cutcard verify --trust trust -`)
	publisher.Signal(syscall.SIGTERM)
}

// requireNoFailure lets a start time out, as on a busy host, since systemd then tries again.
func requireNoFailure(m *machine) {
	const find = `box journal >journal.txt; grep -B12 -P "Failed with result '(?!timeout)" journal.txt || (($? == 1))`
	if failed := m.run(find); failed != "" {
		m.t.Errorf("a service failed:\n%s", failed)
	}
}

// smallUpgrade returns commands that send an upgrade which is to be refused. A whole one takes minutes under emulation.
func smallUpgrade(key string) string {
	return `mkdir -p small; cp image/build.json small; head -c 8192 /dev/urandom | tee small/root.img >small/cutcard.efi
		"$SRC/deploy/image/sign.sh" ` + key + ` small >small.signed; box upgrade -T small.signed`
}

// upgrade leaves the machine off, with the second image installed.
func upgrade(a *machine) {
	a.with("VERSION=second").follow("Build")
	a.refused(smallUpgrade("cutcard-operator/own.pem"), "the owner has not signed this")
	a.follow("Upgrade", "Installed second")
	a.awaitOff()
}

func startDatabase(d desk) (server *pgtest.Server, port string) {
	server = must.Get(pgtest.Start())
	d.t.Cleanup(func() { server.Close() })
	must.Get(server.SQL("ALTER ROLE cutcard PASSWORD 'secret'"))
	server.Crash()
	free := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	server.Port = free.Addr().(*net.TCPAddr).Port
	rig.Check(d.t, free.Close())
	d.with("DB=" + server.Dir).run(`"$SRC/deploy/haproxy/certificate.sh" "$DB/tls" database 10.0.2.100; chown -R nobody "$DB/tls"`)
	rig.Check(d.t, server.Run("listen_addresses=127.0.0.1", "ssl=on",
		"ssl_cert_file="+server.Dir+"/tls/own.crt", "ssl_key_file="+server.Dir+"/tls/own.pem"))
	return server, fmt.Sprint(server.Port)
}

// changeTheSite adds the database's files and drops the monitor, and then renews the box's certificate.
func changeTheSite(a *machine, database *pgtest.Server) {
	a.run("cp " + database.Dir + "/tls/own.crt site/files/db.crt; echo '*:*:*:cutcard:secret' >site/files/pgpass")
	a.run("rm site/peers/cutcard-monitor.crt")
	a.restarting("Change the site")
	a.await("box checkpoint")
	a.run("! call cutcard-monitor 7002 metrics -X GET")

	a.run(`cp "$BOX.crt" old.crt`)
	a.follow("Renew the certificates")
	a.follow("Check the boot")
	a.restarting("Switch to the new certificate")
	a.follow("Check the boot")
	a.run(`! box status --cacert old.crt`)
}

func moveTheLog(a *machine) {
	a.with("DATABASE=10.0.2.100").follow("A pair on PostgreSQL")
	a.run(`sed -i 's/?sslmode/?connect_timeout=60\&sslmode/' site/cutcard.toml`) // for an emulated handshake
	a.restarting("Change the site")
	a.restarting("Move the log")
	a.await("box checkpoint")
}

// addStandby's box runs under Secure Boot, with DHCP. Its image is built from Debian's packages anew, which must give
// the same root.
func addStandby(d desk, a *machine) *machine {
	b := d.with("SECURE_BOOT=1", "OTHER="+a.address).newMachine("b")
	b.run(`mv image unsigned; openssl pkey -in /usr/share/ovmf/PkKek-1-snakeoil.key -passin pass:snakeoil -out db.key`)
	b.with("VERSION=second", "PACKAGES="+b.path("unsigned/packages.txt"),
		"SECURE_BOOT_KEY="+b.path("db.key"), "SECURE_BOOT_CERT=/usr/share/ovmf/PkKek-1-snakeoil.pem").follow("Build")
	b.run("cmp {unsigned,image}/root-hash; cmp {unsigned,image}/packages.txt; cmp unsigned/build-secure-boot.json image/build.json")
	b.run(`echo "$BOX" >site/names
		printf '[Match]\nType=ether\n[Network]\nDHCP=ipv4\n[DHCPv4]\nClientIdentifier=mac\n' >site/network`)
	b.follow("Write the disk")
	// This stands in for an HSM's own way to copy keys.
	b.run(fmt.Sprintf(`mkfs.ext4 -qF -T default -d token -E offset=%d,nodiscard "$DISK" 256M`, storeOffset))
	enrol(b)
	b.follow("Add the standby")
	b.follow("Seal the PIN")
	b.follow("Record the policy")
	b.run("box status", "standing by")
	b.refused(smallUpgrade("owner.key"), "an upgrade must be logged")
	return b
}

// audit requires that every hand was dealt under an approved boot.
func audit(m *machine, hands int64) {
	m.await(`cutcard audit --trust trust cutcard-archive/sock`)
	m.t.Log(m.follow("Audit the pair"))
	var report struct {
		Attestation struct {
			Hands map[string]int64 `json:"hands"`
		} `json:"attestation"`
	}
	asJSON := m.run(`cutcard() { command cutcard "$@" --json; }; ` + m.section("Audit the pair"))
	rig.Check(m.t, json.Unmarshal([]byte(asJSON), &report))
	if got := report.Attestation.Hands; got["attested"] != hands || got["doubted"]+got["unattested"]+got["awaiting"] > 0 {
		m.t.Errorf("want %d attested hands, got %v", hands, got)
	}
}
