package sequencer

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
)

// seal turns the batch into what the store may see.
func (b *batch) seal(tiles []store.Tile) (write store.Batch, err error) {
	s := b.sequencer
	write = store.Batch{Previous: s.stored.Sealed, Head: s.stored, Records: b.records, Tiles: tiles, Pruning: b.pruning}
	sealed := make([]sealedTable, len(b.changed))
	inParallel(len(sealed), func(i int) { sealed[i].err = sealed[i].fill(s.sealer, b.changed[i].Row) })
	write.Tables = make([]store.Table, len(sealed))
	for i, t := range b.changed {
		next := &sealed[i]
		if next.err != nil {
			return write, next.err
		}
		write.Tables[i], write.Pages = next.row, append(write.Pages, next.pages...)
		var change state.Digests
		change.Toggle(t.sum, t.open)
		change.Toggle(next.sum, next.row.OpenSince != 0)
		b.summary.Add(change)
		s.rowCheck.replace(t.Name, change) // after an error, load begins both of these afresh
		s.rows.keep(t, next.row, next.sum)
	}
	if released := s.View(); released != nil {
		write.Head.Checkpoint = released.Checkpoint
	}
	write.Head.Size = b.summary.Size
	write.Head.Sealed, err = s.sealer.SealSummary(b.summary)
	return write, err
}

type sealedTable struct {
	row   store.Table
	sum   state.Digest
	pages []store.Page
	err   error
}

func (t *sealedTable) fill(sealer *state.Sealer, row *state.Row) (err error) {
	for n, hands := row.TakePage(); hands != nil; n, hands = row.TakePage() {
		page, err := sealer.SealPage(row.Name, n, hands)
		if err != nil {
			return err
		}
		t.pages = append(t.pages, page)
	}
	if len(t.pages) > 1 { // the row stays in memory, and must not keep room for all those hands
		row.Recent = slices.Clone(row.Recent)
	}
	t.row, err = sealer.SealRow(row)
	t.sum = sealer.Sum(t.row)
	return err
}

// inParallel calls work for each number below n. The caller works too, and never waits for a helper to find a core.
func inParallel(n int, work func(i int)) {
	const worthAHelper = 64
	var taken atomic.Int64
	var unfinished sync.WaitGroup
	unfinished.Add(n)
	help := func() {
		for i := int(taken.Add(1)) - 1; i < n; i = int(taken.Add(1)) - 1 {
			work(i)
			unfinished.Done()
		}
	}
	for range min(n/worthAHelper, runtime.GOMAXPROCS(0)-1) {
		go help()
	}
	help()
	unfinished.Wait()
}
