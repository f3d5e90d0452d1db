package sequencer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
)

// A batch takes no more of a pruning than this, so that the steps which share it hardly wait.
const (
	recordsAtOnce = 16 * bundleLength
	rowsAtOnce    = 256
)

// Archived is an archiver's word that it has read the records from From up to Before back from
// an archive whose first Before records hash to Root.
type Archived struct {
	From, Before int64
	Root         tlog.Hash
}

// Prune raises the log's minimum index as far as is archived and prunable, and frees what lies below it.
//
// It works in its caller's goroutine, and writes only through ordinary batches, in this order: the records
// to keep, the prune event with the new index, the deletions. After a crash at any point, every hand that is
// not archived is whole, and the next call frees what is left.
func (s *Sequencer) Prune(ctx context.Context, archived Archived) (Pruning, error) {
	if !s.pruning.TryLock() {
		return Pruning{}, errors.New("another pruning is under way; let it finish")
	}
	defer s.pruning.Unlock()
	p := pruner{reader: reader{Sequencer: s, view: s.View()}, ctx: ctx}
	prunable, err := s.prunable(p.view)
	if err != nil {
		return prunable, err
	}
	if p.before = prunable.Pruned; archived.Before > prunable.Pruned {
		if err := archived.check(p.view); err != nil {
			return prunable, err
		}
		p.before = min(archived.Before, prunable.Limit)
	}
	if p.before == 0 {
		return prunable, nil
	}
	for _, stage := range []func() error{p.survey, p.keep, p.log, p.dropRecords, p.dropPages} {
		if err := stage(); err != nil {
			return prunable, err
		}
	}
	prunable.Pruned = p.before
	return prunable, nil
}

// check catches an archive of another log or history, and one that was not read back without a gap.
func (a Archived) check(view *View) error {
	if a.Before%bundleLength != 0 {
		return fmt.Errorf("a log is pruned in whole bundles, and %d is not a multiple of %d", a.Before, bundleLength)
	}
	if a.From > view.summary.Pruned {
		return fmt.Errorf("records %d to %d were not read back from the archive", view.summary.Pruned, a.From-1)
	}
	holds, err := view.tree.Holds(a.Before, a.Root)
	if err == nil && !holds {
		err = fmt.Errorf("the archive's first %d records are not this log's; is it another log's archive?", a.Before)
	}
	return err
}

// A pruner is one call of Prune.
type pruner struct {
	reader
	ctx    context.Context //nolint:containedctx // that of the call
	before int64           // the minimum index to be

	needed map[int64]bool // records below it, of hands that are not archived
	stale  []int64        // kept records that are no longer needed
	pages  []pageRun      // of archived hands
}

type pageRun struct {
	table      string
	first, end uint64
}

// act refuses to go on after a recovery, since another appliance may have pruned meanwhile.
func (p *pruner) act(act func(*batch) error) error {
	return p.administer(p.ctx, func(b *batch) error {
		if p.loads != p.view.loads {
			return errors.New("the appliance recovered from a fault during the pruning; try again")
		}
		return act(b)
	})
}

func (p *pruner) write(pruning store.Pruning) error {
	return p.act(func(b *batch) error {
		b.pruning, b.forced = pruning, true
		return nil
	})
}

func (p *pruner) keep() error {
	for from := int64(0); ; {
		rows, err := p.cfg.Store.Kept(from, rowsAtOnce)
		if err != nil {
			return err
		}
		for _, kept := range rows {
			if from = kept.Index + 1; !p.needed[kept.Index] {
				p.stale = append(p.stale, kept.Index)
			}
			delete(p.needed, kept.Index)
		}
		if len(rows) < rowsAtOnce {
			break
		}
	}
	for indexes := range slices.Chunk(slices.Sorted(maps.Keys(p.needed)), rowsAtOnce) {
		keep := make([]store.Kept, len(indexes))
		for i, index := range indexes {
			var err error
			if keep[i], err = p.view.tree.Keep(index); err != nil {
				return err
			}
		}
		if err := p.write(store.Pruning{Keep: keep}); err != nil {
			return err
		}
	}
	return nil
}

// log is the commit point: from its release on, what lies below the index is answered as archived.
func (p *pruner) log() error {
	return p.act(func(b *batch) error {
		if b.summary.Pruned == p.before {
			return nil
		}
		for client, size := range b.summary.Copies {
			if size < p.before {
				return fmt.Errorf("the publisher %q has just asked for earlier records; try again", client)
			}
		}
		if err := b.event("prune", field("before", strconv.FormatInt(p.before, 10))); err != nil {
			return err
		}
		b.summary.Pruned = p.before
		return nil
	})
}

func (p *pruner) dropRecords() error {
	from, err := p.cfg.Store.First()
	for ; err == nil && from < p.before; from += recordsAtOnce {
		err = p.write(store.Pruning{From: from, Before: min(from+recordsAtOnce, p.before)})
	}
	for stale := range slices.Chunk(p.stale, rowsAtOnce) {
		if err == nil {
			err = p.write(store.Pruning{Unkeep: stale})
		}
	}
	return err
}

func (p *pruner) dropPages() error {
	var pages []store.Page
	for i, run := range p.pages {
		for n := run.first; n < run.end; n++ {
			pages = append(pages, store.Page{Table: run.table, N: n})
			if last := i == len(p.pages)-1 && n == run.end-1; len(pages) < rowsAtOnce && !last {
				continue
			}
			if err := p.write(store.Pruning{Pages: pages}); err != nil {
				return err
			}
			pages = nil
		}
	}
	return nil
}
