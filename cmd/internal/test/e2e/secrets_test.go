package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle"
)

// All that others could see of two open hands is gathered first, and searched once
// the reveals say what their seeds were.
func TestNoUnrevealedSeedCanBeSeen(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.serve()
	closed := b.Play("t", 1)
	dealt, ahead := &client.Hand{Table: "t", Number: 2}, &client.Hand{Table: "t", Number: 3}
	b.Do(client.Commit(dealt, rig.Holdem), client.Deal(dealt, "a player's phrase", ""), client.Commit(ahead, rig.Holdem))
	b.Admin("backup", b.Path("backup")).Want(t, 0)

	seen := map[string][]byte{}
	for _, request := range [][3]string{
		{"GET", "/v1/tables"}, {"GET", "/v1/tables/t"}, {"GET", "/v1/tables/t/hands/2"}, {"GET", "/v1/tables/t/hands/3"}, {"GET", "/v1/tables/t/hands/3/deal"},
		{"GET", "/log/checkpoint"}, {"GET", "/log/tile/0/000.p/8"}, {"GET", "/log/tile/entries/000.p/8"},
		{"POST", "/v1/tables/t/hands/2/commit"}, {"POST", "/v1/tables/t/hands/2/commit", `{"deck":"short"}`},
		{"POST", "/v1/tables/t/hands/2/deal", `{"seats":[{},{}]}`}, {"POST", "/v1/tables/t/hands/3/deal", `{"seats":[{},{}]}`},
		{"POST", "/v1/tables/t/hands/3/reveal", `{"void":"peek"}`}, {"POST", "/v1/tables/t/hands/4/commit"},
	} {
		_, reply := b.HTTP(request[0], request[1], request[2])
		seen[fmt.Sprint(request)] = []byte(reply)
	}
	_, metrics := fetchText(t, b.MetricsURL()+"/metrics")
	seen["admin and metrics"] = []byte(metrics + b.Admin("status", "--json").Want(t, 0) + b.Admin("hands", "--json").Want(t, 0))
	b.Kill() // leaves the write-ahead log as it is
	seen["the daemon's log"] = []byte(b.Output())
	rig.Check(t, filepath.WalkDir(b.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && entry.Name() != "pin" {
			seen[path], err = os.ReadFile(path)
		}
		return err
	}))

	b.serve()
	b.Do(client.Reveal(dealt), client.Void(ahead, "closing"))
	secrets := [][]byte{[]byte(boxPIN), []byte("a player's phrase")}
	for _, seed := range []shuffle.Seed{dealt.ServerSeed, dealt.DeckSeed, ahead.ServerSeed} {
		secrets = append(secrets, seed[:12], []byte(seed.String()[:24]), []byte(strings.ToUpper(seed.String()[:24])),
			base64.StdEncoding.AppendEncode(nil, seed[:12]), []byte(strings.Trim(fmt.Sprintf("%d", seed[:12]), "[]")))
	}
	for place, content := range seen {
		for i, secret := range secrets {
			if bytes.Contains(content, secret) {
				t.Errorf("secret %d is in %s", i, place)
			}
		}
	}
	for _, place := range []string{b.Path("data/cutcard.db-wal"), b.Path("backup/cutcard.db"), "[GET /log/tile/entries/000.p/8 ]"} {
		if !bytes.Contains(seen[place], []byte(closed.ServerSeed.String())) {
			t.Errorf("the search is blind: a revealed seed is not in %s", place)
		}
	}
}
