package auditor

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/boots"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const saveEvery = time.Minute // while following

// A state is saved as one line of JSON, and then the proof.Audit. Anchors are left out: a chain can change.
type state struct {
	Head       string          `json:"head"`
	Goal       string          `json:"goal"`
	Uncompared []string        `json:"uncompared"`
	Forgot     bool            `json:"forgot"`
	Fork       *logsource.Fork `json:"fork"` // if one is proven
	ForkText   string          `json:"fork_text"`
	Escrow     *Escrow         `json:"escrow"`
	Keys       keyUse          `json:"keys"`
	Trail      *boots.Trail    `json:"trail"`
}

// Keep has the audit save its work in a folder, and go on from what is there. Call it after any
// CheckDecks and CheckQuotes.
func (a *Auditor) Keep(dir string) (resumed bool, err error) {
	files, err := os.ReadDir(dir)
	if errors.Is(err, syscall.ENOTDIR) || dir == "" {
		return false, fmt.Errorf("%q cannot hold the state, which is a folder; "+
			"give --state a name that is not in use, and the audit will make it", dir)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, fmt.Errorf("cannot go on from the state: %w", err)
	}
	if _, err := os.Stat(filepath.Join(dir, "LOCK")); err != nil && len(files) > 0 {
		return false, fmt.Errorf("%s is neither empty nor an audit's state; name a new folder", dir)
	}
	var saved []byte
	if err = a.seen.open(dir); err == nil {
		saved, err = a.seen.state()
	}
	if resumed = saved != nil; resumed && err == nil {
		err = a.restore(saved)
	}
	if errors.Is(err, syscall.EAGAIN) {
		return false, fmt.Errorf("another audit is using the state in %s", dir)
	}
	if err != nil {
		return false, fmt.Errorf("cannot go on from the state in %s: %w", dir, err)
	}
	a.keeping = true
	return resumed, nil
}

func (a *Auditor) restore(saved []byte) (err error) {
	ours, entries, _ := bytes.Cut(saved, []byte("\n"))
	var s state
	if err := errors.Join(a.entries.UnmarshalBinary(entries), json.Unmarshal(ours, &s)); err != nil {
		return err
	}
	if err := a.keysUsed.goOnFrom(s.Keys); err != nil {
		return err
	}
	if err := a.trail.GoOnFrom(s.Trail); err != nil {
		return err
	}
	heads := make([]logsource.Head, 2+len(s.Uncompared))
	for i, signed := range append([]string{s.Head, s.Goal}, s.Uncompared...) {
		if heads[i], err = logsource.OpenHead(a.trust, signed); err != nil {
			return fmt.Errorf("it is of another log or key: %w", err)
		}
	}
	a.head, a.goal, a.uncompared, a.forgot, a.escrow = heads[0], heads[1], heads[2:], s.Forgot, s.Escrow
	if s.Fork != nil {
		a.evidence, a.forkText, a.proven = s.Fork, s.ForkText, []error{errors.New(s.ForkText)}
	}
	return nil
}

func (a *Auditor) snapshot() ([]byte, error) {
	s := state{
		Head: a.head.Signed, Goal: a.goal.Signed, Forgot: a.forgot, ForkText: a.forkText,
		Escrow: a.escrow, Keys: a.keysUsed, Trail: a.trail,
	}
	if a.forkText != "" {
		s.Fork = a.evidence
	}
	for _, head := range a.uncompared {
		s.Uncompared = append(s.Uncompared, head.Signed)
	}
	ours, err := json.Marshal(s, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	entries, err := a.entries.MarshalBinary()
	return append(append(ours, '\n'), entries...), err
}

// findRepeats must come before a report.
func (a *Auditor) findRepeats() error {
	repeats, err := a.seen.check()
	for _, r := range repeats {
		a.entries.Accuse(r.index, fmt.Errorf("its seed hash or its locks were used before, in entry %d", r.earlier))
	}
	return diskError(err)
}

// save puts the recent commitments on disk, with the state if that is kept.
func (a *Auditor) save() (err error) {
	if err := a.findRepeats(); err != nil {
		return err
	}
	var state []byte
	if a.keeping {
		if state, err = a.snapshot(); err != nil {
			return err
		}
	}
	a.saved = time.Now()
	return diskError(a.seen.store(state))
}

// saveState is save for an audit that has a state, and something to put in it.
func (a *Auditor) saveState() error {
	if !a.keeping || a.goal.Signed == "" {
		return nil
	}
	return a.save()
}

// bounded saves between two bundles, whenever memory is full.
func (a *Auditor) bounded(read proof.TileReader) proof.TileReader {
	return func(path string) ([]byte, error) {
		if len(a.seen.pending) > recentLimit-proof.TileWidth {
			if err := a.save(); err != nil {
				return nil, err
			}
		}
		return read(path)
	}
}

// diskError is never fs.ErrNotExist, which would blame the log.
func diskError(err error) error {
	if err == nil {
		return nil
	}
	return errors.New("the audit cannot use its own files, in --state or else in TMPDIR: " + err.Error())
}
