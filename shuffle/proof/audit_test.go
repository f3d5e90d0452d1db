package proof

import (
	"errors"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func audit(trust *Trust, l *testLog, read TileReader) Report {
	a := NewAudit(trust)
	must.Do(a.Advance(l.checkpoint(), read))
	return a.Report()
}

func wantOneFinding(t *testing.T, got Report, verdict Verdict, problem string) {
	t.Helper()
	if got.Verdict != verdict || len(got.Findings) != 1 || !strings.Contains(got.Findings[0].Problem, problem) {
		t.Errorf("%s with %+v, want %s with only %q", got.Verdict, got.Findings, verdict, problem)
	}
}

func TestOnlyTheSignedTextOfACheckpointAccuses(t *testing.T) {
	l := newTestLog("poker.example/a")
	l.play("t", 1, 1)
	text, _, _ := strings.Cut(l.checkpoint(), "\n\n")
	for want, checkpoint := range map[Verdict]string{
		Undecided: l.checkpoint() + "— mirror.example AAAAAAB=\n",
		Invalid:   string(must.Get(note.Sign(&note.Note{Text: text + "\nextra\n"}, must.Get(note.NewSigner(l.skey))))),
	} {
		a := NewAudit(trustOf(l))
		if must.Do(a.Advance(checkpoint, l.readTile)); a.Report().Verdict != want {
			t.Errorf("%+v, want %s", a.Report(), want)
		}
	}
}

func TestAuditCountsAGrowingLog(t *testing.T) {
	l := newTestLog("poker.example/a")
	a := NewAudit(trustOf(l))
	closed := 0
	a.OnHand = func(Hand) { closed++ }
	must.Do(a.Advance(l.checkpoint(), l.readTile)) // empty
	l.play("a", 1, 100)
	must.Do(a.Advance(l.checkpoint(), l.readTile))
	l.play("a", 101, 200)
	c1, d1, r1 := l.honest("b", 1)
	c2, _, r2 := l.honest("b", 2)
	c3, d3, _ := l.honest("b", 3)
	c4, _, _ := l.honest("b", 4)
	r1.Outcome, r1.Reason, r2.Outcome, r2.Reason = Voided, "x", Unused, "y"
	l.addAll(c1, c2, d1, r1, c3, r2, &Event{epoch, "new-name", nil}, d3, c4)

	outage := errors.New("outage")
	if err := a.Advance(l.checkpoint(), func(string) ([]byte, error) { return nil, outage }); !errors.Is(err, outage) || a.Report().Verdict != Undecided {
		t.Errorf("an unfinished audit gave %v, %s", err, a.Report().Verdict)
	}
	must.Do(a.Advance(l.checkpoint(), l.readTile))
	want := Report{Verdict: Valid, Origin: l.origin, Size: 609, Total: Counts{200, 1, 1, 2},
		Tables: []TableReport{{"a", Counts{Played: 200}, nil}, {"b", Counts{0, 1, 1, 2}, []uint64{3, 4}}}}
	if got := a.Report(); !reflect.DeepEqual(got, want) || closed != 202 {
		t.Errorf("%d closed, %+v", closed, got)
	}
}

func TestAuditFindsEachFault(t *testing.T) {
	retire := &Event{epoch, "retire", nil}
	honest := newTestLog("poker.example/a").honest
	type steps = []any
	for problem, fault := range map[string]func(*Commit, *Deal, *Reveal) steps{
		"already committed":      func(c *Commit, d *Deal, r *Reveal) steps { return steps{c, c, d, r} },
		"already dealt":          func(c *Commit, d *Deal, r *Reveal) steps { return steps{c, d, d, r} },
		"already closed":         func(c *Commit, d *Deal, r *Reveal) steps { return steps{c, d, r, r} },
		"not committed":          func(_ *Commit, d *Deal, r *Reveal) steps { return steps{d, r} },
		"not dealt":              func(c *Commit, _ *Deal, r *Reveal) steps { return steps{c, r} },
		"cannot close as unused": func(c *Commit, d *Deal, r *Reveal) steps { r.Outcome, r.Reason = Unused, "x"; return steps{c, d, r} },
		"no gaps":                func(*Commit, *Deal, *Reveal) steps { c, d, r := honest("t", 4); return steps{c, d, r} },
		"two hands are open": func(c *Commit, _ *Deal, _ *Reveal) steps {
			c4, _, _ := honest("t", 4)
			c5, _, _ := honest("t", 5)
			return steps{c, c4, c5}
		},
		"still open":      func(c *Commit, _ *Deal, _ *Reveal) steps { c4, d4, _ := honest("t", 4); return steps{c, c4, d4} },
		"previous hand's": func(c *Commit, _ *Deal, _ *Reveal) steps { c.PrevHash[0]++; return steps{c} },
		"used before":     func(c *Commit, _ *Deal, _ *Reveal) steps { c.SeedHash = seedOf("t", 1).Hash(); return steps{c} },
		"genesis":         func(c *Commit, _ *Deal, _ *Reveal) steps { c.Table, c.Hand = "u", 1; return steps{c} },
		"seats":           func(c *Commit, d *Deal, _ *Reveal) steps { d.Seats = nil; return steps{c, d} },
		"server seed":     func(c *Commit, d *Deal, r *Reveal) steps { r.ServerSeed[0]++; return steps{c, d, r} },
		"earlier":         func(*Commit, *Deal, *Reveal) steps { return steps{&Event{epoch.Add(-time.Second), "stop", nil}} },
		"malformed":       func(_ *Commit, d *Deal, r *Reveal) steps { return steps{"cutcard/v1 commit\n", d, r} },
		"1 hands open":    func(c *Commit, _ *Deal, _ *Reveal) steps { return steps{c, retire} },
		"follows the log": func(c *Commit, _ *Deal, _ *Reveal) steps { return steps{retire, c} },
	} {
		t.Run(problem, func(t *testing.T) {
			l := newTestLog("poker.example/a")
			l.play("t", 1, 2)
			l.addAll(fault(l.honest("t", 3))...)
			wantOneFinding(t, audit(trustOf(l), l, l.readTile), Invalid, problem)
		})
	}
}

func TestAuditOfWhatItDoesNotKnow(t *testing.T) {
	l := newTestLog("poker.example/a")
	wantOneFinding(t, audit(trustOf(newTestLog("other")), l, l.readTile), Undecided, "not in the trust file")
	impostor := newTestLog(l.origin)
	impostor.skey, _ = keyPair(l.origin, "another")
	wantOneFinding(t, audit(trustOf(l), impostor, impostor.readTile), Undecided, "not properly signed")

	l.add("cutcard/v9 commit\n")
	wantOneFinding(t, audit(trustOf(l), l, l.readTile), Undecided, "newer version")

	l = newTestLog(l.origin)
	c, d, r := l.honest("t", 1)
	c.Game.Layout = "stud"
	l.addAll(c, d)
	wantOneFinding(t, audit(trustOf(l), l, l.readTile), Undecided, "newer version")
	r.ServerSeed[0]++
	l.add(r)
	if got := audit(trustOf(l), l, l.readTile); got.Verdict != Invalid {
		t.Errorf("an unknown layout hid a false seed: %+v", got)
	}
}

func TestAuditOfDamagedTiles(t *testing.T) {
	l := newTestLog("poker.example/a")
	l.play("t", 1, 400)
	trust := trustOf(l)
	serve := func(edit func([]byte) []byte, missing ...string) TileReader {
		return func(path string) ([]byte, error) {
			data, err := l.readTile(path)
			if slices.Contains(missing, path) {
				return nil, fs.ErrNotExist
			}
			if path == "tile/entries/003" && edit != nil {
				data = edit(data)
			}
			return data, err
		}
	}
	reseat := func(b []byte) []byte {
		seat := strings.Index(string(b), "seat ") + 5
		copy(b[seat:], "ffffffff")
		return b
	}
	wantOneFinding(t, audit(trust, l, serve(reseat)), Undecided, "in tile/entries/003 disagrees")
	wantOneFinding(t, audit(trust, l, serve(func(b []byte) []byte { return b[:len(b)-1] })), Undecided, "tile/entries/003 is cut short")
	wantOneFinding(t, audit(trust, l, serve(func([]byte) []byte { return nil })), Undecided, "0 entries")
	page := func([]byte) []byte { return []byte("<!doctype html>" + strings.Repeat("<p>Sign in</p>", 9000)) }
	wantOneFinding(t, audit(trust, l, serve(page)), Undecided, "tile/entries/003 is cut short or is some other file")
	falseSeed := func(b []byte) []byte { // which would be cheating, had the log signed it
		copy(b[strings.LastIndex(string(b), "server-seed ")+12:], "ffffffff")
		return b
	}
	for _, missing := range [][]string{nil, {"tile/entries/001", "tile/0/001"}} {
		if got := audit(trust, l, serve(falseSeed, missing...)); got.Verdict != Undecided {
			t.Errorf("unsigned bytes accuse the house: %+v", got.Findings)
		}
	}
	for _, bundle := range []string{"000", "001", "002", "004.p/176"} { // each ends at another step of a hand
		wantOneFinding(t, audit(trust, l, serve(nil, "tile/entries/"+bundle)), Undecided, "missing")
		wantOneFinding(t, audit(trust, l, serve(nil, "tile/entries/"+bundle, "tile/0/"+bundle)), Undecided, "missing")
	}
	if got := audit(trust, l, serve(reseat, "tile/entries/001")); len(got.Findings) != 2 {
		t.Errorf("a gap hid an edited entry: %+v", got.Findings)
	}

	older := l.checkpoint()
	l.play("t", 402, 500)
	if got := audit(trust, l, serve(nil, "tile/entries/001")); got.Verdict != Invalid {
		t.Errorf("a gap hid a later skipped hand: %+v", got.Findings)
	}
	a := NewAudit(trust)
	if must.Do(a.Advance(older, serve(nil, "tile/entries/004.p/176"))); a.Report().Verdict != Valid {
		t.Errorf("the full bundle did not stand in for the partial one: %+v", a.Report().Findings)
	}
}

func FuzzTilePath(f *testing.F) {
	for _, path := range []string{"tile/0/x001/234", "tile/entries/000.p/7", "tile/data/000", "tile/8/000", "tile/00/000"} {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		if tile, err := ParseTilePath(path); err == nil && (tile.H != TileHeight || tile.W < 1 || tile.W > TileWidth || strings.Contains(path, "data")) {
			t.Errorf("%q reads as %+v", path, tile)
		}
	})
}

func FuzzBundle(f *testing.F) {
	l := newTestLog("a")
	l.play("t", 1, 2)
	f.Add(must.Get(l.readTile("tile/entries/000.p/6")))
	trust, checkpoint, honest := trustOf(l), l.checkpoint(), l.entries
	f.Fuzz(func(t *testing.T, bundle []byte) {
		a := NewAudit(trust)
		must.Do(a.Advance(checkpoint, func(string) ([]byte, error) { return bundle, nil }))
		if a.Report().Verdict == Valid && !reflect.DeepEqual(must.Get(SplitBundle(bundle))[:6], honest) {
			t.Error("other entries passed the audit")
		}
	})
}
