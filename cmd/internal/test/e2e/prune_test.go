package e2e

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

const noMinimumAge = "\n[prune]\nmin_age = \"1ms\"\n"

// fill plays hands at a table in one request, so that what came before lies in a full bundle.
func (b *box) fill(table string) {
	var steps []client.Step
	for n := range uint64(100) {
		steps = append(steps, stepsOf(&client.Hand{Table: table, Number: n + 1})...)
	}
	b.Do(steps...)
}

func (b *box) archiveArgs(dest, admin string, keep int) []string {
	return []string{"archive", "--trust", b.TrustFile, "--prune", admin, "--keep-records", fmt.Sprint(keep), b.Socket, dest}
}

func (b *box) pruneAll() {
	b.t.Helper()
	rig.Run(b.t, "cutcard", b.archiveArgs(b.Path("archive"), b.Path("admin.sock"), 0)...).Want(b.t, 0)
}

func (b *box) pruned() int64 {
	var extent struct {
		Pruned int64 `json:"pruned"`
	}
	_, reply := b.HTTP("GET", "/v1/log", "")
	return must.Get(extent, json.Unmarshal([]byte(reply), &extent)).Pruned
}

func TestTheArchiverMayPruneAndNothingElse(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.EditConfig("", fmt.Sprintf("\n[prune]\nuid = %d\nmin_age = \"30d\"\n", otherUID))
	b.serve()
	b.fill("t")
	callAs := func(uid int, call string) rig.Result {
		return rig.Finish(t, asRoot("setpriv", fmt.Sprint("--reuid=", uid), fmt.Sprint("--regid=", otherGID), "--clear-groups",
			"curl", "-qsS", "--unix-socket", b.Path("admin.sock"), "-w", "status %{http_code}", "-d", "{}", "http://cutcard/v1/"+call))
	}
	for _, call := range []string{"prunable", "prune"} {
		callAs(otherUID, call).Want(t, 0, "status 200", `"limit":0,"held_by":"the minimum age of 720h`)
	}
	for _, call := range []string{"void", "retire", "pause", "forget", "status", "hands", "attest", "clear-clock"} {
		callAs(otherUID, call).Want(t, 0, "status 403", "may prune, and nothing else")
	}
	if callAs(otherUID+1, "prunable").Code == 0 {
		t.Error("another user was answered")
	}
	b.Admin("forget", "nobody").Want(t, 1, "waits for nothing called")
}

func TestFaceDownTablesGoOnAfterPruning(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.EditConfig("", noMinimumAge)
	b.serve()
	b.PlayFaceDown("t-idle", 1)
	open, next := rig.NewFaceDown("t-open", 1, 3), rig.NewFaceDown("t-open", 2, 3)
	b.DoFaceDown(append(open.Steps()[:5], next.Steps()[0])...)
	cards := open.Open(t, 2)
	b.fill("t")
	b.pruneAll()
	b.Stop()
	b.serve()

	for _, route := range []string{"GET ", "GET /deal", "GET /draws/1", "POST /close"} {
		method, path, _ := strings.Cut(route, " ")
		if status, reply := b.HTTP(method, "/v2/tables/t-idle/hands/1"+path, ""); status != 410 {
			t.Errorf("%s: %d %s", route, status, reply)
		}
	}
	b.PlayFaceDown("t-idle", 2)
	// A game server that has lost all but its tickets repeats each step, and goes on.
	open.FaceDownHand = &client.FaceDownHand{Table: "t-open", Number: 1}
	b.DoFaceDown(open.Steps()...)
	if !reflect.DeepEqual(open.Open(t, 2), cards) {
		t.Error("the open hand has other cards")
	}
	b.DoFaceDown(next.Steps()...)
	b.pruneAll()
	_, file := b.HTTP("GET", "/v2/tables/t-open/hands/1", "")
	rig.Run(t, "cutcard", "verify", "--trust", b.TrustFile, b.write("hand.json", file)).Want(t, 0, "VALID")
	if played := b.Audit(b.Path("archive")).Total.Played; played != 86+4 {
		t.Errorf("the archive has %d played hands", played)
	}

	b.Admin("status").Want(t, 0, "the first 256 records are only in the archive")
	awaitPage(t, b.Appliance, "/metrics", 200, "cutcard_log_pruned 256")
	diagnose(t, b.Appliance, "ok store")
	rig.Run(t, "cutcardd", "export", b.Path("data"), b.Path("tiles")).Want(t, 0, "The log is pruned")
}
