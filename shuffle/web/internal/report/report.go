// Package report answers the page's questions with packages shuffle and proof.
// The page only displays the answers; src/engine.ts mirrors their types.
package report

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/evidence"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// The page's own verdicts, beside those of package proof.
const (
	unreadable proof.Verdict = "unreadable"
	unsigned   proof.Verdict = "unsigned" // cards from bare seeds, which nobody vouched for
)

// A cause picks a more exact headline than the verdict's own.
type cause string

const (
	hashAsSeed  cause = "hash"
	seedMissing cause = "seed"
	chainBroken cause = "chain"
	otherHand   cause = "other-hand"
	otherKey    cause = "other-key"
	slip        cause = "slip"
	mismatch    cause = "mismatch"
)

type report struct {
	Verdict proof.Verdict `json:"verdict"`
	Cause   cause         `json:"cause,omitzero"`
	Problem string        `json:"problem,omitzero"`
	Checks  []proof.Check `json:"checks"`
	Values  []value       `json:"values"`
	Hand    *hand         `json:"hand,omitzero"`
	Deck    *deck         `json:"deck,omitzero"`
	Seat    *int          `json:"seat,omitzero"` // the player's

	SeedFound bool            `json:"seedFound"`      // the seed that the player typed is that seat's
	Hints     []string        `json:"hints"`          // at what may be a slip
	Notes     *evidence.Notes `json:"notes,omitzero"` // the player's word, which never changes Verdict
	Replay    *replay         `json:"replay,omitzero"`
}

// A value is a seed, hash or position, for those who redo the sums.
type value struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

type deck struct {
	Game  shuffle.Game     `json:"game"`
	Cards []shuffle.Card   `json:"cards"`
	Seats [][]shuffle.Card `json:"seats"`
	Board []shuffle.Card   `json:"board"`
	Swaps []swap           `json:"swaps"` // swap k settles Cards[k]
}

type swap struct {
	I        int    `json:"i"`
	J        int    `json:"j"`
	Word     uint32 `json:"word"`
	Rejected int    `json:"rejected"`
}

// Answer returns the answer to the named question, in JSON. Any failure is a
// report with the verdict "unreadable".
func Answer(question string, params, file []byte) []byte {
	var answer any
	var err error
	switch question {
	case "hand":
		answer, err = ask(params, func(q handQuestion) any { return judgeHand(q, file) })
	case "seeds":
		answer, err = ask(params, func(q seedsQuestion) any { return dealSeeds(q) })
	case "link":
		answer, err = ask(params, readLink)
	case "trust":
		answer = readTrust(file)
	default:
		err = fmt.Errorf("there is no question %q", question)
	}
	if err != nil {
		answer = cannotRead("", "%v", err)
	}
	return encode(answer)
}

func ask[Q any](params []byte, answer func(Q) any) (any, error) {
	var question Q
	if err := json.Unmarshal(params, &question, json.RejectUnknownMembers(true)); err != nil {
		return nil, errors.New("a box has a broken character or number in it; type it again")
	}
	return answer(question), nil
}

func encode(answer any) []byte {
	text, err := json.Marshal(answer, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return encode(cannotRead("", "the answer could not be put into text"))
	}
	return text
}

func cannotRead(why cause, format string, args ...any) *report {
	problem := strings.ToValidUTF8(fmt.Sprintf(format, args...), "\ufffd")
	return &report{Verdict: unreadable, Cause: why, Problem: problem}
}

func (r *report) show(name string, text any) {
	r.Values = append(r.Values, value{name, fmt.Sprint(text)})
}

func (r *report) pass(name string) {
	r.Checks = append(r.Checks, proof.Check{Name: name, Verdict: proof.Valid})
}

func (r *report) fail(name string, why cause, problem string) *report {
	r.Verdict, r.Cause, r.Problem = proof.Invalid, why, problem
	r.Checks = append(r.Checks, proof.Check{Name: name, Verdict: proof.Invalid, Problem: problem})
	return r
}

func (r *report) showDeck(d deck, deckSeed shuffle.Seed) {
	for s := range shuffle.Swaps(deckSeed, len(d.Cards)) {
		d.Swaps = append(d.Swaps, swap(s))
	}
	r.Deck = &d
	r.show("Deck seed", deckSeed)
}

func (r *report) showSeats(seats []shuffle.Hash) {
	for i, hash := range seats {
		if hash != (shuffle.Hash{}) {
			r.show(fmt.Sprintf("Seat %d's seed hash", i), hash)
		}
	}
}

// typedHex reads a seed or hash as people paste it.
func typedHex(text string) (shuffle.Seed, error) {
	value, err := shuffle.ParseHex(text)
	return shuffle.Seed(value), err
}
