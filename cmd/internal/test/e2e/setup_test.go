package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/soft/softhsm"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestInitNeverOverwritesAndServeNeverCreates(t *testing.T) {
	t.Parallel()
	b := emptyBox(t)
	b.Admin("serve").Want(t, 1, "not found in the token")
	b.write("trust", b.Admin("init").Want(t, 0))
	b.Admin("init").Want(t, 1, "never overwritten")
	b.tool("pkcs11-tool", "--module", must.Get(softhsm.Module()), "--login", "--pin", boxPIN, "--list-objects", "--type", "privkey").
		Want(t, 0, "EC_EDWARDS", "sensitive, always sensitive, never extractable, local")

	b.serve()
	b.Play("t", 1)
	b.Admin("serve").Want(t, 1, "in use by another cutcardd")
	b.Play("t", 2)
	b.Stop()

	rig.Check(t, os.RemoveAll(b.Path("data")))
	b.Admin("serve").Want(t, 1, "there is no store")
	b.Admin("init").Want(t, 1, "has been a log here")
	rig.Check(t, os.Remove(b.Path("mark")))
	b.EditConfig("poker.example/log1", "poker.example/log2")
	b.Admin("init").Want(t, 1, "already had a log")
	b.EditConfig(`label = "log1"`, `label = "log2"`)
	b.Admin("init").Want(t, 0, "log poker.example/log2+") // the refusals left nothing in its way
}

func TestInitAdoptsAnUnusedKey(t *testing.T) {
	t.Parallel()
	b := emptyBox(t)
	pkcs11 := func(args ...string) rig.Result {
		return b.tool("pkcs11-tool", append([]string{"--module", must.Get(softhsm.Module()), "--login", "--pin", boxPIN}, args...)...)
	}
	pkcs11("--keypairgen", "--key-type", "EC:edwards25519", "--label", "log1", "--usage-sign").Want(t, 0)
	b.write("trust", b.Admin("init").Want(t, 0))
	if keys := pkcs11("--list-objects", "--type", "privkey").Want(t, 0); strings.Count(keys, "Private Key Object") != 1 {
		t.Errorf("the token holds:\n%s", keys)
	}
	b.serve()
	b.Play("t", 1)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	for _, name := range []string{"cutcard.toml", "pin", "trust"} {
		b.write(name, "\ufeff"+strings.ReplaceAll(strings.TrimSuffix(b.read(name), "\n"), "\n", "\r\n"))
	}
	b.serve()
	b.Play("t", 1)
	b.Audit(b.Socket)
}

func TestBadConfigs(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	good := b.read("cutcard.toml")
	for _, c := range [][3]string{
		{`pin_file = "pin"`, `pin = "hunter2"`, "a PIN never goes in the config"},
		{`pin_file = "pin"`, `pin_fiel = "hunter2"`, "line 14: unknown key hsm.pin_fiel"},
		{`pin_file = "pin"`, ``, "terminal"},
		{`pin_file = "pin"`, "pin_file = \"pin\"\npin_credential = \"pin\"", "only one of"},
		{`pin_file = "pin"`, "pin_file = \"pin\"\ntimeout = 3", "duration"},
		{`label = "log1"`, ``, "hsm.label is missing"},
		{`label = "log1"`, `label = log1`, "line 13"},
		{`poker.example/log1`, `poker example`, "without space"},
		{`poker.example/log1`, `poker.example/log2`, "pinned to the key"},
		{`mark_file = "mark"`, `mark_file = "data/mark"`, "outside the data folder"},
		{`reserve_mib = 1`, `reserve_mib = -1`, "line 7"},
		{`"game.sock"`, `"` + strings.Repeat("s", 120) + `"`, "kernel's limit"},
		{`"game.sock"`, `"trust"`, "already in use"},
		{`tables = ["t*"]`, "tables = [\"t*\"]\n[[client]]\nname = \"other\"\ngid = 7\ntables = [\"table-1\"]", "share tables"},
		{`tables = ["t*"]`, "user = \"root\"", "exactly one of"},
		{`tables = ["t*"]`, "#" + strings.Repeat(" ", 1<<20), "larger than the limit"},
	} {
		b.write("cutcard.toml", strings.Replace(good, c[0], c[1], 1))
		result := b.Admin("serve")
		if result.Want(t, 1, c[2]); strings.Contains(result.Stderr, "hunter2") {
			t.Errorf("the error quotes a PIN: %s", result.Stderr)
		}
	}
}

func TestThePINCanComeFromACredential(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.EditConfig(`pin_file = "pin"`, `pin_credential = "pin"`)
	b.env = []string{"CREDENTIALS_DIRECTORY=" + b.Dir}
	b.serve()
	b.Play("t", 1)
}

func TestOpenFilesAreWarnedOf(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	rig.Check(t, os.Chmod(b.Path("pin"), 0o644))
	rig.Check(t, os.Chmod(b.Path("data"), 0o755))
	b.serve()
	b.Admin("status").Want(t, 0, `/pin" is open to other users`, `/data" is open to other users`)
}

func TestDevReopensItsFolderAndNothingElse(t *testing.T) {
	t.Parallel()
	a := rig.Dev(t)
	first := a.Play("any-table", 1)
	rig.Run(t, "cutcardd", "dev", "--dir", a.Dir).Want(t, 1, "in use by another cutcardd")
	a.Stop()
	old := t.TempDir()
	replaceFolder(t, old, a.Path("data"))
	a.Start()
	if again := a.Play("any-table", 1); again.DeckSeed != first.DeckSeed || !strings.HasPrefix(a.Trust.Logs()[0], proof.DevelopmentPrefix) {
		t.Error("it is not the same development appliance")
	}
	rig.Run(t, "cutcard", "audit", "--trust", a.TrustFile, a.Socket).Want(t, 0, "development appliance")
	a.Signal(syscall.SIGINT)
	replaceFolder(t, a.Path("data"), old)
	rig.Run(t, "cutcardd", "dev", "--dir", a.Dir).Want(t, 1, "the store has 6 records, but its mark has 8")

	rig.Check(t, os.Remove(a.Config))
	rig.Run(t, "cutcardd", "dev", "--dir", a.Dir).Want(t, 1, "not overwritten")
	rig.Run(t, "cutcardd", "dev", "--dir", newBox(t).Dir).Want(t, 1, "not a development appliance")
	fresh := rig.Dir(t)
	rig.Run(t, "cutcardd", "dev", "--dir", fresh, "--module", "/no/such.so").Want(t, 1, "/no/such.so")
	if left := must.Get(os.ReadDir(fresh)); len(left) > 0 {
		t.Errorf("a failed start left %v", left)
	}
}
