package api

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/cutcard/cutcard/seedsvc/internal/sequencer"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A replyWriter writes a step's wire.Reply as the JSON library would, which took a
// quarter of the daemon's time to do so. Tables, cards, records and paths are
// ASCII with nothing to escape but line feeds. A checkpoint may hold anything.
type replyWriter struct {
	out []byte

	path       []byte
	checkpoint string
	quoted     []byte // checkpoint, as JSON
}

var replyWriters = sync.Pool{New: func() any { return new(replyWriter) }}

func newReplyWriter() *replyWriter { return replyWriters.Get().(*replyWriter) }

// reset wipes what was written, which may hold decks.
func (w *replyWriter) reset() {
	clear(w.out)
	w.out = w.out[:0]
}

func (w *replyWriter) release() {
	w.reset()
	replyWriters.Put(w)
}

// step appends a reply, or nothing if it fails.
func (w *replyWriter) step(result *sequencer.Result, proven proof.Proof) (err error) {
	b := w.out
	switch record := result.Record.(type) {
	case *proof.Commit:
		b = appendHex(appendHand(b, &record.Step), "seed_hash", record.SeedHash)
	case *proof.Deal:
		b, err = appendDeck(appendHand(b, &record.Step), result, len(record.Seats))
	case *proof.Reveal:
		b = append(appendHand(b, &record.Step), `,"outcome":"`+record.Outcome+`"`...)
		b = appendHex(appendHex(b, "server_seed", record.ServerSeed), "prev_seed", record.PrevSeed)
	}
	if err == nil && proven.Checkpoint != w.checkpoint {
		w.checkpoint = proven.Checkpoint
		w.quoted, err = jsontext.AppendQuote(w.quoted[:0], proven.Checkpoint)
	}
	if err != nil {
		w.checkpoint = ""
		return err
	}
	w.path = proof.Proof{Index: proven.Index, Path: proven.Path}.Append(w.path[:0])
	b = appendLines(append(b, `,"receipt":{"record":"`...), result.Text)
	b = appendLines(append(b, `","proof":"`...), w.path)
	w.out = append(append(b, w.quoted[len(`"`):]...), "}}"...)
	return nil
}

func appendHand(b []byte, step *proof.Step) []byte {
	b = append(append(append(b, `{"table":"`...), step.Table...), `","hand":`...)
	return strconv.AppendUint(b, step.Hand, 10)
}

func appendDeck(b []byte, result *sequencer.Result, seats int) ([]byte, error) {
	cards, err := result.Game.Shuffle(result.DeckSeed)
	if err != nil {
		return nil, err
	}
	hole, board, err := result.Game.Split(cards, seats)
	b = appendCards(append(appendHex(b, "deck_seed", result.DeckSeed), `,"cards":`...), cards)
	if board == nil {
		return b, err
	}
	b = append(b, `,"seats":[`...)
	for _, cards := range hole {
		b = append(appendCards(b, cards), ',')
	}
	return appendCards(append(b[:len(b)-1], `],"board":`...), board), err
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

// appendLines takes text that ends in a line feed.
func appendLines(b, text []byte) []byte {
	for line := range bytes.Lines(text) {
		b = append(append(b, line[:len(line)-1]...), `\n`...)
	}
	return b
}
