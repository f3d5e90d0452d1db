package e2e

import (
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/test/guide"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestTheEngineersGuide(t *testing.T) {
	t.Parallel()
	// With the flags of `make build`, it shares that build's cache.
	guide.Follow(t, "docs/engineer/integration.md", guide.Reader{Before: "export CGO_ENABLED=0 GOFLAGS='-trimpath -buildvcs=false'"})
}

func TestTheJavaScriptGuide(t *testing.T) {
	t.Parallel()
	guide.Follow(t, "shuffle/js/README.md", guide.Reader{Before: "export npm_config_prefer_offline=true npm_config_audit=false"})
}

func unusedPort() string {
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func TestTheSecurityTeamsGuide(t *testing.T) {
	t.Parallel()
	guide.Follow(t, "docs/security/attestation.md", guide.Reader{Replace: []string{"9472", unusedPort()}})
}

func TestTheAuditorsGuide(t *testing.T) {
	t.Parallel()
	// An honest sample fails one time in a hundred, with exit code 1.
	const tolerant = `cutcard() { command cutcard "$@" || [[ $? == 1 && $1 =~ stats|submission ]]; }`
	printed := guide.Follow(t, "docs/auditor/audit.md", guide.Reader{Before: tolerant})
	if tested := strings.Count(printed, "card by position"); tested < 2 {
		t.Errorf("%d samples were tested:\n%s", tested, printed)
	}
}

func TestTheWorkedExample(t *testing.T) {
	t.Parallel()
	printed := guide.Follow(t, "docs/protocol.md", guide.Reader{Dir: t.TempDir()})
	var cards []any
	for _, card := range regexp.MustCompile(`next card is (..)`).FindAllStringSubmatch(printed, -1) {
		cards = append(cards, card[1])
	}
	seed := regexp.MustCompile(`server=(\w+)`).FindStringSubmatch(repoText(t, "docs/protocol.md"))[1]
	rig.Run(t, "cutcard", "shuffle", "--server-seed", seed, "--origin", "poker.example/log1", "--table", "t-0",
		"--seat", "lucky 7", "--seat", "").Want(t, 0, fmt.Sprintf("seat 0   %s %s\n  seat 1   %s %s\n", cards...))
}

func TestTheSupportDesksPage(t *testing.T) {
	t.Parallel()
	holder := newEscrowHolder(t)
	a := rig.Dev(t, "--escrow", holder.public)
	for _, step := range [][2]string{{"commit", `{"ref":"123456789","seats":[{},{}]}`}, {"deal", `{"seats":[{},{}]}`}, {"close", "{}"}} {
		if status, reply := a.HTTP("POST", "/v2/tables/t/hands/1/"+step[0], step[1]); status != 200 {
			t.Fatal(reply)
		}
	}
	guide.Follow(t, "docs/operator/support.md", guide.Reader{
		Dir: a.Dir, Before: "cp " + holder.private + " .; LOG=log; cutcard archive --trust trust game.sock log",
	})
	printed := rig.Run(t, "cutcard", "verify", "--trust", a.TrustFile, a.Path("for-player.json")).Want(t, 0)
	if !regexp.MustCompile(`seat 0 +.*\?\?.*\n.*seat 1 +\w\w \w\w\n`).MatchString(printed) {
		t.Errorf("the player sees:\n%s", printed)
	}
}

// operator returns a reader at a box that has dealt a hand. Only the virtual machine has systemd and the daemon's user.
func operator(t *testing.T) (*box, guide.Reader) {
	b := newBox(t)
	b.serve()
	b.Play("t", 1)
	b.Stop()
	return b, guide.Reader{
		Dir:     b.Dir,
		Before:  fmt.Sprintf("SRC=%q\n. \"$SRC/cmd/internal/test/e2e/testdata/systemd.sh\"\nsystemctl start cutcardd", repoPath(".")),
		Replace: []string{"/etc/cutcard", b.Dir, "/run/cutcard/", b.Dir + "/"},
	}
}

func TestTheRecoveryPage(t *testing.T) {
	t.Parallel()
	b, reader := operator(t)
	reader.ByHand = map[string]string{"Rotating the key": `sed -E 's/log1/log2/; s/"(data|mark)"/"\12"/' cutcard.toml >next.toml`}
	guide.Follow(t, "docs/operator/recovery.md", reader)

	rig.Run(t, "cutcardd", "export", b.Path("data"), b.Path("old-log")).Want(t, 0)
	rig.Run(t, "cutcard", "audit", "--trust", b.TrustFile, b.Path("old-log")).Want(t, 0, "retired")
	b.Client = nil // so that it reads the new trust file
	b.serve()
	if hand := b.Play("t", 1); !strings.Contains(hand.File.Commit.Proof, "poker.example/log2") {
		t.Errorf("the box deals under %s", hand.File.Commit.Proof)
	}
}

func TestTheArchivePage(t *testing.T) {
	t.Parallel()
	b, reader := operator(t)
	prune := regexp.MustCompile(`(?s)\[prune\].*?\n\n`).FindString(repoText(t, "deploy/cutcard.toml"))
	b.EditConfig("", strings.ReplaceAll(prune, "cutcard-archive", "nobody"))
	reader.Before += "\nDEST=" + b.Path("archive")
	reader.Replace = append(reader.Replace, `"cutcard-archive"`, `"nobody"`)
	guide.Follow(t, "docs/operator/archive.md", reader)
	if b.Audit(b.Path("archive")); !strings.Contains(b.read("cutcard.toml"), "\nuser = \"nobody\"") {
		t.Error("pruning was not allowed")
	}
}

func TestThePageOnOtherHosts(t *testing.T) {
	t.Parallel()
	b, reader := operator(t)
	reader.Before += "\nADDRESS=127.0.0.1; mkdir units"
	reader.ByHand = map[string]string{
		"On each appliance": "host=$PWD/appliance",
		"On the game host":  "host=$PWD/game-host",
		"Start both ends":   "cp appliance/poker/own.crt game-host/poker/peers.crt; cp game-host/poker/own.crt appliance/poker/peers.crt",
	}
	reader.Replace = append([]string{
		"/etc/cutcard/proxy", "$host", "/etc/systemd/system", "units", "/usr/share/cutcard", "$SRC/deploy",
		"/run/cutcard-poker/", b.Dir + "/game-host/", "9471", unusedPort(),
	}, reader.Replace...)
	guide.Follow(t, "docs/engineer/remote.md", reader)
}
