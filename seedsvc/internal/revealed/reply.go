package revealed

import (
	"encoding/hex"
	"strconv"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// These write a wire.Reply's members as the JSON library would, which took a quarter of the daemon's time to do so.

func commitAnswer(entry hand.Entry, record *proof.Commit) hand.Answer {
	return hand.Answer{Entry: entry, Members: func(b []byte) ([]byte, error) {
		return appendHex(b, "seed_hash", record.SeedHash), nil
	}}
}

func dealAnswer(entry hand.Entry, record *proof.Deal, game shuffle.Game, seed, prev shuffle.Seed) hand.Answer {
	access := `"table":"` + record.Table + `","hand":` + strconv.FormatUint(record.Hand, 10)
	return hand.Answer{Entry: entry, Access: access, Members: func(b []byte) ([]byte, error) {
		deckSeed := shuffle.DeckSeed(seed, prev, record.Seats)
		cards, err := game.Shuffle(deckSeed)
		if err != nil {
			return nil, err
		}
		hole, board, err := game.Split(cards, len(record.Seats))
		b = appendCards(append(appendHex(b, "deck_seed", deckSeed), `,"cards":`...), cards)
		if board == nil {
			return b, err
		}
		b = append(b, `,"seats":[`...)
		for _, cards := range hole {
			b = append(appendCards(b, cards), ',')
		}
		return appendCards(append(b[:len(b)-1], `],"board":`...), board), err
	}}
}

func revealAnswer(entry hand.Entry, record *proof.Reveal) hand.Answer {
	return hand.Answer{Entry: entry, Outcome: record.Outcome, Members: func(b []byte) ([]byte, error) {
		b = append(b, `,"outcome":"`+record.Outcome+`"`...)
		return appendHex(appendHex(b, "server_seed", record.ServerSeed), "prev_seed", record.PrevSeed), nil
	}}
}

// appendCards takes at least one card, from a shuffle.
func appendCards(b []byte, cards []shuffle.Card) []byte {
	b = append(b, '[')
	for _, card := range cards {
		b, _ = card.AppendText(append(b, '"'))
		b = append(b, `",`...)
	}
	return append(b[:len(b)-1], ']')
}

func appendHex(b []byte, name string, value [32]byte) []byte {
	b = append(append(append(b, `,"`...), name...), `":"`...)
	return append(hex.AppendEncode(b, value[:]), '"')
}
