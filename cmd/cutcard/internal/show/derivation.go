package show

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/cutcard/cutcard/shuffle"
)

// A Derivation is what `cutcard shuffle` reports.
type Derivation struct {
	shuffle.Game
	SeedHash   shuffle.Hash   `json:"seed_hash,omitzero"`
	PrevSeed   shuffle.Seed   `json:"prev_seed,omitzero"`
	SeatHashes []shuffle.Hash `json:"seat_hashes,omitempty"`
	DeckSeed   shuffle.Seed   `json:"deck_seed"`
	Steps      []Step         `json:"steps,omitempty"`
	Deck
}

// A Step is one swap, and the card that it settles.
type Step struct {
	I        int          `json:"i"`
	Rejected int          `json:"rejected"`
	Word     uint32       `json:"word"`
	J        int          `json:"j"`
	Card     shuffle.Card `json:"card"`
}

// FromSeeds starts a derivation. An empty player's seed is a seat that gave none.
func FromSeeds(serverSeed, prevSeed shuffle.Seed, playerSeeds []string) Derivation {
	d := Derivation{SeedHash: serverSeed.Hash(), PrevSeed: prevSeed, SeatHashes: make([]shuffle.Hash, len(playerSeeds))}
	for seat, seed := range playerSeeds {
		if seed != "" {
			d.SeatHashes[seat] = shuffle.SeatHash(d.SeedHash, seed)
		}
	}
	d.DeckSeed = shuffle.DeckSeed(serverSeed, prevSeed, d.SeatHashes)
	return d
}

// Deal shuffles the game with d.DeckSeed, and splits it if there are seats.
func (d *Derivation) Deal(game shuffle.Game, seats int, withSteps bool) (err error) {
	d.Game = game
	if d.Cards, err = game.Shuffle(d.DeckSeed); err != nil {
		return err
	}
	if withSteps {
		for swap := range shuffle.Swaps(d.DeckSeed, len(d.Cards)) {
			d.Steps = append(d.Steps, Step{swap.I, swap.Rejected, swap.Word, swap.J, d.Cards[len(d.Steps)]})
		}
	}
	if seats > 0 {
		d.Seats, d.Board, err = game.Split(d.Cards, seats)
	}
	return err
}

// Print writes the derivation for a person.
func (d Derivation) Print(w io.Writer) {
	if d.SeedHash != (shuffle.Hash{}) {
		line(w, "seed hash  %s\nprev seed  %s", d.SeedHash, d.PrevSeed)
	}
	for seat, hash := range d.SeatHashes {
		line(w, "seat %-2d    %s", seat, hash)
	}
	line(w, "deck seed  %s\n", d.DeckSeed)
	if len(d.Steps) > 0 {
		columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		line(columns, "  i\tword\tj = word mod (i+1)\tcard now at i")
		for _, step := range d.Steps {
			skipped := ""
			if step.Rejected > 0 {
				skipped = fmt.Sprintf("  (after %d rejected)", step.Rejected)
			}
			line(columns, "  %d\t%08x\t%d\t%s%s", step.I, step.Word, step.J, step.Card, skipped)
		}
		columns.Flush()
		line(w, "")
	}
	d.print(w, nil)
}
