package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// A proxy is one end's folder of keys, and its HAProxy.
type proxy struct {
	*box
	uid     int
	address string
}

func newProxy(t *testing.T, name string, hosts ...string) *proxy {
	p := &proxy{box: &box{Appliance: rig.At(t, rig.Dir(t)), t: t}, uid: os.Getuid()}
	rig.Finish(t, exec.Command(repoPath("deploy/haproxy/certificate.sh"), append([]string{p.Dir, name}, hosts...)...)).Want(t, 0)
	return p
}

// run starts a shipped config, which trusts the given certificates.
func (p *proxy) run(side, peers string, listener *os.File, env ...string) {
	config := p.write(side+".cfg", string(must.Get(os.ReadFile(repoPath("deploy/haproxy/"+side+".cfg")))))
	cmd := exec.Command("/usr/sbin/haproxy", "-db", "-f", config)
	cmd.Env, cmd.ExtraFiles = append([]string{"KEYS=" + p.Dir}, env...), []*os.File{listener}
	for _, path := range []string{config, p.write("peers.crt", peers), p.Path("own.pem")} {
		rig.Check(p.t, os.Chown(path, p.uid, -1))
	}
	if p.uid != os.Getuid() {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(p.uid), Gid: uint32(p.uid)}}
	}
	p.Process = rig.Start(p.t, cmd)
}

// before puts the proxy in front of an appliance, on a loopback port.
func (p *proxy) before(b *box, peers string) {
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	file := must.Get(listener.(*net.TCPListener).File())
	defer file.Close()
	p.address = listener.Addr().String()
	p.run("appliance", peers, file, "LISTEN=fd@3", "GAME_SOCKET="+b.Socket)
}

// towards makes the proxy a game host's, whose Client and Socket lead to a pair.
func (p *proxy) towards(a, b *proxy, peers string, appliance *box) {
	p.run("game-host", peers, nil, "GAME_SOCKET="+p.Socket, "APPLIANCE_A="+a.address, "APPLIANCE_B="+b.address)
	p.TrustFile, p.Trust, p.Client = appliance.TrustFile, appliance.Trust, client.New(p.Socket, appliance.Trust)
	p.t.Cleanup(p.Client.Close)
}

// gameHost reaches two appliances as a game server on another host would.
func gameHost(a, b *box) *box {
	host, beforeA, beforeB := newProxy(a.t, "game"), newProxy(a.t, "a"), newProxy(a.t, "b")
	beforeA.before(a, host.read("own.crt"))
	beforeB.before(b, host.read("own.crt"))
	host.towards(beforeA, beforeB, beforeA.read("own.crt")+beforeB.read("own.crt"), a)
	return host.box
}

// certificate signs itself, unless it has an issuer.
func certificate(name string, until time.Time, issuer *tls.Certificate) (made tls.Certificate, text string) {
	public, key, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: until.Add(-48 * time.Hour), NotAfter: until}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der := must.Get(x509.CreateCertificate(rand.Reader, template, issuer.Leaf, public, issuer.PrivateKey))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func (p *proxy) commitWith(table string, shown ...tls.Certificate) (status int, reply string, err error) {
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{
		InsecureSkipVerify: true, // this end is not what is being tested
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &append(shown, tls.Certificate{})[0], nil
		},
	}}
	response, err := (&http.Client{Transport: transport, Timeout: rig.Patience}).Post("https://"+p.address+"/v1/tables/"+table+"/hands/1/commit", "", nil)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

func TestHAProxyAdmitsOnlyItsClientsCertificate(t *testing.T) {
	t.Parallel()
	b, host, front := newBox(t), newProxy(t, "poker"), newProxy(t, "a")
	table := "t1"
	if os.Getuid() == 0 { // only root can run it as a user of its own
		front.uid, table = 61001, "remote"
		b.EditConfig("", "[[client]]\nname = \"remote\"\nuid = 61001\ntables = [\"remote*\"]\n")
	}
	b.serve()
	own := must.Get(tls.LoadX509KeyPair(host.Path("own.pem"), host.Path("own.pem")))
	tomorrow := time.Now().Add(24 * time.Hour)
	next, nextText := certificate("poker-next", tomorrow, nil)
	expired, expiredText := certificate("poker-old", time.Now().Add(-time.Minute), nil)
	unknown, _ := certificate("poker", tomorrow, nil)
	issued, _ := certificate("friend", tomorrow, &own)
	front.before(b, host.read("own.crt")+nextText+expiredText)

	for name, shown := range map[string][]tls.Certificate{"none": nil, "unknown": {unknown}, "expired": {expired}, "issued by the client": {issued}} {
		if status, _, err := front.commitWith(table, shown...); err == nil {
			t.Errorf("with the certificate %q: %d", name, status)
		}
	}
	if status, _ := b.HTTP("GET", "/v1/tables/"+table, ""); status != 404 {
		t.Fatal("a refused request reached the daemon")
	}
	for _, shown := range []tls.Certificate{own, next} {
		if status, reply, err := front.commitWith(table, shown); status != 200 {
			t.Fatal(status, reply, err)
		}
	}
	if status, reply, err := front.commitWith("someone-elses", own); status != 403 {
		t.Error(status, reply, err)
	}

	host.towards(front, front, front.read("own.crt"), b)
	host.Play(table+"-2", 1)
	if access := b.read("access.log"); !strings.Contains(access, fmt.Sprintf(`"uid":%d,`, front.uid)) {
		t.Errorf("the access log has %s", access)
	}
	if mode := must.Get(os.Stat(host.Socket)).Mode().Perm(); mode != 0o600 {
		t.Errorf("the game host's socket has mode %o", mode)
	}
}

func TestAGameHostTrustsOnlyItsAppliances(t *testing.T) {
	t.Parallel()
	b, host, front, other := newBox(t), newProxy(t, "poker"), newProxy(t, "a"), newProxy(t, "a")
	b.serve()
	front.before(b, host.read("own.crt"))
	host.towards(front, front, other.read("own.crt"), b)
	host.Await(t, "no server available")
	if status, reply := host.HTTP("GET", "/v1/key", ""); status != 503 || !strings.Contains(reply, `"code":"unavailable"`) {
		t.Error(status, reply)
	}
}

func TestAHealthCheckIsNotLoggedAsAnError(t *testing.T) {
	t.Parallel()
	b, host, front := newBox(t), newProxy(t, "poker"), newProxy(t, "a")
	front.before(b, host.read("own.crt"))
	host.towards(front, front, front.read("own.crt"), b)
	host.Await(t, "no server available")
	b.serve()
	host.Await(t, "cutcard/a is UP")
	host.Await(t, "cutcard/b is UP")
	b.Play("t", 1)                                              // while the proxy writes its log
	if said := front.Output(); strings.Contains(said, " CD ") { // the client broke off
		t.Error(said)
	}
}

func TestSystemdAcceptsTheProxysUnit(t *testing.T) {
	t.Parallel()
	unit := filepath.Join(t.TempDir(), "cutcard-proxy@poker.service")
	rig.Check(t, os.WriteFile(unit, must.Get(os.ReadFile(repoPath("deploy/haproxy/cutcard-proxy@.service"))), 0o644))
	// A line that it ignores does not change its exit status.
	if verified := rig.Finish(t, exec.Command("systemd-analyze", "verify", "--man=false", unit)); verified.Code != 0 || strings.Contains(verified.Stderr, "cutcard") {
		t.Error(verified)
	}
}
