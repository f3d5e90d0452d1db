package auditor

import (
	"context"
	"crypto/ecdh"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/house"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestMain(m *testing.M) {
	recentLimit = 300
	m.Run()
}

func publish(t *testing.T, l *house.Log) string {
	dir := t.TempDir()
	l.Publish(dir)
	return dir
}

func start(ctx context.Context, t *testing.T, log string) *Auditor {
	a := New(must.Get(logsource.Open(ctx, log)), house.New().Trust, nil, t.TempDir())
	t.Cleanup(a.Close)
	return a
}

// audit runs once, with a state unless that is empty.
func audit(t *testing.T, log, state string) Report {
	t.Helper()
	a := start(t.Context(), t, log)
	defer a.Close()
	if state != "" {
		must.Get(a.Keep(state))
	}
	must.Do(a.Once(t.Context()))
	return a.Report()
}

func want(t *testing.T, r Report, verdict proof.Verdict, phrase string) {
	t.Helper()
	if r.Verdict != verdict || !strings.Contains(fmt.Sprint(r.Findings), phrase) {
		t.Fatalf("want %s and %q, got %s: %v", verdict, phrase, r.Verdict, r.Findings)
	}
}

// commit opens a table of version 1 with the given seed.
func commit(l *house.Log, table string, seed shuffle.Seed) proof.Link {
	origin, _, _ := strings.Cut(strings.TrimPrefix(l.TrustText, "log "), "+")
	return l.Add(house.Encode(&proof.Commit{
		Step: proof.Step{Time: house.Epoch, Table: table, Hand: 1}, SeedHash: seed.Hash(),
		Game: shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem}, PrevHash: shuffle.Genesis(origin, table).Hash(),
	}))
}

func commitMany(l *house.Log, prefix string, count int) *house.Log {
	for i := range count {
		commit(l, fmt.Sprint(prefix, i), house.Secret(prefix, i))
	}
	return l
}

func TestGoingOnFromEveryRecordGivesTheSameReport(t *testing.T) {
	whole := house.New()
	whole.Revealed("a", "lucky", "")
	first := whole.FaceDown("t", 1).Commit().Deal()
	second := whole.FaceDown("t", 2).Commit()
	first.Up(3).Up(1).Close(proof.Voided)
	second.Close(proof.Unused, 1)
	whole.Add("cutcard/v9 commit\n")
	cheat := whole.FaceDown("u", 1).Commit().Deal()
	cheat.Tamper = func(text string) string { return strings.Replace(text, "up 6", "up 7", 1) }
	cheat.Up(3)
	last := whole.FaceDown("t", 3).Commit().Deal().Links[1]

	l, state := house.New(), t.TempDir()
	for index := int64(1); index <= last.Index; index++ {
		l.Add(whole.Receipt(proof.Link{Index: index}).Record)
		log := publish(t, l)
		if got, want := audit(t, log, state), audit(t, log, ""); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("after entry %d:\n%+v\nwant:\n%+v", index, got, want)
		}
	}
	want(t, audit(t, publish(t, l), state), proof.Invalid, "from the top of the deck")
}

func TestARepeatIsFoundHoweverFarApart(t *testing.T) {
	for name, use := range map[string]func(*house.Log, string) proof.Link{
		"seed": func(l *house.Log, table string) proof.Link { return commit(l, table, house.Secret("twice")) },
		"locks": func(l *house.Log, table string) proof.Link {
			hand := l.FaceDown(table, 1)
			hand.ServerSeed = house.Secret("twice")
			return hand.Commit().Links[0]
		},
	} {
		t.Run(name, func(t *testing.T) {
			state, scratch := t.TempDir(), t.TempDir()
			l := commitMany(house.New(), "a", 5)
			first := use(l, "first")
			want(t, audit(t, publish(t, commitMany(l, "b", 1500)), state), proof.Valid, "")
			second := use(l, "second")
			log := publish(t, l)
			t.Setenv("TMPDIR", scratch)
			for _, state := range []string{"", state, state} {
				report := audit(t, log, state)
				want(t, report, proof.Invalid, fmt.Sprint("used before, in entry ", first.Index))
				if len(report.Findings) != 1 || report.Findings[0].Index != second.Index {
					t.Error(report.Findings)
				}
			}
			if left := must.Get(os.ReadDir(scratch)); len(left) > 0 {
				t.Error("the audit left ", left)
			}
		})
	}
}

func TestAKilledAuditKeepsItsWork(t *testing.T) {
	log, state := publish(t, commitMany(house.New(), "a", 1500)), t.TempDir()
	a := start(t.Context(), t, log)
	must.Get(a.Keep(state))
	a.OnProgress(func(done, _ int64) {
		if done == 1024 {
			a.Close() // nothing more reaches the disk
		}
	})
	if a.Once(t.Context()) == nil {
		t.Fatal("a state that cannot be saved went unnoticed")
	}
	must.Do(os.Remove(filepath.Join(log, "tile/entries/002")))
	if report := audit(t, log, state); report.Verdict != proof.Valid || report.Total.Open != 1500 {
		t.Errorf("%+v, %v", report.Total, report.Findings)
	}
}

func TestABadCopyDoesNotSpoilTheState(t *testing.T) {
	l, state := commitMany(house.New(), "a", 10), t.TempDir()
	want(t, audit(t, publish(t, l), state), proof.Valid, "")
	good := publish(t, commitMany(l, "b", 1000))
	signed := strings.Replace(l.Checkpoint(), "1011", "1012", 1)
	for phrase, c := range map[string]struct{ path, text string }{
		"not properly signed":           {"checkpoint", signed},
		"not what the checkpoint signs": {"tile/entries/002", string(must.Get(l.ReadTile("tile/entries/001")))},
		"missing or withheld":           {"tile/entries/002", ""},
	} {
		bad := publish(t, l)
		if must.Do(os.Remove(filepath.Join(bad, c.path))); c.text != "" {
			must.Do(os.WriteFile(filepath.Join(bad, c.path), []byte(c.text), 0o600))
		}
		want(t, audit(t, bad, state), proof.Undecided, phrase)
	}
	want(t, audit(t, good, state), proof.Valid, "")
}

func TestAnUnfinishedStateGoesOnAtAnotherCopy(t *testing.T) {
	l, state := commitMany(house.New(), "a", 300), t.TempDir()
	held := publish(t, l)
	must.Do(os.Remove(filepath.Join(held, "tile/entries/000")))
	want(t, audit(t, held, state), proof.Undecided, "withheld")
	later := publish(t, commitMany(l, "b", 300)) // it lacks the partial tiles of the first
	want(t, audit(t, later, state), proof.Valid, "")
}

func TestALogThatDoesNotExtendTheStateIsRefused(t *testing.T) {
	state, log := t.TempDir(), publish(t, commitMany(house.New(), "a", 300))
	want(t, audit(t, log, state), proof.Valid, "")
	shorter := commitMany(house.New(), "a", 255)
	want(t, audit(t, publish(t, shorter), state), proof.Undecided, "has 256 records and the state 301")
	stale := publish(t, commitMany(house.New(), "a", 300))
	shorter.Publish(stale)
	want(t, audit(t, stale, state), proof.Undecided, "does not extend")
	want(t, audit(t, log, state), proof.Valid, "")
	want(t, audit(t, publish(t, commitMany(house.New(), "b", 600)), state), proof.Invalid, "forked")
	report := audit(t, log, state)
	if want(t, report, proof.Invalid, "forked"); !report.Fork.Proven() {
		t.Error("the evidence was not kept")
	}
}

func TestACopyThatLagsTheStateIsNoEvidenceUntilItIsCompared(t *testing.T) {
	for prefix, verdict := range map[string]proof.Verdict{"a": proof.Valid, "b": proof.Invalid} {
		state, box := filepath.Join(t.TempDir(), "new", "state.json"), publish(t, commitMany(house.New(), "a", 600))
		want(t, audit(t, box, state), proof.Valid, "")
		a := start(t.Context(), t, publish(t, commitMany(house.New(), prefix, 300)))
		must.Get(a.Keep(state))
		must.Do(a.Once(t.Context()))
		want(t, a.Report(), proof.Undecided, "once it has caught up")
		if saved := must.Get(os.ReadDir(a.evidenceDir)); len(saved) > 0 || a.Report().Fork != nil {
			t.Error("a lag was kept as a fork: ", saved)
		}
		a.Close()
		want(t, audit(t, box, state), verdict, "")
	}
}

func TestAStateThatCannotBeUsedIsRefused(t *testing.T) {
	log, state := publish(t, commitMany(house.New(), "a", 600)), t.TempDir()
	audit(t, log, state)
	refused := func(a *Auditor, dir, phrase string) {
		t.Helper()
		defer a.Close()
		if _, err := a.Keep(dir); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want %q", err, phrase)
		}
	}
	fresh := func() *Auditor { return start(t.Context(), t, log) }
	refused(fresh(), log, "name a new folder")
	refused(fresh(), filepath.Join(log, "checkpoint"), "a name that is not in use")
	refused(fresh(), "", "a name that is not in use")

	a := fresh()
	a.CheckDecks([]*ecdh.PrivateKey{house.EscrowKey})
	refused(a, state, "--escrow-key")

	a = fresh()
	a.trust = must.Get(proof.ParseTrust([]byte("log poker.example/log1+6b11f722+ATD0mjrWPjo/f3/cehTcxx5jroBOrHK7OggdcQX1aVGE\nquorum none\n")))
	refused(a, state, "another log")

	a = fresh()
	must.Get(a.Keep(state))
	refused(fresh(), state, "another audit")
	a.Close()

	must.Do(os.Remove(must.Get(filepath.Glob(state + "/*.ldb"))[0]))
	refused(fresh(), state, "missing")
}

func TestAStateNeverPassesDecksThatItsKeysDidNotCheck(t *testing.T) {
	l := house.New()
	l.FaceDown("t", 1).Commit().Deal().Close(proof.Played)
	log, right, other := publish(t, l), house.EscrowKey, house.PrivateKey("other")
	run := func(state string, keys ...*ecdh.PrivateKey) string {
		a := start(t.Context(), t, log)
		defer a.Close()
		a.CheckDecks(keys)
		if _, err := a.Keep(state); err != nil {
			return err.Error()
		}
		must.Do(a.Once(t.Context()))
		return fmt.Sprint(a.Report().Verdict, a.Report().Escrow.Checked)
	}
	good, blind := t.TempDir(), t.TempDir()
	for i, c := range []struct{ got, want string }{
		{run(good, right), "valid1"},
		{run(good, other), "give that --escrow-key too"},
		{run(good, right, other), "valid1"}, // no hand has named the new key yet
		{run(blind, other), "undecided0"},
		{run(blind, other, right), "start a new one"},
	} {
		if !strings.Contains(c.got, c.want) {
			t.Errorf("run %d gave %q, want %q", i, c.got, c.want)
		}
	}
}

func TestAFollowingThatIsStoppedAtOnceDoesNotPass(t *testing.T) {
	state, log := t.TempDir(), publish(t, commitMany(house.New(), "a", 10))
	want(t, audit(t, log, state), proof.Valid, "")
	for verdict, stopsFirst := range map[proof.Verdict]bool{proof.Undecided: true, proof.Valid: false} {
		ctx, stop := context.WithCancel(t.Context())
		a := start(t.Context(), t, log)
		if must.Get(a.Keep(state)); stopsFirst {
			stop()
		}
		must.Do(a.Follow(ctx, time.Hour, func(string) { stop() }))
		want(t, a.Report(), verdict, "")
		stop()
		a.Close()
	}
}
