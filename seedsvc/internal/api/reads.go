package api

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const maxPage = 1000

func (s *Server) getTable(c *call) (any, error) {
	name, err := c.table()
	if err != nil {
		return nil, err
	}
	return inTurn(c, tableMemory, func() (wire.Table, error) {
		table, err := s.cfg.Sequencer.Table(c.Context(), name)
		return describe(table), err
	})
}

func (s *Server) getTables(c *call) (any, error) {
	query, err := url.ParseQuery(c.URL.RawQuery)
	for name, values := range query {
		if name != "open" && name != "after" && name != "limit" || len(values) > 1 {
			return nil, wire.BadRequest.Errorf("the query takes open, after and limit, once each, and not %.40q", name)
		}
	}
	open, after := cmp.Or(query.Get("open"), "false"), query.Get("after")
	limit, limitErr := strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(maxPage)))
	if err != nil || limitErr != nil || limit < 1 || limit > maxPage ||
		open != "true" && open != "false" || after != "" && proof.CheckTable(after) != nil {
		return nil, wire.BadRequest.Errorf(
			"in the query, open is true or false, after a table's name, and limit 1 to %d", maxPage)
	}
	return inTurn(c, int64(limit)*tableMemory, func() (page wire.Tables, err error) {
		tables, err := s.cfg.Sequencer.Tables(c.Context(), after, open == "true", limit+1)
		if len(tables) > limit {
			tables, page.Next = tables[:limit], tables[limit-1].Name
		}
		for _, table := range tables {
			page.Tables = append(page.Tables, describe(table))
		}
		return page, err
	})
}

func describe(table state.Ledger) wire.Table {
	described := wire.Table{Table: table.Name, FaceDown: table.Kind == state.FaceDown, NextHand: table.Committed + 1}
	for i, open := range table.Open {
		n := table.Closed + 1 + uint64(i)
		described.Open = append(described.Open, wire.OpenHand{Hand: n, State: table.StateOf(n)})
		if described.FaceDown {
			described.Open[i].Draws = &open.FaceDown.Play.Draws
		}
	}
	return described
}

// readHand finds a released hand, and reads something from it.
func readHand[T any](s *Server, c *call, at hand.Request, read func(*hand.Logged) (T, error)) (T, error) {
	return inTurn(c, opMemory, func() (none T, _ error) {
		logged, err := s.cfg.Sequencer.Hand(c.Context(), at)
		if err != nil {
			return none, err
		}
		return read(logged)
	})
}

func (s *Server) getKey(*call) (any, error) {
	vkey := s.cfg.Sequencer.VKey()
	origin, _, _ := strings.Cut(vkey, "+")
	return wire.Key{Origin: origin, VKey: vkey}, nil
}

func (s *Server) getLog(*call) (any, error) {
	size, pruned, err := s.cfg.Sequencer.Extent()
	return wire.Extent{Size: size, Pruned: pruned}, err
}

// copied lets a publisher hold pruning back.
func (s *Server) copied(c *call) (any, error) {
	body, err := c.body(wire.MaxBody)
	if err != nil {
		return nil, err
	}
	var copied wire.Copied
	if err := decode(body, &copied); err != nil {
		return nil, err
	}
	size, _, err := s.cfg.Sequencer.Extent()
	if err != nil {
		return nil, err
	}
	if n := wire.Or(copied.Size, -1); n < 0 || n > size {
		return nil, wire.BadRequest.Errorf("size is how many of the log's %d records the client has copied", size)
	}
	if err := s.cfg.Sequencer.NoteCopy(c.Context(), c.client.Name, *copied.Size); err != nil {
		return nil, err
	}
	return s.getLog(c)
}

func (s *Server) getCheckpoint(*call) (any, error) {
	signed, err := s.cfg.Sequencer.Checkpoint()
	return raw{"text/plain; charset=utf-8", "no-store", []byte(signed)}, err
}

func (s *Server) getTile(c *call) (any, error) {
	tile, err := proof.ParseTilePath("tile/" + c.PathValue("path"))
	if err != nil {
		return nil, wire.NotFound.Errorf("%v", err)
	}
	data, err := inTurn(c, tileMemory, func() ([]byte, error) { return s.cfg.Sequencer.Tile(tile) })
	return raw{"application/octet-stream", "max-age=31536000, immutable", data}, err
}
