package proof

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/sumdb/tlog"
)

// An Audit checks a whole log as it streams past. It keeps 16 bytes of each
// hand, and the open hands of each table.
type Audit struct {
	// OnProgress, if set, is told how many entries have been read.
	OnProgress func(done, total int64)
	// OnHand, if set, is given each hand that closes with sound records. They
	// are not known to be in the signed tree until Advance has returned.
	OnHand func(Hand)

	trust    *Trust
	head     Position // the latest checkpoint
	size     int64    // entries read
	frontier []tlog.Hash
	holed    bool // some leaf hash is unknown, so no root can be computed
	history  history
	findings findings
}

// A TileReader returns the file at a path that TilePath made. For one that is
// not there, its error is fs.ErrNotExist.
type TileReader func(path string) ([]byte, error)

// A Report is what an audit has found so far.
type Report struct {
	Verdict  Verdict       `json:"verdict"`
	Origin   string        `json:"origin"`
	Size     int64         `json:"size"`
	Retired  bool          `json:"retired"`
	Total    Counts        `json:"total"`
	Tables   []TableReport `json:"tables"`
	Findings []Finding     `json:"findings"`
	Omitted  int           `json:"findings_omitted"` // findings beyond those listed
}

// Counts tallies hands by how they stand.
type Counts struct {
	Played int64 `json:"played"`
	Voided int64 `json:"voided"`
	Unused int64 `json:"unused"`
	Open   int64 `json:"open"`
}

// A TableReport tallies one table.
type TableReport struct {
	Table string `json:"table"`
	Counts
	OpenHands []uint64 `json:"open_hands"`
}

// A Finding is one reason for a log not to be valid.
type Finding struct {
	Verdict Verdict `json:"verdict"` // Invalid or Undecided
	Index   int64   `json:"index"`   // the entry concerned, or -1 for the checkpoint
	Problem string  `json:"problem"`
}

const (
	wholeLog    = -1
	maxFindings = 100 // of each verdict
)

type findings struct {
	listed []Finding
	count  map[Verdict]int
}

func (f *findings) add(verdict Verdict, index int64, err error) {
	if f.count[verdict]++; f.count[verdict] <= maxFindings {
		f.listed = append(f.listed, Finding{verdict, index, err.Error()})
	}
}

// NewAudit starts an audit of a log that trust names.
func NewAudit(trust *Trust) *Audit {
	a := &Audit{trust: trust, findings: findings{count: map[Verdict]int{}}}
	a.history = history{findings: &a.findings, tables: map[string]*tableHistory{}, seedHashes: map[[16]byte]struct{}{}}
	return a
}

// Advance audits the entries up to a signed checkpoint. Call it again, with a
// checkpoint at least as large, to follow a growing log. What is wrong with the
// log goes into the report. An error means that the audit could not be done; it
// may be called again, and goes on where it stopped.
func (a *Audit) Advance(signedCheckpoint string, read TileReader) error {
	checkpoint, witnessed, err := a.trust.OpenCheckpoint(signedCheckpoint)
	switch {
	case errors.Is(err, ErrUnknownLog):
		a.findings.add(Undecided, wholeLog, err)
		return nil
	case err != nil:
		a.findings.add(Invalid, wholeLog, err)
		return nil // a finding, not a failure to audit
	case a.head.Checkpoint.Origin != "" && checkpoint.Origin != a.head.Checkpoint.Origin:
		return fmt.Errorf("the checkpoint is of %s, not of %s", checkpoint.Origin, a.head.Checkpoint.Origin)
	case checkpoint.Size < a.size:
		return fmt.Errorf("the checkpoint has %d entries, fewer than the %d already audited", checkpoint.Size, a.size)
	}
	a.head = Position{Checkpoint: checkpoint, Witnessed: witnessed}
	a.history.onHand = a.OnHand
	for a.size < checkpoint.Size {
		if err := a.readBundle(read); err != nil {
			return err
		}
		if a.OnProgress != nil {
			a.OnProgress(a.size, checkpoint.Size)
		}
	}
	if !a.holed && a.root() != checkpoint.Root {
		a.findings.add(Invalid, wholeLog, errors.New("the entries do not hash to the signed checkpoint's root"))
	}
	return nil
}

// readBundle audits the unread entries of the next bundle.
func (a *Audit) readBundle(read TileReader) error {
	tile := tlog.Tile{H: TileHeight, L: BundleLevel, N: a.size / TileWidth}
	tile.W = int(min(TileWidth, a.head.Checkpoint.Size-tile.N*TileWidth))
	bundle, err := read.Tile(tile)
	if errors.Is(err, fs.ErrNotExist) {
		return a.skipBundle(read, tile, Undecided,
			fmt.Errorf("the entry bundle %s is missing or withheld", TilePath(tile)))
	}
	if err != nil {
		return err
	}
	entries, err := SplitBundle(bundle)
	if err == nil && len(entries) != tile.W && len(entries) != TileWidth {
		err = fmt.Errorf("the entry bundle has %d entries, not %d", len(entries), tile.W)
	}
	if err != nil {
		return a.skipBundle(read, tile, Invalid, fmt.Errorf("%s: %w", TilePath(tile), err))
	}
	for entry := range parseEntries(entries[a.size%TileWidth : tile.W]) {
		at := a.head
		at.Index = a.size
		a.history.add(entry.record, entry.err, at)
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
func (a *Audit) skipBundle(read TileReader, tile tlog.Tile, verdict Verdict, why error) error {
	tile.L = 0
	hashes, err := read.Tile(tile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	a.findings.add(verdict, a.size, why)
	a.history.gaps++
	if len(hashes) < tile.W*tlog.HashSize {
		a.holed = true
		hashes = make([]byte, tile.W*tlog.HashSize)
	}
	for leaf := range slices.Chunk(hashes[a.size%TileWidth*tlog.HashSize:tile.W*tlog.HashSize], tlog.HashSize) {
		a.addLeaf(tlog.Hash(leaf))
	}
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

// Report judges the log as far as it has been audited.
func (a *Audit) Report() Report {
	r := Report{
		Origin:   a.head.Checkpoint.Origin,
		Size:     a.size,
		Retired:  a.history.retired,
		Findings: slices.Clone(a.findings.listed),
	}
	r.Omitted = a.findings.count[Invalid] + a.findings.count[Undecided] - len(r.Findings)
	switch {
	case r.Origin == "" && len(r.Findings) == 0, a.size < a.head.Checkpoint.Size:
		r.Findings = append(r.Findings, Finding{Undecided, wholeLog, "the audit is not finished"})
	case r.Origin != "" && !a.head.Witnessed:
		r.Findings = append(r.Findings,
			Finding{Undecided, wholeLog, "the checkpoint's cosignatures do not meet the trust file's quorum"})
	}
	switch {
	case a.findings.count[Invalid] > 0:
		r.Verdict = Invalid
	case len(r.Findings) > 0:
		r.Verdict = Undecided
	default:
		r.Verdict = Valid
	}
	for name, table := range a.history.tables {
		row := TableReport{Table: name, Counts: table.counts, OpenHands: table.openHands(a.history.gaps)}
		row.Open = int64(len(row.OpenHands))
		r.Tables = append(r.Tables, row)
		sum := r.Total
		r.Total = Counts{sum.Played + row.Played, sum.Voided + row.Voided, sum.Unused + row.Unused, sum.Open + row.Open}
	}
	slices.SortFunc(r.Tables, func(a, b TableReport) int { return strings.Compare(a.Table, b.Table) })
	return r
}
