package voids

// A table writes its hands down, at about a byte a seat, and tallies them only
// once they take more room than a tally does. A log may name a new table for every hand.
type table struct {
	backlog []byte
	tallied *group
	played  uint64
}

const maxBacklog = 2048

// A hand in the backlog is these bytes, and then the traits of each seat or place.
const (
	stratumHigh = iota
	stratumMiddle
	stratumLow
	wasVoided
	movesByPlayed
	movesByNumber
	headerSize
)

func (t *table) note(stratum int, h Hand, seen []traits) {
	seats := uint64(len(seen))
	header := [headerSize]byte{
		stratumHigh: byte(stratum >> 16), stratumMiddle: byte(stratum >> 8), stratumLow: byte(stratum),
		movesByPlayed: byte(t.played % seats), movesByNumber: byte((h.Number - 1) % seats),
	}
	if h.Voided {
		header[wasVoided] = 1
	} else {
		t.played++
	}
	t.backlog = append(append(t.backlog, header[:]...), seen...)
}

// tally adds the backlog to g.
func (t *table) tally(g *group, strata []stratum) {
	var scratch []traits
	for rest := t.backlog; len(rest) > 0; {
		like := strata[int(rest[stratumHigh])<<16|int(rest[stratumMiddle])<<8|int(rest[stratumLow])]
		seen := rest[headerSize:][:like.observed()]
		scratch = append(scratch[:0], seen...)
		if like.poker() {
			scratch = appendChairs(scratch, seen, rest[movesByPlayed])
			scratch = appendChairs(scratch, seen, rest[movesByNumber])
		}
		g.add(like, rest[wasVoided] == 1, scratch)
		rest = rest[headerSize+len(seen):]
	}
}

// appendChairs undoes that many moves of the button. Seat 0 is the small blind,
// so a favoured player has another seat in each hand, but stays in one chair.
func appendChairs(to, seats []traits, moves byte) []traits {
	first := len(seats) - int(moves)
	return append(append(to, seats[first:]...), seats[:first]...)
}

// flush moves the backlog into the table's own tally.
func (t *table) flush(strata []stratum) {
	if t.tallied == nil {
		t.tallied = &group{}
	}
	t.tally(t.tallied, strata)
	t.backlog = t.backlog[:0]
}

// whole returns the tally of every hand, which a small table does not keep.
func (t *table) whole(strata []stratum) *group {
	if t.tallied != nil {
		t.flush(strata)
		return t.tallied
	}
	g := &group{}
	t.tally(g, strata)
	return g
}
