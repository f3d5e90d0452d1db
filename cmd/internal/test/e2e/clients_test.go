package e2e

import (
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

const (
	otherUID, otherGID = 61001, 61002
	otherClients       = "\n[[client]]\nname = \"by-uid\"\nuid = 61001\ntables = [\"u*\"]\n\n[[client]]\nname = \"by-gid\"\ngid = 61002\ntables = [\"g\"]\n"
)

func (b *box) reload(phrase string) {
	rig.Check(b.t, b.Cmd.Process.Signal(syscall.SIGHUP))
	b.Await(b.t, phrase)
}

func TestClientsAreNamedByTheKernel(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.serve()
	b.Play("t", 1)
	b.curlAs(otherUID, otherGID, "GET", "/v1/key", "").Want(t, 0, "status 403", "uid 61001")

	b.EditConfig("", otherClients)
	rig.Check(t, os.Rename(b.Path("access.log"), b.Path("access.log.1")))
	b.reload("reloaded the clients count=3")
	b.curlAs(otherUID, otherGID, "GET", "/v1/tables/t/hands/1", "").Want(t, 0, "status 200")
	b.curlAs(otherUID, otherGID, "GET", "/v1/tables/t/hands/1/deal", "").Want(t, 0, "status 403")
	b.curlAs(otherUID, otherGID, "POST", "/v1/tables/t/hands/2/commit", "").Want(t, 0, "status 403")
	b.curlAs(otherUID, otherGID, "POST", "/v1/tables/g/hands/1/commit", "").Want(t, 0, "status 403", "by-uid") // the uid wins
	b.curlAs(otherUID+5, otherGID, "POST", "/v1/tables/g/hands/1/commit", "").Want(t, 0, "status 200")
	b.curlAs(otherUID+5, otherGID, "POST", "/v1/tables/g/hands/1/deal", `{"seats":[{},{}]}`).Want(t, 0, "status 200")
	b.curlAs(otherUID+5, otherGID+5, "GET", "/log/checkpoint", "").Want(t, 0, "status 403")
	if status, _ := b.HTTP("GET", "/v1/tables/g/hands/1/deal", ""); status != 403 {
		t.Errorf("another client's deck: %d", status)
	}
	if old, log := b.read("access.log.1"), b.read("access.log"); !strings.Contains(old, fmt.Sprintf(`"pid":%d,"table":"t"`, os.Getpid())) ||
		strings.Count(log, "\n") != 1 || !strings.Contains(log, `"client":"by-gid","uid":61006,"gid":61002`) {
		t.Errorf("the access logs are %q and %q", old, log)
	}

	b.EditConfig(`["u*"]`, `["t1"]`)
	b.reload("share tables")
	b.EditConfig(`["t1"]`, `["v*"]`)
	b.EditConfig("reserve_mib = 1", "reserve_mib = 2")
	b.reload("takes a restart")
	b.curlAs(otherUID, otherGID, "POST", "/v1/tables/u/hands/1/commit", "").Want(t, 0, "status 200")
}

func TestOneClientCannotStarveAnother(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.EditConfig("", otherClients+"\n[limits]\nconnections = 40\n")
	b.serve()
	for n := range uint64(90) { // a full bundle
		b.Play("t", n+1)
	}
	repeats := `{"ops":[` + strings.Repeat(`{"op":"commit","table":"t","hand":1},`, 199) + `{}]}`
	abuses := []string{
		"GET /v1/ke", // stalls in its head,
		"POST /v1/batch HTTP/1.1\r\nHost: x\r\nContent-Length: 4000000\r\n\r\n{",     // or in its body,
		strings.Repeat("GET /log/tile/entries/000 HTTP/1.1\r\nHost: x\r\n\r\n", 100), // or floods and never reads
		strings.Repeat(fmt.Sprintf("POST /v1/batch HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", len(repeats), repeats), 5),
	}
	for i := range 60 {
		conn := must.Get(net.Dial("unix", b.Socket))
		defer conn.Close()
		_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
		fmt.Fprint(conn, abuses[i%len(abuses)])
	}
	for _, step := range [][2]string{{"commit", ""}, {"deal", `{"seats":[{},{}]}`}, {"deal", `{"seats":[{},{}]}`}, {"reveal", ""}} {
		b.curlAs(otherUID, otherGID, "POST", "/v1/tables/u/hands/1/"+step[0], step[1]).Want(t, 0, "status 200")
	}
	awaitPage(t, b.Appliance, "/metrics", 200, `cutcard_refusals_total{client="by-uid",code="overloaded"} 0`)
	if _, page := fetchText(t, b.MetricsURL()+"/metrics"); strings.Contains(page, `cutcard_refusals_total{client="me",code="overloaded"} 0`) {
		t.Error("the flood met no limit")
	}
}
