//go:build image

package image

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/testdata/pgtest"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// Boots are slow, so this is one story, in which each part needs those before it.
func TestTheGuide(t *testing.T) {
	d := desk{t: t, dir: rig.Dir(t)}.with("ADDRESS=10.0.2.15/24", "GATEWAY=10.0.2.2", "NTP=127.0.0.1")
	database, port := startDatabase(d)
	d = d.with("DATABASE=" + port)
	a := d.newMachine("a")

	firstBoot(a)
	stopProxies := a.connect()
	first := rig.NewFaceDown("holdem-1", 1, 3)
	a.play(first.Steps()...)
	verify(a.desk, first)

	open := rig.NewFaceDown("holdem-1", 2, 3)
	a.play(open.Steps()[:3]...)
	administer(a)
	findNoShell(a)
	upgrade(a)
	var tampering sync.WaitGroup
	defer tampering.Wait()
	for name, tamper := range map[string]func(*machine){
		"a changed byte": changeAByte, "another command line": changeTheCommandLine, "another daemon": changeTheDaemon,
	} {
		clone := a.clone()
		tampering.Go(func() {
			t.Run(name, func(t *testing.T) {
				clone.t = t
				tamper(clone)
			})
		})
	}
	a.run(fmt.Sprintf(`mkdir -p token/lib/cutcard; chown 700:700 token/lib/cutcard
		debugfs -R 'rdump /lib/cutcard/softhsm token/lib/cutcard' "$DISK?offset=%d"`, storeOffset))

	a.boot()
	a.play(open.Steps()[3:]...)
	verify(a.desk, open)
	a.follow("Check the boot", "second")
	a.run(`box backup >backup.zip; unzip -p backup.zip 'tile/entries/*' | grep -a -A2 'event upgrade'`, "build second")
	a.follow("Renew the box's certificate")
	a.follow("Check the boot")
	a.restarting(a.section("Switch to the new certificate"))
	a.follow("Check the boot")

	tampering.Wait()
	stopProxies()
	b := addStandby(d, a, database)
	a.with("STANDBY=" + b.address).connect()
	open = rig.NewFaceDown("holdem-1", 3, 3)
	a.play(open.Steps()[:3]...)
	a.run("box poweroff")
	a.awaitOff()
	b.play(open.Steps()[3:]...)
	verify(b.desk, open)
	b.restarting("box restart") // for the quote at a clean stop
	audit(b, 3)
}

func firstBoot(a *machine) {
	a.follow("Make the keys")
	a.with("VERSION=first").follow("Build", "The image will be measured so")
	a.follow("Describe the site")
	a.follow("Sign the site")
	a.follow("Write the disk")
	enrol(a)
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
	a.run(`grep -q 'Kernel is locked down' journal.txt; grep -q holdem-1 access.log; grep -q ^cutcard_ metrics.txt`)
	a.t.Log(a.try("box doctor").Stdout)
	a.run(`unzip -q backup.zip -d backup; cutcard audit --trust trust backup; [[ $(ls backup | xargs) == 'checkpoint tile' ]]`)
	a.run(`box status.json | grep -E '"free_bytes": [0-9]{11}'`) // the store has grown to fill the disk

	a.refused("ask pause", "the attester may")
	a.refused("box void -d table=holdem-1 -d hand=2", "idle")
	a.run("! call game-1 7000 status && ! call cutcard-attester 7000 status && ! call cutcard-operator 7011 v1/log -X GET")
	a.refused("box site -X PUT -T site.signed", "not signed after")

	publish := exec.Command(source+"/bin/cutcard-publish", "--config", a.path("publish.toml"))
	a.run(`printf '%s\n' 'socket = "cutcard-publish/sock"' 'trust = "trust"' 'state_dir = "published"' \
		"listen = \"$BOX:9480\"" 'hold_reveals = "none"' >publish.toml`)
	publisher := rig.Start(a.t, publish)
	a.await(`curl -fsS "http://$BOX:9480/hands/holdem-1/1" | cutcard verify --trust trust -`)
	publisher.Signal(syscall.SIGTERM)
}

func findNoShell(a *machine) {
	must.Get(io.WriteString(a.keyboard, "\rroot\r\recho $((6 * 7))shell\r"))
	// QEMU accepts each connection itself, and hangs up when the machine refuses it.
	for _, port := range []string{"22", "23", "80", "9470", "7012"} {
		conn := must.Get(net.Dial("tcp", a.address+":"+port))
		rig.Check(a.t, conn.SetDeadline(time.Now().Add(patience)))
		if said, err := io.ReadAll(conn); len(said) > 0 || os.IsTimeout(err) {
			a.t.Errorf("port %s is open: %q", port, said)
		}
		conn.Close()
	}
	a.run(`box journal >journal.txt; ! grep -iE 'getty|sshd|swap on|Failed to start' journal.txt`)
	requireNoPrompt(a)
}

func requireNoPrompt(m *machine) {
	for _, sign := range []string{"42shell", "login:", "(initramfs)", "maintenance"} {
		if strings.Contains(m.Output(), sign) {
			m.t.Errorf("the console shows %q", sign)
		}
	}
}

// smallUpgrade returns commands that send an upgrade which is to be refused. A whole one takes minutes under emulation.
func smallUpgrade(key string) string {
	return `mkdir -p small; cp image/build.json small; head -c 8192 /dev/urandom | tee small/root.img >small/cutcard.efi
		"$SRC/deploy/image/sign.sh" ` + key + ` small >small.signed; box upgrade -X PUT -T small.signed`
}

// upgrade leaves the machine off, with the second image installed.
func upgrade(a *machine) {
	a.with("VERSION=second").follow("Build")
	a.refused(smallUpgrade("cutcard-operator/own.pem"), "the owner has not signed this")
	a.follow("Upgrade", "Installed second")
	a.awaitOff()
}

func changeAByte(m *machine) {
	disk := must.Get(os.OpenFile(m.path(m.state+"/disk.img"), os.O_RDWR, 0))
	defer disk.Close()
	const at = rootOffset + slotSize + 50<<20
	one := make([]byte, 1)
	must.Get(disk.ReadAt(one, at))
	must.Get(disk.WriteAt([]byte{one[0] ^ 1}, at))
	m.start()
	m.awaitConsole("the root has been changed")
	must.Get(io.WriteString(m.keyboard, "\recho $((6 * 7))shell\r"))
	m.awaitOff()
	requireNoPrompt(m)
}

func changeTheCommandLine(m *machine) {
	m.boot("-smbios", "type=11,value=io.systemd.stub.kernel-cmdline-extra=loglevel=3")
	requireDistrust(m, "PCR [12]")
}

func changeTheDaemon(m *machine) {
	m.run(fmt.Sprintf(`make -C "$SRC" image VERSION=rogue OVERLAY="$PWD/overlay" OUT="$PWD/rogue/image"
		command dd if=rogue/image/disk.img of="$DISK" bs=1M skip=1 seek=1 count=%d conv=notrunc status=none
		mcopy -i "$DISK@@1M" site.signed ::`, rootOffset>>20+256))
	m.boot()
	requireDistrust(m, "PCR [4 11]")

	// If someone gives it the PIN all the same, the log shows that.
	m.follow("Seal the PIN")
	m.await(`box backup >rogue/backup.zip; unzip -qo rogue/backup.zip -d rogue/log
		cutcard audit --trust trust --enrolment "$BOX.enrolment" --policy "$BOX.policy" rogue/log && exit 1; (($? == 4))`)
}

// requireDistrust requires that the PIN stays sealed, and that the boot fails its check.
func requireDistrust(m *machine, changed string) {
	m.await("box journal >journal.txt; grep -q 'stays sealed' journal.txt")
	m.run("cat journal.txt", changed+" changed")
	m.refused("box status", "cannot reach the daemon")
	m.try(m.section("Check the boot")).Want(m.t, 1, changed)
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

// addStandby moves a's log to PostgreSQL. The standby runs under Secure Boot, and its image is built from Debian's
// packages anew, which must give the same root.
func addStandby(d desk, a *machine, database *pgtest.Server) *machine {
	a.run("cp " + database.Dir + "/tls/own.crt site/files/db.crt; echo '*:*:*:cutcard:secret' >site/files/pgpass")
	a.follow("Sign the site")
	a.restarting(a.section("Change the site"))
	a.with("DATABASE=10.0.2.100").follow("A pair on PostgreSQL")
	a.run(`sed -i 's/?sslmode/?connect_timeout=60\&sslmode/' site/cutcard.toml`) // for an emulated handshake
	a.follow("Sign the site")
	a.restarting(a.section("Change the site"))
	a.restarting(a.section("Move the log"))
	a.await("box checkpoint")

	b := d.with("SECURE_BOOT=1", "LEADER="+a.address).newMachine("b")
	b.run(`mv image unsigned; openssl pkey -in /usr/share/ovmf/PkKek-1-snakeoil.key -passin pass:snakeoil -out db.key`)
	b.with("VERSION=second", "PACKAGES="+b.path("unsigned/packages.txt"),
		"SECURE_BOOT_KEY="+b.path("db.key"), "SECURE_BOOT_CERT=/usr/share/ovmf/PkKek-1-snakeoil.pem").follow("Build")
	b.run("cmp {unsigned,image}/root-hash; cmp {unsigned,image}/packages.txt; cmp unsigned/build-secure-boot.json image/build.json")
	b.run(`echo "$BOX" >site/names`)
	b.follow("Sign the site")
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
	m.t.Log(m.follow("Audit"))
	var report struct {
		Attestation struct {
			Hands map[string]int64 `json:"hands"`
		} `json:"attestation"`
	}
	rig.Check(m.t, json.Unmarshal([]byte(m.run("boxes=(--json)\n"+m.section("Audit"))), &report))
	if got := report.Attestation.Hands; got["attested"] != hands || got["doubted"]+got["unattested"]+got["awaiting"] > 0 {
		m.t.Errorf("want %d attested hands, got %v", hands, got)
	}
}
