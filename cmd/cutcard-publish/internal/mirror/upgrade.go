package mirror

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"go.etcd.io/bbolt"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// upgrades[n] takes an index from format n to n+1. Format 0 is an empty file.
var upgrades = []func(*bbolt.Tx, *progress) error{
	func(tx *bbolt.Tx, _ *progress) error { return createBuckets(tx, rowsBucket, stateBucket) },
	func(tx *bbolt.Tx, p *progress) error {
		p.Known = 0 // format 1 kept no note of what it passed over
		return createBuckets(tx, sightingsBucket, runsBucket)
	},
}

func createBuckets(tx *bbolt.Tx, names ...[]byte) error {
	for _, name := range names {
		if _, err := tx.CreateBucketIfNotExists(name); err != nil {
			return err
		}
	}
	return nil
}

// upgrade loads p, and brings the index to this version's format. That is one
// transaction, so a crash leaves the old format or the new.
func (p *progress) upgrade(tx *bbolt.Tx) error {
	if state := tx.Bucket(stateBucket); state != nil && state.Get(progressKey) != nil {
		// The version comes first, so it is read even if a later format has changed the rest.
		if err := json.Unmarshal(state.Get(progressKey), p); err != nil && p.Version <= len(upgrades) {
			return err
		}
	}
	if p.Version > len(upgrades) {
		return fmt.Errorf("%s %w: it has format %d, and this one knows up to %d; "+
			"upgrade, or remove that file to copy the log again",
			tx.DB().Path(), proof.ErrNewerVersion, p.Version, len(upgrades))
	}
	for ; p.Version < len(upgrades); p.Version++ {
		if err := upgrades[p.Version](tx, p); err != nil {
			return err
		}
	}
	return p.save(tx)
}

// Reread goes over the next chunk of the copy that an older release may not have understood. It indexes
// the hands there, and releases the bundles that were withheld for no other reason. It needs no appliance.
func (m *Mirror) Reread() error {
	next := *m.state.Load()
	if next.read >= next.Copied {
		return nil
	}
	c, first := m.change(), next.read/proof.TileWidth
	var all []entry
	for n := first; n < first+chunkBundles && n*proof.TileWidth < next.Copied; n++ {
		texts, err := m.bundle(n, next.Copied)
		if err != nil {
			return err
		}
		entries := readEntries(n, texts)
		if !slices.ContainsFunc(entries, entry.mayShowSeed) {
			if err := c.release(logsource.TileAt(proof.BundleLevel, n, next.Copied)); err != nil {
				return err
			}
		}
		all = append(all, entries...)
	}
	return m.advance(c, next, all)
}
