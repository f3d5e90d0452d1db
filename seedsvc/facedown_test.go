package seedsvc_test

import (
	"crypto/ecdh"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/seedsvc"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/facedown/envelope"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func newKey() *ecdh.PrivateKey { return must.Get(ecdh.X25519().GenerateKey(rand.Reader)) }

// Seat 0 has a pledge and a key, seat 1 a pledge alone, and seat 2 a key that HPKE refuses.
var (
	seatKey   = newKey()
	seatSeeds = []shuffle.Seed{{1}, {2}}
	tickets   = fmt.Sprintf(`"seats":[{"pledge":"%s","key":"%s"},{"pledge":"%s"},{"key":"%s"}]`,
		facedown.Pledge(seatSeeds[0]), envelope.PublicKey(seatKey), facedown.Pledge(seatSeeds[1]), facedown.Key{})
	stud      = `{"layout":"free","hole":2,"ref":"r-1",` + tickets + `}`
	holdem    = `{` + tickets + `}`
	disclosed = fmt.Sprintf(`{"seats":[{"seed":"%x"},{"seed":"%x"},{}]}`, seatSeeds[0][:], seatSeeds[1][:])
)

const (
	flop  = `{"moves":[{"move":"up","count":3}]}`
	mixed = `{"moves":[{"move":"down","count":1,"seat":0},{"move":"down","count":1,"seat":-1},{"move":"show","position":2,"count":2},{"move":"up","count":1}]}`
)

func (b *box) faceDown(path, body string) wire.FaceDownReply {
	b.t.Helper()
	return ok[wire.FaceDownReply](b, "POST", "/v2/tables/"+path, body)
}

// A watcher holds every reply of one hand to the hand's records.
type watcher struct {
	proof.FaceDownHand
	locks facedown.Locks
}

// see requires that a reply has exactly the cards that its record gives out, and returns them.
func (w *watcher) see(b *box, reply wire.FaceDownReply) (cards []facedown.Opening) {
	b.t.Helper()
	step := must.Get(w.Add(b.trust, reply.Receipt))
	if reply.Locks != nil {
		w.locks = reply.Locks
		must.Do(w.CheckLocks(w.locks))
	}
	if reply.Seats == nil && reply.Cards == nil {
		return nil
	}
	must.Do(w.CheckCards(w.locks, reply.Cards, facedown.FaceUp(step.Moves)))
	if len(reply.Seats) != 3 || reply.Seats[0].Cards != nil || reply.Seats[1].Envelope != nil || !reflect.ValueOf(reply.Seats[2]).IsZero() {
		b.t.Fatalf("the seats got %+v", reply.Seats)
	}
	var opened []facedown.Opening
	if sealed := reply.Seats[0].Envelope; sealed != nil {
		opened = must.Get(envelope.Open(seatKey, w.Commit.Game, step.ID, sealed))
	}
	must.Do(w.CheckCards(w.locks, opened, facedown.DealtTo(step.Moves, 0)))
	must.Do(w.CheckCards(w.locks, reply.Seats[1].Cards, facedown.DealtTo(step.Moves, 1)))
	return slices.Concat(reply.Cards, opened, reply.Seats[1].Cards)
}

func TestAFaceDownHandsLife(t *testing.T) {
	first, second := newKey(), newKey()
	b := newBox(t, func(c *seedsvc.Config) { c.Escrow = []facedown.Key{envelope.PublicKey(first)} })
	steps := [][2]string{{"commit", stud}, {"deal", disclosed}, {"draws/1", flop}, {"draws/2", mixed}, {"close", ""}}
	var w watcher
	var cards [][]facedown.Opening
	for i, step := range steps {
		cards = append(cards, w.see(b, b.faceDown("t/hands/1/"+step[0], step[1])))
		if i == 3 {
			table := ok[wire.Table](b, "GET", "/v1/tables/t", "")
			open := must.Get(b.OpenHands(t.Context()))
			if !table.FaceDown || *table.Open[0].Draws != 2 || !open[0].FaceDown || open[0].Draws != 2 {
				t.Errorf("%+v, %+v", table, open)
			}
		}
		b.cfg.Escrow = []facedown.Key{envelope.PublicKey(second)}
		b.stop()
		b.start()
	}
	if counts := []int{len(cards[1]), len(cards[2]), len(cards[3])}; !slices.Equal(counts, []int{4, 3, 4}) {
		t.Errorf("the steps gave %v cards", counts)
	}
	deck := must.Get(envelope.OpenEscrow(first, w.Commit.Game, w.Commit.LocksHash, w.Close.Escrow[0]))
	if got := deck.Open(w.Cut(), []int{6, 7, 8}); !slices.Equal(got, cards[2]) {
		t.Errorf("the escrow has the flop %v, not %v", got, cards[2])
	}

	again := func(kept bool) {
		t.Helper()
		for i, step := range steps {
			replies := []wire.FaceDownReply{b.faceDown("t/hands/1/"+step[0], step[1])}
			if cards[i] != nil {
				replies = append(replies, ok[wire.FaceDownReply](b, "GET", "/v2/tables/t/hands/1/"+step[0], ""))
			}
			for _, reply := range replies {
				bare := reflect.DeepEqual(reply, wire.FaceDownReply{Receipt: reply.Receipt})
				if got := w.see(b, reply); bare == kept || kept && !slices.Equal(got, cards[i]) || len(w.Steps) != 5 {
					t.Errorf("the %s came again as %+v", step[0], reply)
				}
			}
		}
		file := ok[proof.FaceDownFile](b, "GET", "/v2/tables/t/hands/1", "")
		if got := b.trust.VerifyFaceDown(file); got.Verdict != proof.Valid || (len(file.Cards) == 6) != kept || (file.Locks != nil) != kept {
			t.Errorf("the file is %s, with %d cards: %s", got.Verdict, len(file.Cards), got.Problem)
		}
		b.refused(wire.Conflict, "other moves", "POST", "/v2/tables/t/hands/1/draws/2", flop)
	}
	again(true)
	must.Do(b.SetEscrow(nil))
	for n := 2; n < 20; n++ { // until hand 1 is in a page
		if reply := b.faceDown(fmt.Sprint("t/hands/", n, "/commit"), holdem); strings.Contains(reply.Receipt.Record, "escrow") {
			t.Errorf("a commit names a key that was removed:\n%s", reply.Receipt.Record)
		}
		if n == 2 {
			again(true)
		}
		b.faceDown(fmt.Sprint("t/hands/", n, "/close"), `{"void":"slow","missing":[0,1]}`)
		if n == 2 || n == 19 {
			again(false)
		}
	}
	b.audit()
}

func TestFaceDownCardsAreInTheAccessLogOrNotGiven(t *testing.T) {
	b := newBox(t)
	b.faceDown("t/hands/1/commit", holdem)
	b.faceDown("t/hands/1/deal", disclosed)
	b.faceDown("t/hands/1/draws/1", flop)
	reads := []string{"/v2/tables/t/hands/1/deal", "/v2/tables/t/hands/1/draws/1", "/v2/tables/t/hands/1"}
	for _, path := range reads {
		ok[any](b, "GET", path, "")
	}
	got := regexp.MustCompile(`"table":"t","hand":1,"face_down":true,(.*)}`).FindAllStringSubmatch(b.access.text.String(), -1)
	want := []string{`"draw":0,"repeat":false`, `"draw":1,"repeat":false`, `"draw":0,"repeat":true`, `"draw":1,"repeat":true`, `"file":true,"repeat":true`}
	if !slices.EqualFunc(got, want, func(match []string, want string) bool { return match[1] == want }) {
		t.Errorf("the access log has %q", got)
	}
	b.access.err = errors.New("disk full")
	for _, path := range reads {
		b.refused(wire.Unavailable, "access log", "GET", path, "")
	}

	b.cfg.Clients[0].Tables = []string{"other"}
	must.Do(b.SetClients(t.Context(), b.cfg.Clients))
	b.refused(wire.Forbidden, "may not play", "GET", reads[0], "")
	b.refused(wire.Forbidden, "may not play", "GET", reads[1], "")
	if file := ok[proof.FaceDownFile](b, "GET", reads[2], ""); file.Locks != nil || file.Cards != nil || len(file.Steps) != 2 {
		t.Errorf("another client got %+v", file)
	}
}

func TestFaceDownRefusals(t *testing.T) {
	b := newBox(t)
	b.step("trevealed/hands/1/commit", "")
	for _, step := range [][2]string{
		{"t/hands/1/commit", holdem}, {"t/hands/1/deal", disclosed}, {"t/hands/1/draws/1", flop}, {"t/hands/2/commit", holdem},
		{"t2/hands/1/commit", stud}, {"t2/hands/1/close", `{"void":"slow","missing":[1]}`}, {"t2/hands/2/commit", stud},
	} {
		b.faceDown(step[0], step[1])
	}
	const bad, order, conflict = wire.BadRequest, wire.OutOfOrder, wire.Conflict
	move := func(members string) string { return `{"moves":[{"move":"up","count":1},{` + members + `}]}` }
	for _, c := range []struct {
		code               wire.Code
		phrase, path, body string
	}{
		{bad, "2 to 64 seats", "t/hands/3/commit", ""},
		{bad, "not 65", "t/hands/3/commit", `{"layout":"free","seats":[{}` + strings.Repeat(",{}", 64) + `]}`},
		{bad, "need 53 cards", "t/hands/3/commit", `{"hole":24,"seats":[{},{}]}`},
		{bad, "hole must be", "t/hands/3/commit", `{"layout":"free","hole":53}`},
		{bad, "needs size", "t/hands/3/commit", `{"layout":"free","deck":"numbers"}`},
		{bad, "needs size", "t/hands/3/commit", `{"layout":"free","deck":"numbers","size":9,"decks":1}`},
		{bad, "needs size", "t/hands/3/commit", `{"layout":"free","size":9}`},
		{bad, "no jokers", "t/hands/3/commit", `{"layout":"free","deck":"numbers","size":9,"jokers":1}`},
		{bad, "not flop or free", "t/hands/3/commit", `{"layout":"holdem"}`},
		{bad, "ref", "t/hands/3/commit", `{"layout":"free","ref":"a\nb"}`},
		{bad, "64 hex", "t/hands/3/commit", `{"seats":[{"key":"ab"},{}]}`},
		{bad, "another step", "t/hands/3/commit", disclosed},
		{bad, "unknown member", "t/hands/3/commit", `{"escrow":[]}`},
		{bad, "another step", "t2/hands/2/deal", holdem},
		{bad, "64 hex", "t2/hands/2/deal", twoSeats},
		{bad, "3 seats", "t2/hands/2/deal", ""},
		{bad, "seat 0 gave a pledge", "t2/hands/2/deal", `{"seats":[{},{},{}]}`},
		{bad, "seat 1 is not", "t2/hands/2/deal", strings.Replace(disclosed, `"02`, `"03`, 1)},
		{bad, "seat 2 has a seed", "t2/hands/2/deal", strings.Replace(disclosed, `{}`, `{"seed":"`+someHash+`"}`, 1)},
		{bad, "from 1", "t/hands/1/draws/0", flop},
		{bad, "leading zeros", "t/hands/1/draws/02", flop},
		{bad, "unknown member", "t/hands/1/draws/2", `{"draw":2}`},
		{bad, "1 to 64 moves", "t/hands/1/draws/2", ""},
		{bad, "up, down or show", "t/hands/1/draws/2", move(`"move":"peek","count":1`)},
		{bad, "needs a count", "t/hands/1/draws/2", move(`"move":"up"`)},
		{bad, "only down has a seat", "t/hands/1/draws/2", move(`"move":"down","count":1`)},
		{bad, "only show has a position", "t/hands/1/draws/2", move(`"move":"up","count":1,"position":30`)},
		{bad, "only up and show", "t/hands/1/draws/2", move(`"move":"down","count":1,"seat":0`)},
		{bad, "42 left", "t/hands/1/draws/2", move(`"move":"up","count":43`)},
		{bad, "position 6 is not face down", "t/hands/1/draws/2", move(`"move":"show","position":5,"count":9223372036854775807`)},
		{bad, "position 20 is not face down", "t/hands/1/draws/2", move(`"move":"show","position":20,"count":1`)},
		{bad, "position -1 is not face down", "t/hands/1/draws/2", move(`"move":"show","position":-1,"count":1`)},
		{bad, "operator", "t/hands/1/close", `{"void":"admin"}`},
		{bad, "needs a reason", "t2/hands/2/close", `{"missing":[0]}`},
		{bad, "rising order", "t2/hands/2/close", `{"void":"slow","missing":[1,0]}`},
		{bad, "no pledge", "t2/hands/2/close", `{"void":"slow","missing":[2]}`},

		{order, "two hands are open", "t/hands/3/commit", holdem},
		{order, "still open", "t/hands/2/deal", disclosed},
		{order, "still open", "t/hands/2/draws/1", flop},
		{order, "take draw 2 before", "t/hands/1/draws/3", flop},
		{order, "not dealt", "t2/hands/2/draws/1", flop},
		{order, "not dealt", "t2/hands/2/close", ""},
		{order, "without a deal", "t2/hands/1/deal", disclosed},
		{order, "without a draw 1", "t2/hands/1/draws/1", flop},
		{order, "was dealt", "t/hands/1/close", `{"void":"slow","missing":[7]}`},

		{conflict, "another game", "t/hands/1/commit", stud},
		{conflict, "seats", "t/hands/1/commit", `{"seats":[{},{},{}]}`},
		{conflict, "ref", "t2/hands/1/commit", strings.Replace(stud, "r-1", "r-2", 1)},
		{conflict, "other seeds", "t/hands/1/deal", ""},
		{conflict, "other moves", "t/hands/1/draws/1", move(`"move":"up","count":99`)},
		{conflict, "another context", "t/hands/1/draws/1", `{"context":"` + someHash + `",` + flop[1:]},
		{conflict, "missing seats", "t2/hands/1/close", `{"void":"slow","missing":[2,2]}`},
		{conflict, "under /v1", "trevealed/hands/2/commit", holdem},
		{conflict, "under /v1", "trevealed/hands/1/close", `{"void":"left"}`},
	} {
		b.refused(c.code, c.phrase, "POST", "/v2/tables/"+c.path, c.body)
	}
	for _, path := range []string{"t/hands/1/reveal", "t/hands/1/deal", "t2/hands/3/commit"} {
		b.refused(conflict, "under /v2", "POST", "/v1/tables/"+path, "")
	}
	for _, path := range []string{"/v1/tables/t/hands/1", "/v1/tables/t/hands/1/deal", "/v2/tables/trevealed/hands/1"} {
		b.refused(conflict, "for life", "GET", path, "")
	}
	for _, path := range []string{"t/hands/3", "t/hands/2/deal", "t/hands/1/draws/2", "t2/hands/1/draws/1"} {
		b.refused(wire.NotFound, "has no", "GET", "/v2/tables/"+path, "")
	}
	_, reply := b.call("POST", "/v2/batch", `{"ops":[{"op":"reveal","table":"t","hand":1},{"op":"draw","table":"t","hand":1,`+flop[1:]+`]}`)
	if !regexp.MustCompile(`draw or close.*needs its number`).Match(reply) {
		t.Errorf("%s", reply)
	}
	if outcome, err := b.Void(t.Context(), "t", 1); err == nil || !strings.Contains(err.Error(), "idle") {
		t.Errorf("an operator voided a live hand as %q: %v", outcome, err)
	}
}

func TestAnOperatorsVoidOpensNoFaceDownCard(t *testing.T) {
	b := newBox(t, func(c *seedsvc.Config) { c.MinVoidAge = -time.Second })
	b.faceDown("t/hands/1/commit", holdem)
	b.faceDown("t/hands/1/deal", disclosed)
	outcome := must.Get(b.Void(t.Context(), "t", 1))
	file := ok[proof.FaceDownFile](b, "GET", "/v2/tables/t/hands/1", "")
	if outcome != proof.Voided || !regexp.MustCompile(`^cutcard/v2 close\n(?s:.*)\noutcome voided admin\n$`).MatchString(file.Steps[1]) {
		t.Errorf("%s:\n%s", outcome, file.Steps[1])
	}
	b.audit()
}

func TestEscrowKeysAreChecked(t *testing.T) {
	b := newBox(t)
	key := func() facedown.Key { return envelope.PublicKey(newKey()) }
	twice := key()
	for phrase, keys := range map[string][]facedown.Key{"HPKE refuses": {{}}, "twice": {twice, twice}, "not 3": {key(), key(), key()}} {
		cfg := b.cfg
		cfg.Escrow = keys
		_, atStart := seedsvc.Open(cfg)
		for _, err := range []error{atStart, b.SetEscrow(keys)} {
			if err == nil || !strings.Contains(err.Error(), phrase) {
				t.Errorf("got %v, want %q", err, phrase)
			}
		}
	}
}

func TestNoOrderOfStepsOpensACardWithoutItsRecord(t *testing.T) {
	b := newBox(t)
	random := mathrand.New(mathrand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	someMove := func() string {
		return pick(`{"move":"up"`, `{"move":"down","seat":`+pick("-1", "0", "1", "2", "3"),
			fmt.Sprint(`{"move":"show","position":`, random.IntN(10))) + `,"count":` + pick("1", "1", "2", "45") + "}"
	}
	watchers, closed, cards := map[int]*watcher{}, 0, 0
	for range 60 {
		var ops []string
		var hands []int
		for range 40 {
			n := max(closed+random.IntN(4)-1, 1)
			op := pick(`"op":"commit",`+pick(stud, stud, holdem)[1:], `"op":"deal",`+disclosed[1:], `"op":"deal","seats":[{},{},{}]}`)
			if chance := random.IntN(40); chance == 0 {
				op = `"op":"close"` + pick("}", `,"void":"left"}`)
			} else if chance < 28 {
				op = `"op":"draw","draw":` + pick("1", "2", "3", "4") + `,"moves":[` + someMove() + pick("", ","+someMove()) + "]}"
			}
			ops, hands = append(ops, fmt.Sprintf(`{"table":"t","hand":%d,%s`, n, op)), append(hands, n)
		}
		_, text := b.call("POST", "/v2/batch", `{"ops":[`+strings.Join(ops, ",")+`]}`)
		var batch struct {
			Results []wire.FaceDownReply `json:"results"`
		}
		must.Do(json.Unmarshal(text, &batch))
		inClear := 0
		for i, reply := range batch.Results {
			if reply.Error != nil {
				continue
			}
			if watchers[hands[i]] == nil {
				watchers[hands[i]] = new(watcher)
			}
			cards += len(watchers[hands[i]].see(b, reply))
			if inClear += len(reply.Cards); reply.Seats != nil {
				inClear += len(reply.Seats[1].Cards)
			}
			if reply.Outcome != "" {
				closed = max(closed, hands[i])
			}
		}
		if salts := strings.Count(string(text), `"salt"`); salts != inClear || len(batch.Results) != len(ops) {
			t.Fatalf("the reply has %d salts, and its records account for %d", salts, inClear)
		}
	}
	if b.audit(); closed < 5 || cards < 100 {
		t.Errorf("only %d hands closed, with %d cards", closed, cards)
	}
}

func TestRepliesAreASCII(t *testing.T) {
	b := newBox(t)
	for _, call := range [][3]string{
		{"POST", "/v1/tables/t/hands/1/commit"}, {"GET", "/v1/tables/t/hands/1"},
		{"POST", "/v2/tables/t2/hands/1/commit", holdem}, {"GET", "/v2/tables/t2/hands/1"},
		{"POST", "/v1/tables/t/hands/2/commit", `{"deck":"é"}`}, {"POST", "/v2/batch", `{"ops":[{"op":"é"}]}`},
	} {
		if _, reply := b.call(call[0], call[1], call[2]); !regexp.MustCompile(`^[ -~]*\\u(2014|00e9)[ -~]*\n$`).Match(reply) {
			t.Errorf("%s %s: %s", call[0], call[1], reply)
		}
	}
}
