package e2e

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/internal/soft/softhsm"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// Every later release must pass this, with the fixture as it is. It was stopped
// while paused, with 90 closed hands, a shoe in play and a hand committed ahead.
func TestAStoreOfFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	b := &box{Appliance: rig.At(t, rig.Dir(t)), t: t}
	rig.Check(t, os.CopyFS(b.Dir, os.DirFS("testdata/format-1")))
	rig.Run(t, "cutcardd", "export", b.Path("data"), b.Path("tiles")).Want(t, 0)
	if total := b.Audit(b.Path("tiles")).Total; total != (proof.Counts{Played: 72, Voided: 9, Unused: 9, Open: 2}) {
		t.Errorf("the export has %+v", total)
	}
	b.EditConfig("uid = 0", fmt.Sprint("uid = ", os.Getuid()))
	b.EditConfig("/usr/lib/softhsm/libsofthsm2.so", must.Get(softhsm.Module()))
	b.serve()

	rig.Run(t, "cutcard", "verify", "--trust", b.TrustFile, "--seed", "lucky 7", b.Path("hand.json")).Want(t, 0)
	if again := b.Play("t", 1); again.File.Reveal.Record != must.Get(textfile.Hand(b.Path("hand.json"))).Reveal.Record {
		t.Error("hand 1 has changed")
	}
	var dealt struct {
		Cards []shuffle.Card `json:"cards"`
	}
	rig.Check(t, json.Unmarshal([]byte(b.read("shoe.json")), &dealt))
	shoe, ahead := &client.Hand{Table: "t-shoe", Number: 1}, &client.Hand{Table: "t-shoe", Number: 2}
	b.Do(client.Reveal(shoe), client.Deal(ahead, "", ""), client.Reveal(ahead))
	if len(dealt.Cards) != 288 || !slices.Equal(shoe.Cards, dealt.Cards) || ahead.Game.Layout != shuffle.Omaha {
		t.Errorf("the open hands ended as %v and %+v", shoe.Cards, ahead.Game)
	}
	b.Admin("status", "--json").Want(t, 0, `"paused": true`)
	b.Admin("resume").Want(t, 0)
	b.Play("t", 91)
	if total := b.Audit(b.Socket).Total; total != (proof.Counts{Played: 75, Voided: 9, Unused: 9}) {
		t.Errorf("the log has %+v", total)
	}
}
