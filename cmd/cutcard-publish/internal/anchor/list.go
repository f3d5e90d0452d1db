package anchor

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"sort"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/folder"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/mirror"
	"github.com/cutcard/cutcard/cmd/internal/chain"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A listing is one nonce's file. Sizes rise with nonces.
type listing struct {
	chain.Listing
	nonce uint64
	size  int64
}

func (a *Anchorer) path(nonce uint64) string {
	return folder.Public + chain.ListingPath(a.cfg.ChainID, a.cfg.Key.Account, nonce)
}

func (a *Anchorer) load(nonce uint64) (listing, error) {
	text, err := a.files.Read(a.path(nonce))
	if err != nil {
		return listing{}, fmt.Errorf("cannot read a listed anchor; restore public/anchors from a copy: %w", err)
	}
	parsed, parseErr := chain.ParseListing(text)
	checkpoint, err := proof.ParseCheckpoint(parsed.Checkpoint)
	if err := cmp.Or(parseErr, err); err != nil {
		return listing{}, fmt.Errorf("%s is damaged; restore it from a copy: %w", a.files.Path(a.path(nonce)), err)
	}
	return listing{parsed, nonce, checkpoint.Size}, nil
}

func (a *Anchorer) save(l listing) error {
	text, err := json.Marshal(l.Listing, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return a.files.Put(a.path(l.nonce), append(proof.ASCIIJSON(text), '\n'))
}

// resume counts the listings, and those of them that are confirmed. Both run from nonce 0.
func (a *Anchorer) resume() (err error) {
	a.listed, err = first(math.MaxInt32, func(nonce uint64) (bool, error) {
		exists, err := a.files.Has(a.path(nonce))
		return !exists, err
	})
	if err != nil {
		return err
	}
	confirmed, err := first(a.listed, func(nonce uint64) (bool, error) {
		l, err := a.load(nonce)
		return l.Confirmed == nil, err
	})
	a.confirmed.Store(confirmed)
	return err
}

// Find is a mirror.AnchorFinder. It names only confirmed anchors, and asks no node.
func (a *Anchorer) Find(entry int64) (*mirror.Anchor, error) {
	confirmed := a.confirmed.Load()
	nonce, err := first(confirmed, func(nonce uint64) (bool, error) {
		l, err := a.load(nonce)
		return l.size > entry, err
	})
	if err != nil || nonce == confirmed {
		return nil, err
	}
	l, err := a.load(nonce)
	if l.Confirmed == nil {
		return nil, err
	}
	return &mirror.Anchor{ChainID: a.cfg.ChainID, Tx: l.Confirmed.Tx.String(), Checkpoint: l.Checkpoint}, nil
}

// Anchored counts the entries under the last confirmed anchor.
func (a *Anchorer) Anchored() (int64, error) {
	confirmed := a.confirmed.Load()
	if confirmed == 0 {
		return 0, nil
	}
	l, err := a.load(confirmed - 1)
	return l.size, err
}

// first is sort.Search for a test that can fail.
func first(n uint64, test func(uint64) (bool, error)) (uint64, error) {
	var failure error
	found := sort.Search(int(n), func(i int) bool {
		passed, err := test(uint64(i))
		failure = cmp.Or(failure, err)
		return passed
	})
	return uint64(found), failure
}

// Listed finds anchors in a folder that gets no more, for whatever accounts it lists. It needs no key and no node.
func Listed(files *folder.Folder) (mirror.AnchorFinder, error) {
	var lists []*Anchorer
	dirs, _ := fs.Glob(os.DirFS(files.Path(folder.Public)), "anchors/*/0x*") // only a bad pattern fails
	for _, dir := range dirs {
		var cfg Config
		if _, err := fmt.Sscanf(dir, "anchors/%d/", &cfg.ChainID); err != nil ||
			cfg.Key.Account.UnmarshalText([]byte(path.Base(dir))) != nil {
			continue
		}
		list, err := Open(files, cfg)
		if err != nil {
			return nil, err
		}
		lists = append(lists, list)
	}
	return func(entry int64) (anchor *mirror.Anchor, err error) {
		for _, list := range lists {
			if anchor, err = list.Find(entry); anchor != nil || err != nil {
				break
			}
		}
		return anchor, err
	}, nil
}
