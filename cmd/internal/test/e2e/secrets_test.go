package e2e

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle"
)

// holds looks for a secret as bytes, hex, a list of numbers, and base64 at any offset.
func holds(content []byte, secret shuffle.Seed) bool {
	part := secret[:12]
	forms := []string{string(part), fmt.Sprintf("%x", part), fmt.Sprintf("%X", part), strings.Trim(fmt.Sprintf("%d", part), "[]")}
	for offset := range 3 {
		forms = append(forms, base64.StdEncoding.EncodeToString(secret[offset:offset+12]))
	}
	return slices.ContainsFunc(forms, func(form string) bool { return bytes.Contains(content, []byte(form)) })
}

// killAndGather adds all that an operator can see: the metrics, the admin commands, the daemon's log and every file.
func (b *box) killAndGather(seen map[string][]byte) {
	t := b.t
	_, metrics := fetchText(t, b.MetricsURL()+"/metrics")
	seen["admin and metrics"] = []byte(metrics + b.Admin("status", "--json").Want(t, 0) + b.Admin("hands", "--json").Want(t, 0))
	b.Kill() // leaves the write-ahead log as it is
	seen["the daemon's log"] = []byte(b.Output())
	rig.Check(t, filepath.WalkDir(b.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && entry.Name() != "pin" && filepath.Ext(path) != ".wasm" {
			seen[path], err = os.ReadFile(path)
		}
		if errors.Is(err, fs.ErrNotExist) { // a publisher's temporary file
			return nil
		}
		return err
	}))
}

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
	b.killAndGather(seen)

	b.serve()
	b.Do(client.Reveal(dealt), client.Void(ahead, "closing"))
	for place, content := range seen {
		if bytes.Contains(content, []byte(boxPIN)) || bytes.Contains(content, []byte("a player's phrase")) {
			t.Errorf("the PIN or a player's seed is in %s", place)
		}
		for i, seed := range []shuffle.Seed{dealt.ServerSeed, dealt.DeckSeed, ahead.ServerSeed} {
			if holds(content, seed) {
				t.Errorf("seed %d is in %s", i, place)
			}
		}
	}
	for _, place := range []string{b.Path("data/cutcard.db-wal"), b.Path("backup/cutcard.db"), "[GET /log/tile/entries/000.p/8 ]"} {
		if !bytes.Contains(seen[place], []byte(closed.ServerSeed.String())) {
			t.Errorf("the search is blind: a revealed seed is not in %s", place)
		}
	}
}
