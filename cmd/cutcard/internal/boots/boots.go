// Package boots follows the quotes in a log, to say which boot dealt each hand.
package boots

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cutcard/cutcard/shuffle/proof"
)

// These bound the memory. A boot's range of records still tells its hands.
const (
	maxTables   = 1000 // named for each boot
	maxFailures = 10   // kept for each boot
)

// A standby deals as soon as it takes over, so a copy of an honest log may end just before its first quote.
const takeoverGrace = time.Minute

// A Trail is all that is remembered of the records so far. It can be saved as JSON.
type Trail struct {
	judge    *Judge
	Approved []string `json:"approved"`
	MaxGap   float64  `json:"max_gap_seconds"`

	Boots     []*Boot  `json:"boots"`
	DoubtFrom int64    `json:"doubt_from"` // the first record that an unapproved boot may have made, or 0
	Last      progress `json:"last"`
}

// progress is what the last boot has done.
type progress struct {
	JustTookOver bool      `json:"just_took_over"`
	Stepped      bool      `json:"stepped"` // it has taken a step of some hand
	Dealt        int64     `json:"dealt"`   // its latest deal, or 0
	Heard        int64     `json:"heard"`   // its latest quote, whether or not that passed, or 0
	HeardAt      time.Time `json:"heard_at"`
	Gapped       bool      `json:"gapped"` // the gap since then is already a failure
}

// GoOnFrom takes up a saved trail, unless that may have passed something that would now fail.
func (t *Trail) GoOnFrom(saved *Trail) error {
	if (t == nil) != (saved == nil) {
		return errors.New("give --enrolment and --policy either in every run of one state or in none")
	}
	if t == nil {
		return nil
	}
	for _, thing := range saved.Approved {
		if !slices.Contains(t.Approved, thing) {
			return fmt.Errorf("it approved %s; give that enrolment or policy too, or start a new one", thing)
		}
	}
	if t.MaxGap < saved.MaxGap {
		return fmt.Errorf("it allowed gaps of %.0fs; for a shorter --max-gap, start a new one", saved.MaxGap)
	}
	t.Boots, t.DoubtFrom, t.Last = saved.Boots, saved.DoubtFrom, saved.Last
	return nil
}

// Add takes the next record. For a quote that passes, it returns the signed checkpoint that the quote covers,
// which the caller must find in the log's history.
func (t *Trail) Add(index int64, record proof.Record) (checkpoint string) {
	event, isEvent := record.(*proof.Event)
	if !isEvent {
		t.step(index, record)
		return ""
	}
	switch event.Name {
	case "start", "takeover":
		t.end("crash")
	case "init", "entropy", "clock": // The last two can follow a stop, in its batch.
		if t.running() == nil {
			return ""
		}
	}
	boot := t.enter(index, event.Time)
	switch event.Name {
	case "quote":
		return t.quote(boot, event)
	case "stop", "retire":
		t.end(event.Name)
	case "upgrade": // That image can get the store's keys, whether or not it ever logs a start.
		t.require(boot, "it sealed the PIN to", theImage+measurements(event.Fields))
	case "takeover":
		t.Last.JustTookOver = true
		fallthrough
	case "start", "reload": // A process, or a config, may come and go without a quote.
		for _, field := range event.Fields {
			if words, named := digests[field.Key]; named {
				t.require(boot, "it loaded", words+field.Value)
			}
		}
	}
	return ""
}

var digests = map[string]string{"binary-sha256": theDaemon, "config-sha256": theConfig}

// require holds what a record admits against the policies.
func (t *Trail) require(boot *Boot, deed, thing string) {
	if !slices.Contains(t.Approved, thing) {
		t.distrust(boot, deed+" "+thing+", which no policy lists")
	}
}

// enter returns the boot of a record, which begins one if there is none.
func (t *Trail) enter(index int64, at time.Time) *Boot {
	if t.running() == nil {
		t.Boots, t.Last = append(t.Boots, &Boot{From: index, Began: at, Tables: map[string]Range{}}), progress{}
	}
	boot, last := t.running(), &t.Last
	boot.To = index
	last.JustTookOver = last.JustTookOver && at.Sub(boot.Began) < takeoverGrace
	if gap, most := at.Sub(last.HeardAt), t.judge.maxGap; last.Heard != 0 && gap > most && !last.Gapped {
		last.Gapped = true
		boot.fail(fmt.Sprintf("a gap: the quote in entry %d was %v earlier, which is over %v", last.Heard, gap, most))
	}
	return boot
}

func (t *Trail) running() *Boot {
	if n := len(t.Boots); n > 0 && t.Boots[n-1].End == "" {
		return t.Boots[n-1]
	}
	return nil
}

func (t *Trail) step(index int64, record proof.Record) {
	step, deals := stepOf(record)
	boot := t.enter(index, step.Time)
	t.Last.Stepped = true
	if commit, ok := record.(*proof.FaceDownCommit); ok {
		for _, key := range commit.Escrow {
			t.require(boot, "a hand names", theEscrowKey+key.String())
		}
	}
	if !deals {
		return
	}
	t.Last.Dealt = index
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

func (t *Trail) quote(boot *Boot, event *proof.Event) (checkpoint string) {
	var covered int64
	report, tpm, err := t.judge.quote(event.Fields)
	if err == nil {
		covered, err = t.place(boot, report.Statement.Checkpoint, report.Statement.Since)
	}
	first, hands := t.Last.Heard == 0, &boot.Hands
	t.Last.Heard, t.Last.HeardAt, t.Last.Gapped = boot.To, event.Time, false
	if err != nil {
		t.distrust(boot, "a quote fails: "+err.Error())
		hands.settle(&hands.Unattested, 0)
		return ""
	}
	// Whoever has the log's key could put deals of their own before a genuine quote, but not under its checkpoint.
	// Any record from there to the latest deal may be a deal, so that many hands wait for the next quote.
	uncovered := min(hands.Awaiting, max(t.Last.Dealt+1-covered, 0))
	said := report.Statement
	switch {
	case first && t.Last.Stepped && (said.Reason != "start" || event.Time.Sub(boot.Began) > t.judge.maxGap):
		boot.fail("the process dealt without a quote at its start; this is its first")
		hands.settle(&hands.Unattested, 0)
	case t.DoubtFrom != 0:
		hands.settle(&hands.Doubted, uncovered)
	default:
		hands.settle(&hands.Attested, uncovered)
	}
	boot.Quotes++
	boot.Quoted, boot.QuotedAt = boot.To, event.Time
	boot.Enrolment, boot.Version, boot.Token, boot.Worth = tpm, said.Version, said.Token, report.Worth
	if !slices.Contains(boot.Configs, said.Config.String()) {
		boot.Configs = append(boot.Configs, said.Config.String())
	}
	return said.Checkpoint
}

// place requires that a quote was made for this place in the log, and returns how many records it covers.
func (t *Trail) place(boot *Boot, checkpoint string, since int64) (int64, error) {
	covered, err := proof.ParseCheckpoint(checkpoint)
	switch {
	case err != nil:
		return 0, err
	case covered.Size <= max(t.Last.Heard, boot.From):
		return 0, errors.New("it is a replay: its checkpoint is from before the last quote, or this process's start")
	case covered.Size > boot.To:
		return 0, errors.New("its checkpoint is later than the quote itself, so it is of another history")
	case since != boot.From:
		return 0, fmt.Errorf("its process has sequenced since entry %d, so another made records after entry %d",
			since, min(since, boot.From))
	}
	return covered.Size, nil
}

// end closes the account of the running boot.
func (t *Trail) end(how string) {
	boot := t.running()
	if boot == nil {
		return
	}
	if t.Last.Stepped && t.Last.Heard == 0 {
		t.distrust(boot, "the process dealt without a quote at its start, or since")
	}
	boot.Hands.settle(&boot.Hands.Unattested, 0)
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

// settle moves the hands that await a quote to another count, but for the latest few.
func (h *Hands) settle(as *int64, butFor int64) { *as, h.Awaiting = *as+h.Awaiting-butFor, butFor }
