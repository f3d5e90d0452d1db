package proof

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"
)

// A Receipt is a record and the proof that it is in the log.
type Receipt struct {
	Record string `json:"record"`
	Proof  string `json:"proof"`
}

// A HandFile holds the receipts of the steps that a hand has taken.
type HandFile struct {
	Commit *Receipt `json:"commit,omitzero"`
	Deal   *Receipt `json:"deal,omitzero"`
	Reveal *Receipt `json:"reveal,omitzero"`
	Anchor *Anchor  `json:"anchor,omitzero"`
}

// An Anchor names the transaction that put a hand's commitment on a chain.
// It is judged apart, and never changes a hand's verdict.
type Anchor struct {
	ChainID uint64 `json:"chain_id"`
	Tx      string `json:"tx"`
	Proof   string `json:"proof"` // of the commit, under the anchored checkpoint
}

// ParseHandFile reads a hand file. An error means that the file cannot be
// read, which is no accusation. A malformed anchor is read as an empty one.
func ParseHandFile(text []byte) (HandFile, error) {
	var file HandFile
	if err := parseFile(text, &file, &file.Commit); err != nil {
		return HandFile{}, err
	}
	return file, nil
}

// parseFile reads a hand file of either version, whose commit ends up in *commit.
func parseFile(text []byte, file any, commit **Receipt) error {
	text, err := savedText(text, MaxHandFileSize)
	if err != nil {
		return err
	}
	if !utf8.Valid(text) {
		return damaged("it", "is not UTF-8")
	}
	if err := json.Unmarshal(text, file, lenientAnchor); err != nil {
		return fmt.Errorf("it is not a hand file in JSON: %s", explainJSON(text, err))
	}
	if *commit == nil || **commit == (Receipt{}) {
		return errNoCommit
	}
	return nil
}

// explainJSON puts the parser's error in words for a player.
func explainJSON(text []byte, err error) string {
	text = bytes.TrimSpace(text)
	if form, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Sprintf("the value at %.80q has the wrong form", cmp.Or(form.JSONPointer, "/"))
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case len(text) == 0:
		return "it is empty"
	case text[0] == '<':
		return "it is a web page; save the file itself"
	case text[0] != '{' || !ok:
		return "it does not begin with {"
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "it is cut short; fetch it again"
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Sprintf("it has the member %.80q twice", syntax.JSONPointer)
	}
	return fmt.Sprintf("it is broken at byte %d, as when a program changes quotes or spaces, or wraps lines; "+
		"fetch it again", syntax.ByteOffset+1)
}

var errNoCommit = errors.New(`it has no commit: a hand file looks like {"commit": {"record": …, "proof": …}, …}`)

var lenientAnchor = json.WithUnmarshalers(json.UnmarshalFromFunc(func(in *jsontext.Decoder, anchor *Anchor) error {
	value, err := in.ReadValue()
	if err == nil && json.Unmarshal(value, anchor) != nil {
		*anchor = Anchor{}
	}
	return err
}))

// A Position is where a verified record stands in a log.
type Position struct {
	Index      int64
	Checkpoint Checkpoint
	Witnessed  bool // the checkpoint meets the trust file's quorum
}

// Locate checks that a trusted log holds the receipt's record, whatever that says.
func (t *Trust) Locate(r Receipt) (Position, error) {
	at, err := t.prove(r)
	if err != nil {
		return Position{}, cmp.Or(t.receiptDamage(r), err)
	}
	return at, nil
}

func (t *Trust) prove(r Receipt) (Position, error) {
	proof, err := ParseProof(r.Proof)
	if err != nil {
		return Position{}, err
	}
	checkpoint, witnessed, err := t.OpenCheckpoint(proof.Checkpoint)
	if err != nil {
		return Position{}, err
	}
	leaf := tlog.RecordHash([]byte(r.Record))
	if tlog.CheckRecord(proof.Path, checkpoint.Size, checkpoint.Root, proof.Index, leaf) != nil {
		return Position{}, fmt.Errorf(
			"the record is not entry %d of the signed log: it or its proof was changed", proof.Index)
	}
	return Position{proof.Index, checkpoint, witnessed}, nil
}
