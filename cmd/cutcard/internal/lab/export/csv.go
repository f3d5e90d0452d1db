package export

import (
	"encoding/csv"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/hands"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

var columns = []string{
	"table", "hand", "outcome", "reason", "committed", "dealt", "revealed", "deck", "decks", "layout",
	"seats", "seed_hash", "server_seed", "prev_seed", "seat_hashes", "deck_seed", "hole_cards", "board", "cards",
	"commit_context", "deal_context", "reveal_context",
}

// CSV writes a row for each hand. It writes nothing until every hand has been
// checked, and keeps the rows in a temporary file meanwhile.
func (s Selection) CSV(log *hands.Log, w io.Writer) (Summary, error) {
	spool, err := os.CreateTemp("", "cutcard-export-")
	if err != nil {
		return Summary{}, err
	}
	// Hole cards must not outlive a killed export. Only Windows cannot remove an open file.
	if os.Remove(spool.Name()) != nil {
		defer os.Remove(spool.Name())
	}
	defer spool.Close()

	out, allColumns := csv.NewWriter(spool), slices.Concat(columns, faceDownColumns)
	write := func(header []string, cells map[string]string) error {
		row := make([]string, len(header))
		for i, column := range header {
			row[i] = cells[column]
		}
		return out.Write(row)
	}
	summary, err := s.each(log, func(hand proof.Hand) error {
		cells, err := cellsOf(hand)
		if err != nil {
			return err
		}
		return write(columns, cells)
	}, func(hand hands.FaceDown) error { return write(allColumns, faceDownCells(hand)) })
	if err != nil {
		return Summary{}, err
	}
	if out.Flush(); out.Error() != nil {
		return Summary{}, out.Error()
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return Summary{}, err
	}
	header := columns
	if summary.FaceDown {
		header = allColumns
	}
	_, err = io.Copy(w, io.MultiReader(strings.NewReader(strings.Join(header, ",")+"\n"), spool))
	return summary, err
}

func cellsOf(hand proof.Hand) (map[string]string, error) {
	commit, reveal := hand.Commit, hand.Reveal
	cells := map[string]string{
		"table": asText(commit.Table), "hand": strconv.FormatUint(commit.Hand, 10),
		"outcome": string(reveal.Outcome), "reason": asText(reveal.Reason),
		"deck": string(commit.Game.Deck), "decks": strconv.Itoa(commit.Game.Decks),
		"layout": string(commit.Game.Layout), "seed_hash": commit.SeedHash.String(),
		"server_seed": reveal.ServerSeed.String(), "prev_seed": reveal.PrevSeed.String(),
	}
	addStep(cells, commit.Step, "committed", "commit_context")
	addStep(cells, reveal.Step, "revealed", "reveal_context")
	cards, err := hands.Cards(hand)
	if cards == nil {
		return cells, err
	}
	addStep(cells, hand.Deal.Step, "dealt", "deal_context")
	deckSeed, _ := hand.DeckSeed()
	hole, board, err := commit.Game.Split(cards, len(hand.Deal.Seats))
	cells["seats"], cells["seat_hashes"] = strconv.Itoa(len(hand.Deal.Seats)), join(hand.Deal.Seats, " ", seatHash)
	cells["deck_seed"], cells["cards"] = deckSeed.String(), names(cards)
	cells["hole_cards"], cells["board"] = join(hole, " / ", names), names(board)
	return cells, err
}

func addStep(cells map[string]string, step proof.Step, timeColumn, contextColumn string) {
	cells[timeColumn] = stamp(step)
	if step.Context != nil {
		cells[contextColumn] = step.Context.String()
	}
}

func stamp(step proof.Step) string { return step.Time.UTC().Format("2006-01-02T15:04:05.000Z") }

func names(cards []shuffle.Card) string { return join(cards, " ", shuffle.Card.String) }

func seatHash(hash shuffle.Hash) string {
	if hash == (shuffle.Hash{}) {
		return "none"
	}
	return hash.String()
}

func join[T any](items []T, separator string, text func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = text(item)
	}
	return strings.Join(parts, separator)
}

// asText keeps a spreadsheet from taking a name such as -a1 for a formula, or 007
// for a number. No name holds an apostrophe, so a program can drop it again.
func asText(name string) string {
	if name != "" && !unicode.IsLetter(rune(name[0])) {
		return "'" + name
	}
	return name
}
