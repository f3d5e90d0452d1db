package client_test

import (
	"crypto/ecdh"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/facedown/envelope"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

var (
	stud    = facedown.Game{Deck: shuffle.Standard, Count: 1, Layout: facedown.Free, Hole: 2}
	ownSeed = shuffle.Seed{1}
	ownKey  = envelope.PublicKey(must.Get(ecdh.X25519().NewPrivateKey(ownSeed[:])))
	keyed   = facedown.Ticket{Pledge: new(facedown.Pledge(ownSeed)), Key: &ownKey}
)

func faceDown(n uint64) *client.FaceDownHand { return &client.FaceDownHand{Table: "t", Number: n} }

// faceDownSteps has a seat with a key, and one without.
func faceDownSteps(h *client.FaceDownHand) []client.FaceDownStep {
	return []client.FaceDownStep{
		h.Commit(stud, "setup", keyed, facedown.Ticket{}).WithRef("r1"),
		h.Deal(&ownSeed, nil),
		h.Draw(1, "a\n", facedown.Move{Kind: facedown.Up, Count: 2}, facedown.Move{Kind: facedown.Down, Count: 1, Seat: 1}),
		h.Draw(2, "a\nb\n", facedown.Move{Kind: facedown.Show, First: 0, Count: 1}),
		h.Close("a\nb\nc\n"),
	}
}

func TestAFaceDownHandCarriesOnFromAnyStep(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	for taken := 1; taken <= 5; taken++ {
		before, restarted, loaded := faceDown(uint64(taken)), faceDown(uint64(taken)), faceDown(uint64(taken))
		must.Do(r.DoFaceDown(ctx, faceDownSteps(before)[:taken]...))
		must.Do(r.LoadFaceDown(ctx, loaded))
		if !reflect.DeepEqual(loaded.FaceUp, before.FaceUp) || !reflect.DeepEqual(loaded.CardsOf(1), before.CardsOf(1)) ||
			len(loaded.Records.Steps) != taken {
			t.Errorf("after %d steps it loads %v, not %v", taken, loaded.FaceUp, before.FaceUp)
		}
		must.Do(r.DoFaceDown(ctx, faceDownSteps(restarted)[taken-1:]...))
		must.Do(r.DoFaceDown(ctx, faceDownSteps(before)...))
		result := r.service.Trust.VerifyFaceDown(restarted.File("a\nb\nc\n"))
		if result.Verdict != proof.Valid || len(before.FaceUp) != 3 || !reflect.DeepEqual(restarted.FaceUp, before.FaceUp) ||
			len(restarted.CardsOf(1)) != 3 || restarted.CardsOf(0) != nil || restarted.Feed(0, "").Steps[0].Envelope == nil {
			t.Errorf("after %d steps: %s, with %v face up", taken, result.Problem, restarted.FaceUp)
		}
		if restarted.Feed(1, "").Steps[0].Envelope != nil || restarted.Feed(facedown.Nobody, "").Steps[0].Envelope != nil {
			t.Error("a feed has another seat's envelope")
		}
	}
	if table := must.Get(r.Table(ctx, "t")); !reflect.DeepEqual(table, client.Table{Name: "t", NextHand: 6, FaceDown: true}) {
		t.Errorf("the table is %+v", table)
	}
}

func TestAForgottenHandGivesItsRecordsAlone(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	first, second, repeated := faceDown(1), faceDown(2), faceDown(1)
	must.Do(r.DoFaceDown(ctx, append(faceDownSteps(first), faceDownSteps(second)...)...))
	must.Do(r.DoFaceDown(ctx, append(faceDownSteps(first), faceDownSteps(repeated)...)...))
	second.Number = 1
	if err := r.DoFaceDown(ctx, second.Close("")); !strings.Contains(code(err), "make a new one") {
		t.Errorf("a hand that was used before: %v", err)
	}
	must.Do(r.LoadFaceDown(ctx, second))
	for _, hand := range []*client.FaceDownHand{second, repeated} {
		if verdict := r.service.Trust.VerifyFaceDown(hand.File("a\nb\nc\n")).Verdict; verdict != proof.Valid || hand.FaceUp != nil {
			t.Errorf("it is %s, with the cards %v", verdict, hand.FaceUp)
		}
	}
	if len(first.FaceUp) != 3 {
		t.Error("a repeat lost the cards that the hand had")
	}
}

func TestSeatsThatCannotBeDealtIn(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	first, second := faceDown(1), faceDown(2)
	must.Do(r.DoFaceDown(ctx, first.Commit(stud, "", keyed), second.Commit(stud, "", facedown.Ticket{Key: &facedown.Key{}})))
	if err := r.DoFaceDown(ctx, first.Deal(&shuffle.Seed{2})); code(err) != "bad_request" || !strings.Contains(err.Error(), "seat 0") {
		t.Errorf("a wrong seed: %v", err)
	}
	must.Do(r.DoFaceDown(ctx, first.Void("", "no-seed", 0), second.Deal(nil)))
	if missing := first.Records.Close.Missing; len(missing) != 1 || second.Feed(0, "").Steps[0].Envelope != nil {
		t.Errorf("%v are missing, or a key of low order has an envelope", missing)
	}
}

func TestALyingApplianceIsCaughtFaceDown(t *testing.T) {
	inRequest := func(pattern, with string) meddler {
		return func(request string, ask func(string) string) string {
			return ask(regexp.MustCompile(pattern).ReplaceAllString(request, with))
		}
	}
	inReply := func(pattern, with string) meddler {
		return func(request string, ask func(string) string) string {
			return regexp.MustCompile(pattern).ReplaceAllString(ask(request), with)
		}
	}
	zeros := strings.Repeat("0", 64)
	r := newRig(t)
	for name, c := range map[string]struct {
		lie meddler
		at  int
	}{
		"game":        {inRequest("standard", "short"), 0},
		"table":       {inRequest(`"table":"`, `"table":"x`), 0},
		"ref":         {inRequest("r1", "r2"), 0},
		"key":         {inRequest(ownKey.String(), strings.Repeat("9", 64)), 0},
		"setup":       {inRequest(`"context":"\w+"`, `"context":"`+zeros+`"`), 0},
		"locks":       {inReply(`"locks":"....`, `"locks":"AAAA`), 0},
		"no-locks":    {inReply(`"locks":`, `"x":`), 0},
		"envelope":    {inReply(`"envelope":"....`, `"envelope":"`), 1},
		"no-envelope": {inReply(`"envelope":`, `"x":`), 1},
		"no-seats":    {inReply(`"seats":`, `"x":`), 1},
		"clear-card":  {inReply(`"salt":"\w+"`, `"salt":"`+zeros+`"`), 1},
		"move":        {inRequest(`"count":2`, `"count":3`), 2},
		"seat":        {inRequest(`"seat":1`, `"seat":0`), 2},
		"history":     {inRequest(`,"context":"\w+"`, ""), 2},
		"position":    {inRequest(`"position":0`, `"position":1`), 3},
		"name":        {inReply(`"card":"..`, `"card":"joker`), 3},
		"no-cards":    {inReply(`"cards":`, `"x":`), 3},
		"void":        {inRequest(`"close"`, `"close","void":"x"`), 4},
	} {
		hand := &client.FaceDownHand{Table: name, Number: 1}
		steps := faceDownSteps(hand)
		r.meddle.Store(nil)
		must.Do(r.DoFaceDown(t.Context(), steps[:c.at]...))
		r.set(c.lie)
		before := *hand
		if err := r.DoFaceDown(t.Context(), steps[c.at]); !errors.Is(err, client.ErrUnverified) || !reflect.DeepEqual(*hand, before) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestConcurrentFaceDownCallsShareRequests(t *testing.T) {
	const tables = 100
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
			started.Done()
			if err := r.DoFaceDown(t.Context(), faceDownSteps(&client.FaceDownHand{Table: fmt.Sprint("t", i), Number: 1})[:2]...); err != nil {
				t.Error(err)
			}
		})
	}
	if finished.Wait(); requests.Load() > tables/4 {
		t.Errorf("%d requests for %d calls", requests.Load(), tables)
	}
}
