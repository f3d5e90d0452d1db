package proof

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
)

// AnySeat asks RequireSeed to find the seat.
const AnySeat = -1

// A slip is something that the player mistyped or pasted in the wrong place. It accuses nobody.
type slip struct{ error }

// RequireSeed adds the check that the given seat gave playerSeed, or for
// AnySeat that exactly one did: a house that copied a seed to several seats
// could choose among them. It returns that seat, if there is one. A hand that
// is still waiting for its deal stays Open. A near miss, or one of the hand's
// own values given as a seed, makes the result Unreadable.
func (r *Result) RequireSeed(playerSeed string, seat int) (found int, ok bool) {
	const check = "your seed is in the deal"
	h := &r.Hand
	if r.Verdict == Invalid || r.Unreadable || h.Commit == nil {
		return 0, false
	}
	givers := h.givers(playerSeed, seat)
	if len(givers) == 0 {
		if err := h.slip(playerSeed, seat); err != nil {
			return 0, r.record(check, Undecided, slip{err})
		}
	}
	var err error
	switch {
	case !begun(h):
		return 0, false
	case len(givers) == 1:
		found = givers[0]
	case !dealt(h):
		err = errors.New("the hand closed without a deal, so no seat gave that seed")
	case len(givers) > 1:
		err = fmt.Errorf("seats %v all gave that seed, so it does not show which was yours; name your seat", givers)
	case seat != AnySeat:
		err = fmt.Errorf("seat %d did not give that seed; seats count from 0, and spaces and case matter", seat)
	default:
		err = errors.New("no seat gave that seed; spaces and case matter")
	}
	return found, r.record(check, Invalid, err)
}

func (h *Hand) givers(playerSeed string, seat int) (seats []int) {
	if !dealt(h) {
		return nil
	}
	want := shuffle.SeatHash(h.Commit.SeedHash, playerSeed)
	for i, hash := range h.Deal.Seats {
		if hash == want && (seat == AnySeat || seat == i) {
			seats = append(seats, i)
		}
	}
	return seats
}

// slip explains a seed that no seat gave, if the player's own slip can.
func (h *Hand) slip(typed string, seat int) error {
	for _, near := range nearMisses(typed) {
		if seats := h.givers(near.seed, seat); len(seats) > 0 {
			return fmt.Errorf("that is nearly the seed of seat %d, which differs in %s: %+q, not %+q; "+
				"a seed counts byte for byte, so give it exactly as you sent it; if you just did, the game changed it",
				seats[0], near.how, near.seed, typed)
		}
	}
	pasted, err := shuffle.ParseHex(typed)
	if err != nil || pasted == (shuffle.Hash{}) {
		return nil //nolint:nilerr // text that is not hex is no slip
	}
	deckSeed, _ := h.DeckSeed()
	var name string
	switch hashed := shuffle.Seed(pasted).Hash(); {
	case pasted == h.Commit.SeedHash:
		name = "the hand's seed hash"
	case hashed == h.Commit.SeedHash:
		name = "the hand's server seed"
	case pasted == h.Commit.PrevHash || hashed == h.Commit.PrevHash:
		name = "the previous hand's seed or its hash"
	case shuffle.Seed(pasted) == deckSeed:
		name = "the hand's deck seed"
	case dealt(h) && slices.Contains(h.Deal.Seats, pasted):
		name = "a seat's hash"
	default:
		return nil
	}
	return fmt.Errorf("that is %s, not a player's seed; give the text that you sent before the deal", name)
}

type nearMiss struct{ seed, how string }

// nearMisses lists what a player may have sent, if a keyboard or a clipboard has since made it into typed.
func nearMisses(typed string) (misses []nearMiss) {
	bare := strings.TrimFunc(typed, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
	for _, padded := range []string{bare, bare + " ", " " + bare, bare + "\n", bare + "\r\n"} {
		misses = append(misses, nearMiss{padded, "the space at its ends"})
	}
	for _, form := range []norm.Form{norm.NFC, norm.NFD, norm.NFKC} {
		misses = append(misses,
			nearMiss{form.String(typed), "its Unicode form"},
			nearMiss{form.String(bare), "its Unicode form and the space at its ends"},
			nearMiss{form.String(bare) + " ", "its Unicode form and the space at its ends"})
	}
	plain := strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, "–", "-", "—", "-")
	return append(misses, nearMiss{plain.Replace(bare), "its quotes or dashes"})
}

// RequireSeed adds the check that exactly one seat disclosed seed, which is the given one unless that is AnySeat. It
// returns that seat. Only with RequireCommit does it show a fair cut. A hand that was given up before its deal becomes
// Undecided, since any rival can cause that. One of the hand's public values given as a seed makes it Unreadable.
func (r *FaceDownResult) RequireSeed(seed shuffle.Seed, seat int) (found int, ok bool) {
	h := &r.Hand
	if r.Verdict == Invalid || r.Unreadable || h.Commit == nil {
		return 0, false
	}
	check, failure := "your seed cut the deck", Invalid
	var err error
	switch seats, name := h.pledgers(seed), h.nameOf(shuffle.Hash(seed)); {
	case len(seats) == 0 && name != "":
		err = slip{fmt.Errorf("that is %s, not a player's seed; give the seed that you disclosed", name)}
	case len(seats) == 0:
		err = errors.New("no seat pledged that seed")
	case len(seats) > 1:
		err = fmt.Errorf("seats %v all pledged that seed, so a ticket was copied", seats)
	case seat != AnySeat && seat != seats[0]:
		err = fmt.Errorf("seat %d pledged that seed, not seat %d; seats count from 0", seats[0], seat)
	case h.Deal != nil:
		found = seats[0]
	case h.Close == nil:
		found, check = seats[0], "your seed is pledged"
	default:
		failure = Undecided
		err = fmt.Errorf("seat %d pledged that seed, but the hand was given up without a deal", seats[0])
	}
	return found, r.record(check, failure, err)
}

// RequireCommit adds the check that the hand's commit has the given id. A house that has seen a seed could otherwise
// lock a new deck to suit it. The id of a later step makes the result Unreadable. Call it before RequireSeed: that
// house could also put the seed where it looks like the player's slip.
func (r *FaceDownResult) RequireCommit(id shuffle.Hash) (ok bool) {
	if r.Verdict == Invalid || r.Unreadable || r.Hand.Commit == nil {
		return false
	}
	err := require(id == r.Hand.Steps[0].ID, "the hand's commit is not the one for which you disclosed your seed")
	// Only ids count as a slip. A house could put the true id in any value that it chooses, to soften the verdict.
	if slices.ContainsFunc(r.Hand.Steps[1:], func(step FaceDownStep) bool { return step.ID == id }) {
		err = slip{errors.New("that is the id of a later step of the hand; give the id of the commit")}
	}
	return r.record("this is the commit that you disclosed your seed for", Invalid, err)
}

func (h *FaceDownHand) pledgers(seed shuffle.Seed) (seats []int) {
	pledge := facedown.Pledge(seed)
	for i, ticket := range h.Commit.Seats {
		if ticket.Pledge != nil && *ticket.Pledge == pledge {
			seats = append(seats, i)
		}
	}
	return seats
}

// nameOf says which of the hand's public values this is, if any.
func (h *FaceDownHand) nameOf(value shuffle.Hash) string {
	for _, step := range h.Steps {
		if value == step.ID {
			return "the id of one of the hand's records"
		}
	}
	for _, ticket := range h.Commit.Seats {
		if ticket.Pledge != nil && value == *ticket.Pledge || ticket.Key != nil && facedown.Key(value) == *ticket.Key {
			return "a seat's pledge or key"
		}
	}
	if value == h.Commit.LocksHash {
		return "the hash of the locks"
	}
	return ""
}
