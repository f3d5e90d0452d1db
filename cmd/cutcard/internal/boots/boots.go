// Package boots follows the quotes in a log, to say which boot dealt each hand.
package boots

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// These bound the memory. A boot's range of records still tells its hands.
const (
	maxTables   = 1000 // named for each boot
	maxFailures = 10   // kept for each boot
)

// A Boot is the records of one process, from its start or takeover to the next.
type Boot struct {
	From  int64     `json:"from"`
	To    int64     `json:"to"` // its last record so far
	Began time.Time `json:"began"`
	End   string    `json:"end,omitempty"` // stop, retire or crash

	// As of the latest quote that passed.
	Quotes    int64        `json:"quotes"`
	Quoted    int64        `json:"last_quote,omitzero"`
	QuotedAt  time.Time    `json:"last_quote_time,omitzero"`
	Enrolment string       `json:"enrolment,omitempty"`
	Version   string       `json:"version,omitempty"`
	Configs   []string     `json:"configs,omitempty"`
	Token     attest.Token `json:"token,omitzero"`
	Worth     attest.Worth `json:"worth,omitzero"`

	Hands      Hands            `json:"hands"`
	Tables     map[string]Range `json:"tables"` // the hands that it dealt, attested or not
	MoreTables bool             `json:"more_tables,omitzero"`
	Failures   []Failure        `json:"failures"`
}

// Hands counts hands by the boot in which their deal falls.
type Hands struct {
	Attested   int64 `json:"attested"`
	Doubted    int64 `json:"doubted"`    // under an approved boot, but after one that was not
	Unattested int64 `json:"unattested"` // no quote that passed vouches for them
	Awaiting   int64 `json:"awaiting"`   // dealt since the latest quote of a process that may still be running
}

// A Range is a table's first and last hand.
type Range struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

// A Failure is why attestation does not pass.
type Failure struct {
	Index   int64  `json:"index"`
	Problem string `json:"problem"`
}

// A Trail is all that is remembered of the records so far. It can be saved as JSON.
type Trail struct {
	Boots     []*Boot `json:"boots"`
	DoubtFrom int64   `json:"doubt_from"` // the first record that an unapproved boot may have made, or 0

	// Of the last boot.
	Stepped bool      `json:"stepped"` // it has taken a step of some hand
	Heard   int64     `json:"heard"`   // its latest quote, whether or not that passed, or 0
	HeardAt time.Time `json:"heard_at"`
	Gapped  bool      `json:"gapped"` // the gap since then is already a failure
}

// Add takes the next record. For a quote that passes, it returns the signed checkpoint that the quote covers,
// which the caller must find in the log's history.
func (t *Trail) Add(j *Judge, index int64, record proof.Record) (checkpoint string) {
	event, isEvent := record.(*proof.Event)
	if !isEvent {
		t.step(j, index, record)
		return ""
	}
	if index == 0 && event.Name == "init" {
		return ""
	}
	if event.Name == "start" || event.Name == "takeover" {
		t.end("crash")
	}
	boot := t.enter(j, index, event.Time)
	switch event.Name {
	case "quote":
		return t.quote(j, boot, event)
	case "stop", "retire":
		t.end(event.Name)
	case "upgrade": // That image can get the store's keys, whether or not it ever logs a start.
		if !j.approvesUpgrade(event.Fields) {
			t.distrust(boot, "it sealed the PIN to an image that no policy lists")
		}
	case "reload": // A config may come and go between two quotes.
		for _, field := range event.Fields {
			if field.Key == "config-sha256" && !j.approvesConfig(field.Value) {
				t.distrust(boot, "it reloaded a config that no policy lists: "+field.Value)
			}
		}
	}
	return ""
}

// enter returns the boot of a record, which begins one if there is none.
func (t *Trail) enter(j *Judge, index int64, at time.Time) *Boot {
	if t.running() == nil {
		next := &Boot{From: index, Began: at, Tables: map[string]Range{}}
		*t = Trail{Boots: append(t.Boots, next), DoubtFrom: t.DoubtFrom}
	}
	boot := t.running()
	boot.To = index
	if gap := at.Sub(t.HeardAt); t.Heard != 0 && gap > j.maxGap && !t.Gapped {
		t.Gapped = true
		boot.fail(fmt.Sprintf("a gap: the quote in entry %d was %v earlier, which is over %v", t.Heard, gap, j.maxGap))
	}
	return boot
}

func (t *Trail) running() *Boot {
	if n := len(t.Boots); n > 0 && t.Boots[n-1].End == "" {
		return t.Boots[n-1]
	}
	return nil
}

func (t *Trail) step(j *Judge, index int64, record proof.Record) {
	step, deals := stepOf(record)
	boot := t.enter(j, index, step.Time)
	t.Stepped = true
	if commit, ok := record.(*proof.FaceDownCommit); ok {
		for _, key := range commit.Escrow {
			if !j.approvesEscrow(key) {
				t.distrust(boot, "a hand is in escrow with a key that no policy lists: "+key.String())
			}
		}
	}
	if !deals {
		return
	}
	boot.Hands.Awaiting++
	if dealt, named := boot.Tables[step.Table]; named {
		boot.Tables[step.Table] = Range{dealt.First, step.Hand}
	} else if len(boot.Tables) < maxTables {
		boot.Tables[strings.Clone(step.Table)] = Range{step.Hand, step.Hand}
	} else {
		boot.MoreTables = true
	}
}

func stepOf(record proof.Record) (_ proof.Step, deals bool) {
	switch r := record.(type) {
	case *proof.Deal:
		return r.Step, true
	case *proof.FaceDownDeal:
		return r.Step, true
	case *proof.Commit:
		return r.Step, false
	case *proof.FaceDownCommit:
		return r.Step, false
	case *proof.Draw:
		return r.Step, false
	case *proof.Reveal:
		return r.Step, false
	case *proof.Close:
		return r.Step, false
	case *proof.Event:
	}
	return proof.Step{}, false
}

func (t *Trail) quote(j *Judge, boot *Boot, event *proof.Event) (checkpoint string) {
	report, tpm, err := j.quote(event.Fields)
	if err == nil {
		err = t.fits(boot, report.Statement)
	}
	first := t.Heard == 0
	t.Heard, t.HeardAt, t.Gapped = boot.To, event.Time, false
	if err != nil {
		t.distrust(boot, "a quote fails: "+err.Error())
		boot.Hands.settle(&boot.Hands.Unattested)
		return ""
	}
	said := report.Statement
	switch {
	case first && t.Stepped && (said.Reason != "start" || event.Time.Sub(boot.Began) > j.maxGap):
		boot.fail("the process dealt without a quote at its start; this is its first")
		boot.Hands.settle(&boot.Hands.Unattested)
	case t.DoubtFrom != 0:
		boot.Hands.settle(&boot.Hands.Doubted)
	default:
		boot.Hands.settle(&boot.Hands.Attested)
	}
	boot.Quotes++
	boot.Quoted, boot.QuotedAt = boot.To, event.Time
	boot.Enrolment, boot.Version, boot.Token, boot.Worth = tpm, said.Version, said.Token, report.Worth
	if !slices.Contains(boot.Configs, said.Config.String()) {
		boot.Configs = append(boot.Configs, said.Config.String())
	}
	return said.Checkpoint
}

// fits requires that a quote was made for this place in the log.
func (t *Trail) fits(boot *Boot, said attest.Statement) error {
	covered, err := proof.ParseCheckpoint(said.Checkpoint)
	switch {
	case err != nil:
		return err
	case covered.Size <= max(t.Heard, boot.From):
		return errors.New("it is a replay: its checkpoint is from before the last quote, or this process's start")
	case covered.Size > boot.To:
		return errors.New("its checkpoint is later than the quote itself, so it is of another history")
	case said.Since != boot.From:
		return fmt.Errorf("its process has sequenced since entry %d, so another made records after entry %d",
			said.Since, min(said.Since, boot.From))
	}
	return nil
}

// end closes the account of the running boot. With no word for how, it may go on, and its hands may await a quote.
func (t *Trail) end(how string) {
	boot := t.running()
	if boot == nil {
		return
	}
	if t.Stepped && t.Heard == 0 {
		t.distrust(boot, "the process dealt without a quote at its start, or since")
	}
	if t.Heard == 0 || how != "" {
		boot.Hands.settle(&boot.Hands.Unattested)
	}
	boot.End = how
}

// distrust fails a boot that may have kept the store's keys. They never change, so the doubt never ends.
func (t *Trail) distrust(boot *Boot, problem string) {
	boot.fail(problem)
	if t.DoubtFrom == 0 {
		t.DoubtFrom = max(boot.From, boot.Quoted, 1)
	}
}

func (b *Boot) fail(problem string) {
	told := slices.ContainsFunc(b.Failures, func(f Failure) bool { return f.Problem == problem })
	if !told && len(b.Failures) < maxFailures {
		b.Failures = append(b.Failures, Failure{b.To, problem})
	}
}

func (h *Hands) settle(as *int64) { *as, h.Awaiting = *as+h.Awaiting, 0 }
