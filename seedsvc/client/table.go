package client

import (
	"context"
	"errors"
	"net/url"

	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A Table is where a table stands, on the appliance's word.
type Table struct {
	Name     string
	NextHand uint64   // the next to commit
	Open     []uint64 // oldest first; Load says whether each is dealt
	FaceDown bool     // its hands are for LoadFaceDown and DoFaceDown
}

// Table describes a table. One that does not exist yet has NextHand 1.
func (c *Client) Table(ctx context.Context, name string) (Table, error) {
	if err := proof.CheckTable(name); err != nil {
		return Table{}, &Error{string(wire.BadRequest), err.Error()}
	}
	var table wire.Table
	err := c.get(ctx, "/v1/tables/"+url.PathEscape(name), &table)
	if refused, ok := errors.AsType[*Error](err); ok && refused.Code == string(wire.NotFound) {
		return Table{Name: name, NextHand: 1}, nil
	}
	return fromWire(table), err
}

// OpenTables lists the tables that have an open hand, other clients' too.
func (c *Client) OpenTables(ctx context.Context) (tables []Table, err error) {
	for after := ""; ; {
		var page wire.Tables
		if err := c.get(ctx, "/v1/tables?open=true&after="+url.QueryEscape(after), &page); err != nil {
			return nil, err
		}
		for _, table := range page.Tables {
			tables = append(tables, fromWire(table))
		}
		if after = page.Next; after == "" {
			return tables, nil
		}
	}
}

func fromWire(from wire.Table) Table {
	table := Table{Name: from.Table, NextHand: from.NextHand, FaceDown: from.FaceDown}
	for _, open := range from.Open {
		table.Open = append(table.Open, open.Hand)
	}
	return table
}
