package seedsvc_test

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/seedsvc"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

const (
	hand1    = "/v1/tables/t/hands/1"
	twoSeats = `{"seats":[{"seed":"lucky 7"},{}]}`
)

var someHash = strings.Repeat("ab", 32)

func TestAHandsLife(t *testing.T) {
	b := newBox(t)
	file := func() *proof.Result { return b.trust.Verify(ok[proof.HandFile](b, "GET", hand1, "")) }
	commit := b.step("t/hands/1/commit", "")
	b.step("t/hands/2/commit", `{"deck":"spanish","decks":6,"layout":"shoe"}`)
	deal := b.step("t/hands/1/deal", `{"seats":[{"seed":"Glück 🍀"},null,{"seed":null}],"context":"`+strings.ToUpper(someHash)+`"}`)
	want := wire.Table{Table: "t", NextHand: 3, Open: []wire.OpenHand{{Hand: 1, State: "dealt"}, {Hand: 2, State: "committed"}}}
	if got := ok[wire.Table](b, "GET", "/v1/tables/t", ""); !reflect.DeepEqual(got, want) || file().Verdict != proof.Open {
		t.Errorf("the table is %+v, and its hand %s", got, file().Verdict)
	}
	b.stop()
	b.start()
	reveal := b.step("t/hands/1/reveal", `{"void":null}`)
	result := file()
	if seat, found := result.RequireSeed("Glück 🍀", proof.AnySeat); result.Verdict != proof.Valid || !found || seat != 0 {
		t.Fatalf("%s: %s", result.Verdict, result.Problem)
	}
	if !slices.Equal(result.Cards, deal.Cards) || !reflect.DeepEqual(result.Seats, deal.Seats) || !slices.Equal(result.Board, deal.Board) ||
		reveal.ServerSeed.Hash() != *commit.SeedHash || *reveal.PrevSeed != shuffle.Genesis(b.cfg.Origin, "t") ||
		reveal.Outcome != proof.Played || result.Hand.Deal.Context.String() != someHash {
		t.Errorf("the replies and the log disagree: %+v, %+v", deal, reveal)
	}
	if h := result.Hand; h.CommitAt.Checkpoint != h.RevealAt.Checkpoint {
		t.Error("the hand file is not on one checkpoint")
	}
	if shoe := b.step("t/hands/2/deal", ""); len(shoe.Cards) != 288 || shoe.Seats != nil || shoe.Board != nil {
		t.Errorf("the shoe is %+v", shoe)
	}
	voided := b.step("t/hands/2/reveal", `{"void":"misdeal"}`)
	b.step("t/hands/3/commit", "{}")
	if unused := b.step("t/hands/3/reveal", `{"void":"closing"}`); voided.Outcome != proof.Voided || unused.Outcome != proof.Unused || *unused.PrevSeed != *voided.ServerSeed {
		t.Errorf("%+v, then %+v", voided, unused)
	}
	if got := b.audit().Total; got != (proof.Counts{Played: 1, Voided: 1, Unused: 1}) {
		t.Errorf("the audit counts %+v", got)
	}
	if key := ok[wire.Key](b, "GET", "/v1/key", ""); key != (wire.Key{Origin: b.cfg.Origin, VKey: b.trust.Logs()[0]}) {
		t.Errorf("the key is %+v", key)
	}
}

func TestRepeatsGetTheSameRecordAtAnyLaterTime(t *testing.T) {
	b := newBox(t)
	steps := [][2]string{{"commit", `{}`}, {"deal", twoSeats}, {"reveal", `{"context":"` + someHash + `"}`}}
	first := map[string]wire.Reply{}
	for n := 1; n <= 36; n++ { // past two pages of the index
		for _, step := range steps {
			path := fmt.Sprintf("t/hands/%d/%s", n, step[0])
			first[path] = b.step(path, step[1])
		}
	}
	b.stop()
	b.start()
	must.Do(b.SetPaused(t.Context(), true))
	signatures := b.token.Signatures.Load()
	same := func(a, b wire.Reply) bool {
		indexes := must.Get(proof.ParseProof(a.Receipt.Proof)).Index == must.Get(proof.ParseProof(b.Receipt.Proof)).Index
		a.Receipt.Proof, b.Receipt.Proof = "", ""
		return indexes && reflect.DeepEqual(a, b)
	}
	steps[0][1] = `{"deck":"standard","decks":1,"layout":"holdem","context":null}`
	for n := 1; n <= 36; n++ {
		for _, step := range steps {
			if path := fmt.Sprintf("t/hands/%d/%s", n, step[0]); !same(b.step(path, step[1]), first[path]) {
				t.Errorf("%s changed", path)
			}
		}
		if path := fmt.Sprintf("t/hands/%d/deal", n); !same(ok[wire.Reply](b, "GET", "/v1/tables/"+path, ""), first[path]) {
			t.Errorf("GET %s changed", path)
		}
	}
	if b.token.Signatures.Load() != signatures {
		t.Error("repeats were signed for")
	}
	b.refused(wire.Unavailable, "paused", "POST", "/v1/tables/t/hands/37/commit", "")
}

func TestRefusals(t *testing.T) {
	b := newBox(t)
	for _, step := range [][2]string{
		{"t/hands/1/commit", ""}, {"t/hands/1/deal", twoSeats}, {"t/hands/2/commit", ""},
		{"t2/hands/1/commit", ""}, {"t2/hands/1/reveal", `{"void":"left"}`}, {"t2/hands/2/commit", ""},
	} {
		b.step(step[0], step[1])
	}
	const bad, order, conflict = wire.BadRequest, wire.OutOfOrder, wire.Conflict
	huge, manySeats := strings.Repeat(" ", wire.MaxBody)+"{", `{"seats":[{}`+strings.Repeat(",{}", 99)+`]}`
	for _, c := range []struct {
		code               wire.Code
		phrase, path, body string
	}{
		{bad, "malformed JSON", "t/hands/3/commit", `{`},
		{bad, "malformed JSON", "t/hands/3/commit", `{} {}`},
		{bad, "object", "t/hands/3/commit", `[]`},
		{bad, "unknown member", "t/hands/3/commit", `{"Deck":"short"}`},
		{bad, "unknown member", "t/hands/3/commit", `{"prev_seed":"` + someHash + `"}`},
		{bad, "unknown member", "t/hands/3/commit", `{"table":"t"}`},
		{bad, "another step", "t/hands/3/commit", `{"seats":[]}`},
		{bad, "duplicate", "t/hands/3/commit", `{"decks":1,"decks":1}`},
		{bad, "whole number", "t/hands/3/commit", `{"decks":1.0}`},
		{bad, "whole number", "t/hands/3/commit", `{"decks":1e0}`},
		{bad, "whole number", "t/hands/3/commit", `{"decks":"1"}`},
		{bad, "1 to 8", "t/hands/3/commit", `{"decks":0}`},
		{bad, "one deck", "t/hands/3/commit", `{"decks":2}`},
		{bad, "standard, spanish or short", "t/hands/3/commit", `{"deck":""}`},
		{bad, "64 hex", "t/hands/3/commit", `{"context":"ab"}`},
		{bad, "leading zeros", "t/hands/03/commit", ""},
		{bad, "2^53", "t/hands/0/commit", ""},
		{bad, "2^53", "t/hands/9007199254740992/commit", ""},
		{bad, "1 to 64", "t%0Ahand%202/hands/1/commit", ""},
		{bad, "1 to 64", "t%FF/hands/1/commit", ""},
		{bad, "empty or dotted", "/hands/1/commit", ""},
		{bad, "UTF-8", "t2/hands/2/deal", "{\"seats\":[{\"seed\":\"\xff\"},{}]}"},
		{bad, "surrogate", "t2/hands/2/deal", `{"seats":[{"seed":"\ud800"},{}]}`},
		{bad, "1 to 256", "t2/hands/2/deal", `{"seats":[{"seed":""},{}]}`},
		{bad, "258 bytes", "t2/hands/2/deal", `{"seats":[{"seed":"` + strings.Repeat("é", 129) + `"},{}]}`},
		{bad, "a string", "t2/hands/2/deal", `{"seats":[{"seed":7},{}]}`},
		{bad, "an object", "t2/hands/2/deal", `{"seats":["lucky 7",{}]}`},
		{bad, "2 to 23 seats", "t2/hands/2/deal", ""},
		{bad, "2 to 23 seats", "t2/hands/2/deal", manySeats},
		{bad, "operator", "t/hands/1/reveal", `{"void":"admin"}`},
		{bad, "1 to 32", "t/hands/1/reveal", `{"void":""}`},
		{bad, "1 to 32", "t/hands/1/reveal", `{"void":"No Reason"}`},

		{order, "reveal hand 1 before", "t/hands/3/commit", ""},
		{order, "commit hand 1 before", "tnew/hands/2/commit", ""},
		{order, "not committed", "tnew/hands/1/deal", twoSeats},
		{order, "still open", "t/hands/2/deal", twoSeats},
		{order, "still open", "t/hands/2/reveal", `{"void":"left"}`},
		{order, "not dealt", "t2/hands/2/reveal", ""},
		{order, "without a deal", "t2/hands/1/deal", twoSeats},

		{conflict, "another game", "t/hands/1/commit", `{"deck":"short"}`},
		{conflict, "another context", "t/hands/1/commit", `{"context":"` + strings.Repeat("0", 64) + `"}`},
		{conflict, "other seats", "t/hands/1/deal", `{"seats":[{},{"seed":"lucky 7"}]}`},
		{conflict, "outcome or reason", "t2/hands/1/reveal", `{"void":"other"}`},

		// Where several apply, the protocol's order holds.
		{wire.TooLarge, "128 KiB", "other/hands/0/commit", huge},
		{bad, "malformed", "other/hands/1/commit", "{"},
		{wire.Forbidden, "may not play", "exactly/hands/9/deal", ""},
		{conflict, "outcome or reason", "t2/hands/1/reveal", ""},
		{conflict, "other seats", "t/hands/1/deal", manySeats},
		{order, "still open", "t/hands/2/deal", manySeats},
	} {
		b.refused(c.code, c.phrase, "POST", "/v1/tables/"+c.path, c.body)
	}
	for _, path := range []string{
		"/v1/tables/tnew", "/v1/tables/t/hands/3", "/v1/tables/t/hands/2/deal", "/v1/tables/t2/hands/1/deal", "/v1/tables/other/hands/1",
		"/", "/v1/batch", "/log/tile", "/log/tile/0/000", "/log/tile/entries/000.p/200", "/log/tile/9/000.p/1", "/log/tile/0/x999/x999/x999/x999/x999/x999/999",
	} {
		b.refused(wire.NotFound, "", "GET", path, "")
	}
	b.refused(wire.Forbidden, "may not play", "GET", "/v1/tables/other/hands/1/deal", "")
	for _, query := range []string{"open=yes", "limit=0", "limit=1001", "page=2", "after=%ff", "open=true&open=false", "%"} {
		b.refused(bad, "query", "GET", "/v1/tables?"+query, "")
	}

	must.Do(b.SetClients(t.Context(), nil))
	for _, path := range []string{"/v1/key", "/log/checkpoint", "/nowhere", "//", "/log/tile", hand1} {
		b.refused(wire.Forbidden, "not a client", "GET", path, "")
	}
	b.refused(wire.Forbidden, "not a client", "POST", hand1+"/commit", huge)
}

func TestBatch(t *testing.T) {
	b := newBox(t)
	signatures := b.token.Signatures.Load()
	var ops []string
	var want []wire.Code
	for _, c := range [][2]string{
		{"", `{"op":"commit","table":"t","hand":1}`},
		{"", `{"op":"commit","table":"t","hand":1,"decks":1}`},
		{"conflict", `{"op":"commit","table":"t","hand":1,"deck":"short"}`},
		{"bad_request", `{"op":"deal","table":"t","hand":1,"seats":[{"seed":"\ud800"},{}]}`},
		{"bad_request", "{\"op\":\"deal\",\"table\":\"t\",\"hand\":1,\"seats\":[{\"seed\":\"\xff\"},{}]}"},
		{"bad_request", `{"op":"commit","table":"t","hand":2,"hand":2}`},
		{"bad_request", `{"op":"commit","table":"t","hand":2.0}`},
		{"bad_request", `{"op":"commit","table":"t","hand":-2}`},
		{"bad_request", `{"op":"commit","table":"t"}`},
		{"bad_request", `{"op":"shuffle","table":"t","hand":2}`},
		{"bad_request", `null`}, {"bad_request", `7`},
		{"forbidden", `{"op":"commit","table":"other","hand":1}`},
		{"out_of_order", `{"op":"reveal","table":"t","hand":1}`},
		{"", `{"op":"deal","table":"t","hand":1,"seats":[{},{}]}`},
		{"", `{"op":"reveal","table":"t","hand":1}`},
		{"", `{"op":"deal","table":"t","hand":1,"seats":[{},{}]}`},
		{"", `{"op":"commit","table":"exact","hand":1}`},
	} {
		want, ops = append(want, wire.Code(c[0])), append(ops, c[1])
	}
	type batchReply struct {
		Results []wire.Reply `json:"results"`
	}
	var got []wire.Code
	for _, result := range ok[batchReply](b, "POST", "/v1/batch", `{"ops":[`+strings.Join(ops, ",")+`]}`).Results {
		if got = append(got, ""); result.Error != nil {
			got[len(got)-1] = result.Error.Code
		}
	}
	if !slices.Equal(got, want) || b.token.Signatures.Load() != signatures+1 {
		t.Errorf("codes %q with %d signatures, want %q with one", got, b.token.Signatures.Load()-signatures, want)
	}
	for _, empty := range []string{"", `{"ops":null}`, `{"ops":[]}`} {
		if _, reply := b.call("POST", "/v1/batch", empty); string(reply) != `{"results":[]}`+"\n" {
			t.Errorf("%q gives %s", empty, reply)
		}
	}
	op := `{"op":"commit","table":"t","hand":2}`
	b.refused(wire.TooLarge, "1024", "POST", "/v1/batch", `{"ops":[`+strings.Repeat(op+",", 1024)+op+`]}`)
	b.refused(wire.TooLarge, "4096 KiB", "POST", "/v1/batch", `{"ops":[`+op+`]}`+strings.Repeat(" ", wire.MaxBatchBody))
	for _, broken := range []string{`{"ops":[` + op, `{"ops":[` + op + `],"ops":[]}`, `{"ops":null,"ops":[` + op + `]}`, `{"Ops":[]}`, `{"ops":{}}`, `[]`} {
		b.refused(wire.BadRequest, "", "POST", "/v1/batch", broken)
	}
	b.audit()
}

func TestTablesArePaged(t *testing.T) {
	b := newBox(t)
	if _, reply := b.call("GET", "/v1/tables", ""); string(reply) != `{"tables":[]}`+"\n" {
		t.Errorf("no tables: %s", reply)
	}
	for _, table := range []string{"td", "tb", "ta", "tc", "tA"} {
		b.step(table+"/hands/1/commit", "")
	}
	b.step("tb/hands/1/reveal", `{"void":"closed"}`)
	for query, want := range map[string]string{"limit=2": "tA ta | tb tc | td", "limit=2&open=true": "tA ta | tc td", "open=false": "tA ta tb tc td"} {
		var names []string
		for after := ""; ; names = append(names, "|") {
			page := ok[wire.Tables](b, "GET", "/v1/tables?"+query+"&after="+after, "")
			for _, table := range page.Tables {
				names = append(names, table.Table)
			}
			if after = page.Next; after == "" {
				break
			}
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s: %s, want %s", query, got, want)
		}
	}
}

func TestNoDeckWithoutItsLineInTheAccessLog(t *testing.T) {
	b := newBox(t)
	b.step("t/hands/1/commit", "")
	b.step("t/hands/1/deal", twoSeats)
	b.step("t/hands/1/deal", twoSeats)
	ok[wire.Reply](b, "GET", hand1+"/deal", "")
	b.access.Lock()
	lines := strings.Split(b.access.text.String(), "\n")
	b.access.err = errors.New("disk full")
	b.access.Unlock()
	who := fmt.Sprintf(`"client":"me","uid":%d,"gid":%d,"pid":%d,"table":"t","hand":1,"repeat":`, os.Getuid(), os.Getgid(), os.Getpid())
	if len(lines) != 4 || !strings.HasSuffix(lines[0], who+"false}") || !strings.HasSuffix(lines[1], who+"true}") || !strings.HasSuffix(lines[2], who+"true}") {
		t.Errorf("the access log is %q", lines)
	}
	b.refused(wire.Unavailable, "access log", "POST", hand1+"/deal", twoSeats)
	b.refused(wire.Unavailable, "access log", "GET", hand1+"/deal", "")
}

func TestClientsMayNotOverlap(t *testing.T) {
	pair := func(a, b string) []seedsvc.Client {
		return []seedsvc.Client{{Name: "a", UID: new(uint32(1)), Tables: []string{a}}, {Name: "b", GID: new(uint32(1)), Tables: []string{b}}}
	}
	for tables, allowed := range map[[2]string]bool{
		{"a", "ab"}: true, {"a", "ab*"}: true, {"a*", "b*"}: true, {"a", "A"}: true,
		{"a", "a"}: false, {"a", "a*"}: false, {"a*", "ab*"}: false, {"*", "z"}: false, {"*", "*"}: false, {"a*b", "z"}: false, {"", "z"}: false,
	} {
		for _, clients := range [][]seedsvc.Client{pair(tables[0], tables[1]), pair(tables[1], tables[0])} {
			if err := seedsvc.CheckClients(clients); (err == nil) != allowed {
				t.Errorf("%q: %v", tables, err)
			}
		}
	}
	one := new(uint32(1))
	for _, clients := range [][]seedsvc.Client{
		{{Name: "a"}}, {{Name: "a", UID: one, GID: one}}, {{Name: `a"`, UID: one}},
		{{Name: "a", UID: one}, {Name: "b", UID: one}}, {{Name: "a", GID: one}, {Name: "b", GID: one}}, {{Name: "a", UID: one}, {Name: "a", GID: one}},
	} {
		if seedsvc.CheckClients(clients) == nil {
			t.Errorf("%+v was accepted", clients)
		}
	}
}
