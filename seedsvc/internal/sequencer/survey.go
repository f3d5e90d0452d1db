package sequencer

import (
	"cmp"
	"slices"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
)

// survey finds what each table keeps and gives up. A hand is archived once its close lies below the
// minimum index. Dealing changes nothing down there, so the result holds however long this takes.
func (p *pruner) survey() error {
	p.needed = map[int64]bool{}
	for after := ""; p.ctx.Err() == nil; {
		tables, err := p.Tables(p.ctx, after, false, 1024)
		if err != nil || len(tables) == 0 {
			return err
		}
		for i := range tables {
			if err := p.surveyTable(&tables[i]); err != nil {
				return err
			}
		}
		after = tables[len(tables)-1].Name
	}
	return p.ctx.Err()
}

func (p *pruner) surveyTable(table *state.Ledger) error {
	var first, archived uint64 // the first hand that is still listed, and the last that is archived
	var failure error
	err := p.eachHand(table, func(n uint64, steps state.Steps) bool {
		if first == 0 {
			first = n
		}
		if n <= table.Closed && steps.Last < p.before {
			archived = n
		} else if steps.Commit < p.before {
			failure = p.need(hand.Request{Kind: table.Kind, Table: table.Name, Hand: n})
		}
		return steps.Commit < p.before && failure == nil
	})
	// The last archived hand stays listed, to show a reader that the pages before it are not lost.
	run := pageRun{table.Name, (first - 1) / state.PageSize, min(archived-1, table.Paged()) / state.PageSize}
	if archived > 0 && run.first < run.end {
		p.pages = append(p.pages, run)
	}
	return cmp.Or(err, failure)
}

// eachHand visits the hands that a table still lists, in order, while visit returns true.
func (p *pruner) eachHand(table *state.Ledger, visit func(n uint64, steps state.Steps) bool) error {
	paged := table.Paged() / state.PageSize // later pages are newer than the row
	for next := uint64(0); next < paged; {
		pages, err := p.cfg.Store.Pages(store.Page{Table: table.Name, N: next}, 32)
		if err != nil {
			return err
		}
		if len(pages) == 0 {
			break
		}
		for _, page := range pages {
			if page.Table != table.Name || page.N < next || page.N >= paged {
				next = paged
				break
			}
			hands, err := p.sealer.OpenPage(page)
			if err != nil {
				return err
			}
			for i, steps := range hands {
				if !visit(page.N*state.PageSize+uint64(i)+1, steps) {
					return nil
				}
			}
			next = page.N + 1
		}
	}
	for i, steps := range table.Recent {
		if !visit(table.Paged()+uint64(i)+1, steps) {
			break
		}
	}
	return nil
}

// need notes those of a hand's records that lie below the minimum index.
func (p *pruner) need(at hand.Request) error {
	logged, err := p.Hand(p.ctx, at)
	if err != nil {
		return err
	}
	indexes := []int64{logged.Steps.Commit, logged.Steps.Deal} // 0 is a step not taken
	err = logged.WalkBack(slices.Max(indexes), func(entry hand.Entry) bool {
		indexes = append(indexes, entry.Index)
		return true
	})
	for _, index := range indexes {
		if index != 0 && index < p.before {
			p.needed[index] = true
		}
	}
	return err
}
