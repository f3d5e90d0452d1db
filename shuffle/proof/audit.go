package proof

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"golang.org/x/mod/sumdb/tlog"
)

// An Audit checks a whole log as it streams past. It keeps the open hands of
// each table, and without SeenBefore 16 bytes of each hand.
type Audit struct {
	// OnProgress, if set, is told how many entries have been read.
	OnProgress func(done, total int64)
	// OnHand, if set, is given each hand that closes with sound records. They
	// are not known to be in the signed tree until Advance has returned.
	OnHand func(Hand)
	// OnFaceDownHand is the same for face-down hands, which OnHand is never given.
	OnFaceDownHand func(FaceDownHand)
	// OnRecord, if set, is given each record that parses, in order and on the same terms.
	OnRecord func(index int64, record Record)
	// SeenBefore, if set from the start, takes over remembering the first half of each seed hash and locks line. It
	// reports whether the commit at index repeats one, or says no and leaves that to a later Accuse.
	SeenBefore func(commitment [16]byte, index int64) bool

	trust    *Trust
	head     Position // the latest checkpoint
	size     int64    // entries read
	signed   int64    // entries that are known to hash to a signed checkpoint
	frontier []tlog.Hash
	holed    bool // some leaf hash is unknown or wrong, so no root can be computed
	history  history
	findings findings
}

// A TileReader returns the file at a path that TilePath made. For one that is
// not there, its error is fs.ErrNotExist.
type TileReader func(path string) ([]byte, error)

// NewAudit starts an audit of a log that trust names.
func NewAudit(trust *Trust) *Audit {
	a := &Audit{trust: trust, findings: findings{count: map[Verdict]int{}}}
	a.history = history{
		findings: &a.findings, tables: map[string]*tableHistory{}, commitments: map[[16]byte]struct{}{},
	}
	return a
}

// Advance audits the entries up to a signed checkpoint. Call it again, with a
// checkpoint at least as large, to follow a growing log. What is wrong with the
// log goes into the report. An error means that the audit could not be done; it
// may be called again, and goes on where it stopped. Once entries have failed
// to hash to a checkpoint, no later one can make the audit valid.
func (a *Audit) Advance(signedCheckpoint string, read TileReader) error {
	checkpoint, witnessed, err := a.trust.OpenCheckpoint(signedCheckpoint)
	switch {
	case err != nil && a.trust.logSignedMalformed(signedCheckpoint):
		a.findings.add(Invalid, wholeLog, err)
		return nil // a finding, not a failure to audit
	case err != nil: // any mirror can make up a checkpoint
		a.findings.add(Undecided, wholeLog, err)
		return nil
	case a.head.Checkpoint.Origin != "" && checkpoint.Origin != a.head.Checkpoint.Origin:
		return fmt.Errorf("the checkpoint is of %s, not of %s", checkpoint.Origin, a.head.Checkpoint.Origin)
	case checkpoint.Size < a.size:
		return fmt.Errorf("the checkpoint has %d entries, fewer than the %d already audited", checkpoint.Size, a.size)
	}
	a.head = Position{Checkpoint: checkpoint, Witnessed: witnessed}
	a.history.onHand, a.history.onFaceDownHand, a.history.remember = a.OnHand, a.OnFaceDownHand, a.SeenBefore
	for a.size < checkpoint.Size {
		if err := a.readBundle(read); err != nil {
			return err
		}
		if a.OnProgress != nil {
			a.OnProgress(a.size, checkpoint.Size)
		}
	}
	if a.holed {
		return nil
	}
	if a.root() == checkpoint.Root {
		a.signed = a.size
		return nil
	}
	a.holed = true
	a.findings.add(Undecided, wholeLog, fmt.Errorf("the entries do not hash to the signed checkpoint's root: %s; "+
		"this copy is not the log that was signed, so fetch it again or from another source", a.findChanged(read)))
	return nil
}

// findChanged reads the unsigned bundles again, to name the first that disagrees with its hash tile.
func (a *Audit) findChanged(read TileReader) string {
	for n := a.signed / TileWidth; n*TileWidth < a.size; n++ {
		bundle := a.bundle(n)
		entries, _ := readEntries(read, bundle) // what cannot be read is not compared
		hashes, _ := readLeaves(read, bundle)
		for i := range min(len(entries), len(hashes)) {
			if tlog.RecordHash(entries[i]) != hashes[i] {
				return fmt.Sprintf("entry %d in %s disagrees with its hash tile",
					n*TileWidth+int64(i), TilePath(bundle))
			}
		}
	}
	return "the checkpoint and the files under tile/ do not belong together"
}

func (a *Audit) bundle(n int64) tlog.Tile {
	return tlog.Tile{H: TileHeight, L: BundleLevel, N: n, W: int(min(TileWidth, a.head.Checkpoint.Size-n*TileWidth))}
}

// Accuse adds a finding that the caller has made about an entry, such as in OnFaceDownHand with an escrow key. Like
// the audit's own, it makes the log invalid once a signed checkpoint is known to cover that entry.
func (a *Audit) Accuse(index int64, problem error) { a.findings.add(Invalid, index, problem) }

// readBundle audits the unread entries of the next bundle.
func (a *Audit) readBundle(read TileReader) error {
	tile := a.bundle(a.size / TileWidth)
	entries, err := readEntries(read, tile)
	if _, unusable := errors.AsType[unusableTile](err); unusable {
		return a.skipBundle(read, tile, err)
	}
	if err != nil {
		return err
	}
	for entry := range parseEntries(entries[a.size%TileWidth:]) {
		at := a.head
		at.Index = a.size
		a.history.add(entry, at)
		if a.OnRecord != nil && entry.err == nil {
			a.OnRecord(at.Index, entry.record)
		}
		a.addLeaf(entry.leaf)
	}
	return nil
}

type parsedEntry struct {
	leaf   tlog.Hash
	record Record
	err    error
}

// parseEntries does the work that does not depend on order, on other cores and
// ahead of its caller.
func parseEntries(entries [][]byte) iter.Seq[parsedEntry] {
	var shares []func() []parsedEntry
	for some := range slices.Chunk(entries, 32) {
		shares = append(shares, sync.OnceValue(func() []parsedEntry {
			parsed, scratch := make([]parsedEntry, len(some)), make([]byte, 1024)
			for i, entry := range some {
				parsed[i].leaf = tlog.RecordHash(entry)
				parsed[i].record, parsed[i].err = parseRecord(entry, scratch)
			}
			return parsed
		}))
	}
	for _, share := range slices.Backward(shares) {
		go share()
	}
	return func(yield func(parsedEntry) bool) {
		for _, share := range shares {
			for _, entry := range share() {
				if !yield(entry) {
					return
				}
			}
		}
	}
}

// skipBundle steps over entries that cannot be read. Their hash tile still
// ties the entries around them to the checkpoint.
func (a *Audit) skipBundle(read TileReader, tile tlog.Tile, why error) error {
	leaves, err := readLeaves(read, tile)
	if _, unusable := errors.AsType[unusableTile](err); unusable {
		a.holed, leaves = true, make([]tlog.Hash, tile.W)
	} else if err != nil {
		return err
	}
	a.findings.add(Undecided, a.size, why)
	for _, leaf := range leaves[a.size%TileWidth:] {
		a.addLeaf(leaf)
	}
	a.history.gaps++
	a.history.lastUnread = a.size - 1
	return nil
}

// addLeaf keeps frontier as the roots of the tree's perfect subtrees, largest first.
func (a *Audit) addLeaf(node tlog.Hash) {
	for n := a.size; n%2 == 1; n /= 2 {
		last := len(a.frontier) - 1
		node, a.frontier = tlog.NodeHash(a.frontier[last], node), a.frontier[:last]
	}
	a.frontier = append(a.frontier, node)
	a.size++
}

func (a *Audit) root() tlog.Hash {
	if a.size == 0 {
		return sha256.Sum256(nil)
	}
	root := a.frontier[len(a.frontier)-1]
	for _, left := range slices.Backward(a.frontier[:len(a.frontier)-1]) {
		root = tlog.NodeHash(left, root)
	}
	return root
}
