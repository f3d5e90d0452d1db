package store

import "fmt"

// Format is the version of what a store holds: its tables, and the encodings
// in package state.
//
//	1  Every table's row is of the first kind of hand.
//	2  A row may be of another kind, which its first byte names. The log may be pruned.
//
// An older store is read as it is, and upgraded by the first Append. So only a
// daemon that has authenticated a store, and may write to it, ever upgrades it.
const Format = 2

// CheckFormat refuses a store that this release cannot read.
func CheckFormat(format int) error {
	if format < 1 {
		return fmt.Errorf("%w: no release has format %d", ErrDamaged, format)
	}
	if format > Format {
		return fmt.Errorf("the store has format %d and this release only %d; use a newer release", format, Format)
	}
	return nil
}

// Upgrades holds the statements that lead to each format from the one before.
type Upgrades [Format + 1][]string

// Apply runs those that a store of this format lacks. The caller makes them one
// transaction with the change of the format's number.
func (u *Upgrades) Apply(format int, exec func(statement string) error) error {
	if err := CheckFormat(format); err != nil {
		return err
	}
	for format++; format <= Format; format++ {
		for _, statement := range u[format] {
			if err := exec(statement); err != nil {
				return fmt.Errorf("cannot upgrade the store to format %d: %w", format, err)
			}
		}
	}
	return nil
}
