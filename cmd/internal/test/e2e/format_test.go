package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/internal/soft/softhsm"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/seedsvc/testdata/pgtest"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// Every later release must pass these tests, with the fixtures as they are. Release 7c6deca made them all.

// format1Box was stopped while paused, with 90 closed hands, a shoe in play and a hand committed ahead.
func format1Box(t *testing.T) *box {
	b := &box{Appliance: rig.At(t, rig.Dir(t)), t: t}
	rig.Check(t, os.CopyFS(b.Dir, os.DirFS("testdata/format-1")))
	b.EditConfig("uid = 0", fmt.Sprint("uid = ", os.Getuid()))
	b.EditConfig("/usr/lib/softhsm/libsofthsm2.so", must.Get(softhsm.Module()))
	return b
}

// format1OnPostgres is that box after `cutcardd migrate`, one start, a clean stop and pg_dump.
func format1OnPostgres(t *testing.T) (b *box, url string) {
	b = format1Box(t)
	server := closedAtEnd(t, must.Get(pgtest.Start("fsync=off")))
	packed := must.Get(os.ReadFile("testdata/format-1-postgres/dump.sql.gz"))
	dump := must.Get(io.ReadAll(must.Get(gzip.NewReader(bytes.NewReader(packed)))))
	rig.Check(t, os.WriteFile(filepath.Join(server.Dir, "dump.sql"), dump, 0o644))
	must.Get(server.SQL("SET ROLE cutcard", `\include dump.sql`))
	b.write("mark", string(must.Get(os.ReadFile("testdata/format-1-postgres/mark"))))
	b.usePostgres(server.URL())
	return b, server.URL()
}

func TestAStoreOfFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	b := format1Box(t)
	b.opensWhole(b.Path("data"))
}

func TestAPostgresStoreOfFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	b, url := format1OnPostgres(t)
	b.opensWhole(url)
}

// The folder followed the box on PostgreSQL. The verifier page is left out of it, for its size.
func TestAPublishersFolderOfFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	b, _ := format1OnPostgres(t)
	rig.Check(t, os.CopyFS(b.Path("state"), os.DirFS("testdata/publisher-1")))
	site := b.publishWith(rig.Program(t, "cutcard-publish"))
	_, served := fetchText(t, site+"/hands/t/1") // from the folder alone, as the daemon is not up
	file, saved := must.Get(proof.ParseHandFile([]byte(served))), must.Get(proof.ParseHandFile([]byte(b.read("hand.json"))))
	if file.Reveal.Record != saved.Reveal.Record {
		t.Errorf("hand 1 is published as %s", served)
	}

	b.serve()
	b.Do(client.Reveal(&client.Hand{Table: "t-shoe", Number: 1}))
	rig.Run(t, "cutcard", "verify", "--trust", b.TrustFile, b.awaitPublished(site, "t-shoe/1", "reveal")).Want(t, 0)
	if total := b.Audit(site).Total; total != (proof.Counts{Played: 73, Voided: 9, Unused: 9, Open: 1}) {
		t.Errorf("the published log has %+v", total)
	}
}

// publishWith starts a publisher that holds nothing back, with its folder in state/, and returns its URL.
func (b *box) publishWith(program string) string {
	config := b.write("publish.toml", `socket = "game.sock"
trust = "trust"
state_dir = "state"
listen = "127.0.0.1:0"
interval = "20ms"
hold_reveals = "none"`)
	b.publisher = rig.Start(b.t, exec.Command(program, "--config", config))
	b.publisher.Await(b.t, "serving the log address=")
	return "http://" + regexp.MustCompile(`serving the log address=(\S+)`).FindStringSubmatch(b.publisher.Output())[1]
}

// awaitPublished saves the file of a hand, named as TABLE/N, once it has the phrase.
func (b *box) awaitPublished(site, hand, phrase string) (path string) {
	rig.Eventually(b.t, func() error {
		_, served := fetchText(b.t, site+"/hands/"+hand)
		if path = b.write("published.json", served); !strings.Contains(served, phrase) {
			return fmt.Errorf("hand %s is published as %s", hand, served)
		}
		return nil
	})
	return path
}

func (b *box) opensWhole(store string) {
	t := b.t
	rig.Run(t, "cutcardd", "export", store, b.Path("tiles")).Want(t, 0)
	if total := b.Audit(b.Path("tiles")).Total; total != (proof.Counts{Played: 72, Voided: 9, Unused: 9, Open: 2}) {
		t.Errorf("the export has %+v", total)
	}
	b.serve()

	rig.Run(t, "cutcard", "verify", "--trust", b.TrustFile, "--seed", "lucky 7", b.Path("hand.json")).Want(t, 0)
	if again := b.Play("t", 1); again.File.Reveal.Record != must.Get(proof.ParseHandFile([]byte(b.read("hand.json")))).Reveal.Record {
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
