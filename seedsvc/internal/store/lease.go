package store

import (
	"errors"
	"math"
)

// ErrStandby means that the lease is not this appliance's.
var ErrStandby = errors.New("standing by")

// Unmetered is what Free returns when the disk is another machine's.
const Unmetered = math.MaxUint64

// A Lease says which of the appliances that share a store may write to it. It
// only keeps them out of each other's way: what keeps the log to one history is
// that each Append names the head that it follows. All but Held is for the writer.
type Lease interface {
	// Take begins a new term, in which no write from an earlier one can land. It
	// reports whether the term before was this appliance's too.
	Take() (again bool, err error)
	// Keep renews the lease when that is due, as each Append does. It then also
	// stores checkpoint, which must be released, unless that is empty.
	Keep(checkpoint string) error
	// Held reports, without asking the database, that no other appliance can have
	// taken the lease yet.
	Held() bool
	// Resign lets another appliance take the lease at once.
	Resign() error
	// Object bars every appliance, for good, from the copy of the store that gave the last Head.
	Object(reason string) error

	// NoteMark says that a box's mark has reached size. It needs no lease.
	NoteMark(box string, size int64) error
	// Marks returns the latest that each box noted. Any goroutine may call it, and ForgetMark.
	Marks() (map[string]int64, error)
	ForgetMark(box string) error
}
