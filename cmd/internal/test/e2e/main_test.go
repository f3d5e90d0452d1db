// Package e2e tests the real programs, on SoftHSM and swtpm.
package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/soft/softhsm"
	"github.com/cutcard/cutcard/cmd/internal/test/faulty"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestMain(m *testing.M) { rig.Main(m) }

const boxConfig = `origin = "poker.example/log1"
access_log = "access.log"

[store]
data_dir = "data"
mark_file = "mark"
reserve_mib = 1

[hsm]
module = %q
softhsm_dir = "softhsm"
token = "test"
label = "log1"
pin_file = "pin"

[listen]
game = "game.sock"
admin = "admin.sock"
metrics = "127.0.0.1:0"

[[client]]
name = "me"
uid = %d
tables = ["t*"]
`

const boxPIN = "the-right-pin"

// A box is an appliance that is set up as an operator would, and not by dev.
type box struct {
	*rig.Appliance
	t   *testing.T
	env []string

	publisher *rig.Process // if publishWith has started one
}

// emptyBox has a config and a token, and no log.
func emptyBox(t *testing.T) *box {
	b := &box{Appliance: rig.At(t, rig.Dir(t)), t: t}
	b.write("pin", boxPIN+"\n")
	b.write("cutcard.toml", fmt.Sprintf(boxConfig, must.Get(softhsm.Module()), os.Getuid()))
	rig.Check(t, os.MkdirAll(b.Path("softhsm/tokens"), 0o700))
	b.write("softhsm/softhsm2.conf", "directories.tokendir = "+b.Path("softhsm/tokens")+"\n")
	b.tool("softhsm2-util", "--init-token", "--free", "--label", "test", "--pin", boxPIN, "--so-pin", "officer").Want(t, 0)
	return b
}

func newBox(t *testing.T) *box {
	b := emptyBox(t)
	b.write("trust", b.Admin("init").Want(t, 0, "log poker.example/log1+"))
	return b
}

func (b *box) tool(name string, args ...string) rig.Result {
	cmd := exec.Command(name, args...)
	cmd.Env = append(os.Environ(), "SOFTHSM2_CONF="+b.Path("softhsm/softhsm2.conf"))
	return rig.Finish(b.t, cmd)
}

func (b *box) write(name, text string) string {
	rig.Check(b.t, os.WriteFile(b.Path(name), []byte(text), 0o600))
	return b.Path(name)
}

func (b *box) read(name string) string { return string(must.Get(os.ReadFile(b.Path(name)))) }

func (b *box) serve() {
	b.t.Helper()
	cmd := rig.Command(b.t, "cutcardd", "serve", "--config", b.Config)
	cmd.Env = append(cmd.Env, b.env...)
	b.Adopt(rig.Start(b.t, cmd))
}

// withFaultyHSM puts the misbehaving library in front of SoftHSM.
func (b *box) withFaultyHSM() *faulty.Library {
	library := must.Get(faulty.Build(b.Path("module")))
	b.EditConfig(regexp.MustCompile(`module = .*`).FindString(b.read("cutcard.toml")), fmt.Sprintf("module = %q", library.Path))
	return library
}

// replaceFolder makes to a copy of from.
func replaceFolder(t *testing.T, to, from string) {
	rig.Check(t, errors.Join(os.RemoveAll(to), os.CopyFS(to, os.DirFS(from)), os.Chmod(to, 0o700)))
}

// asRoot prepares a command that needs root, through sudo if need be.
func asRoot(args ...string) *exec.Cmd {
	if os.Geteuid() != 0 {
		args = append([]string{"sudo", "--"}, args...)
	}
	return exec.Command(args[0], args[1:]...)
}

// curlAs makes a request as another user. Its output ends with the status.
func (b *box) curlAs(uid, gid int, method, path, body string) rig.Result {
	return rig.Finish(b.t, asRoot("setpriv", fmt.Sprint("--reuid=", uid), fmt.Sprint("--regid=", gid), "--clear-groups",
		"curl", "-qsS", "--unix-socket", b.Socket, "-w", "status %{http_code}", "-X", method, "--data-raw", body, "http://cutcard"+path))
}

func repoPath(path string) string { return must.Get(filepath.Abs(filepath.Join("../../../..", path))) }
