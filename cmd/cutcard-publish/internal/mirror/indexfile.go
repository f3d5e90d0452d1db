package mirror

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

var errDamaged = errors.New("is damaged")

// An index finds a hand's entries. The log can fill it again, so a damaged one is set aside.
type index struct {
	path    string
	db      *bbolt.DB
	damaged atomic.Bool // bbolt may then have locks that it will never give back
}

func openIndex(path string) (x *index, p progress, err error) {
	x = &index{path: path}
	if err := x.guard(x.open); err != nil {
		return nil, p, err
	}
	if err := x.update(p.upgrade); err != nil {
		return nil, p, errors.Join(err, x.close())
	}
	return x, p, nil
}

func (x *index) open() (err error) {
	if file, statErr := os.Stat(x.path); statErr == nil && file.Size() > 0 {
		err = checkLength(x.path, file.Size())
	}
	if err == nil {
		options := &bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType}
		x.db, err = bbolt.Open(x.path, 0o600, options)
	}
	switch _, ofSystem := errors.AsType[syscall.Errno](err); {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("%s is in use by another cutcard-publish; stop that one first", x.path)
	case err == nil || ofSystem:
		return err
	}
	return x.setAside(err)
}

// checkLength opens the file only to read, since bbolt then touches no page but the first two.
func checkLength(path string, length int64) error {
	db, err := bbolt.Open(path, 0, &bbolt.Options{Timeout: time.Second, ReadOnly: true})
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(func(tx *bbolt.Tx) error {
		if tx.Size() > length {
			return fmt.Errorf("it has %d of its %d bytes", length, tx.Size())
		}
		return nil
	})
}

func (x *index) view(do func(*bbolt.Tx) error) error {
	return x.guard(func() error { return x.db.View(do) })
}

func (x *index) update(do func(*bbolt.Tx) error) error {
	return x.guard(func() error { return x.db.Update(do) })
}

// guard is needed because bbolt panics at a wrong page, and faults at one that is cut off.
func (x *index) guard(do func() error) (err error) {
	if x.damaged.Load() {
		return fmt.Errorf("%s %w", x.path, errDamaged)
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = x.setAside(cause)
		}
	}()
	return do()
}

func (x *index) setAside(cause any) error {
	x.damaged.Store(true)
	if err := os.Rename(x.path, x.path+".damaged"); err != nil {
		return fmt.Errorf("%s cannot be read (%v) or moved; remove it to copy the log again: %w", x.path, cause, err)
	}
	return fmt.Errorf("%s %w, and is now %[1]s.damaged: %[3]v", x.path, errDamaged, cause)
}

func (x *index) close() error {
	if x.damaged.Load() {
		return nil
	}
	return x.db.Close()
}
