package player

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A judge goes through a hand from its start, and holds each step to the history and the game's rules. What it finds
// is not stored, since some of it clears when more comes.
type judge struct {
	*hand
	rules    Rules
	lines    []string
	point    Point // after the steps that it has been through
	step     int   // the one that it is at
	findings []Finding
}

// judge returns the findings, and whether the hand now waits for a line of history.
func (h *hand) judge(rules Rules) (findings []Finding, waits bool) {
	j := &judge{hand: h, rules: rules, lines: h.lines(), point: Point{Terms: h.Terms, FaceUp: map[int]string{}}}
	j.actions()
	j.outcome()
	waits = h.records.Deal != nil && j.steps() && j.end()
	return j.findings, waits
}

func (j *judge) find(code, format string, args ...any) {
	finding := newFinding(code, fmt.Sprintf(format, args...))
	finding.step = j.step
	j.findings = append(j.findings, finding)
}

func (j *judge) actions() {
	for i, line := range j.lines {
		if IsAction(line, j.Terms.Seat) && j.Secrets != nil && j.Actions[i] != line {
			j.find(forgedAction, "Line %d of the history is in your name, but you did not send it then.", i+1)
			return
		}
	}
	for _, turn := range slices.Sorted(maps.Keys(j.Actions)) {
		passed := turn < len(j.lines) && j.lines[turn] != j.Actions[turn]
		if passed || turn >= len(j.lines) && j.records.Close != nil && j.Fed == len(j.records.Steps) {
			j.find(droppedAction, "An action of yours never reached the history, where it was due as line %d.", turn+1)
		}
	}
}

func (j *judge) outcome() {
	end := j.records.Close
	if end == nil || end.Outcome == proof.Played {
		return
	}
	if j.Disclosed || j.records.Deal != nil {
		j.find(givenUp, "The hand was given up after you had cut or been dealt in, with the reason %q.", end.Reason)
	}
	if j.Disclosed && slices.Contains(end.Missing, j.Terms.Seat) {
		j.find(namedMissing, "You are named as having kept your seed back, although you disclosed it.")
	}
}

// steps reports whether the deal and all the draws hold, and their cards have come.
func (j *judge) steps() bool {
	whole := true
	for i, step := range j.records.Steps {
		j.step = i
		if draw, ok := step.Record.(*proof.Draw); ok && !j.draw(draw, i < j.Fed) {
			return false
		}
		faceUp := facedown.FaceUp(step.Moves)
		if i >= j.Fed && len(step.Moves) > 0 {
			j.find(unseen, "The public log has steps that you were not shown, so they are not fully checked.")
			return false
		}
		if !j.knows(faceUp) {
			j.find(unopened, "A card that was turned face up has not reached you.")
			return false
		}
		if whole && j.Secrets != nil && !j.knows(facedown.DealtTo(step.Moves, j.Terms.Seat)) {
			j.find(unopened, "A card that was dealt to you has not reached you.")
			whole = false
		}
		for _, position := range faceUp {
			j.point.FaceUp[position] = j.name(position)
		}
	}
	return whole
}

func (j *judge) draw(draw *proof.Draw, fed bool) bool {
	if !j.advance(draw.Context) {
		if fed {
			j.find(wrongHistory, "Draw %d was not taken on the history that you saw.", draw.Number)
		} else {
			j.find(unseen, "The public log has draw %d, on a history that you were not shown.", draw.Number)
		}
		return false
	}
	due, ok := j.due()
	if !ok {
		return false
	}
	for i, move := range draw.Moves {
		if i >= len(due.Moves) || !sameMove(move, due.Moves[i]) {
			j.uncalledFor(draw.Number, move)
			return false
		}
	}
	j.point.Moves = append(j.point.Moves, draw.Moves...)
	return true
}

// advance moves on to the point of the history that a context is the hash of.
func (j *judge) advance(context *shuffle.Hash) bool {
	hash := sha256.New()
	for n := 0; context != nil; n++ {
		if n >= len(j.point.History) && shuffle.Hash(hash.Sum(nil)) == *context {
			j.point.History = j.lines[:n]
			return true
		}
		if n == len(j.lines) {
			break
		}
		hash.Write([]byte(j.lines[n] + "\n"))
	}
	return false
}

func (j *judge) due() (Due, bool) {
	point := Point{j.Terms, slices.Clone(j.point.History), slices.Clone(j.point.Moves), maps.Clone(j.point.FaceUp)}
	due, err := j.rules(point)
	if err != nil {
		j.find(illegalLine, "The history breaks the game's rules: %v.", err)
	}
	return due, err == nil
}

func sameMove(taken, due facedown.Move) bool {
	return taken.Kind == due.Kind && taken.Count == due.Count &&
		(taken.Kind != facedown.Show || taken.First == due.First) &&
		(taken.Kind != facedown.Down || taken.Seat == due.Seat)
}

func (j *judge) uncalledFor(draw int, move facedown.Move) {
	shown := func(position int) bool { return position >= move.First && position < move.First+move.Count }
	switch {
	case move.Kind != facedown.Show:
		j.find(earlyCard, "Draw %d took cards from the deck that the game did not call for then.", draw)
	case slices.ContainsFunc(facedown.DealtTo(j.moves(), j.Terms.Seat), shown):
		j.find(peek, "Draw %d turned your cards face up, although the game did not call for it.", draw)
	default:
		j.find(exposedHand, "Draw %d turned cards face up, although the game did not call for it.", draw)
	}
}

// end judges the history after the last draw, and the close. It reports whether the hand waits for a line.
func (j *judge) end() (waits bool) {
	end, fed := j.records.Close, j.Fed == len(j.records.Steps)
	played := end != nil && end.Outcome == proof.Played
	// An operator's void has no context.
	if (played || end != nil && end.Context != nil) && !hashes(end.Context, j.History) {
		if fed {
			j.find(wrongHistory, "The hand was closed on another history than the one that you saw.")
		} else {
			j.find(unseen, "The public log has the hand's close, on a history that you were not shown.")
		}
		return false
	}
	j.point.History = j.lines
	due, ok := j.due()
	if ok && played && !due.Over {
		j.find(illegalLine, "The hand was closed as played before it was over.")
	}
	return ok && end == nil && !due.Over && len(due.Moves) == 0
}

// moves returns those of the deal and of every draw.
func (h *hand) moves() (moves []facedown.Move) {
	for _, step := range h.records.Steps {
		moves = append(moves, step.Moves...)
	}
	return moves
}
