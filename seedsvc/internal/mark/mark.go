// Package mark remembers, outside the store, how far the log has come. A store
// that is behind its mark was rolled back, and must never sign again.
//
// The file is two 4 KiB slots, overwritten in turn, so a torn write spoils only
// the slot whose contents were not yet released. A slot begins with the fields
// of type slot, big-endian, and then their SHA-256.
package mark

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/seedsvc/internal/durable"
)

const slotSize = 4096

var magic = [16]byte([]byte("cutcard mark v1\n"))

// A Mark is a point that the log has reached.
type Mark struct {
	Log        [32]byte // see LogID
	Size       int64
	Root       tlog.Hash
	HandedOver bool // the log has moved to another box
}

// LogID names a log by its vkey.
func LogID(vkey string) [32]byte { return sha256.Sum256([]byte(vkey)) }

type slot struct {
	Magic    [16]byte
	Sequence uint64
	Mark
}

// A File is an open and locked mark. It is for one goroutine.
type File struct {
	file   *os.File
	latest slot
}

// Create makes a mark where there is none.
func Create(path string, m Mark) (*File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot create the mark: %w", err)
	}
	f := &File{file: file}
	if err := f.fill(m); err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(path))
	}
	return f, nil
}

// fill writes both slots, so that no later write needs free space.
func (f *File) fill(m Mark) error {
	if err := durable.Lock(f.file); err != nil {
		return err
	}
	for range 2 {
		if err := f.write(m); err != nil {
			return err
		}
	}
	return durable.SyncNew(f.file.Name())
}

// Open reads the mark at path. If there is none, its error is fs.ErrNotExist.
func Open(path string) (*File, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no mark (%w), so a rollback cannot be ruled out; "+
			"after `cutcardd handover` on the old box, run `cutcardd join`; "+
			"a store from a backup can only be exported", err)
	} else if err != nil {
		return nil, err
	}
	f := &File{file: file}
	if err = durable.Lock(file); err == nil {
		f.latest, err = readLatest(file)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot use the mark %s: %w", path, err), file.Close())
	}
	return f, nil
}

func readLatest(file io.Reader) (latest slot, err error) {
	var data [2][slotSize]byte
	if err := binary.Read(file, binary.BigEndian, &data); err != nil {
		return latest, fmt.Errorf("it is cut short or unreadable: %w", err)
	}
	for _, raw := range data {
		var s slot
		if _, err := binary.Decode(raw[:], binary.BigEndian, &s); err != nil {
			return latest, err
		}
		if s.Magic == magic && bytes.Equal(raw[:], s.encode()) && s.Sequence > latest.Sequence {
			latest = s
		}
	}
	if latest.Sequence == 0 {
		return latest, errors.New("both of its slots are damaged, or it is from a newer release")
	}
	return latest, nil
}

func (s slot) encode() []byte {
	raw := make([]byte, slotSize)
	n, _ := binary.Encode(raw, binary.BigEndian, s) // a slot has a fixed size, and fits
	sum := sha256.Sum256(raw[:n])
	copy(raw[n:], sum[:])
	return raw
}

// Get returns the mark.
func (f *File) Get() Mark { return f.latest.Mark }

// Set puts m on stable storage, in the file at the mark's path. If that is no longer
// the file that was opened, Set fails, and puts a mark there for the next call.
func (f *File) Set(m Mark) error {
	if err := f.write(m); err != nil {
		return err
	}
	opened, err := f.file.Stat()
	if err != nil {
		return err
	}
	_, err = durable.InPlace(f.file.Name(), opened)
	if err == nil && opened.Size() < 2*slotSize { // it was emptied, and the other slot is missing
		return f.write(m)
	}
	if !errors.Is(err, durable.ErrReplaced) {
		return err
	}
	// Without a mark the log could never be started again, and only this process still knows it.
	if failure := f.putBack(m); failure != nil {
		return fmt.Errorf("%w, and cannot be put back: %w", err, failure)
	}
	return fmt.Errorf("%w, and has been put back", err)
}

// putBack overwrites no mark but an earlier one of the same log.
func (f *File) putBack(m Mark) error {
	path := f.file.Name()
	fresh, err := Create(path, m)
	if errors.Is(err, fs.ErrExist) {
		fresh, err = Open(path)
	}
	if err != nil {
		return err
	}
	found := fresh.Get()
	if found != m && (found.Log != m.Log || found.HandedOver || found.Size >= m.Size) {
		fresh.Close()
		return errors.New("the file there is not an earlier mark of this log")
	}
	if err := fresh.fill(m); err != nil {
		fresh.Close()
		return err
	}
	f.Close()
	*f = *fresh
	return nil
}

// write goes to the same slot again after an error, so the other one stays whole.
func (f *File) write(m Mark) error {
	next := slot{magic, f.latest.Sequence + 1, m}
	if _, err := f.file.WriteAt(next.encode(), int64(next.Sequence%2)*slotSize); err != nil {
		return err
	}
	if err := unix.Fdatasync(int(f.file.Fd())); err != nil {
		return &fs.PathError{Op: "sync", Path: f.file.Name(), Err: err}
	}
	f.latest = next
	return nil
}

// Close releases the lock.
func (f *File) Close() error { return f.file.Close() }
