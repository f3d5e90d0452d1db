package proof

import (
	"strings"

	"github.com/cutcard/cutcard/shuffle/facedown"
)

// A FaceDownFile is the hand file of a face-down hand. Only Commit is required.
type FaceDownFile struct {
	Commit  *Receipt           `json:"commit,omitzero"`
	Steps   []string           `json:"steps,omitempty"` // the records after the commit
	Proof   string             `json:"proof,omitempty"` // of the last step, whose after lines vouch for the rest
	Locks   facedown.Locks     `json:"locks,omitzero"`
	Cards   []facedown.Opening `json:"cards,omitempty"`
	History *string            `json:"history,omitzero"` // an empty history is checked, and a nil one is not
	Anchor  *Anchor            `json:"anchor,omitzero"`
}

// IsFaceDown reports whether the file is of a face-down hand. Then read its text again with ParseFaceDownFile,
// since Verify leaves it undecided.
func (f HandFile) IsFaceDown() bool {
	return f.Commit != nil && strings.HasPrefix(strings.TrimSpace(f.Commit.Record), "cutcard/v2")
}

// ParseFaceDownFile reads the file of a face-down hand, as ParseHandFile reads one of version 1.
func ParseFaceDownFile(text []byte) (FaceDownFile, error) {
	var file FaceDownFile
	if err := parseFile(text, &file, &file.Commit); err != nil {
		return FaceDownFile{}, err
	}
	return file, nil
}
