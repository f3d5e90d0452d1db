// Package evidence judges a file as a player brings it: a hand file of either version, perhaps with the notes of the
// player's guard. It is what `cutcard verify` and the verifier page share, so that both say the same.
package evidence

import (
	"errors"
	"fmt"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A Case is one judged file. Exactly one of Revealed and FaceDown is set.
type Case struct {
	Revealed *proof.Result // a hand of version 1
	FaceDown *proof.FaceDownResult

	// File has the receipts of version 1, and the commit and anchor of either version.
	File proof.HandFile
	// Notes is the comparison with the player's own notes, if the file has any. It never changes the verdict.
	Notes *Notes
	// Seat is the player's seat, if Require found it or the notes' own seed or ticket is there.
	Seat *int

	hasLocks, seedChecked, commitChecked bool
	gap                                  *proof.Link // a step that the file lacks, and a refused receipt follows
}

// Judge reads and verifies a file. An error means that the file is unreadable, which is no accusation.
func Judge(trust *proof.Trust, text []byte) (*Case, error) {
	file, err := proof.ParseHandFile(text)
	if err != nil {
		return nil, err
	}
	c := &Case{File: file}
	if file.IsFaceDown() {
		faceDown, err := proof.ParseFaceDownFile(text)
		if err != nil {
			return nil, err
		}
		c.FaceDown, c.hasLocks = trust.VerifyFaceDown(faceDown), faceDown.Locks != nil
	} else {
		c.Revealed = trust.Verify(file)
	}
	if err := c.unreadable(); err != nil {
		return nil, err
	}
	player, err := readNotes(text)
	if err != nil {
		return nil, err
	}
	if player != nil {
		c.compareNotes(trust, *player)
	}
	return c, nil
}

// Verdict returns the judgement of the signed records, why it is not a pass, and the checks that led to it.
func (c *Case) Verdict() (verdict proof.Verdict, problem string, checks []proof.Check) {
	if c.FaceDown != nil {
		return c.FaceDown.Verdict, c.FaceDown.Problem, c.FaceDown.Checks
	}
	return c.Revealed.Verdict, c.Revealed.Problem, c.Revealed.Checks
}

func (c *Case) unreadable() error {
	if c.FaceDown != nil && c.FaceDown.Unreadable || c.Revealed != nil && c.Revealed.Unreadable {
		_, problem, _ := c.Verdict()
		return errors.New(problem)
	}
	return nil
}

// A Claim is what a player types about their part in a hand. Any of it may be left out.
type Claim struct {
	Seed   string // text for version 1, and hex for a face-down hand
	Seat   *int   // the seat that gave Seed
	Commit string // in hex, the id of the face-down commit for which Seed was disclosed
}

// Require adds the checks that a claim calls for, which may change the verdict. An error means that the claim is
// mistyped, which is no accusation, and says how.
func (c *Case) Require(claim Claim) error {
	seat := proof.AnySeat
	if claim.Seat != nil {
		seat = *claim.Seat
	}
	if c.FaceDown != nil {
		return c.requireFaceDown(claim, seat)
	}
	if claim.Commit != "" {
		return errors.New("a commit's id is for face-down hands, and this hand is not one")
	}
	if claim.Seed == "" {
		return nil
	}
	if found, ok := c.Revealed.RequireSeed(claim.Seed, seat); ok {
		c.Seat = &found
	}
	return c.unreadable()
}

func (c *Case) requireFaceDown(claim Claim, seat int) error {
	seed, err := shuffle.ParseHex(claim.Seed)
	if err != nil && claim.Seed != "" {
		return fmt.Errorf("the seed of a face-down hand is in hex: %w", err)
	}
	id, err := shuffle.ParseHex(claim.Commit)
	if err != nil && claim.Commit != "" {
		return fmt.Errorf("the commit's id: %w", err)
	}
	// No house can bring either about, since it cannot choose a record's id.
	if steps := c.FaceDown.Hand.Steps; claim.Seed != "" && claim.Commit != "" &&
		(seed == id || len(steps) > 0 && seed == steps[0].ID) {
		return errors.New("the seed and the commit's id are swapped, or one of them is given as both")
	}
	if claim.Commit != "" {
		c.commitChecked = c.FaceDown.RequireCommit(id)
	}
	if claim.Seed != "" {
		found, ok := c.FaceDown.RequireSeed(shuffle.Seed(seed), seat)
		if c.seedChecked = ok; ok {
			c.Seat = &found
		}
	}
	return c.unreadable()
}
