package attest

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cutcard/cutcard/shuffle/proof"
)

// MaxFileSize bounds each file. Evidence with a boot log of 4 MiB fits.
const MaxFileSize = 8 << 20

// A File is one of the package's formats: a JSON object whose "format" member
// names its kind and version.
type File interface {
	Identity | Challenge | Answer | Enrolment | Evidence | Policy
	format() string
}

func (Identity) format() string  { return "cutcard/v1 identity" }
func (Challenge) format() string { return "cutcard/v1 challenge" }
func (Answer) format() string    { return "cutcard/v1 answer" }
func (Enrolment) format() string { return "cutcard/v1 enrolment" }
func (Evidence) format() string  { return "cutcard/v1 evidence" }
func (Policy) format() string    { return "cutcard/v1 policy" }

type labelled[F any] struct {
	Format string `json:"format"`
	File   *F     `json:",embed"`
}

// Marshal returns the text of a file, in ASCII, so that no code page changes what the TPM signed.
func Marshal[F File](file *F) ([]byte, error) {
	text, err := json.Marshal(labelled[F]{(*file).format(), file}, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(proof.ASCIIJSON(text), '\n'), err
}

// Parse reads a file. It refuses unknown members, so that a slip in a policy
// cannot drop a check.
func Parse[F File](text []byte) (*F, error) {
	file := new(F)
	want := (*file).format()
	if len(text) > MaxFileSize {
		return nil, fmt.Errorf("a %q file is at most %d bytes", want, MaxFileSize)
	}
	var label labelled[struct{}]
	if err := json.Unmarshal(text, &label); err != nil {
		return nil, fmt.Errorf("not a %q file: %w", want, explainSyntax(text, err))
	}
	if label.Format != want {
		return nil, fmt.Errorf("its format is %.40q, not %q: it is the wrong file, or needs a newer version",
			label.Format, want)
	}
	if err := json.Unmarshal(text, &labelled[F]{File: file}, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("malformed %q file: %w", want, err)
	}
	return file, nil
}

// explainSyntax names the line, since a policy is edited by hand.
func explainSyntax(text []byte, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it is empty or cut short")
	case !ok:
		return err
	}
	line := 1 + bytes.Count(text[:min(syntax.ByteOffset, int64(len(text)))], []byte("\n"))
	return fmt.Errorf("its JSON is broken at line %d: %w", line, syntax.Err)
}
