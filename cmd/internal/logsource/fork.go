package logsource

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/shuffle/proof"
)

// A Head is a checkpoint whose signature by a trusted log has been checked.
type Head struct {
	proof.Checkpoint
	Signed    string
	Witnessed bool
}

// OpenHead checks a signed checkpoint.
func OpenHead(trust *proof.Trust, signed string) (Head, error) {
	checkpoint, witnessed, err := trust.OpenCheckpoint(signed)
	if err != nil {
		return Head{}, err
	}
	return Head{checkpoint, signed, witnessed}, nil
}

// Head returns the log's latest checkpoint.
func (l *Log) Head(trust *proof.Trust) (Head, error) {
	signed, _, err := l.Checkpoint()
	if err != nil {
		return Head{}, err
	}
	return OpenHead(trust, signed)
}

// Bare returns the checkpoint with the log's signature alone.
func (h Head) Bare() string {
	text, signatures, _ := strings.Cut(h.Signed, "\n\n")
	bare := text + "\n\n"
	for line := range strings.Lines(signatures) {
		if strings.HasPrefix(line, "— "+h.Origin+" ") {
			bare += line
		}
	}
	return bare
}

// A Fork is the evidence that one key signed two histories. Proof shows that
// the first entries of Larger hash to Root, where Smaller signs another root.
type Fork struct {
	Version int            `json:"version"`
	Smaller string         `json:"smaller"`
	Larger  string         `json:"larger"`
	Root    tlog.Hash      `json:"root,omitzero"`
	Proof   tlog.TreeProof `json:"proof,omitzero"` // an RFC 6962 consistency proof

	sizes [2]int64
}

// Suspect keeps two checkpoints that could not be compared. It has no Root, and proves nothing.
func Suspect(smaller, larger Head) *Fork {
	return &Fork{Version: 1, Smaller: smaller.Signed, Larger: larger.Signed, sizes: [2]int64{smaller.Size, larger.Size}}
}

// Proven is false for a mere Suspect.
func (f *Fork) Proven() bool { return f.Root != tlog.Hash{} }

func (f *Fork) Error() string {
	return fmt.Sprintf("the log has forked: its key signed checkpoints of %d and %d entries that cannot both be true",
		f.sizes[0], f.sizes[1])
}

// File returns the evidence as it is saved.
func (f *Fork) File() ([]byte, error) {
	text, err := json.Marshal(f, jsontext.WithIndent("  "))
	return proof.ASCIIJSON(text), err
}

// Consistent checks that one of two checkpoints extends the other, by the hash
// tiles of the larger. The error is a *Fork only if the signatures prove one,
// so wrong or missing tiles accuse nobody.
func Consistent(read proof.TileReader, a, b Head) error {
	if a.Size > b.Size {
		a, b = b, a
	}
	return NewTree(read, b.Size).Consistent(a, b)
}

// Consistent is the function of that name, for a b of the tree's size and an a that is no larger.
func (t *Tree) Consistent(a, b Head) error {
	if a.Size == 0 {
		return nil
	}
	if a.Origin != b.Origin {
		return fmt.Errorf("the checkpoints are of two logs, %s and %s", a.Origin, b.Origin)
	}
	fork := Suspect(a, b)
	fork.Root = b.Root
	if a.Size < b.Size {
		var err error
		if fork.Root, err = tlog.TreeHash(a.Size, t); err != nil {
			return err
		}
		if fork.Proof, err = tlog.ProveTree(b.Size, a.Size, t); err != nil {
			return err
		}
		if tlog.CheckTree(fork.Proof, b.Size, b.Root, a.Size, fork.Root) != nil {
			return fmt.Errorf("the hash tiles are not those of the checkpoint of %d entries", b.Size)
		}
	}
	if fork.Root != a.Root {
		return fork
	}
	return nil
}
