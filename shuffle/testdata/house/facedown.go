package house

import (
	"crypto/ecdh"
	"crypto/sha256"
	"slices"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/facedown/envelope"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// Holdem is the game of every Hand, unless a test changes it before the commit.
var Holdem = facedown.Game{Deck: shuffle.Standard, Count: 1, Layout: facedown.Flop, Hole: 2}

// EscrowKey is the key that every Hand names.
var EscrowKey = PrivateKey("escrow")

// PrivateKey makes an X25519 key from its name.
func PrivateKey(name ...any) *ecdh.PrivateKey {
	secret := Secret(name...)
	return must.Get(ecdh.X25519().NewPrivateKey(secret[:]))
}

// A Hand is a face-down hand of three seats. Each step is honest, unless the test changes a field or sets Tamper.
type Hand struct {
	Record     proof.FaceDownCommit
	ServerSeed shuffle.Seed
	Seeds      []*shuffle.Seed
	History    string
	Links      []proof.Link
	Tamper     func(text string) string // changes each record before it is logged

	log   *Log
	play  facedown.Play
	moves []facedown.Move
}

// FaceDown prepares a hand, and logs nothing.
func (l *Log) FaceDown(table string, n uint64) *Hand {
	h := &Hand{log: l, ServerSeed: Secret(table, n), Record: proof.FaceDownCommit{
		Step: proof.Step{Time: Epoch, Table: table, Hand: n}, Game: Holdem,
		Escrow: []facedown.Key{envelope.PublicKey(EscrowKey)},
	}}
	for seat := range 3 {
		seed := Secret(table, n, seat)
		h.Seeds = append(h.Seeds, &seed)
		h.Record.Seats = append(h.Record.Seats, facedown.Ticket{
			Pledge: new(facedown.Pledge(seed)), Key: new(facedown.Key(Secret("key", table, n, seat))),
		})
	}
	return h
}

// Deck returns the deck that the server seed makes.
func (h *Hand) Deck() *facedown.Deck { return must.Get(facedown.NewDeck(h.Record.Game, h.ServerSeed)) }

// Commit logs the commit.
func (h *Hand) Commit() *Hand {
	h.Record.After, h.Record.LocksHash = h.log.commits[h.Record.Table], h.Deck().Locks().Hash()
	h.add(&h.Record)
	h.log.commits[h.Record.Table] = h.Links[0]
	return h
}

// Deal logs the deal.
func (h *Hand) Deal() *Hand {
	play, moves, err := h.Record.Game.Deal(len(h.Seeds))
	h.play, h.moves = must.Get(play, err), moves
	return h.add(&proof.FaceDownDeal{Step: h.step(), After: h.last(), Seeds: h.Seeds})
}

// Say adds a line to the history.
func (h *Hand) Say(line string) *Hand {
	h.History += line + "\n"
	return h
}

// Up logs a draw that turns cards face up.
func (h *Hand) Up(count int) *Hand { return h.Draw(facedown.Move{Kind: facedown.Up, Count: count}) }

// Show logs a draw that shows a seat's hole cards.
func (h *Hand) Show(seat int) *Hand {
	return h.Draw(facedown.Move{Kind: facedown.Show, First: seat * h.Record.Game.Hole, Count: h.Record.Game.Hole})
}

// Draw logs a draw.
func (h *Hand) Draw(moves ...facedown.Move) *Hand {
	play, placed, err := h.play.Draw(moves)
	h.play, h.moves = must.Get(play, err), append(h.moves, placed...)
	return h.add(&proof.Draw{Step: h.step(), After: h.last(), Number: play.Draws, Moves: placed})
}

// Close logs the close.
func (h *Hand) Close(outcome proof.Outcome, missing ...int) *Hand {
	record := &proof.Close{Step: h.step(), After: h.last(), Outcome: outcome, Missing: missing}
	if outcome != proof.Played {
		record.Reason = "timeout"
	}
	for _, key := range h.Record.Escrow {
		record.Escrow = append(record.Escrow, must.Get(envelope.SealEscrow(key, h.Record.LocksHash, h.ServerSeed)))
	}
	return h.add(record)
}

// Play takes every step of a hand in which seat 1 folds, and the others show.
func (h *Hand) Play() *Hand {
	h.Commit().Deal().Say("seat 0 calls").Up(3).Say("seat 1 folds").Up(1).Up(1).Show(0).Show(2)
	return h.Say("seat 2 wins - 200").Close(proof.Played)
}

// Receipts returns the receipt of each step.
func (h *Hand) Receipts() (receipts []proof.Receipt) {
	for _, link := range h.Links {
		receipts = append(receipts, *h.log.Receipt(link))
	}
	return receipts
}

// File returns the hand file that a seat is entitled to.
func (h *Hand) File(seat int) proof.FaceDownFile {
	file := proof.FaceDownFile{Commit: h.log.Receipt(h.Links[0]), Locks: h.Deck().Locks(), History: new(h.History)}
	for _, receipt := range h.Receipts()[1:] {
		file.Steps, file.Proof = append(file.Steps, receipt.Record), receipt.Proof
	}
	positions := append(facedown.DealtTo(h.moves, seat), facedown.FaceUp(h.moves)...)
	slices.Sort(positions)
	file.Cards = h.Deck().Open(facedown.NewCut(h.Record.Game, h.Links[0].ID, h.Seeds), slices.Compact(positions))
	return file
}

func (h *Hand) last() proof.Link { return h.Links[len(h.Links)-1] }

func (h *Hand) step() proof.Step {
	step := h.Record.Step
	step.Context = new(shuffle.Hash(sha256.Sum256([]byte(h.History))))
	return step
}

func (h *Hand) add(record proof.Record) *Hand {
	text := Encode(record)
	if h.Tamper != nil {
		text = h.Tamper(text)
	}
	h.Links = append(h.Links, h.log.Add(text))
	return h
}
