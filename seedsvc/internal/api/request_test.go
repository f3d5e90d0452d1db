package api

import (
	"net/http"
	"net/url"
	"strconv"
	"testing"
	"time"

	"github.com/cutcard/cutcard/seedsvc/internal/revealed"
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
			parsed, err := revealed.Parse(&request)
			if err != nil || parsed.Where().Check() != nil {
				continue
			}
			op := parsed.Where()
			step := proof.Step{Time: time.Unix(0, 0), Table: op.Table, Hand: op.Hand, Context: op.Context}
			var record proof.Record = &proof.Deal{Step: step}
			if commit, ok := parsed.(*revealed.Commit); ok {
				record = &proof.Commit{Step: step, Game: commit.Game}
			} else if reveal, _ := parsed.(revealed.Reveal); reveal.Void != "" {
				record = &proof.Reveal{Step: step, Outcome: proof.Voided, Reason: reveal.Void}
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
		if at, err := c.hand(0); err == nil && (at.Table != table || strconv.FormatUint(at.Hand, 10) != number || url.PathEscape(table) != table) {
			t.Errorf("it read table %q and hand %d", at.Table, at.Hand)
		}
	})
}
