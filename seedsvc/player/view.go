package player

import (
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A View is a hand as the player may show it. Every card in it is checked.
type View struct {
	Terms   Terms
	History []string       // without line feeds
	Mine    []string       // the player's cards, in the order dealt
	Board   []string       // the cards that were dealt face up, in order
	Cards   map[int]string // every card that the player may see, by position
	Outcome proof.Outcome  // empty until the hand is closed

	// Seed is set by Follow while the hand waits for it, if the commit passed every check. Send it to the game server.
	Seed *shuffle.Seed
	// MayAct says that all holds so far and that no card is due. Whose turn it is, is the game's to say.
	MayAct bool

	Findings []Finding

	wantsSeed bool
}

func (n *notebook) view(h *hand) View {
	found, waits := h.judge(n.config.Rules)
	v := View{Terms: h.Terms, History: h.lines(), Cards: map[int]string{}, Findings: slices.Concat(h.Findings, found)}
	for _, move := range h.moves() {
		for position := move.First; position < move.First+move.Count; position++ {
			name := h.name(position)
			if name == "" {
				continue
			}
			if v.Cards[position] = name; move.Kind == facedown.Up {
				v.Board = append(v.Board, name)
			} else if move.Kind == facedown.Down && move.Seat == h.Terms.Seat {
				v.Mine = append(v.Mine, name)
			}
		}
	}
	if end := h.records.Close; end != nil {
		v.Outcome = end.Outcome
	} else if n.overdue(h) {
		v.Findings = append(v.Findings, newFinding(unclosed, "You have not been shown the end of this hand."))
	}
	if h.Unpublished {
		v.Findings = append(v.Findings, newFinding(unpublished, "The end of this hand is not in the public log."))
	}
	if h.Skipped {
		v.Findings = append(v.Findings, newFinding(skipped, "You were shown nothing of the hand before this one."))
	}
	safe := !slices.ContainsFunc(v.Findings, Finding.stopsPlay) && !n.mustHaveClosed(h)
	v.MayAct, v.wantsSeed = safe && waits, safe && h.Cuts && len(h.records.Steps) == 1
	return v
}

// mustHaveClosed holds since the appliance commits a hand only once the one two before it has closed.
func (n *notebook) mustHaveClosed(h *hand) bool { return n.Latest >= h.Terms.Hand+2 }

// overdue reports whether the player should have seen the hand's close by now.
func (n *notebook) overdue(h *hand) bool {
	return n.mustHaveClosed(h) || !n.Seated || time.Since(h.Heard) > patience
}

var actionLine = regexp.MustCompile(`^seat ([0-9]+) .* #[0-9a-f]{32}$`)

// IsAction reports whether a line of the history has the form that Act gives a seat's own. That seat's client
// reports such a line if it did not make it.
func IsAction(line string, seat int) bool {
	match := actionLine.FindStringSubmatch(line)
	return match != nil && match[1] == strconv.Itoa(seat)
}

// Act turns the player's answer to a view, such as "raises to 60", into a line for the history. The line ends in a
// fresh nonce, so that no card can be drawn on it beforehand, and it is stored before Act returns. The same answer to
// the same view gives the same line.
//
// Send it with len(seen.History). The game server must add it only while the history has just that many lines.
func (p *Player) Act(seen View, action string) (line string, err error) {
	breaksLine := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }
	if action == "" || len(action) > 256 || !utf8.ValidString(action) || strings.ContainsFunc(action, breaksLine) {
		return "", errors.New("an action is 1 to 256 bytes of UTF-8 on one line")
	}
	err = p.update(func(n *notebook) error {
		h, err := n.hand(seen.Terms.Hand)
		if err != nil {
			return err
		}
		turn, text := len(seen.History), fmt.Sprintf("seat %d %s #", h.Terms.Seat, action)
		var nonce [16]byte
		if line = h.Actions[turn]; line != "" && line[:len(line)-2*len(nonce)] == text {
			return nil
		}
		switch now := n.view(h); {
		case line != "":
			return errors.New("the player has already answered at this point of the hand")
		case !now.MayAct:
			return errors.New("it is not safe to act now; see the view's findings")
		case !slices.Equal(now.History, seen.History):
			return errors.New("the hand has moved on since the player saw it")
		}
		rand.Read(nonce[:])
		if line = fmt.Sprintf("%s%x", text, nonce); h.Actions == nil {
			h.Actions = map[int]string{}
		}
		h.Actions[turn] = line
		return n.save(h)
	})
	if err != nil {
		return "", err
	}
	return line, nil
}
