package steward

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/internal/attestation"
	"github.com/cutcard/cutcard/cmd/internal/soft/swtpm"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
	"github.com/cutcard/cutcard/tpm"
	"github.com/cutcard/cutcard/tpm/verify"
)

const deploy = "../../../../deploy/"

func TestMain(m *testing.M) { rig.Main(m) }

type files = map[string]string

// A box is a folder laid out like the image, whose daemon is a development appliance.
type box struct {
	*Steward
	t *testing.T
}

func newBox(t *testing.T) box {
	t.Parallel()
	self := &syscall.Credential{Uid: uint32(os.Getuid()), Gid: uint32(os.Getgid()), NoSetGroups: true}
	b := box{&Steward{Root: rig.Dir(t), Daemon: self}, t}
	b.put(files{
		imageDir + "/cutcard.toml": read(deploy + "image/cutcard.toml"), imageDir + "/serial": "100\n",
		"usr/share/cutcard/haproxy/certificate.sh": read(deploy + "haproxy/certificate.sh"),
		stateDir + "/.keep":                        "", kernelImage: "old kernel",
		partitions + "/cutcard-a": strings.Repeat("a", 8192), partitions + "/cutcard-b": "",
	})
	for _, name := range []string{"owner", "other"} {
		b.sh(deploy+"haproxy/certificate.sh", b.path(name), name)
	}
	b.put(files{imageDir + "/owner.pub": b.sh("openssl", "pkey", "-pubout", "-in", b.path("owner/own.pem"))})
	b.put(files{bootDir + "/" + siteFile: b.sign("owner", b.site(files{"serial": "1"}))})
	rig.Check(t, b.Prepare())
	return b
}

// dealing gives the box a running daemon, and its TPM.
func (b box) dealing() *rig.Appliance {
	a := rig.Dev(b.t)
	rig.Check(b.t, os.Remove(b.path(siteDir, "cutcard.toml")))
	cfg := must.Get(config.Load(a.Config))
	b.put(files{
		siteDir + "/cutcard.toml": strings.Replace(read(deploy+"image/cutcard.toml"), "[prune]",
			fmt.Sprintf("[listen]\nadmin = %q\n[prune]", cfg.Listen.Admin), 1),
		"var/lib/cutcard/.keep": "",
		"cutcardd": fmt.Sprintf(`#!/bin/sh
			case $1 in export) exec %[1]s "$@" ;; esac
			command=$1; shift; exec %[1]s "$command" --config %[2]s "$@"`, rig.Program(b.t, "cutcardd"), a.Config),
	})
	b.Cutcardd = b.path("cutcardd")
	rig.Check(b.t, os.Chmod(b.Cutcardd, 0o755))
	return a
}

func read(path string) string { return string(must.Get(os.ReadFile(path))) }

func (b box) put(all files) {
	for name, content := range all {
		rig.Check(b.t, write(b.path(name), []byte(content), 0o644))
	}
}

func (b box) sh(program string, args ...string) string {
	return rig.Finish(b.t, exec.Command(program, args...)).Want(b.t, 0)
}

// site returns a site with these changes. An empty file is left out.
func (b box) site(changes files) files {
	site := files{
		"serial": "2", "names": "127.0.0.1\r\n", "network": "[Match]\n", "timesyncd.conf": "[Time]\n",
		"cutcard.toml": read(deploy + "image/cutcard.toml"), "peers/cutcard-operator.crt": read(b.path("other/own.crt")),
	}
	maps.Copy(site, changes)
	maps.DeleteFunc(site, func(_, content string) bool { return content == "" })
	return site
}

func (b box) sign(signer string, all files) string {
	folder := must.Get(os.MkdirTemp(b.Root, "unsigned"))
	for name, content := range all {
		rig.Check(b.t, write(filepath.Join(folder, name), []byte(content), 0o644))
	}
	sign := exec.Command(deploy+"image/sign.sh", b.path(signer, "own.pem"), folder)
	sign.Env = append(os.Environ(), "SERIAL="+all["serial"])
	return rig.Finish(b.t, sign).Want(b.t, 0)
}

const form = "application/x-www-form-urlencoded"

func (b box) want(all routes, kind, name, body string, status int, phrase string) string {
	b.t.Helper()
	request, reply := httptest.NewRequest(http.MethodPost, "/"+name, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", kind)
	all.handler("caller").ServeHTTP(reply, request)
	if reply.Code != status || !strings.Contains(reply.Body.String(), phrase) {
		b.t.Fatalf("%s: want %d and %q, got %d: %.500s", name, status, phrase, reply.Code, reply.Body)
	}
	return reply.Body.String()
}

func (b box) send(name, signed string, status int, phrase string) {
	b.t.Helper()
	b.want(b.operatorRoutes(), "", name, signed, status, phrase)
}

func (b box) post(name, fields string, status int, phrase string) string {
	b.t.Helper()
	return b.want(b.operatorRoutes(), form, name, fields, status, phrase)
}

func TestASiteNeedsTheOwnerAndALaterSerial(t *testing.T) {
	b := newBox(t)
	good := b.sign("owner", b.site(files{"peers/game-2.crt": "\ufeff" + read(b.path("other/own.crt"))}))
	for _, forged := range []string{"", "\n", b.sign("other", b.site(nil)), good + "x", good[:len(good)-1]} {
		b.send("site", forged, 409, "the owner has not signed")
	}
	for phrase, changes := range map[string]files{
		"not signed after":                    {"serial": "1"},
		"whole number":                        {"serial": "two"},
		"no file peers/cutcard-operator.crt":  {"peers/cutcard-operator.crt": ""},
		"peers/root.crt is not one":           {"peers/root.crt": "x"},
		"not a file of PEM or DER":            {"peers/game-1.crt": "x"},
		"proxy/cutcard-operator/env is not":   {"proxy/cutcard-operator/env": "LD_PRELOAD=x"},
		"files/deeper/escrow.pub is not one ": {"files/deeper/escrow.pub": "x"},
	} {
		b.send("site", b.sign("owner", b.site(changes)), 409, phrase)
	}
	b.send("site", good, 200, "next restart")
	b.send("site", good, 409, "not signed after")
	rig.Check(t, b.Prepare())
	if got := read(b.path(siteDir, "proxy/game-2/peers.crt")); got != read(b.path("other/own.crt")) {
		t.Errorf("the later site's certificate is %q", got)
	}
}

func TestAConfigCannotLoadCodeOrNameAFile(t *testing.T) {
	b := newBox(t)
	edited := func(old, replacement string) string {
		return b.sign("owner", b.site(files{"cutcard.toml": strings.Replace(read(deploy+"image/cutcard.toml"), old, replacement, 1)}))
	}
	const dataDir, client = `data_dir = "/var/lib/cutcard/data"`, `user = "game-1"`
	for _, edit := range [][3]string{
		{"/usr/lib/softhsm/", "/etc/cutcard/files/", "hsm.module must be"},
		{"pin_sealed", "pin_file", "hsm.pin_file must be"},
		{"/run/credentials/cutcardd.service/event-log", "/proc/self/mem", "tpm.event_log must be"},
		{`attest_every = "10m"`, "", "tpm.attest_every must be"},
		{"/var/log/cutcard/access.log", "/var/lib/cutcard/data/cutcard.db", "access_log must be"},
		{"[prune]", "[sandbox]\nlandlock = false\n[prune]", "sandbox.landlock must be"},
		{`"cutcard-prune"`, `"game-1"`, "prune.user must be"},
		{"/var/lib/cutcard/data", "/var/log/cutcard", "store.data_dir must be"},
		{"/var/lib/cutcard/mark/mark", "/var/log/cutcard/access.log.1", "store.mark_file like"},
		{"[prune]", "[escrow]\nkeys = [\"/etc/cutcard/files/..\"]\n[prune]", "may name only"},
		{dataDir, dataDir + "\ncheckpoints = [\"/var/lib/cutcard/pin.sealed\"]", "may name only"},
		{dataDir, `postgres = "postgres://db/cutcard?passfile=%2Fnone%2Fkey"`, "may name only"},
		{client, client + "\ncertificates = [\"/etc/cutcard/proxy/game-1/own.pem\"]", "may name only"},
	} {
		b.send("site", edited(edit[0], edit[1]), 409, edit[2])
	}
	b.send("site", edited(dataDir, `postgres = "postgres://db/cutcard?passfile=/etc/cutcard/files/pgpass"`), 200, "")

	// One that is put on the disk by hand leaves the box within reach, but with no daemon.
	b.put(files{bootDir + "/" + siteFile: b.sign("owner", b.site(files{"serial": "3", "cutcard.toml": "origin = 1"}))})
	rig.Check(t, b.Prepare())
	if _, err := os.Stat(b.path(siteDir, "cutcard.toml")); err == nil {
		t.Error("the refused config is in place")
	}
}

func TestAnAttesterCanOnlyAttest(t *testing.T) {
	b := newBox(t)
	for name := range b.operatorRoutes() {
		if !slices.Contains([]string{"identity", "answer", "boot", "evidence"}, name) {
			b.want(b.attesterRoutes(), form, name, "", 403, "answer, boot, evidence, identity\n")
		}
	}
}

func TestAnAttesterCannotFillTheMemory(t *testing.T) {
	b := newBox(t)
	b.want(b.attesterRoutes(), form, "boot", "nonce="+strings.Repeat("0", maxFormSize), 409, "too large")
	for _, method := range []string{http.MethodPost, http.MethodPut} {
		body := strings.NewReader("--x\r\nContent-Disposition: form-data; name=a; filename=a\r\n\r\na\r\n--x--\r\n")
		request := httptest.NewRequest(method, "/boot", body)
		request.Header.Set("Content-Type", "multipart/form-data; boundary=x")
		b.attesterRoutes().handler("caller").ServeHTTP(httptest.NewRecorder(), request)
		if int64(body.Len()) != body.Size() {
			t.Errorf("the multipart body of a %s was read", method)
		}
	}
}

func TestABackupHoldsOnlyTheLog(t *testing.T) {
	b := newBox(t)
	a := b.dealing()
	a.DoFaceDown(rig.NewFaceDown("t", 1, 2).Steps()[:2]...)
	b.post("hands", "", 200, "dealt")
	b.post("void", url.Values{"table": {"--config=/none"}, "hand": {"1"}}.Encode(), 409, "table")
	b.post("access-log", "age=../../lib/cutcard/data/cutcard.db", 409, "whole number")

	sent := b.post("backup", "", 200, "")
	backup, dir := must.Get(zip.NewReader(strings.NewReader(sent), int64(len(sent)))), filepath.Join(t.TempDir(), "log")
	rig.Check(t, os.CopyFS(dir, backup))
	for _, file := range backup.File {
		if file.Name != "checkpoint" && !strings.HasPrefix(file.Name, "tile/") {
			t.Errorf("the backup holds %s", file.Name)
		}
	}
	rig.Run(t, "cutcard", "audit", "--trust", a.TrustFile, dir).Want(t, 0, "4 records")
}

func (b box) startTPM() *tpm.Device {
	soft := must.Get(swtpm.Start(b.path("tpm")))
	b.t.Cleanup(soft.Stop)
	b.TPM = soft.Socket
	return tpm.New(b.TPM)
}

func build(name string, pcr11 byte) attest.Build {
	zeros := make(verify.Digest, 32)
	return attest.Build{Name: name, Binary: zeros, PCRs: verify.PCRs{
		4: zeros, 11: bytes.Repeat([]byte{pcr11}, 32), 12: zeros, 13: zeros,
	}}
}

func (b box) image(signer, serial, root string, build attest.Build) string {
	policy := must.Get(attest.Marshal(&attest.Policy{Builds: []attest.Build{build}}))
	return b.sign(signer, files{
		"serial": serial, "build.json": string(policy), "cutcard.efi": "new kernel",
		"root.img": strings.Repeat(root, maxFormSize+1),
	})
}

func TestAnUnsealedUpgradeIsSignedAndGetsNoPIN(t *testing.T) {
	b := newBox(t)
	b.send("upgrade-unsealed", b.image("other", "101", "b", build("next", 1)), 409, "the owner has not signed")
	b.send("upgrade-unsealed", b.image("owner", "101", "b", build("next", 1)), 200, "Installed next in the slot cutcard-b")
	if _, err := os.Stat(b.path(nextSealedPIN)); err == nil || read(b.path(kernelImage)) != "new kernel" {
		t.Error("want the new kernel, and no seal for it")
	}
}

func TestAnUpgradeIsSignedAndLoggedBeforeItGetsThePIN(t *testing.T) {
	b := newBox(t)
	a, device := b.dealing(), b.startTPM()
	b.put(files{sealedPIN: string(must.Get(device.Seal([]byte("1234"), []int{0, 4, 11})))})
	next := build("next", 1)
	b.send("upgrade", b.image("other", "101", "b", next), 409, "the owner has not signed")
	b.send("upgrade", b.image("owner", "100", "b", next), 409, "signs it again")
	b.send("upgrade", b.image("owner", "101", "a", next), 409, "already")
	b.send("upgrade", b.image("owner", "101", "b", attest.Build{PCRs: verify.PCRs{11: next.PCRs[11]}}), 409, "must pin")
	b.send("upgrade", b.sign("owner", b.site(nil)), 409, "folder upgrade")
	a.Stop()
	b.send("upgrade", b.image("owner", "101", "b", next), 409, "must be logged")
	if _, err := os.Stat(b.path(nextSealedPIN)); err == nil || read(b.path(kernelImage)) != "old kernel" {
		t.Fatal("a refused upgrade took effect")
	}

	a.Start()
	b.send("upgrade", b.image("owner", "101", "b", next), 200, "Installed next")
	b.send("upgrade", b.image("owner", "101", "c", next), 409, "reboot first")
	rig.Check(t, os.Remove(b.path(upgradedMark))) // as a reboot does
	b.send("upgrade", b.image("owner", "101", "c", next), 409, "signs it again")
	if read(b.path(kernelImage)) != "new kernel" || read(b.path(bootDir, "EFI/cutcard-b.efi")) != "new kernel" ||
		read(b.path(partitions, "cutcard-b")) != strings.Repeat("b", maxFormSize+1) {
		t.Error("the image is not installed")
	}
	size := a.Audit(a.Socket).Size
	if _, log := a.HTTP("GET", fmt.Sprint("/log/tile/entries/000.p/", size), ""); !strings.Contains(log, "event upgrade\nbuild next\npcr-4 ") {
		t.Errorf("the log lacks the upgrade: %q", log)
	}
	pcrs := must.Get(tpm.SealedPCRs([]byte(read(b.path(nextSealedPIN)))))
	if !slices.Equal(pcrs.Indexes(), []int{0, 4, 11, 12, 13}) || len(next.PCRs.Differing(pcrs)) > 0 {
		t.Errorf("the PIN is sealed to %v", pcrs)
	}
	if err := b.finishUpgrade(); !errors.Is(err, tpm.ErrSealedElsewhere) {
		t.Errorf("the old boot opens the new seal: %v", err)
	}
	must.Get(device.Unseal([]byte(read(b.path(sealedPIN)))))
}

func TestTheTPMVouchesForTheBootAndTheCertificate(t *testing.T) {
	b := newBox(t)
	enrolment, nonce := &attest.Enrolment{AK: must.Get(b.startTPM().AK())}, []byte(rand.Text())
	b.post("switch-certificate", "", 409, "renew-certificate first")
	b.post("renew-certificate", "", 200, "")
	var boot attestation.Boot
	rig.Check(t, json.Unmarshal([]byte(b.post("boot", fmt.Sprintf("nonce=%x", nonce), 200, "")), &boot))
	b.post("switch-certificate", "", 200, "")
	if old := read(b.path(siteDir, "proxy/cutcard-operator/own.crt")); boot.Certificates != old+read(b.path(ownKeys, "own.crt")) {
		t.Errorf("it vouches for %s", boot.Certificates)
	}

	policy := &attest.Policy{Builds: []attest.Build{build("other", 1), build("this", 0)}}
	if name, err := boot.Check(enrolment, policy, nonce); name != "this" {
		t.Errorf("got %q, %v", name, err)
	}
	swapped := boot
	swapped.Certificates = read(b.path("other/own.crt"))
	refusal := func(_ string, err error) error { return err }
	for phrase, err := range map[string]error{
		"PCR [11]":   refusal(boot.Check(enrolment, &attest.Policy{Builds: policy.Builds[:1]}, nonce)),
		"none of":    refusal(boot.Check(enrolment, &attest.Policy{}, nonce)),
		"firmware":   refusal(boot.Check(enrolment, &attest.Policy{PCRs: policy.Builds[0].PCRs, Builds: policy.Builds}, nonce)),
		"other data": refusal(boot.Check(enrolment, policy, []byte(rand.Text()))),
		"made over":  refusal(swapped.Check(enrolment, policy, nonce)),
	} {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("want %q, got %v", phrase, err)
		}
	}
}
