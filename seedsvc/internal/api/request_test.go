package api

import (
	"net/http"
	"net/url"
	"strconv"
	"testing"
	"time"

	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Whatever gets past the parser must make a record that reads back.
func FuzzBatch(f *testing.F) {
	f.Add([]byte(`{"ops":[{"op":"commit","table":"t","hand":1,"deck":"short"},{"op":"deal","table":"t","hand":1,"seats":[{"seed":"é"},{}]},` +
		`{"op":"reveal","table":"t","hand":1,"void":"x"},null]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		values, err := splitBatch(body)
		if err != nil {
			return
		}
		for _, value := range values {
			var request wire.Op
			if decode(value, &request) != nil {
				continue
			}
			op, err := toOp(&request)
			if err != nil {
				continue
			}
			step := proof.Step{Time: time.Unix(0, 0), Table: op.Table, Hand: op.Hand, Context: op.Context}
			var record proof.Record = &proof.Deal{Step: step}
			if op.Kind == wire.Commit {
				record = &proof.Commit{Step: step, Game: op.Game}
			} else if op.Void != "" {
				record = &proof.Reveal{Step: step, Outcome: proof.Voided, Reason: op.Void}
			}
			text, err := proof.EncodeRecord(record)
			if _, parseErr := proof.ParseRecord(text); err != nil || parseErr != nil {
				t.Errorf("%s: %v, %v", value, err, parseErr)
			}
		}
	})
}

func FuzzPath(f *testing.F) {
	f.Add("t", "1")
	f.Add("a/b", "01")
	f.Fuzz(func(t *testing.T, table, number string) {
		c := &call{Request: new(http.Request)}
		c.SetPathValue("table", table)
		c.SetPathValue("hand", number)
		if name, n, err := c.hand(); err == nil && (name != table || strconv.FormatUint(n, 10) != number || url.PathEscape(name) != name) {
			t.Errorf("it read table %q and hand %d", name, n)
		}
	})
}
