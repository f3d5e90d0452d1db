package proof

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/tlog"
)

const (
	proofLine    = "c2sp.org/tlog-proof@v1"
	maxPathNodes = 63
)

// A Checkpoint is a log's head (c2sp.org/tlog-checkpoint).
type Checkpoint struct {
	Origin string
	Size   int64
	Root   tlog.Hash
}

// Text returns what the log's key signs.
func (c Checkpoint) Text() string { return fmt.Sprintf("%s\n%d\n%s\n", c.Origin, c.Size, c.Root) }

// ParseCheckpoint reads a signed checkpoint and checks only its form.
// Trust.OpenCheckpoint also checks its signatures.
func ParseCheckpoint(signed string) (Checkpoint, error) {
	c, err := parseCheckpoint(signed)
	if err != nil {
		return Checkpoint{}, explainCheckpoint(signed, err)
	}
	return c, nil
}

func explainCheckpoint(signed string, err error) error {
	switch text := strings.TrimSpace(signed); {
	case strings.HasPrefix(text, "<"):
		return errors.New("it is a web page, not a checkpoint; is the address right, or does the site want a login?")
	case !strings.Contains(text, "\n\n") && !strings.Contains(text, "\r"):
		return err // it is some other text, or is cut short
	}
	return cmp.Or(checkpointDamage(signed), err)
}

func parseCheckpoint(signed string) (Checkpoint, error) {
	if strings.Contains(signed, "\r") {
		return Checkpoint{}, errCarriageReturn
	}
	text, signatures, _ := strings.Cut(signed, "\n\n")
	c, err := parseCheckpointText(text)
	if err != nil {
		return Checkpoint{}, err
	}
	if !strings.HasSuffix(signatures, "\n") {
		return Checkpoint{}, errors.New("the checkpoint does not end with a signature and a line feed")
	}
	for line := range strings.SplitSeq(strings.TrimSuffix(signatures, "\n"), "\n") {
		parts := strings.Split(line, " ")
		if len(parts) != 3 || parts[0] != "—" || !canonicalBase64(parts[2]) {
			return Checkpoint{}, errors.New("a signature line is not an em dash, a name and canonical base64")
		}
	}
	return c, nil
}

func parseCheckpointText(text string) (Checkpoint, error) {
	lines := strings.SplitN(text, "\n", 4)
	if len(lines) != 3 {
		return Checkpoint{}, errors.New("a checkpoint is three lines, an empty line and signatures")
	}
	if err := CheckOrigin(lines[0]); err != nil {
		return Checkpoint{}, err
	}
	size, ok := parseDecimal(lines[1])
	if !ok {
		return Checkpoint{}, errors.New("the checkpoint's size is not a decimal number without leading zeros")
	}
	root, ok := parseNode(lines[2])
	if !ok {
		return Checkpoint{}, errors.New("the checkpoint's root is not a hash in canonical base64")
	}
	return Checkpoint{Origin: lines[0], Size: size, Root: root}, nil
}

// A Proof places a record under a signed checkpoint (c2sp.org/tlog-proof).
type Proof struct {
	Index      int64
	Path       tlog.RecordProof
	Checkpoint string // with its signatures
}

// String returns the proof's one encoding.
func (p Proof) String() string {
	return string(p.Append(make([]byte, 0, 64+45*len(p.Path)+len(p.Checkpoint))))
}

// Append appends the proof's one encoding to b.
func (p Proof) Append(b []byte) []byte {
	b = strconv.AppendInt(append(b, proofLine+"\nindex "...), p.Index, 10)
	for i := range p.Path {
		b = base64.StdEncoding.AppendEncode(append(b, '\n'), p.Path[i][:])
	}
	return append(append(b, "\n\n"...), p.Checkpoint...)
}

// ParseProof reads a proof up to its checkpoint, and drops any extra line.
// It verifies nothing.
func ParseProof(text string) (Proof, error) {
	if strings.Contains(text, "\r") {
		return Proof{}, errCarriageReturn
	}
	head, checkpoint, _ := strings.Cut(text, "\n\n")
	lines := strings.SplitN(head, "\n", maxPathNodes+4)
	if len(lines) < 2 || lines[0] != proofLine {
		return Proof{}, errors.New("the proof does not begin with " + proofLine + " and an index")
	}
	lines = lines[1:]
	if extra, ok := strings.CutPrefix(lines[0], "extra "); ok && len(lines) > 1 && canonicalBase64(extra) {
		lines = lines[1:]
	}
	digits, named := strings.CutPrefix(lines[0], "index ")
	index, ok := parseDecimal(digits)
	if !named || !ok {
		return Proof{}, errors.New("the proof's index line is missing, or not a decimal number without leading zeros")
	}
	path := make(tlog.RecordProof, len(lines)-1)
	for i, line := range lines[1:] {
		if path[i], ok = parseNode(line); !ok {
			return Proof{}, fmt.Errorf("hash %d of the proof is not in canonical base64", i+1)
		}
	}
	return Proof{Index: index, Path: path, Checkpoint: checkpoint}, nil
}

// The decoder skips CR and LF even when strict, so callers refuse them first.
var (
	strictBase64      = base64.StdEncoding.Strict()
	errCarriageReturn = errors.New("signed text has a carriage return: its line endings were changed")
)

func canonicalBase64(text string) bool {
	_, err := strictBase64.DecodeString(text)
	return err == nil
}

func parseNode(text string) (tlog.Hash, bool) {
	var decoded [tlog.HashSize + 1]byte
	if len(text) != strictBase64.EncodedLen(tlog.HashSize) {
		return tlog.Hash{}, false
	}
	n, err := strictBase64.Decode(decoded[:], []byte(text))
	return tlog.Hash(decoded[:tlog.HashSize]), err == nil && n == tlog.HashSize
}
