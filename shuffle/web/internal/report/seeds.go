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
	if slip := q.misplaced(serverSeed, prevSeed); slip != nil {
		return slip
	}
	r.doubtSeats(q.Seats)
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

// misplaced recognises one of the form's own values in a box where it cannot belong.
func (q seedsQuestion) misplaced(serverSeed, prevSeed shuffle.Seed) *report {
	commitment := shuffle.Seed(serverSeed.Hash())
	switch prevSeed {
	case commitment:
		return cannotRead(hashAsSeed, "“Previous seed” has this hand's commitment; it needs the seed before")
	case serverSeed:
		return cannotRead(slip, "“Previous seed” has this hand's server seed; it needs that of the hand before")
	}
	names := map[shuffle.Seed]string{
		commitment:                    "this hand's commitment",
		serverSeed:                    "the server seed",
		prevSeed:                      "the previous seed",
		shuffle.Seed(prevSeed.Hash()): "the previous hand's commitment",
	}
	for i, seat := range q.Seats {
		if typed, err := typedHex(seat.Text); err == nil && names[typed] != "" {
			return cannotRead(hashAsSeed, "the box of seat %d has %s; it needs what that player gave", i, names[typed])
		}
	}
	return nil
}

// doubtSeats can only ask, since a player's own seed may be 64 hex digits too.
func (r *report) doubtSeats(seats []typedSeat) {
	for i, seat := range seats {
		if _, err := typedHex(seat.Text); err == nil && !seat.IsHash {
			r.Hints = append(r.Hints, fmt.Sprintf("Seat %d looks like a hash, but was read as text. "+
				"If you copied it from the deal, choose “as its hash”, or these are the wrong cards.", i))
		}
	}
	if r.Hints != nil {
		r.Checks = append(r.Checks, proof.Check{Name: "each seat is read in the right form", Verdict: proof.Undecided})
	}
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
