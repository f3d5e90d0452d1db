package sequencer

import (
	"errors"
	"fmt"

	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// AdminReason is the reason of a hand that an operator voided.
const AdminReason = "admin"

var errRetired = wire.OutOfOrder.Errorf("this log is retired; go on with its successor")

// An Op is a well-formed step of a hand, with its defaults filled in.
type Op struct {
	Kind    wire.Kind
	Table   string
	Hand    uint64
	Context *shuffle.Hash

	Game  shuffle.Game // of a commit
	Seats []string     // of a deal: each player's seed, or "" for none
	Void  string       // of a reveal: the reason, or "" for a played hand
}

// An Entry is a record and its place in the log.
type Entry struct {
	Index  int64
	Text   []byte
	Record proof.Record
}

// A Result is what became of an Op.
type Result struct {
	// Err is ErrPast, or a refusal, which is a *wire.Error.
	Err error
	Entry
	Game     shuffle.Game // for a deal
	DeckSeed shuffle.Seed // for a deal
}

// ErrPast means that the hand is past this step, so the op changes nothing. Repeat
// finds its answer in the log, and the sequencer need not wait for that.
var ErrPast = errors.New("the hand is past this step")

func (b *batch) apply(client string, op *Op) (result Result) {
	t := b.tables[op.Table]
	step := proof.Step{Time: b.now.Time, Table: op.Table, Hand: op.Hand, Context: op.Context}
	switch {
	case t.err != nil:
		result.Err = t.err
	case op.Hand <= t.Closed,
		op.Kind == wire.Commit && op.Hand <= t.Committed,
		op.Kind == wire.Deal && op.Hand == t.Closed+1 && t.Dealt:
		result.Err = ErrPast
	case op.Kind == wire.Commit:
		result.Entry, result.Err = b.commit(t, step, op.Game, client)
	case op.Kind == wire.Deal:
		result = b.deal(t, step, op.Seats)
	default:
		result.Entry, result.Err = b.reveal(t, step, op.Void)
	}
	if result.Err == nil && !t.changed {
		t.changed, b.changed = true, append(b.changed, t)
	}
	return result
}

func (b *batch) commit(t *table, step proof.Step, game shuffle.Game, client string) (Entry, error) {
	progress, err := t.Commit(step.Hand)
	if err != nil {
		return Entry{}, outOfOrder(step.Table, err)
	}
	if err := b.admit(client); err != nil {
		return Entry{}, err
	}
	drawn, err := b.sequencer.entropy.Seed()
	if err != nil {
		return Entry{}, unavailable(err)
	}
	seed, prev := shuffle.Seed(drawn), t.PrevSeed
	if len(t.Open) > 0 {
		prev = t.Open[0].Seed
	}
	entry, err := b.log(&proof.Commit{Step: step, Game: game, SeedHash: seed.Hash(), PrevHash: prev.Hash()})
	if err != nil {
		return Entry{}, unavailable(err)
	}
	t.Progress = progress
	t.Open = append(t.Open, state.OpenHand{Seed: seed, Game: game, Client: client, Committed: step.Time, Touched: step.Time})
	t.Recent = append(t.Recent, state.Steps{Commit: entry.Index})
	b.head.OpenHands[client]++
	return entry, nil
}

// admit holds all that refuses a new commitment yet lets open hands finish.
func (b *batch) admit(client string) error {
	cfg := &b.sequencer.cfg
	if b.head.Retired {
		return errRetired
	}
	if err := cfg.refusesCommits(b.head, b.free); err != nil {
		return wire.Unavailable.Errorf("no new hands for now: %v; open hands can still finish", err)
	}
	if open := b.head.OpenHands[client]; open >= cfg.MaxOpenHands {
		return wire.Overloaded.Errorf("this client has %d open hands, which is its limit; reveal or void some", open)
	}
	return nil
}

func (c *Config) refusesCommits(head state.Head, free func() (uint64, error)) error {
	if head.Paused {
		return errors.New("an operator has paused the appliance")
	}
	bytes, err := free()
	if err == nil && bytes < c.Reserve {
		err = fmt.Errorf("the disk has %d MiB free, below its reserve of %d MiB", bytes>>20, c.Reserve>>20)
	}
	return err
}

func (b *batch) deal(t *table, step proof.Step, playerSeeds []string) Result {
	progress, err := t.Deal(step.Hand)
	if err != nil {
		return Result{Err: outOfOrder(step.Table, err)}
	}
	hand := &t.Open[0]
	if err := hand.Game.CheckSeats(len(playerSeeds)); err != nil {
		return Result{Err: wire.BadRequest.Errorf("%v", err)}
	}
	record := &proof.Deal{Step: step, SeedHash: hand.Seed.Hash()}
	record.Seats = seatHashes(record.SeedHash, playerSeeds)
	entry, err := b.log(record)
	if err != nil {
		return Result{Err: unavailable(err)}
	}
	t.Progress, t.StepsOf(step.Hand).Deal, hand.Touched = progress, entry.Index, step.Time
	return Result{Entry: entry, Game: hand.Game, DeckSeed: shuffle.DeckSeed(hand.Seed, t.PrevSeed, record.Seats)}
}

func seatHashes(seedHash shuffle.Hash, playerSeeds []string) []shuffle.Hash {
	seats := make([]shuffle.Hash, len(playerSeeds))
	for i, seed := range playerSeeds {
		if seed != "" {
			seats[i] = shuffle.SeatHash(seedHash, seed)
		}
	}
	return seats
}

func (b *batch) reveal(t *table, step proof.Step, reason string) (Entry, error) {
	outcome := proof.Played
	if reason != "" {
		if outcome = proof.Unused; t.Dealt {
			outcome = proof.Voided
		}
	}
	progress, err := t.Reveal(step.Hand, outcome)
	if err != nil {
		return Entry{}, outOfOrder(step.Table, err)
	}
	hand := t.Open[0]
	if idle, least := step.Time.Sub(hand.Touched), b.sequencer.cfg.MinVoidAge; reason == AdminReason && idle < least {
		return Entry{}, wire.OutOfOrder.Errorf("the hand took its last step %v ago, and voiding it shows its seed; wait until it has been idle for %v", idle, least)
	}
	entry, err := b.log(&proof.Reveal{Step: step, Outcome: outcome, Reason: reason, ServerSeed: hand.Seed, PrevSeed: t.PrevSeed})
	if err != nil {
		return Entry{}, unavailable(err)
	}
	t.Progress, t.StepsOf(step.Hand).Reveal = progress, entry.Index
	t.PrevSeed, t.Open = hand.Seed, t.Open[1:]
	if b.head.OpenHands[hand.Client]--; b.head.OpenHands[hand.Client] == 0 {
		delete(b.head.OpenHands, hand.Client)
	}
	b.closed[closing{hand.Client, outcome}]++
	return entry, nil
}

func outOfOrder(table string, err error) error {
	return wire.OutOfOrder.Errorf("table %s: %v", table, err)
}
