package e2e

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
)

func TestAGameHostNeedsNoSecondAppliance(t *testing.T) {
	t.Parallel()
	b, host, front := newBox(t), newProxy(t, "poker"), newProxy(t, "a")
	b.serve()
	front.before(b, host.read("own.crt"))
	host.Client = client.New(host.Socket, b.Trust)
	defer host.Client.Close()
	for i, second := range [][]string{nil, {"APPLIANCE_B="}} {
		host.run("game-host", front.read("own.crt"), nil, append(second, "GAME_SOCKET="+host.Socket, "APPLIANCE_A="+front.address)...)
		host.Play("t", uint64(i+1))
		host.Kill()
	}
}

func TestJavaAndPythonDealOverMutualTLS(t *testing.T) {
	t.Parallel()
	b, host := newBox(t), newProxy(t, "poker")
	named, misnamed := newProxy(t, "a", "localhost", "127.0.0.1", "::1"), newProxy(t, "b", "cards.invalid")
	b.serve()
	named.before(b, host.read("own.crt"))
	misnamed.before(b, host.read("own.crt"))
	host.write("peers.crt", named.read("own.crt")+misnamed.read("own.crt"))

	classes := rig.Dir(t)
	rig.Finish(t, exec.Command("javac", "-J-XX:TieredStopAtLevel=1", "-Xlint", "-Werror", "-d", classes, repoPath("examples/remote/Dealer.java"))).Want(t, 0)
	for table, server := range map[string]struct {
		command   []string
		wrongName string
	}{
		"t-java":   {[]string{"java", "-XX:TieredStopAtLevel=1", "-cp", classes, "Dealer"}, "No subject alternative DNS name matching localhost"},
		"t-python": {[]string{"python3", "-I", "-S", repoPath("examples/remote/dealer.py")}, "Hostname mismatch"},
	} {
		deal := func(front *proxy, name, hand string) rig.Result {
			url := "https://" + strings.Replace(front.address, "127.0.0.1", name, 1)
			return rig.Finish(t, exec.Command(server.command[0], append(server.command[1:], url, host.Dir, table, hand)...))
		}
		deal(misnamed, "localhost", "1").Want(t, 1, server.wrongName)
		for _, by := range [][2]string{{"localhost", "1"}, {"127.0.0.1", "2"}} {
			dealt := deal(named, by[0], by[1])
			file := b.write("hand.json", dealt.Want(t, 0))
			verified := rig.Run(t, "cutcard", "verify", "--trust", b.TrustFile, "--seed", "lucky 7", file).Want(t, 0)
			board := regexp.MustCompile(`board: ((?:\w\w ){4}\w\w)\n`).FindStringSubmatch(dealt.Stderr)
			if board == nil || !strings.Contains(verified, board[1]) {
				t.Errorf("%s saw %q, and the verifier:\n%s", table, dealt.Stderr, verified)
			}
		}
	}
}

func TestCertificatesAreMadeOnlyForHosts(t *testing.T) {
	t.Parallel()
	script, dir := repoPath("deploy/haproxy/certificate.sh"), rig.Dir(t)
	for _, host := range []string{"", "a.example,DNS:b.example", "https://a.example"} {
		rig.Finish(t, exec.Command(script, dir, "a", host)).Want(t, 2, "neither a host name nor an address")
	}
	rig.Finish(t, exec.Command(script, dir, "a", "a.example:9471")).Want(t, 1, "a.example:9471")
	rig.Finish(t, exec.Command(script, dir, "a", "a.example")).Want(t, 0) // The failures left no own.pem.
	rig.Finish(t, exec.Command("stat", "-c", "%a", dir+"/own.pem", dir+"/own.crt")).Want(t, 0, "600\n644\n")
}
