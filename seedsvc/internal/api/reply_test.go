package api

import (
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/revealed"
	"github.com/cutcard/cutcard/seedsvc/internal/sequencer"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// fixedLog holds a hand's records from index 1, and gives one proof for all.
type fixedLog struct {
	hand.Log
	records []proof.Record
	proven  proof.Proof
}

func (l *fixedLog) Prove(int64, tlog.RecordProof) (proof.Proof, error) { return l.proven, nil }

func (l *fixedLog) Read(index int64) (hand.Entry, error) {
	text, err := proof.EncodeRecord(l.records[index-1])
	return hand.Entry{Index: index, Text: text, Record: l.records[index-1]}, err
}

func TestRepliesAreWhatTheLibraryWouldWrite(t *testing.T) {
	step := proof.Step{Time: time.UnixMilli(1), Table: "Az09._:-", Hand: 1<<53 - 1, Context: &shuffle.Hash{9}}
	at := hand.Request{Table: step.Table, Hand: step.Hand, Context: step.Context}
	seed, hash := shuffle.Seed{1, 0xff}, shuffle.Hash{2, 0xfe}
	w, log := newReplyWriter(), new(fixedLog)
	check := func(taken hand.Step, want wire.Reply) {
		t.Helper()
		logged := &hand.Logged{Log: log, Table: at.Table, Hand: at.Hand, Steps: state.Steps{Commit: 1, Deal: 2, Last: 3}}
		result := sequencer.Result{Answer: must.Get(taken.Repeat(logged)), Log: log}
		for _, log.proven = range []proof.Proof{
			{Checkpoint: "o\n1\nroot\n\n— o sig\n"},
			{Index: 7, Path: tlog.RecordProof{{0xff, 0xff}, {0xfb}}, Checkpoint: `"\<` + "\n8\nroot\n\n— " + `"\<` + " sig\n"},
		} {
			want.Table, want.Hand, want.Receipt = step.Table, step.Hand, proof.Receipt{Record: string(result.Text), Proof: log.proven.String()}
			text, err := json.Marshal(want)
			if w.reset(); err != nil || w.step(at, &result) != nil || string(w.out) != string(proof.ASCIIJSON(text)) {
				t.Errorf("got  %s\nwant %s (%v)", w.out, text, err)
			}
		}
	}
	for _, game := range []shuffle.Game{
		{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem},
		{Deck: shuffle.Short, Decks: 1, Layout: shuffle.Omaha},
		{Deck: shuffle.Spanish, Decks: 8, Layout: shuffle.Shoe},
	} {
		seats := []shuffle.Hash{shuffle.SeatHash(hash, "lucky 7"), {}, {}}
		log.records = []proof.Record{
			&proof.Commit{Step: step, Game: game, SeedHash: hash},
			&proof.Deal{Step: step, SeedHash: hash, Seats: seats},
			&proof.Reveal{Step: step, Outcome: proof.Voided, Reason: "a-1", ServerSeed: seed},
		}
		check(&revealed.Commit{Request: at, Game: game}, wire.Reply{SeedHash: &hash})
		want := wire.Reply{DeckSeed: new(shuffle.DeckSeed(seed, shuffle.Seed{}, seats))}
		want.Cards, _ = game.Shuffle(*want.DeckSeed)
		want.Seats, want.Board, _ = game.Split(want.Cards, 3)
		check(revealed.Deal{Request: at, Seats: []string{"lucky 7", "", ""}}, want)
	}
	check(revealed.Reveal{Request: at, Void: "a-1"}, wire.Reply{Outcome: proof.Voided, ServerSeed: &seed, PrevSeed: &shuffle.Seed{}})
}
