package report

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A seedsQuestion is the form of bare seeds, as it was typed.
type seedsQuestion struct {
	ServerSeed string       `json:"serverSeed"`
	Commitment string       `json:"commitment"`
	PrevSeed   string       `json:"prevSeed"`
	Origin     string       `json:"origin"` // with Table, gives a first hand's previous seed
	Table      string       `json:"table"`
	Game       shuffle.Game `json:"game"`
	Seats      []typedSeat  `json:"seats"`
}

type typedSeat struct {
	Text   string `json:"text"` // empty if the seat gave no seed
	IsHash bool   `json:"isHash"`
}

func dealSeeds(q seedsQuestion) *report {
	serverSeed, err := typedHex(q.ServerSeed)
	if err != nil {
		return cannotRead("", "server seed: %v", err)
	}
	r := &report{Verdict: unsigned}
	r.show("Server seed", serverSeed)
	r.show("Its hash", serverSeed.Hash())
	// This comes before the other fields: someone who holds only a hash has no previous seed yet.
	if strings.TrimSpace(q.Commitment) != "" {
		if r = r.compare(serverSeed, q.Commitment); r.Verdict != unsigned {
			return r
		}
	}
	prevSeed, prevErr := q.previous()
	seats, err := q.seatHashes(serverSeed.Hash())
	if err := cmp.Or(prevErr, err); err != nil {
		return cannotRead("", "%v", err)
	}
	deckSeed := shuffle.DeckSeed(serverSeed, prevSeed, seats)
	d := deck{Game: q.Game}
	if d.Cards, err = q.Game.Shuffle(deckSeed); err == nil {
		d.Seats, d.Board, err = q.Game.Split(d.Cards, len(seats))
	}
	if err != nil {
		return cannotRead("", "%v", err)
	}
	r.show("Previous seed", prevSeed)
	r.show("Previous seed's hash", prevSeed.Hash())
	r.showSeats(seats)
	r.showDeck(d, deckSeed)
	return r
}

func (r *report) compare(serverSeed shuffle.Seed, typed string) *report {
	const name = "the server seed hashes to the commitment"
	commitment, err := typedHex(typed)
	switch {
	case err != nil:
		return cannotRead("", "commitment: %v", err)
	case serverSeed == commitment:
		return cannotRead(hashAsSeed, "the server seed that you gave is the commitment, which is the seed's hash; "+
			"the seed itself is shown after the hand")
	case commitment.Hash() == shuffle.Hash(serverSeed):
		return cannotRead(hashAsSeed, "the server seed and its commitment are in each other's box; swap them")
	case serverSeed.Hash() != shuffle.Hash(commitment):
		return r.fail(name, mismatch, "the server seed hashes to "+serverSeed.Hash().String())
	}
	r.pass(name)
	return r
}

func (q seedsQuestion) previous() (shuffle.Seed, error) {
	origin, table := strings.TrimSpace(q.Origin), strings.TrimSpace(q.Table)
	if origin+table == "" {
		seed, err := typedHex(q.PrevSeed)
		if err != nil {
			return seed, fmt.Errorf("previous seed: %w", err)
		}
		return seed, nil
	}
	if strings.TrimSpace(q.PrevSeed) != "" {
		return shuffle.Seed{}, errors.New("give the previous seed, or for a first hand the log and table, but not both")
	}
	return shuffle.Genesis(origin, table), cmp.Or(proof.CheckOrigin(origin), proof.CheckTable(table))
}

func (q seedsQuestion) seatHashes(seedHash shuffle.Hash) ([]shuffle.Hash, error) {
	hashes := make([]shuffle.Hash, len(q.Seats))
	for i, seat := range q.Seats {
		switch {
		case seat.Text == "":
		case seat.IsHash:
			hash, err := typedHex(seat.Text)
			if err != nil {
				return nil, fmt.Errorf("seat %d's hash: %w", i, err)
			}
			hashes[i] = shuffle.Hash(hash)
		default:
			hashes[i] = shuffle.SeatHash(seedHash, seat.Text)
		}
	}
	return hashes, nil
}
