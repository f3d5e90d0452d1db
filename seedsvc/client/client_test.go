package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/seedsvc/internal/testservice"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

var holdem = shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem}

// A meddler answers a request, and may ask the real service anything to do so.
type meddler func(request string, ask func(string) string) string

// A rig is a real service, behind a proxy that can meddle.
type rig struct {
	*client.Client
	service *testservice.Service
	socket  string
	meddle  atomic.Pointer[meddler]
}

func newRig(t *testing.T) *rig {
	r := &rig{service: testservice.Start()}
	r.socket = filepath.Join(r.service.Dir, "proxy")
	upstream := &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", r.service.Socket)
	}}}
	proxy := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		status := 0
		ask := func(body string) string {
			reply := must.Get(upstream.Do(must.Get(http.NewRequest(request.Method, "http://x"+request.RequestURI, strings.NewReader(body))))) //nolint:bodyclose // it is, below
			defer reply.Body.Close()
			status = reply.StatusCode
			return string(must.Get(io.ReadAll(reply.Body)))
		}
		answer := meddler(func(request string, ask func(string) string) string { return ask(request) })
		if set := r.meddle.Load(); set != nil {
			answer = *set
		}
		reply := answer(string(must.Get(io.ReadAll(request.Body))), ask)
		w.WriteHeader(status)
		fmt.Fprint(w, reply)
	})}
	go proxy.Serve(must.Get(net.Listen("unix", r.socket))) //nolint:errcheck // requests fail if it does
	r.Client = client.New(r.socket, r.service.Trust)
	t.Cleanup(func() {
		r.Close()
		must.Do(proxy.Close())
		r.service.Stop()
	})
	return r
}

func (r *rig) set(m meddler) { r.meddle.Store(&m) }

func code(err error) string {
	if refused, ok := errors.AsType[*client.Error](err); ok {
		return refused.Code
	}
	return fmt.Sprint(err)
}

func TestCarryingOnAfterARestart(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	if got := must.Get(r.Table(ctx, "t")); got.NextHand != 1 {
		t.Errorf("a new table is %+v", got)
	}
	first, second := &client.Hand{Table: "t", Number: 1}, &client.Hand{Table: "t", Number: 2}
	must.Do(r.Do(ctx, client.Commit(first, holdem).WithContext(shuffle.Hash{1}), client.Deal(first, "lucky 7", ""), client.Commit(second, holdem)))
	if got := must.Get(r.OpenTables(ctx)); !reflect.DeepEqual(got, []client.Table{{Name: "t", NextHand: 3, Open: []uint64{1, 2}}}) {
		t.Errorf("the open tables are %+v", got)
	}
	loaded, revealed, voided := &client.Hand{Table: "t", Number: 1}, &client.Hand{Table: "t", Number: 1}, &client.Hand{Table: "t", Number: 2}
	must.Do(errors.Join(r.Load(ctx, loaded), r.Do(ctx, client.Reveal(revealed), client.Void(voided, "closing"))))
	if len(first.Seats) != 2 || !reflect.DeepEqual(loaded.Seats, first.Seats) || !reflect.DeepEqual(revealed.Cards, first.Cards) ||
		revealed.File.Deal == nil || voided.Outcome != proof.Unused || voided.ServerSeed.Hash() != second.SeedHash {
		t.Errorf("dealt %v, loaded %v, revealed %v, voided %+v", first.Cards, loaded.Cards, revealed.Cards, voided)
	}
	if got := code(r.Do(ctx, client.Deal(first, "other", ""))); got != "conflict" {
		t.Error(got)
	}
}

func TestACallersMistakeFailsOnlyItsStep(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	hand, other := &client.Hand{Table: "t", Number: 1}, &client.Hand{Table: "t2", Number: 1}
	err := r.Do(ctx, client.Commit(hand, holdem), client.Deal(hand, "caf\xe9", ""), client.Commit(other, holdem))
	if code(err) != "bad_request" || hand.Cards != nil || other.File.Commit == nil {
		t.Errorf("a seed that is not UTF-8: %v", err)
	}
	hand.Number++
	if err := r.Do(ctx, client.Commit(hand, holdem)); err == nil || errors.Is(err, client.ErrUnverified) || must.Get(r.Table(ctx, "t")).NextHand != 2 {
		t.Errorf("a Hand that was used before: %v", err)
	}
	if _, err := r.Table(ctx, ""); code(err) != "bad_request" {
		t.Errorf("a table without a name: %v", err)
	}
}

func TestAHandThatWasUsedBeforeAccusesNobody(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	first, second := &client.Hand{Table: "t", Number: 1}, &client.Hand{Table: "t", Number: 2}
	must.Do(r.Do(ctx, client.Commit(first, holdem), client.Deal(first, "", ""), client.Reveal(first),
		client.Commit(second, holdem), client.Deal(second, "", "")))
	restored := client.Hand{DeckSeed: first.DeckSeed, Cards: first.Cards, File: first.File}
	for name, hand := range map[string]client.Hand{"used": *first, "restored": restored, "the same": *second} {
		hand.Table, hand.Number = "t", 2
		if err := r.Load(ctx, &hand); err != nil || !reflect.DeepEqual(hand.Cards, second.Cards) || hand.File.Reveal != nil || hand.Outcome != "" {
			t.Errorf("%s: %v, and the hand is %+v", name, err, hand)
		}
	}
	first.Number = 2
	publisher := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		must.Do(json.MarshalWrite(w, second.File))
	}))
	defer publisher.Close()
	if err := r.AwaitAnchored(ctx, publisher.URL, first); !strings.Contains(code(err), "make a new one") {
		t.Errorf("waiting for it: %v", err)
	}
}

func TestALyingApplianceIsCaught(t *testing.T) {
	inRequest := func(old, with string) meddler {
		return func(request string, ask func(string) string) string {
			return ask(strings.Replace(request, old, with, 1))
		}
	}
	inReply := func(pattern, with string) meddler {
		return func(request string, ask func(string) string) string {
			return regexp.MustCompile(pattern).ReplaceAllString(ask(request), with)
		}
	}
	otherDeck := must.Get(holdem.Shuffle(shuffle.Seed{}))
	quoted := func(cards []shuffle.Card) string { return string(must.Get(json.Marshal(cards))) }
	for name, c := range map[string]struct {
		lie      meddler
		caughtAt int
	}{
		"another game":      {inRequest("standard", "short"), 0},
		"another table":     {inRequest(`"table":"t"`, `"table":"u"`), 0},
		"an added context":  {inRequest(`"hand":1`, `"hand":1,"context":"`+strings.Repeat("0", 64)+`"`), 0},
		"an edited record":  {inReply(`time 2`, `time 1`), 0},
		"no results":        {inReply(`(?s).*`, `{"results":[]}`), 0},
		"a replaced seed":   {inRequest("lucky 7", "house"), 1},
		"an added seed":     {inRequest("{}", `{"seed":"house"}`), 1},
		"another step":      {inRequest(`"deal","table":"t","hand":1,"seats":[{"seed":"lucky 7"},{}]`, `"commit","table":"t","hand":1`), 1},
		"swapped cards":     {inReply(`"cards":\[("[^"]*"),("[^"]*")`, `"cards":[$2,$1`), 1},
		"a swapped board":   {inReply(`"board":\[("[^"]*"),("[^"]*")`, `"board":[$2,$1`), 1},
		"a void for a play": {inRequest(`"reveal"`, `"reveal","void":"x"`), 2},
		"a whole other deck": {inReply(`"deck_seed".*"receipt"`, fmt.Sprintf(`"deck_seed":"%s","cards":%s,"seats":[%s,%s],"board":%s,"receipt"`,
			shuffle.Seed{}, quoted(otherDeck), quoted(otherDeck[:2]), quoted(otherDeck[2:4]), quoted(otherDeck[4:9]))), 2},
	} {
		t.Run(name, func(t *testing.T) {
			r, hand := newRig(t), &client.Hand{Table: "t", Number: 1}
			r.set(c.lie)
			steps := []client.Step{client.Commit(hand, holdem), client.Deal(hand, "lucky 7", ""), client.Reveal(hand)}
			for _, step := range steps[:c.caughtAt] {
				must.Do(r.Do(t.Context(), step))
			}
			before := *hand
			if err := r.Do(t.Context(), steps[c.caughtAt]); !errors.Is(err, client.ErrUnverified) || !reflect.DeepEqual(*hand, before) {
				t.Errorf("%v, and the hand is %+v", err, hand)
			}
		})
	}
	stranger := client.New(newRig(t).socket, must.Get(proof.ParseTrust([]byte("log example.com/foo+530d903a+AekyeRrm56hApGFkyQR4ZCbV54Id2LKaANYcrnKv3U2k\nquorum none"))))
	defer stranger.Close()
	if err := stranger.Do(t.Context(), client.Commit(&client.Hand{Table: "t", Number: 1}, holdem)); !errors.Is(err, client.ErrUnverified) {
		t.Errorf("an untrusted log: %v", err)
	}
}

func TestALostReplyIsAskedForAgain(t *testing.T) {
	r, hand := newRig(t), &client.Hand{Table: "t", Number: 1}
	var lost atomic.Value
	r.set(func(request string, ask func(string) string) string {
		if reply := ask(request); !lost.CompareAndSwap(nil, reply) {
			return reply
		}
		panic(http.ErrAbortHandler)
	})
	if must.Do(r.Do(t.Context(), client.Commit(hand, holdem))); !strings.Contains(lost.Load().(string), hand.SeedHash.String()) {
		t.Error("the repeat drew another seed")
	}
}

func TestAPauseDoesNotHoldUpTheHandInPlay(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	first, second := &client.Hand{Table: "t", Number: 1}, &client.Hand{Table: "t", Number: 2}
	must.Do(errors.Join(r.Do(ctx, client.Commit(first, holdem)), r.service.SetPaused(ctx, true)))
	if got := code(r.Do(ctx, client.Deal(first, "", ""), client.Commit(second, holdem))); got != "unavailable" || first.Cards == nil {
		t.Errorf("%s, with cards %v", got, first.Cards)
	}
	var tries atomic.Int64
	impatient, giveUp := context.WithCancel(ctx)
	r.set(func(request string, ask func(string) string) string {
		defer func() {
			if n := tries.Add(1); n == 2 {
				giveUp()
			} else if n == 4 {
				must.Do(r.service.SetPaused(ctx, false))
			}
		}()
		return ask(request)
	})
	if err := r.Do(impatient, client.Commit(second, holdem)); !errors.Is(err, context.Canceled) || code(err) != "unavailable" {
		t.Errorf("giving up should name both causes: %v", err)
	}
	must.Do(r.Do(ctx, client.Commit(second, holdem)))
}

func TestConcurrentCallsShareRequests(t *testing.T) {
	const tables = 600 // with two steps each, more than a batch holds
	r := newRig(t)
	var requests atomic.Int64
	var started, finished sync.WaitGroup
	started.Add(tables)
	r.set(func(request string, ask func(string) string) string {
		requests.Add(1)
		started.Wait()
		return ask(request)
	})
	for i := range tables {
		finished.Go(func() {
			hand := &client.Hand{Table: fmt.Sprint("t", i), Number: 1}
			started.Done()
			if err := r.Do(t.Context(), client.Commit(hand, holdem), client.Deal(hand, hand.Table, "")); err != nil {
				t.Error(err)
			}
		})
	}
	if finished.Wait(); requests.Load() > tables/4 {
		t.Errorf("%d requests for %d calls", requests.Load(), tables)
	}
}
