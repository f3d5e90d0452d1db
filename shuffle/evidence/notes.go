package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Notes sets the player's own notes against the signed records. Nobody signed the notes: they are the player's word.
type Notes struct {
	Differences []Point `json:"differences"` // if the player is right, the house cheated or is broken
	Warnings    []Point `json:"warnings"`    // these could be lag, and accuse nobody
}

// A Point is one thing that the notes say. Its texts may quote the file, so show them as text.
type Point struct {
	Code    string `json:"code"`              // the guard's name for it, such as "peek"
	Says    string `json:"says"`              // the player's word
	Records string `json:"records,omitempty"` // what the signed records show about it, as checked here
}

// testimony is the "player" member of a guard's evidence.
type testimony struct {
	Seat     *int            `json:"seat"`
	Seed     string          `json:"seed"`
	Refused  []proof.Receipt `json:"refused"`
	Findings []finding       `json:"findings"`

	Shown map[int]string `json:"shown"` // version 1: card names by position

	Ticket  facedown.Ticket `json:"ticket"`
	Commit  *shuffle.Hash   `json:"commit"`
	Setup   *string         `json:"setup"`
	History *string         `json:"history"`
}

type finding struct {
	Code     string `json:"code"`
	Severity string `json:"severity"`
	Step     *int   `json:"step"` // an index of the file's steps, which leave out the commit
	Message  string `json:"message"`
}

// readNotes returns nil for a file without a guard's notes. A game may have a "player" member of its own, which is
// ignored. But a guard's notes that cannot be read must not pass, since they may hold a difference.
func readNotes(text []byte) (*testimony, error) {
	text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), text) // ParseHandFile has read it this way
	var file struct {
		Player *testimony `json:"player"`
	}
	err := json.Unmarshal(text, &file)
	if err == nil {
		return file.Player, nil
	}
	var loose struct {
		Player map[string]jsontext.Value `json:"player"`
	}
	_ = json.Unmarshal(text, &loose) // if that is no object, it is not a guard's
	if loose.Player["shown"] == nil && loose.Player["refused"] == nil && loose.Player["findings"] == nil {
		return nil, nil
	}
	at := jsontext.Pointer("/player")
	if form, ok := errors.AsType[*json.SemanticError](err); ok {
		at = form.JSONPointer
	}
	return nil, fmt.Errorf("the player's notes have the wrong form at %.80q; save them again from the game", at)
}

func (c *Case) compareNotes(trust *proof.Trust, player testimony) {
	c.Notes = &Notes{}
	switch {
	case c.Revealed != nil && c.Revealed.Hand.Commit != nil:
		c.compareRevealed(trust, player)
	case c.FaceDown != nil && c.FaceDown.Hand.Commit != nil:
		c.compareFaceDown(trust, player)
	default:
		c.warn("uncompared", "The notes were not compared.", "There is no proven commit to compare them with.")
		return
	}
	c.addFindings(player)
}

// addFindings passes on what the guard found, unless the comparison has found the same by itself.
func (c *Case) addFindings(player testimony) {
	own := slices.Concat(c.Notes.Differences, c.Notes.Warnings)
	for _, f := range player.Findings {
		if slices.ContainsFunc(own, func(p Point) bool { return p.Code == f.Code }) {
			continue
		}
		says := fmt.Sprintf("%.500s", cmp.Or(f.Message, f.Code))
		if f.Severity == "failure" {
			c.differ(f.Code, says, c.explain(f, player))
		} else {
			c.warn(f.Code, says, c.explain(f, player))
		}
	}
}

func (c *Case) differ(code, says, records string) {
	c.Notes.Differences = append(c.Notes.Differences, Point{code, says, records})
}

func (c *Case) warn(code, says, records string) {
	c.Notes.Warnings = append(c.Notes.Warnings, Point{code, says, records})
}

const refusedReceipt = "The player's client refused a receipt."
