package auditor

import (
	"fmt"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/boots"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// CheckQuotes has the audit judge the log's quotes.
func (a *Auditor) CheckQuotes(judge *boots.Judge) error {
	head, err := a.log.Head(a.trust)
	if err != nil {
		return err
	}
	if a.trail, err = judge.Begin(head.Signed); err != nil {
		return err
	}
	a.entries.OnRecord = func(index int64, record proof.Record) {
		signed := a.trail.Add(index, record)
		if signed == "" {
			return
		}
		// A quote over another history of this key's is the proof of a fork.
		if head, err := logsource.OpenHead(a.trust, signed); err == nil {
			a.uncompared = append(a.uncompared, head)
		} else {
			a.entries.Accuse(index, fmt.Errorf("the checkpoint in its quote: %w", err))
		}
	}
	return nil
}
