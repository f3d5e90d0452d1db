package api

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cutcard/cutcard/seedsvc/internal/sequencer"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// body reads the request, of which an empty one is {}.
func (c *call) body(limit int64) ([]byte, error) {
	tooLarge := func() error {
		return wire.TooLarge.Errorf("the request is over its limit of %d KiB; send less at once", limit>>10)
	}
	if c.ContentLength > limit {
		return nil, tooLarge()
	}
	var body bytes.Buffer
	_, err := body.ReadFrom(meteredReader{http.MaxBytesReader(c.writer, c.Body, limit), c})
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge()
	} else if _, refused := errors.AsType[*wire.Error](err); refused {
		return nil, err
	} else if err != nil {
		return nil, wire.BadRequest.Errorf("the request's body did not arrive whole: %v", err)
	}
	if body.Len() == 0 {
		return []byte("{}"), nil
	}
	return body.Bytes(), nil
}

var strict = json.RejectUnknownMembers(true)

// decode refuses all that two languages might read differently.
func decode(text []byte, into any, options ...json.Options) error {
	err := json.Unmarshal(text, into, append(options, strict)...)
	if err == nil {
		return nil
	}
	// The library's own wording for these names Go types, and may quote a player's seed.
	semantic, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return wire.BadRequest.Errorf("malformed JSON: %.300s", strings.TrimPrefix(err.Error(), "jsontext: "))
	case semantic.JSONPointer == "":
		return wire.BadRequest.Errorf("the request must be a JSON object")
	case errors.Is(err, json.ErrUnknownName):
		return wire.BadRequest.Errorf("unknown member %.80q; check its spelling and case, and that this route takes it", semantic.JSONPointer)
	}
	wanted, known := memberTypes[semantic.JSONPointer.LastToken()]
	if !known {
		wanted = "an object"
	}
	return wire.BadRequest.Errorf("%.80q must be %s", semantic.JSONPointer, wanted)
}

const wholeNumber = "a whole number in range, without quotes, fraction or exponent"

var memberTypes = map[string]string{
	"op": "a string", "table": "a string", "deck": "a string", "layout": "a string", "seed": "a string", "void": "a string",
	"hand": wholeNumber, "decks": wholeNumber, "seats": "an array", "ops": "an array, given once", "context": "a string of 64 hex digits",
}

// splitBatch cuts a batch into its ops. It leaves what is inside them to decode,
// so that one op's bad text fails that op alone.
func splitBatch(body []byte) ([]jsontext.Value, error) {
	var batch struct {
		Ops batchOps `json:"ops"`
	}
	err := decode(body, &batch, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if batch.Ops.count > wire.MaxBatchOps {
		return nil, wire.TooLarge.Errorf("the batch has %d ops, and its limit is %d; split it", batch.Ops.count, wire.MaxBatchOps)
	}
	return batch.Ops.values, err
}

// batchOps keeps no more ops than a batch may have.
type batchOps struct {
	values []jsontext.Value
	count  int
	given  bool
}

func (b *batchOps) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	opening, err := in.ReadToken()
	if err != nil {
		return err
	}
	if b.given || opening.Kind() != '[' && opening.Kind() != 'n' {
		return errors.New("not one array")
	}
	if b.given = true; opening.Kind() == 'n' {
		return nil
	}
	for in.PeekKind() != ']' {
		value, err := in.ReadValue()
		if err != nil {
			return err
		}
		if b.count++; b.count <= wire.MaxBatchOps {
			b.values = append(b.values, value.Clone())
		}
	}
	_, err = in.ReadToken()
	return err
}

// toOp checks a step, and fills in its defaults.
func toOp(request *wire.Op) (sequencer.Op, error) {
	op := sequencer.Op{Kind: request.Op, Table: request.Table, Hand: request.Hand, Context: request.Context}
	p := &request.Params
	hasGame := p.Deck != nil || p.Decks != nil || p.Layout != nil
	var err error
	switch {
	case op.Kind == wire.Commit && p.Seats == nil && p.Void == nil:
		op.Game = shuffle.Game{Deck: or(p.Deck, shuffle.Standard), Decks: or(p.Decks, 1), Layout: or(p.Layout, shuffle.Holdem)}
		err = op.Game.Check()
	case op.Kind == wire.Deal && !hasGame && p.Void == nil:
		op.Seats, err = playerSeeds(p.Seats)
	case op.Kind == wire.Reveal && !hasGame && p.Seats == nil:
		op.Void, err = or(p.Void, ""), checkVoid(p.Void)
	case op.Kind == wire.Commit || op.Kind == wire.Deal || op.Kind == wire.Reveal:
		err = fmt.Errorf("this %s has a member of another step: a commit takes deck, decks and layout, a deal seats, and a reveal void", op.Kind)
	default:
		err = fmt.Errorf("op must be commit, deal or reveal, not %.20q", op.Kind)
	}
	if err == nil {
		err = proof.CheckTable(op.Table)
	}
	if err == nil && (op.Hand < 1 || op.Hand >= 1<<53) {
		err = errors.New("hand must be 1 to 2^53-1")
	}
	if err != nil {
		return sequencer.Op{}, wire.BadRequest.Errorf("%v", err)
	}
	return op, nil
}

func or[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}

func playerSeeds(seats []wire.Seat) ([]string, error) {
	seeds := make([]string, len(seats))
	for i, seat := range seats {
		if seeds[i] = or(seat.Seed, ""); seat.Seed != nil && (seeds[i] == "" || len(seeds[i]) > wire.MaxPlayerSeed) {
			return nil, fmt.Errorf("the seed of seat %d has %d bytes, and must have 1 to %d; leave it out for a seat that gave none", i, len(seeds[i]), wire.MaxPlayerSeed)
		}
	}
	return seeds, nil
}

func checkVoid(reason *string) error {
	switch {
	case reason == nil:
		return nil
	case *reason == sequencer.AdminReason:
		return errors.New("the reason admin is kept for the operator; choose another")
	}
	return proof.CheckReason(*reason)
}

// table reads the table's name from the path.
func (c *call) table() (string, error) {
	name := c.PathValue("table")
	if err := proof.CheckTable(name); err != nil {
		return "", wire.BadRequest.Errorf("%v", err)
	}
	return name, nil
}

// hand reads the table's name and the hand's number from the path.
func (c *call) hand() (table string, n uint64, err error) {
	if n, err = proof.ParseHandNumber(c.PathValue("hand")); err != nil {
		return "", 0, wire.BadRequest.Errorf("%v", err)
	}
	table, err = c.table()
	return table, n, err
}

func (c *call) mustPlay(table string) error {
	if !c.client.Plays(table) {
		return wire.Forbidden.Errorf("client %s may not play table %s; its tables are %.200q", c.client.Name, table, c.client.Tables)
	}
	return nil
}
