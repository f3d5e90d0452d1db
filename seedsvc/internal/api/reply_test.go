package api

import (
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/seedsvc/internal/sequencer"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

func TestRepliesAreWhatTheLibraryWouldWrite(t *testing.T) {
	step := proof.Step{Time: time.UnixMilli(1), Table: "Az09._:-", Hand: 1<<53 - 1, Context: &shuffle.Hash{9}}
	seed, hash := shuffle.Seed{1, 0xff}, shuffle.Hash{2, 0xfe}
	w := newReplyWriter()
	check := func(result sequencer.Result, want wire.Reply) {
		t.Helper()
		result.Text, _ = proof.EncodeRecord(result.Record)
		for _, proven := range []proof.Proof{
			{Checkpoint: "o\n1\nroot\n\n— o sig\n"},
			{Index: 7, Path: tlog.RecordProof{{0xff, 0xff}, {0xfb}}, Checkpoint: `"\<` + "\n8\nroot\n\n— " + `"\<` + " sig\n"},
		} {
			want.Table, want.Hand, want.Receipt = step.Table, step.Hand, proof.Receipt{Record: string(result.Text), Proof: proven.String()}
			text, err := json.Marshal(want)
			if w.reset(); err != nil || w.step(&result, proven) != nil || string(w.out) != string(text) {
				t.Errorf("got  %s\nwant %s (%v)", w.out, text, err)
			}
		}
	}
	for _, game := range []shuffle.Game{
		{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem},
		{Deck: shuffle.Short, Decks: 1, Layout: shuffle.Omaha},
		{Deck: shuffle.Spanish, Decks: 8, Layout: shuffle.Shoe},
	} {
		check(sequencer.Result{Entry: sequencer.Entry{Record: &proof.Commit{Step: step, Game: game, SeedHash: hash}}}, wire.Reply{SeedHash: &hash})
		want := wire.Reply{DeckSeed: &seed}
		want.Cards, _ = game.Shuffle(seed)
		want.Seats, want.Board, _ = game.Split(want.Cards, 3)
		check(sequencer.Result{Entry: sequencer.Entry{Record: &proof.Deal{Step: step, Seats: []shuffle.Hash{hash, {}, {}}}}, Game: game, DeckSeed: seed}, want)
	}
	check(sequencer.Result{Entry: sequencer.Entry{Record: &proof.Reveal{Step: step, Outcome: proof.Voided, Reason: "a-1", ServerSeed: seed}}},
		wire.Reply{Outcome: proof.Voided, ServerSeed: &seed, PrevSeed: &shuffle.Seed{}})
}
