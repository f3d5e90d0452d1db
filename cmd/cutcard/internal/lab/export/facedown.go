package export

import (
	"strconv"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/hands"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// faceDownColumns follow the others, at a face-down table only.
var faceDownColumns = []string{
	"ref", "jokers", "hole", "locks_hash", "commit_id", "seat_seeds", "missing_seats", "moves", "shown",
}

func faceDownCells(hand hands.FaceDown) map[string]string {
	commit, closed, game := hand.Commit, hand.Close, hand.Commit.Game
	cells := map[string]string{
		"table": asText(commit.Table), "hand": strconv.FormatUint(commit.Hand, 10), "ref": asText(commit.Ref),
		"outcome": string(closed.Outcome), "reason": asText(closed.Reason),
		"deck": string(game.Deck), "decks": strconv.Itoa(game.Count), "jokers": strconv.Itoa(game.Jokers),
		"layout": string(game.Layout), "hole": strconv.Itoa(game.Hole), "seats": strconv.Itoa(len(commit.Seats)),
		"locks_hash": commit.LocksHash.String(), "commit_id": hand.Steps[0].ID.String(),
		"missing_seats": join(closed.Missing, " ", strconv.Itoa),
	}
	addStep(cells, commit.Step, "committed", "commit_context")
	addStep(cells, closed.Step, "revealed", "reveal_context")
	if hand.Deal == nil {
		return cells
	}
	addStep(cells, hand.Deal.Step, "dealt", "deal_context")
	var moves []facedown.Move
	for _, step := range hand.Steps {
		moves = append(moves, step.Moves...)
	}
	cells["seat_seeds"], cells["moves"] = join(hand.Deal.Seeds, " ", seatSeed), join(moves, " / ", moveText)
	if pieces := hand.Pieces(); pieces != nil {
		addCards(cells, hand.Commit, moves, pieces)
	}
	return cells
}

func addCards(cells map[string]string, commit *proof.FaceDownCommit, moves []facedown.Move, pieces []int) {
	at := func(positions []int) string {
		return join(positions, " ", func(position int) string { return commit.Game.Name(pieces[position]) })
	}
	hole, byKind := make([][]int, len(commit.Seats)), map[facedown.MoveKind][]facedown.Move{}
	for seat := range hole {
		hole[seat] = facedown.DealtTo(moves, seat)
	}
	for _, move := range moves {
		byKind[move.Kind] = append(byKind[move.Kind], move)
	}
	for column, text := range map[string]string{
		"cards": join(pieces, " ", commit.Game.Name), "hole_cards": join(hole, " / ", at),
		"board": at(facedown.FaceUp(byKind[facedown.Up])), "shown": at(facedown.FaceUp(byKind[facedown.Show])),
	} {
		if commit.Game.Deck == facedown.Numbers { // 3 / 4 would become a date
			text = asText(text)
		}
		cells[column] = text
	}
}

func seatSeed(seed *shuffle.Seed) string {
	if seed == nil {
		return "none"
	}
	return seed.String()
}

// moveText is the move as a record has it.
func moveText(move facedown.Move) string {
	text := string(move.Kind) + " " + strconv.Itoa(move.First) + " " + strconv.Itoa(move.Count)
	switch {
	case move.Kind != facedown.Down:
		return text
	case move.Seat == facedown.Nobody:
		return text + " -"
	}
	return text + " " + strconv.Itoa(move.Seat)
}

// faceDownFile opens every card that left the deck. For a sealed hand it has the records alone.
func faceDownFile(log *hands.Log, hashes tlog.HashReader, hand hands.FaceDown) (file proof.FaceDownFile, err error) {
	file = hand.File()
	if file.Commit.Proof, err = prove(log, hashes, hand.Steps[0].Index); err != nil || len(hand.Steps) == 1 {
		return file, err
	}
	if hand.Deck != nil {
		dealt := make([]int, hand.Play.Next)
		for position := range dealt {
			dealt[position] = position
		}
		file.Locks, file.Cards = hand.Deck.Locks(), hand.Deck.Open(hand.Cut(), dealt)
	}
	file.Proof, err = prove(log, hashes, hand.Steps[len(hand.Steps)-1].Index)
	return file, err
}
