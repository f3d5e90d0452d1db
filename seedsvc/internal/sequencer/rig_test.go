package sequencer

import (
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/semaphore"

	"github.com/cutcard/cutcard/seedsvc/internal/entropy"
	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/mark"
	"github.com/cutcard/cutcard/seedsvc/internal/metrics"
	"github.com/cutcard/cutcard/seedsvc/internal/revealed"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/seedsvc/internal/store/postgres"
	"github.com/cutcard/cutcard/seedsvc/internal/store/sqlite"
	"github.com/cutcard/cutcard/seedsvc/internal/testtoken"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

var errInjected = errors.New("injected fault")

// A hook stands around a write, which it may call or not.
type hook struct {
	atomic.Pointer[func(write func() error) error]
}

func (h *hook) around(write func() error) error {
	if f := h.Load(); f != nil {
		return (*f)(write)
	}
	return write()
}

// once sets the hook for the next write only.
func (h *hook) once(f func(write func() error) error) {
	h.Store(new(func(write func() error) error { h.Store(nil); return f(write) }))
}

// A rig is a sequencer on the real store and mark, with everything around it steerable.
type rig struct {
	*Sequencer
	t     *testing.T
	dir   string
	token *testtoken.Token
	seen  []string

	yieldTime, minPruneAge time.Duration

	database *database // nil for SQLite
	data     store.Store
	marker   *mark.File

	onAppend, onMark, onRead hook
	diskFull                 atomic.Bool
	osStuck                  atomic.Bool
	wall, steady             atomic.Int64
}

type hookedStore struct {
	store.Store
	rig *rig
}

func (s hookedStore) Append(b store.Batch) error {
	return s.rig.onAppend.around(func() error { return s.Store.Append(b) })
}

func (s hookedStore) Table(name string) (rows []store.Table, err error) {
	err = s.rig.onRead.around(func() error { rows, err = s.Store.Table(name); return err })
	return rows, err
}

func (s hookedStore) Free() (uint64, error) {
	if s.rig.diskFull.Load() {
		return 0, nil
	}
	return s.Store.Free()
}

func (r *rig) Get() mark.Mark { return r.marker.Get() }
func (r *rig) Set(m mark.Mark) error {
	return r.onMark.around(func() error { return r.marker.Set(m) })
}

func (r *rig) Read(p []byte) (int, error) {
	if r.osStuck.Load() {
		clear(p)
		return len(p), nil
	}
	return rand.Read(p)
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, dir: t.TempDir(), token: testtoken.New()}
	r.wall.Store(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).UnixNano())
	if r.database = databaseFor(t); r.database != nil {
		r.data = must.Get(postgres.Create(r.database.url))
	} else {
		r.data = must.Get(sqlite.Create(r.path("data")))
	}
	r.marker = must.Get(mark.Create(r.path("mark"), mark.Mark{}))
	must.Get(Create(r.config(), nil))
	r.closeParts()
	must.Do(r.start())
	t.Cleanup(r.crash)
	return r
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) config() Config {
	lease, _ := r.data.(store.Lease)
	return Config{
		Origin: "poker.example/test", Token: r.token, Store: hookedStore{r.data, r}, Lease: lease, Mark: r, Seen: r.seen,
		Entropy: entropy.Config{OS: r}, Logger: slog.New(slog.DiscardHandler), Metrics: metrics.New(nil),
		Clock:   func() (time.Time, time.Duration) { return time.Unix(0, r.wall.Load()), time.Duration(r.steady.Load()) },
		Reserve: 1, MaxOpenHands: 1000, MaxClockLeap: time.Minute, MinVoidAge: time.Hour, YieldTime: r.yieldTime,
		MinPruneAge: r.minPruneAge, Box: r.dir,
	}
}

func (r *rig) start() (err error) {
	if r.database != nil {
		r.data, err = r.database.open()
	} else {
		r.data, err = sqlite.Open(r.path("data"))
	}
	if err != nil {
		return err
	}
	r.marker = must.Get(mark.Open(r.path("mark")))
	if r.Sequencer, err = Open(r.config(), nil); err != nil {
		r.closeParts()
	}
	return err
}

// crash stops the sequencer without letting it write again.
func (r *rig) crash() {
	if r.Sequencer != nil {
		r.onAppend.Store(new(func(func() error) error { return errInjected }))
		_ = r.Close()
		r.closeParts()
		r.onAppend.Store(nil)
		r.Sequencer = nil
	}
}

func (r *rig) closeParts() { must.Do(errors.Join(r.data.Close(), r.marker.Close())) }

func (r *rig) restart() {
	r.crash()
	must.Do(r.start())
}

// snapshot copies the store, and returns a way to put the copy back after a crash.
func (r *rig) snapshot() (restore func()) {
	if r.database != nil {
		putBack := r.database.snapshot()
		return func() { r.crash(); putBack(); r.edit("UPDATE head SET holder = ''") }
	}
	copied := r.t.TempDir()
	must.Do(r.data.(*sqlite.Store).Backup(copied, 0))
	return func() {
		r.crash()
		must.Do(errors.Join(os.RemoveAll(r.path("data")), os.CopyFS(r.path("data"), os.DirFS(copied))))
	}
}

func (r *rig) pass(d time.Duration) {
	r.steady.Add(int64(d))
	r.wall.Add(int64(d))
}

func commit(table string, n uint64) *revealed.Commit {
	game := shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem}
	return &revealed.Commit{Request: hand.Request{Table: table, Hand: n}, Game: game}
}
func deal(table string, n uint64) revealed.Deal {
	return revealed.Deal{Request: hand.Request{Table: table, Hand: n}, Seats: []string{"lucky 7", ""}}
}
func reveal(table string, n uint64) revealed.Reveal {
	return revealed.Reveal{Request: hand.Request{Table: table, Hand: n}}
}

func me() Client { return Client{"me", semaphore.NewWeighted(1), semaphore.NewWeighted(1)} }

// A reply is a result, with what the game socket would make of it.
type reply struct {
	Result
	DeckSeed shuffle.Seed
}

// try takes one step as the game socket does.
func (r *rig) try(step hand.Step) reply {
	got := reply{Result: r.Do(r.t.Context(), me(), step)[0]}
	if got.Err == nil {
		var members struct {
			DeckSeed *shuffle.Seed `json:"deck_seed"`
		}
		must.Do(json.Unmarshal(append(must.Get(got.Members([]byte(`{"hand":1`))), '}'), &members))
		got.DeckSeed = wire.Or(members.DeckSeed, shuffle.Seed{})
	}
	return got
}

// void closes a hand as an operator does.
func (r *rig) void(table string, n uint64) (proof.Outcome, error) {
	got := r.try(revealed.Reveal{Request: hand.Request{Table: table, Hand: n}, Void: hand.AdminReason})
	if got.Err != nil {
		return "", got.Err
	}
	return got.Record.(*proof.Reveal).Outcome, nil
}

// take repeats each step until it gets through, and returns the last one's result.
func (r *rig) take(ops ...hand.Step) (result reply) {
	r.t.Helper()
	for _, op := range ops {
		deadline := time.After(time.Minute)
		for view := r.View(); ; view = r.View() {
			if result = r.try(op); result.Err == nil {
				break
			}
			select {
			case <-view.replaced:
			case <-deadline:
				r.t.Fatalf("%+v: %v", op, result.Err)
			}
		}
	}
	return result
}

func (r *rig) wantRefusal(op hand.Step, code wire.Code) {
	r.t.Helper()
	result := r.try(op)
	if refusal, ok := errors.AsType[*wire.Error](result.Err); !ok || refusal.Code != code || result.Text != nil {
		r.t.Fatalf("%+v gave %v, want %s", op, result.Err, code)
	}
}

// audit requires a valid log, and returns its events' names.
func (r *rig) audit() (events []string) {
	r.t.Helper()
	audit := proof.NewAudit(must.Get(proof.ParseTrust([]byte("log " + r.VKey() + "\nquorum none"))))
	must.Do(audit.Advance(r.View().Checkpoint, func(path string) ([]byte, error) {
		bundle := must.Get(r.Tile(must.Get(proof.ParseTilePath(path))))
		for _, text := range must.Get(proof.SplitBundle(bundle)) {
			if event, ok := must.Get(proof.ParseAnyRecord(text)).(*proof.Event); ok {
				events = append(events, event.Name)
			}
		}
		return bundle, nil
	}))
	if report := audit.Report(); report.Verdict != proof.Valid {
		r.t.Fatalf("the audit found %+v", report.Findings)
	}
	return events
}

func (r *rig) wantEvents(want ...string) {
	r.t.Helper()
	if got := r.audit(); !slices.Equal(got, want) {
		r.t.Errorf("events %q, want %q", got, want)
	}
}
