package api

import (
	"bytes"
	"errors"
	"net/http"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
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
	// Room for a usual batch is made at once, and charged before it arrives.
	room := min(max(c.ContentLength, 0), wire.MaxBody)
	if err := c.hold(room); err != nil {
		return nil, err
	}
	body := bytes.NewBuffer(make([]byte, 0, room+bytes.MinRead))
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

var (
	strict = json.RejectUnknownMembers(true)
	// outerOnly leaves the text inside a batch's ops to be judged with each.
	outerOnly = json.JoinOptions(strict, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
)

// decode refuses all that two languages might read differently.
func decode(text []byte, into any) error { return explain(json.Unmarshal(text, into, strict)) }

func explain(err error) error {
	if err == nil {
		return nil
	}
	// The library's own wording for these names Go types, and may quote a player's seed.
	semantic, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return wire.BadRequest.Errorf("malformed JSON: %.300s", strings.TrimPrefix(err.Error(), "jsontext: "))
	case semantic.JSONPointer == "" || semantic.GoType == nil:
		return wire.BadRequest.Errorf("the request must be a JSON object")
	case errors.Is(err, json.ErrUnknownName):
		return wire.BadRequest.Errorf(
			"unknown member %.80q; check its spelling and case, and that this route takes it", semantic.JSONPointer)
	}
	return wire.BadRequest.Errorf("%.80q must be %s", semantic.JSONPointer, describeType(semantic.GoType))
}

func describeType(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[batchOps]():
		return "an array, given once"
	case t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Array:
		return "a string of 64 hex digits"
	case t.Kind() == reflect.Slice:
		return "an array"
	case t.Kind() == reflect.Struct:
		return "an object"
	}
	return "a whole number in range, without quotes, fraction or exponent"
}

// splitBatch cuts a batch into its ops. It leaves what is inside them to decode,
// so that one op's bad text fails that op alone.
func splitBatch(body []byte) ([]jsontext.Value, error) {
	var batch struct {
		Ops batchOps `json:"ops"`
	}
	batch.Ops.body = body
	err := explain(json.Unmarshal(body, &batch, outerOnly))
	if batch.Ops.count > wire.MaxBatchOps {
		return nil, wire.TooLarge.Errorf("the batch has %d ops, and its limit is %d; split it",
			batch.Ops.count, wire.MaxBatchOps)
	}
	return batch.Ops.values, err
}

// batchOps keeps no more ops than a batch may have.
type batchOps struct {
	body   []byte
	values []jsontext.Value // which are parts of body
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
			end := int(in.InputOffset())
			b.values = append(b.values, b.body[end-len(value):end])
		}
	}
	_, err = in.ReadToken()
	return err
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
func (c *call) hand(kind state.Kind) (at hand.Request, err error) {
	at.Kind = kind
	if at.Hand, err = proof.ParseHandNumber(c.PathValue("hand")); err != nil {
		return at, wire.BadRequest.Errorf("%v", err)
	}
	at.Table, err = c.table()
	return at, err
}

// permit takes what a kind's Parse made of a request.
func (c *call) permit(step hand.Step, err error) (hand.Step, error) {
	if err == nil {
		err = step.Where().Check()
	}
	if err != nil {
		return nil, wire.BadRequest.Errorf("%v", err)
	}
	return step, c.mustPlay(step.Where().Table)
}

func (c *call) mustPlay(table string) error {
	if !c.client.Plays(table) {
		return wire.Forbidden.Errorf("client %s may not play table %s; its tables are %.200q",
			c.client.Name, table, c.client.Tables)
	}
	return nil
}
