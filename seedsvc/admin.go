package seedsvc

import (
	"context"
	"fmt"
	"maps"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/cutcard/cutcard/seedsvc/internal/dealer"
	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/revealed"
	"github.com/cutcard/cutcard/seedsvc/internal/sequencer"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Status is what an operator may see. It holds no seed.
type Status struct {
	VKey       string `json:"vkey"`
	Size       int64  `json:"size"`
	Pruned     int64  `json:"pruned,omitzero"` // the records before this one have left
	Checkpoint string `json:"checkpoint"`

	Standby  bool   `json:"standby,omitzero"`    // the lease is another appliance's
	Ready    bool   `json:"ready"`               // for new hands
	NotReady string `json:"not_ready,omitempty"` // why not
	Paused   bool   `json:"paused"`
	Retired  bool   `json:"retired"`
	HSMError string `json:"hsm_error,omitempty"`

	QuoteError string `json:"quote_error,omitempty"` // why the latest quote is not in the log

	Entropy       []Source `json:"entropy"`
	EntropyHalted string   `json:"entropy_halted,omitempty"` // why new seeds are refused

	OpenHands         map[string]int `json:"open_hands"` // by client
	OldestOpenSeconds float64        `json:"oldest_open_seconds"`
	QueuedSteps       int            `json:"queued_steps"`
	FreeBytes         uint64         `json:"free_bytes"`
	Postgres          bool           `json:"postgres,omitzero"`     // whose free space is not known here
	StoreError        string         `json:"store_error,omitempty"` // why the figures above are incomplete

	ClockBehindSeconds float64 `json:"clock_behind_seconds"` // behind the log's latest record
	ClockLeapSeconds   float64 `json:"clock_leap_seconds"`   // ahead, until ConfirmClock
}

// Status describes the service as of its latest checkpoint.
func (s *Service) Status() Status {
	now, storeErr := s.sequencer.Status()
	notReady := s.Ready()
	postgres := now.Free == store.Unmetered
	if postgres {
		now.Free = 0
	}
	return Status{
		Standby: s.sequencer.StandingBy(), Postgres: postgres,
		VKey: s.sequencer.VKey(), Size: now.Size, Pruned: now.Pruned, Checkpoint: now.Checkpoint,
		Ready: notReady == nil, NotReady: text(notReady), Paused: now.Paused, Retired: now.Retired,
		HSMError: text(s.token.Err()), Entropy: sources(now.Entropy), EntropyHalted: now.Halted,
		QuoteError: *s.quoter.failure.Load(),
		OpenHands:  maps.Clone(now.OpenHands), OldestOpenSeconds: now.OldestOpen.Seconds(),
		QueuedSteps: now.Queued, FreeBytes: now.Free, StoreError: text(storeErr),
		ClockBehindSeconds: now.Clock.Behind.Seconds(), ClockLeapSeconds: now.Clock.Leap.Seconds(),
	}
}

func text(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// Ready says why a new hand could not be committed and dealt now, or returns nil.
func (s *Service) Ready() error {
	if err := s.sequencer.Ready(); err != nil {
		return err
	}
	if log, knows := s.accessLog.(interface{ Err() error }); knows {
		if err := log.Err(); err != nil {
			return fmt.Errorf("cannot write the access log: %w", err)
		}
	}
	return nil
}

// Checkpoint returns the log's latest signed checkpoint. A standby refuses.
func (s *Service) Checkpoint() (string, error) { return s.sequencer.Checkpoint() }

// Alive returns an error if the sequencer has been inside one batch for longer
// than limit, which only a restart might cure.
func (s *Service) Alive(limit time.Duration) error { return s.sequencer.Alive(limit) }

// SetPaused refuses new commitments, or takes them again. It outlasts a restart.
func (s *Service) SetPaused(ctx context.Context, paused bool) error {
	return s.sequencer.SetPaused(ctx, paused)
}

// LogUpgrade records the name and measurements of an image, before the PIN is sealed to it. A standby refuses.
func (s *Service) LogUpgrade(ctx context.Context, build string, measurements ...proof.Field) error {
	return s.sequencer.LogUpgrade(ctx, build, measurements)
}

// ClearEntropy ends an entropy failure, if the sources pass their tests again.
func (s *Service) ClearEntropy(ctx context.Context) error { return s.sequencer.ClearEntropy(ctx) }

// ConfirmClock accepts the wall clock's time after it has leapt ahead.
func (s *Service) ConfirmClock(ctx context.Context) error { return s.sequencer.ConfirmClock(ctx) }

// SaveCheckpoint puts the current checkpoint into the store, so that a backup
// made next can be exported up to it. Dealing stores each one a batch late.
func (s *Service) SaveCheckpoint(ctx context.Context) error { return s.sequencer.Sync(ctx) }

// Void closes a stranded hand with the reason "admin". That makes a revealed hand's seed public, and gives a
// face-down hand's to its escrow keys. The hand must have been idle for Config.MinVoidAge.
func (s *Service) Void(ctx context.Context, table string, n uint64) (proof.Outcome, error) {
	if err := proof.CheckTable(table); err != nil {
		return "", err
	}
	ledger, err := s.sequencer.Table(ctx, table)
	if err != nil {
		return "", err
	}
	at := hand.Request{Kind: ledger.Kind, Table: table, Hand: n}
	var step hand.Step
	switch ledger.Kind {
	case state.Revealed:
		step = revealed.Reveal{Request: at, Void: hand.AdminReason}
	case state.FaceDown:
		step = dealer.Close{Request: at, Void: hand.AdminReason}
	default:
		return "", fmt.Errorf("table %s plays a kind of hand that cannot be voided", table)
	}
	result := s.sequencer.Do(ctx, sequencer.Client{Reads: semaphore.NewWeighted(1)}, step)[0]
	if result.Repeat {
		return "", fmt.Errorf("hand %d of table %s is not open", n, table)
	}
	return result.Outcome, result.Err
}

// Retire ends the log for good, once every hand is closed. successor is the next
// log's vkey, or empty.
func (s *Service) Retire(ctx context.Context, successor string) error {
	s.quoter.await("retire") // nothing may follow
	return s.sequencer.Retire(ctx, successor)
}

// An OpenHand is a hand that is not yet closed.
type OpenHand struct {
	Table     string    `json:"table"`
	Hand      uint64    `json:"hand"`
	State     string    `json:"state"` // committed or dealt
	Client    string    `json:"client"`
	Committed time.Time `json:"committed"`
	LastStep  time.Time `json:"last_step"`
	FaceDown  bool      `json:"face_down,omitzero"`
	Draws     int       `json:"draws,omitzero"` // taken so far, by a face-down hand
}

// OpenHands lists the open hands by table and number.
func (s *Service) OpenHands(ctx context.Context) (hands []OpenHand, err error) {
	for after := ""; ; {
		tables, err := s.sequencer.Tables(ctx, after, true, 1000)
		if err != nil || len(tables) == 0 {
			return hands, err
		}
		for _, table := range tables {
			for i, open := range table.Open {
				n := table.Closed + 1 + uint64(i)
				listed := OpenHand{
					Table: table.Name, Hand: n, State: table.StateOf(n), Client: open.Client,
					Committed: open.Committed.UTC(), LastStep: open.Touched.UTC(),
				}
				if open.FaceDown != nil {
					listed.FaceDown, listed.Draws = true, open.FaceDown.Play.Draws
				}
				hands = append(hands, listed)
			}
			after = table.Name
		}
	}
}
