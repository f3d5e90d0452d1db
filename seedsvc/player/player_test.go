package player_test

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/seedsvc/player"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/evidence"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestHonestHandsHaveNoFindingAndOldOnesArePruned(t *testing.T) {
	g := newTable(t)
	g.commit()
	first, firstTerms := g.feed(), g.terms
	g.show(g.hand.Deal(g.view.Seed, nil))
	g.act()
	g.finish()
	g.follow(first)
	if v := g.view; g.codes() != "" || v.Outcome != proof.Played || len(v.Mine) != 1 || len(v.Cards) != 2 || v.Seed != nil ||
		v.MayAct || len(v.History) != 2 || v.Board[0] != g.hand.FaceUp[0].Card {
		t.Errorf("after a stale feed, the view is %+v", v)
	}
	judged := must.Get(evidence.Judge(g.service.Trust, must.Get(g.Evidence(1))))
	if judged.FaceDown.Verdict != proof.Valid || judged.FaceDown.Cards[0].Name != g.view.Mine[0] || len(judged.Notes.Differences) > 0 {
		t.Errorf("the evidence is judged %+v", judged)
	}

	for range 9 {
		g.next()
		if g.play(); g.codes() != "" {
			t.Fatal(g.view.Findings)
		}
	}
	if g.look(10); g.codes() != "" || len(must.Get(g.Hands())) != 8 {
		t.Errorf("it keeps %d hands, and finds %s", len(must.Get(g.Hands())), g.codes())
	}
	if _, err := g.Follow(firstTerms, first); err == nil {
		t.Error("a forgotten hand was judged without its notes")
	}
}

func TestWhatTheHouseDoesWrongIsFound(t *testing.T) {
	nobody, otherKey := facedown.Ticket{}, &facedown.Key{9}
	show := func(position int) facedown.Move { return facedown.Move{Kind: facedown.Show, First: position, Count: 1} }
	edited := func(g *table, edit func(*client.Feed)) {
		feed := g.feed()
		edit(&feed)
		g.follow(feed)
	}
	for name, c := range map[string]struct {
		codes string
		house func(*table)
	}{
		"other stakes":                 {"wrong-terms!", func(g *table) { g.terms.Setup = "ante 2"; g.commit() }},
		"other game":                   {"wrong-terms!", func(g *table) { g.terms.Game.Deck = shuffle.Short; g.commit() }},
		"other seats":                  {"wrong-terms!", func(g *table) { g.terms.Seats = 3; g.commit() }},
		"other ref":                    {"wrong-terms!", func(g *table) { g.terms.Ref = "r"; g.commit() }},
		"stakes that change":           {"wrong-terms!", func(g *table) { g.deal(); g.terms.Setup = "ante 2"; g.show() }},
		"a seat that the commit lacks": {"wrong-terms!", func(g *table) { g.terms.Seats, g.terms.Seat = 3, 2; g.commit() }},
		"its own key": {"wrong-key! foreign-ticket", func(g *table) {
			g.commitWith(facedown.Ticket{Pledge: g.ticket().Pledge, Key: otherKey}, nobody)
		}},
		"no key":          {"wrong-key! foreign-ticket", func(g *table) { g.commitWith(facedown.Ticket{Pledge: g.ticket().Pledge}, nobody) }},
		"a copied ticket": {"wrong-key!", func(g *table) { g.commitWith(g.ticket(), g.ticket()) }},
		"a moved ticket":  {"wrong-key! foreign-ticket", func(g *table) { g.commitWith(nobody, g.ticket()) }},
		"no ticket":       {"foreign-ticket", func(g *table) { g.commitWith(nobody, nobody) }},
		"a second deck for a seed": {"ticket-reused!", func(g *table) {
			ticket := g.ticket()
			g.commit()
			g.next()
			g.commitWith(ticket, nobody)
		}},
		"a second commit of the hand": {"conflict!", func(g *table) { ticket := g.ticket(); g.commit(); g.fork(); g.commitWith(ticket, nobody) }},
		"a commit from another history": {"conflict!", func(g *table) {
			g.commit()
			g.fork()
			g.take(g.hand.Commit(game, "", nobody, nobody))
			g.next()
			g.commit()
		}},
		"another public history": {"conflict!", func(g *table) { g.play(); g.fork(); g.take(g.hand.Commit(game, "", nobody, nobody)); g.look(1) }},
		"a peek":                 {"peek!", func(g *table) { g.deal(); g.show(g.hand.Draw(1, "", show(0))) }},
		"a peek beside a street": {"peek!", func(g *table) { g.deal(); g.act(); g.show(g.hand.Draw(1, g.history, turn, show(0))) }},
		"a rival's cards":        {"exposed-hand!", func(g *table) { g.deal(); g.show(g.hand.Draw(1, "", show(1))) }},
		"an early card, shown late": {"early-card!", func(g *table) {
			g.deal()
			g.take(g.hand.Draw(1, "", turn))
			g.act()
			g.show()
		}},
		"a guessed history": {"wrong-history!", func(g *table) {
			g.deal()
			g.take(g.hand.Draw(1, "seat 0 bets 10 #"+strings.Repeat("0", 32)+"\n", turn))
			g.act()
			g.show()
		}},
		"a hidden peek": {"hidden-step! peek!", func(g *table) {
			g.deal()
			g.take(g.hand.Draw(1, "", show(0)), g.hand.Draw(2, "", turn))
			edited(g, func(f *client.Feed) { f.Steps = append(f.Steps[:1], f.Steps[2]) })
			g.look(1)
		}},
		"a peek after leaving": {"given-up peek!", func(g *table) {
			g.deal()
			must.Do(g.Leave())
			g.take(g.hand.Draw(1, "", show(0)), g.hand.Void("", "x"))
			g.look(1)
		}},
		"a peek in a hand that stalls": {"peek! unclosed", func(g *table) {
			g.deal()
			g.take(g.hand.Draw(1, "", show(0)))
			if g.look(1); g.codes() != "" {
				g.t.Error("the feed was given no time")
			}
			must.Do(g.Age(1))
			g.look(1)
		}},
		"an end that is only public": {"unseen", func(g *table) {
			g.deal()
			g.take(g.hand.Draw(1, "seat 0 times out\n", turn), g.hand.Close("seat 0 times out\nthe pot is paid\n"))
			g.look(1)
		}},
		"a swapped card": {"false-card! unopened", func(g *table) {
			g.deal()
			g.act()
			g.take(g.hand.Draw(1, g.history, turn))
			edited(g, func(f *client.Feed) { f.Steps[1].Cards[0].Piece ^= 1 })
		}},
		"a false envelope": {"false-card! unopened", func(g *table) {
			g.commit()
			g.take(g.hand.Deal(g.view.Seed, nil))
			edited(g, func(f *client.Feed) { f.Steps[0].Envelope[40] ^= 1 })
		}},
		"no envelope": {"unopened", func(g *table) {
			g.commit()
			g.take(g.hand.Deal(g.view.Seed, nil))
			edited(g, func(f *client.Feed) { f.Steps[0].Envelope = nil })
		}},
		"a forged action":  {"forged-action!", func(g *table) { g.deal(); g.history = "seat 0 folds #" + strings.Repeat("0", 32) + "\n"; g.finish() }},
		"a dropped action": {"dropped-action", func(g *table) { g.deal(); g.act(); g.history = "seat 0 times out\n"; g.finish() }},
		"a changed line":   {"wrong-history!", func(g *table) { g.play(); g.history = "seat 0 times out\n"; g.show() }},
		"a line too many":  {"wrong-history!", func(g *table) { g.play(); g.history += "and more\n"; g.show() }},
		"an illegal line":  {"illegal-line!", func(g *table) { g.deal(); g.history = "the house wins\n"; g.show() }},
		"an early close":   {"illegal-line!", func(g *table) { g.deal(); g.show(g.hand.Close("")) }},
		"a void":           {"given-up", func(g *table) { g.deal(); g.show(g.hand.Void("", "misdeal")) }},
		"a false blame":    {"given-up named-missing", func(g *table) { g.commit(); g.show(g.hand.Void("", "no-seed", 0)) }},
		"no close":         {"unclosed", func(g *table) { g.commit(); must.Do(g.Leave()); g.look(1) }},
		"a close that stays private": {"unpublished", func(g *table) {
			g.play()
			g.fork()
			if g.look(1); g.codes() != "" {
				g.t.Error("the publisher was given no time")
			}
			must.Do(g.Age(1))
			g.look(1)
		}},
		"a stranger's escrow": {"unknown-escrow", func(g *table) { must.Do(g.service.SetEscrow([]facedown.Key{*otherKey})); g.commit() }},
		"a hand left out": {"skipped", func(g *table) {
			g.play()
			g.next()
			g.take(g.hand.Commit(game, "", nobody, nobody), g.hand.Void("", "x"))
			g.next()
			g.play()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			g := newTable(t)
			if c.house(g); g.codes() != c.codes || g.view.Seed != nil || g.view.MayAct {
				t.Errorf("want %q and no play, got %+v", c.codes, g.view)
			}
			judged := must.Get(evidence.Judge(g.service.Trust, must.Get(g.Evidence(g.view.Terms.Hand))))
			if failed := strings.Contains(c.codes, "!"); judged.FaceDown.Verdict == proof.Invalid || (len(judged.Notes.Differences) > 0) != failed {
				t.Errorf("the evidence is %s, with the notes %+v", judged.FaceDown.Verdict, judged.Notes)
			}
			for _, point := range judged.Notes.Differences {
				if point.Code == "peek" && !strings.Contains(point.Records, "seat 0 shows") {
					t.Errorf("the evidence does not point at the peek: %+v", point)
				}
			}
		})
	}
}

func TestAMissingPlayerPlaysOnWithTheirKeyAlone(t *testing.T) {
	g := newTable(t)
	tickets := must.Get(g.Tickets())
	g.take(g.hand.Commit(game, "ante 1", tickets[0], facedown.Ticket{}))
	if g.show(g.hand.Void("", "no-seed", 0)); g.codes() != "" || g.view.Seed != nil || !reflect.DeepEqual(g.ticket(), tickets[1]) {
		t.Errorf("a commit that is first seen closed gives %+v", g.view)
	}
	g.next()
	g.commitWith(facedown.Ticket{Key: tickets[0].Key}, facedown.Ticket{})
	if g.show(g.hand.Deal(g.view.Seed, nil)); g.codes() != "uncut" || !g.view.MayAct || len(g.view.Mine) != 1 {
		t.Errorf("with the key alone the view is %+v", g.view)
	}
	g.next()
	if g.commitWith(tickets[0], facedown.Ticket{}); g.codes() != "stale-ticket" || g.view.Seed != nil {
		t.Errorf("with the old pledge the view is %+v", g.view)
	}
}

func TestATicketThatWasPassedOverIsNotOfferedAgain(t *testing.T) {
	g := newTable(t)
	tickets := must.Get(g.Tickets())
	g.take(g.hand.Commit(game, "ante 1", tickets[0], facedown.Ticket{}), g.hand.Void("", "no-seed", 0))
	missed, missedTerms := g.feed(), g.terms
	g.next()
	g.commitWith(tickets[1], facedown.Ticket{})
	if g.view.Seed == nil || reflect.DeepEqual(g.ticket(), tickets[0]) {
		t.Errorf("the spare gives %+v, or the first ticket is still offered", g.view)
	}
	if late := must.Get(g.Follow(missedTerms, missed)); len(late.Findings) > 0 || late.Seed != nil {
		t.Errorf("the hand that was missed gives %+v", late)
	}
}

func TestARivalWhoCopiesALoggedTicketCannotFrameTheHouse(t *testing.T) {
	g := newTable(t)
	tickets := must.Get(g.Tickets())
	g.take(g.hand.Commit(game, "ante 1", tickets[0], facedown.Ticket{}), g.hand.Void("", "no-seed", 0))
	g.next()
	if g.commitWith(tickets[1], facedown.Ticket{Key: tickets[0].Key}); g.codes() != "" || g.view.Seed == nil {
		t.Errorf("the view is %+v", g.view)
	}
}

func TestFeedsComeOutOfOrder(t *testing.T) {
	g := newTable(t)
	g.deal()
	first, stale := g.terms, g.feed()
	g.take(g.hand.Void("", "x"))
	g.next()
	g.take(g.hand.Commit(game, "ante 1", g.ticket(), facedown.Ticket{}))
	second, missed := g.terms, g.feed()
	g.next()
	if g.commitWith(must.Get(g.Tickets())[1], facedown.Ticket{}); g.codes() != "skipped" {
		t.Errorf("after a gap it finds %s", g.codes())
	}
	must.Get(g.Follow(second, missed))
	if g.show(); g.codes() != "" {
		t.Errorf("once the gap is filled it finds %s", g.codes())
	}
	if g.view = must.Get(g.Follow(first, stale)); g.codes() != "unclosed" || g.view.MayAct {
		t.Errorf("a hand that must have closed gives %+v", g.view)
	}
}

func TestAKnownEscrowKeyIsAccepted(t *testing.T) {
	g := newTable(t)
	g.config.Escrow = []facedown.Key{{9}}
	must.Do(g.service.SetEscrow(g.config.Escrow))
	if g.play(); g.codes() != "" || len(g.hand.Records.Close.Escrow) != 1 {
		t.Errorf("the view is %+v", g.view)
	}
}

func TestAnActionAnswersOneView(t *testing.T) {
	g := newTable(t)
	g.commit()
	if _, err := g.Act(g.view, "bets 10"); err == nil {
		t.Error("it acted before the deal")
	}
	g.show(g.hand.Deal(g.view.Seed, nil))
	for _, action := range []string{"", "folds\nthe pot is paid", "a\u2028b", "caf\xe9", strings.Repeat("a", 257)} {
		if _, err := g.Act(g.view, action); err == nil {
			t.Errorf("it took %q", action)
		}
	}
	line := must.Get(g.Act(g.view, "bets 10"))
	if _, err := g.Act(g.view, "bets 1"); err == nil || must.Get(g.Act(g.view, "bets 10")) != line || player.IsAction(line, 1) {
		t.Errorf("a second answer to %q: %v", line, err)
	}
}

func TestWhatNobodySignedAccusesNobody(t *testing.T) {
	g := newTable(t)
	g.take(g.hand.Commit(game, "ante 1", g.ticket(), facedown.Ticket{}))
	refuse := func(edits ...func(*client.Feed)) {
		t.Helper()
		for i, edit := range edits {
			feed := g.feed()
			edit(&feed)
			if view, err := g.Follow(g.terms, feed); err == nil || view.Seed != nil {
				t.Errorf("edit %d gives %+v", i, view)
			}
		}
	}
	other := &client.FaceDownHand{Table: "other", Number: 1}
	g.take(other.Commit(game, "ante 1", g.ticket(), facedown.Ticket{}))
	ofOther := func(f *client.Feed) { *f = other.Feed(0, "") }
	refuse(ofOther, func(f *client.Feed) { *f = client.Feed{} }, func(f *client.Feed) { f.Locks = f.Locks[1:] },
		func(f *client.Feed) { f.History = "half a line" })
	g.show()
	g.take(g.hand.Deal(g.view.Seed, nil))
	refuse(ofOther, func(f *client.Feed) { f.Steps[0].Receipt.Record += "x\n" })
	if g.show(); g.codes() != "" || !g.view.MayAct {
		t.Errorf("the true feed gives %+v", g.view)
	}
}

func TestAFileServesOneClientAtOneTable(t *testing.T) {
	g := newTable(t)
	if _, err := player.Open(g.file(), g.config); err == nil || !strings.Contains(err.Error(), "another client") {
		t.Errorf("opening it twice: %v", err)
	}
	must.Do(g.Close())
	g.config.Table = "other"
	if _, err := player.Open(g.file(), g.config); err == nil || !strings.Contains(err.Error(), "for the table t") {
		t.Errorf("opening it for another table: %v", err)
	}
	for _, size := range []int64{8192, 100} {
		must.Do(os.Truncate(g.file(), size))
		if _, err := player.Open(g.file(), g.config); err == nil || !strings.Contains(err.Error(), "not a whole") {
			t.Errorf("opening its first %d bytes: %v", size, err)
		}
	}
}
