//go:build image

package image

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// probe is a drop-in for the overlay. It copies to the journal what cannot be seen from outside, and runs the daily job.
const probe = `[Unit]
Wants=logrotate.service
[Service]
ExecStartPost=+/usr/bin/grep -H . /proc/1/mounts /proc/net/tcp /proc/net/tcp6 /proc/swaps /sys/kernel/security/lockdown`

func findNoWayIn(m *machine) {
	must.Get(io.WriteString(m.keyboard, "\rroot\r\recho $((6 * 7))shell\r"))
	requireNoFailure(m)
	journal := m.read("journal.txt")
	if !strings.Contains(journal, "[confidentiality]") || strings.Contains(journal, "/proc/swaps:/") {
		m.t.Error("want a locked-down kernel, and no swap")
	}

	var ports []uint64
	for _, listener := range regexp.MustCompile(`/proc/net/tcp6?: *\d+: \w+:(\w+) \S+ 0A `).FindAllStringSubmatch(journal, -1) {
		ports = append(ports, must.Get(strconv.ParseUint(listener[1], 16, 16)))
	}
	slices.Sort(ports)
	if !slices.Equal(slices.Compact(ports), []uint64{7000, 7001, 7002, 7003, 7004, 7005, 7011}) {
		m.t.Errorf("the box listens on %v", ports)
	}

	options := map[string]string{}
	for _, mount := range regexp.MustCompile(`/proc/1/mounts:\S+ (\S+) \S+ (\S+)`).FindAllStringSubmatch(journal, -1) {
		options[mount[1]] = mount[2]
		// Only root can write to /dev.
		if mount[1] != "/" && mount[1] != "/dev" && !strings.Contains(mount[2], "noexec") {
			m.t.Errorf("programs can run from %s", mount[1])
		}
	}
	if !strings.HasPrefix(options["/"], "ro,") || options["/var"] == "" {
		m.t.Errorf("want a read-only root and a store, got %v", options)
	}
	requireNoPrompt(m)
}

func requireNoPrompt(m *machine) {
	for _, sign := range []string{"42shell", "login:", "(initramfs)", "maintenance"} {
		if strings.Contains(m.Output(), sign) {
			m.t.Errorf("the console shows %q", sign)
		}
	}
}

// tamperWithClones takes a machine that is off, and has been upgraded once.
func tamperWithClones(m *machine) (wait func()) {
	var tampering sync.WaitGroup
	for name, tamper := range map[string]func(*machine){
		"a changed byte": changeAByte, "another command line": changeTheCommandLine, "another daemon": changeTheDaemon,
	} {
		clone := m.clone()
		tampering.Go(func() {
			m.t.Run(name, func(t *testing.T) {
				clone.t = t
				tamper(clone)
			})
		})
	}
	return tampering.Wait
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

	// The other slot still boots, and still has the PIN.
	m.run(`mcopy -i "$DISK@@1M" ::/EFI/cutcard-a.efi old.efi; mcopy -o -i "$DISK@@1M" old.efi ::/EFI/BOOT/BOOTX64.EFI
		cp "$BOX.policy" image/build.json`)
	m.boot()
	m.follow("Check the boot", "first")
	m.await("box checkpoint")
}

func changeTheCommandLine(m *machine) {
	m.boot("-smbios", "type=11,value=io.systemd.stub.kernel-cmdline-extra=loglevel=3")
	requireDistrust(m, "PCR [12]")
}

func changeTheDaemon(m *machine) {
	m.run(fmt.Sprintf(`make -C "$SRC" image VERSION=rogue OVERLAY="$PWD/overlay" OUT="$PWD/rogue/image"
		dd if=rogue/image/disk.img of="$DISK" bs=1M skip=1 seek=1 count=%d conv=notrunc status=none
		mcopy -i "$DISK@@1M" site.signed ::`, rootOffset>>20+256))
	m.boot()
	requireDistrust(m, "PCR [4 11]")

	// If someone gives it the PIN all the same, the log shows that.
	const audit = `box backup >rogue/backup.zip; rm -rf rogue/log; unzip -q rogue/backup.zip -d rogue/log
		cutcard audit --trust trust --enrolment "$BOX.enrolment" --policy "$BOX.policy" rogue/log`
	m.run(audit)
	m.follow("Seal the PIN")
	m.until("the audit to fail", func() bool { return m.try(audit).Code == 4 })
}

// requireDistrust requires that the PIN stays sealed, and that the boot fails its check.
func requireDistrust(m *machine, changed string) {
	m.await("box journal >journal.txt; grep -q 'stays sealed' journal.txt")
	m.run("cat journal.txt", changed+" changed")
	m.refused("box status", "cannot reach the daemon")
	m.run(`cp "$BOX.crt" saved.crt`)
	m.try(m.section("Check the boot")).Want(m.t, 1, changed)
	m.run(`[[ ! -s $BOX.crt ]]; mv saved.crt "$BOX.crt"`)
}
