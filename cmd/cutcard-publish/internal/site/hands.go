package site

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/mirror"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	maxProofs    = 1024 // the steps in a batch
	maxProofBody = 32 << 10
)

// hands serves a hand of the log at this address, unless the query chooses among all.
func (d *desk) hands(here Log, all []Log) http.HandlerFunc {
	return public(func(w http.ResponseWriter, r *http.Request) {
		table := r.PathValue("table")
		n, err := proof.ParseHandNumber(r.PathValue("n"))
		if err := cmp.Or(proof.CheckTable(table), err); err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		logs := []Log{here}
		if query := r.URL.Query(); query.Has("log") {
			logs = slices.DeleteFunc(slices.Clone(all), func(l Log) bool { return l.Origin() != query.Get("log") })
		} else if query.Has("oldest") {
			logs = all
		}
		d.answer(w, r, func() (any, error) {
			for _, log := range logs {
				// An old link must not come to mean a later log's hand while its own is being copied or witnessed.
				file, err := log.Hand(table, n, log.FindAnchor)
				if !errors.Is(err, mirror.ErrNotPublished) || !log.Lacks(table, n) {
					return file, err
				}
			}
			return nil, mirror.ErrNotPublished
		})
	})
}

// proofs lets a game server learn with one request that a whole batch is public.
func (d *desk) proofs(log Log) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var asked struct {
			Indexes []int64 `json:"indexes"`
		}
		err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, maxProofBody), &asked)
		if err != nil || len(asked.Indexes) == 0 || len(asked.Indexes) > maxProofs {
			http.Error(w, fmt.Sprintf(`send {"indexes":[…]} with 1 to %d entries of the log`, maxProofs),
				http.StatusBadRequest)
			return
		}
		d.answer(w, r, func() (any, error) {
			proofs, err := log.Proofs(asked.Indexes)
			return map[string][]string{"proofs": proofs}, err
		})
	}
}

// answer gives the turn back before it writes, so a slow reader holds up nobody.
func (d *desk) answer(w http.ResponseWriter, r *http.Request, find func() (any, error)) {
	var text []byte
	err := d.inTurn(r.Context(), func() error {
		found, err := find()
		if err == nil {
			text, err = json.Marshal(found)
		}
		return err
	})
	if err != nil {
		d.refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", jsonText)
	w.Header().Set("Cache-Control", revalidate)
	_, _ = w.Write(proof.ASCIIJSON(text)) // the reader may have gone
}
