package proof_test

import (
	"io/fs"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/house"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func audit(l *house.Log, read proof.TileReader) (report proof.Report, closed []proof.FaceDownHand) {
	a := proof.NewAudit(l.Trust)
	a.OnFaceDownHand = func(hand proof.FaceDownHand) { closed = append(closed, hand) }
	must.Do(a.Advance(l.Checkpoint(), read))
	return a.Report(), closed
}

// rewrite changes the records of one kind.
func rewrite(kind, pattern, replacement string) func(string) string {
	return func(text string) string {
		if !strings.HasPrefix(text, "cutcard/v2 "+kind) {
			return text
		}
		return regexp.MustCompile(pattern).ReplaceAllString(text, replacement)
	}
}

// A signed record that breaks a rule must fail in a hand file, in live play and in an audit.
func TestEachBrokenRuleIsCaughtThreeWays(t *testing.T) {
	played := func(h *house.Hand) { h.Play() }
	unused := func(h *house.Hand) { h.Commit().Close(proof.Unused, 0, 2) }
	zeros := strings.Repeat("0", 64)
	for _, c := range []struct {
		cause  string
		play   func(*house.Hand)
		tamper func(string) string
	}{
		{"not the one that it pledged", played, rewrite("deal", `seed \w+`, "seed "+zeros)},
		{"its seed is missing", played, rewrite("deal", `seed \w+`, "seed -")},
		{"gave no pledge", played, rewrite("commit", `seat \w+`, "seat -")},
		{"the deal has 4", played, rewrite("deal", `context`, "seed -\ncontext")},
		{"2 to 64 seats", played, rewrite("commit", `seat .*\n`, "")},
		{"need 65 cards", played, rewrite("commit", `flop 2`, "flop 20")},
		{"one encoding", played, rewrite("commit", `layout`, "jokers 0\nlayout")},
		{"at most 2 escrow", played, rewrite("commit", `escrow .*\n`, "$0$0$0")},
		{"from the top of the deck", played, rewrite("draw", `up 9 1`, "up 10 1")},
		{"draw 3 comes where draw 2 is due", played, rewrite("draw", `draw 2`, "draw 3")},
		{"position 1 is not face down", played, rewrite("draw", `show 4 2`, "show 1 2")},
		{"position 11 is not face down", played, rewrite("draw", `show 4 2`, "show 11 1")},
		{"the deck has 42 left", played, rewrite("draw", `up 10 1`, "up 10 43")},
		{"only up and show", played, rewrite("draw", `up 9 1`, "down 9 1 -")},
		{"at least one card", played, rewrite("draw", `up 9 1`, "up 9 0")},
		{"earlier", played, rewrite("draw", `time 2026`, "time 2025")},
		{"does not follow", played, rewrite("deal", `after \d+`, "after 0")},
		{"does not follow", played, rewrite("close", `(after \d+) \w+`, "$1 "+zeros)},
		{"0 escrow lines", played, rewrite("close", `escrow .*\n`, "")},
		{"never dealt has missing", played, rewrite("close", `played`, "played\nmissing 0")},
		{"unused", played, rewrite("close", `played`, "unused late")},
		{"dealt", unused, rewrite("close", `unused timeout\n(missing .*\n)*`, "played\n")},
		{"rising order", unused, rewrite("close", `missing 2`, "missing 0")},
		{"seat 3 cannot be missing", unused, rewrite("close", `missing 2`, "missing 3")},
		{"dealt", func(h *house.Hand) { h.Commit().Deal().Deal() }, nil},
		{"close", func(h *house.Hand) { h.Play().Up(1) }, nil},
	} {
		t.Run(c.cause, func(t *testing.T) {
			l := house.New()
			h := l.FaceDown("t", 1)
			h.Tamper = c.tamper
			c.play(h)
			if got := l.Trust.VerifyFaceDown(h.File(0)); got.Verdict != proof.Invalid || !strings.Contains(got.Problem, c.cause) {
				t.Errorf("its file is %s: %s", got.Verdict, got.Problem)
			}
			if _, err := follow(l.Trust, h.Receipts()); err == nil || !strings.Contains(err.Error(), c.cause) {
				t.Errorf("live play gave %v", err)
			}
			if got, _ := audit(l, l.ReadTile); got.Verdict != proof.Invalid || !strings.Contains(got.Findings[0].Problem, c.cause) {
				t.Errorf("its audit is %s: %+v", got.Verdict, got.Findings)
			}
		})
	}
}

func follow(trust *proof.Trust, receipts []proof.Receipt) (hand proof.FaceDownHand, err error) {
	for _, receipt := range receipts {
		if _, err := hand.Add(trust, receipt); err != nil {
			return hand, err
		}
	}
	return hand, nil
}

func TestFaceDownFilesKeepSectionFive(t *testing.T) {
	l, fork := house.New(), house.New()
	h := l.FaceDown("t", 1).Play()
	other := fork.FaceDown("t", 1).Commit()
	for range len(h.Links) - 1 {
		fork.Add("filler\n")
	}
	cut := facedown.NewCut(house.Holdem, h.Links[0].ID, h.Seeds)
	type file = *proof.FaceDownFile
	for cause, edit := range map[string]func(file){
		"if and only if":          func(f file) { f.Proof = "" },
		"only if it has steps":    func(f file) { f.Steps = nil },
		"it has forked":           func(f file) { f.Commit = &other.Receipts()[0] },
		"not entry":               func(f file) { f.Steps = f.Steps[:len(f.Steps)-1] },
		"does not follow":         func(f file) { f.Steps = f.Steps[1:] },
		"cards, but no locks":     func(f file) { f.Locks = nil },
		"the locks have":          func(f file) { f.Locks = f.Locks[1:] },
		"not the committed ones":  func(f file) { f.Locks[0]++ },
		"opened twice":            func(f file) { f.Cards = append(f.Cards, f.Cards[0]) },
		"never dealt":             func(f file) { f.Cards = append(f.Cards, h.Deck().Open(cut, []int{11})...) },
		"position -1":             func(f file) { f.Cards[0].Position = -1 },
		"not within a deck":       func(f file) { f.Cards[0].Piece = 52 },
		"logged at the close":     func(f file) { *f.History += "seat 1 wins too\n" },
		"logged at draw 1":        func(f file) { *f.History = "" },
		"not end with a whole li": func(f file) { *f.History += "more" },
	} {
		f := h.File(0)
		edit(&f)
		if got := l.Trust.VerifyFaceDown(f); got.Verdict != proof.Invalid || !strings.Contains(got.Problem, cause) {
			t.Errorf("%s: %s (%s)", cause, got.Verdict, got.Problem)
		}
	}
	got := l.Trust.VerifyFaceDown(h.File(0))
	if want := []int{proof.Untied, proof.Untied, 1, 2, 2, 2, 2, 3}; got.Verdict != proof.Valid || !slices.Equal(got.Tied, want) {
		t.Errorf("%s (%s), tied %v", got.Verdict, got.Problem, got.Tied)
	}
	f := h.File(0)
	f.Cards, *f.History = nil, "another\n"
	if got := l.Trust.VerifyFaceDown(f); got.Verdict != proof.Invalid {
		t.Errorf("missing cards hid a false history: %s", got.Problem)
	}
}

func TestAHistoryNeverShrinks(t *testing.T) {
	l := house.New()
	h := l.FaceDown("t", 1).Commit().Deal().Say("a").Say("b").Up(3)
	h.History = "a\n"
	if got := l.Trust.VerifyFaceDown(h.Up(1).Say("b").File(0)); !strings.Contains(got.Problem, "at draw 2") {
		t.Errorf("%s: %s", got.Verdict, got.Problem)
	}
}

func TestLiveFaceDownPlay(t *testing.T) {
	l := house.New()
	h := l.FaceDown("t", 1).Play()
	receipts, file := h.Receipts(), h.File(1)
	if _, err := follow(l.Trust, receipts[1:]); err == nil {
		t.Error("a deal was taken without its commit")
	}
	hand := must.Get(follow(l.Trust, slices.Concat(receipts[:3], receipts[:3])))
	if _, err := hand.Add(l.Trust, receipts[4]); err == nil || len(hand.Steps) != 3 {
		t.Error("a step was skipped, or a repeat was counted")
	}
	own, flop := facedown.DealtTo(hand.Steps[1].Moves, 1), facedown.FaceUp(hand.Steps[2].Moves)
	must.Do(hand.CheckCards(file.Locks, file.Cards[2:4], own))
	must.Do(hand.CheckCards(file.Locks, file.Cards[6:9], flop))
	for name, cards := range map[string][]facedown.Opening{
		"none": nil, "one": file.Cards[2:3], "another seat's": file.Cards[:2], "swapped": {file.Cards[3], file.Cards[2]},
	} {
		if hand.CheckCards(file.Locks, cards, own) == nil {
			t.Errorf("true openings passed as the seat's: %s", name)
		}
	}
	whole := must.Get(follow(l.Trust, receipts))
	if got := whole.File(); *got.Commit != *file.Commit || !slices.Equal(got.Steps, file.Steps) || got.Proof != file.Proof {
		t.Errorf("its file is %+v", got)
	}
}

func TestAuditOfBothVersions(t *testing.T) {
	l := house.New()
	l.Revealed("old", "a", "b")
	first, second := l.FaceDown("new", 1).Commit(), l.FaceDown("new", 2).Commit()
	first.Close(proof.Unused, 0, 2)
	second.Deal().Up(3).Close(proof.Voided)
	l.FaceDown("new", 3).Commit().Close(proof.Unused, 2)
	for n := range uint64(100) {
		l.FaceDown("new", 4+n).Play()
	}
	l.FaceDown("new", 104).Commit()
	got, closed := audit(l, l.ReadTile)
	missing := []proof.FaceDownTable{{Table: "new", Missing: 3, MissingBySeat: []int64{1, 0, 2}}}
	if got.Verdict != proof.Valid || got.Total != (proof.Counts{Played: 101, Voided: 1, Unused: 2, Open: 1}) ||
		!reflect.DeepEqual(got.FaceDown, missing) || len(closed) != 103 {
		t.Errorf("%d closed: %+v", len(closed), got)
	}
	for _, withheld := range []string{"tile/entries/000", "tile/entries/001", "tile/entries/002"} {
		got, _ := audit(l, func(path string) ([]byte, error) {
			if path == withheld {
				return nil, fs.ErrNotExist
			}
			return l.ReadTile(path)
		})
		if got.Verdict != proof.Undecided || len(got.Findings) != 1 {
			t.Errorf("without %s: %+v", withheld, got.Findings)
		}
	}
}

func TestAuditOfWhatLiesBetweenHands(t *testing.T) {
	for _, c := range []struct {
		cause   string
		verdict proof.Verdict
		fault   func(*house.Log, *house.Hand)
	}{
		{"locks were used before", proof.Invalid, func(_ *house.Log, h *house.Hand) { h.ServerSeed = house.Secret("t", 1); h.Play() }},
		{"the table's commit before", proof.Invalid, func(_ *house.Log, h *house.Hand) {
			h.Tamper = rewrite("commit", `after 1`, "after 2")
			h.Play()
		}},
		{"no gaps", proof.Invalid, func(l *house.Log, _ *house.Hand) { l.FaceDown("t", 3).Play() }},
		{"mixes", proof.Invalid, func(l *house.Log, _ *house.Hand) { l.Revealed("t", "a", "b") }},
		{"mixes", proof.Invalid, func(l *house.Log, _ *house.Hand) { l.Revealed("u", "a", "b"); l.FaceDown("u", 1).Commit() }},
		{"newer version", proof.Undecided, func(l *house.Log, h *house.Hand) {
			h.Tamper = func(text string) string {
				return strings.NewReplacer("layout flop 2", "layout stud\nante 5", "up 9 1", "swap 9 1").Replace(text)
			}
			h.Play()
			l.FaceDown("t", 3).Play()
		}},
		{"newer version", proof.Undecided, func(l *house.Log, h *house.Hand) {
			h.Commit().Deal()
			h.Links = append(h.Links, l.Add("cutcard/v9 discard\n"))
			h.Up(3).Close(proof.Played)
		}},
	} {
		l := house.New()
		l.FaceDown("t", 1).Play()
		c.fault(l, l.FaceDown("t", 2))
		if got, _ := audit(l, l.ReadTile); got.Verdict != c.verdict || !strings.Contains(got.Findings[0].Problem, c.cause) {
			t.Errorf("%s: %s with %+v", c.cause, got.Verdict, got.Findings)
		}
	}
}

func TestAnUnknownStepIsInvalid(t *testing.T) {
	l := house.New()
	h := l.FaceDown("t", 1)
	h.Tamper = rewrite("close", "v2", "v9")
	if got := l.Trust.VerifyFaceDown(h.Play().File(0)); got.Verdict != proof.Invalid {
		t.Errorf("%s: %s", got.Verdict, got.Problem)
	}
}

func TestFaceDownSeedAndCommit(t *testing.T) {
	l := house.New()
	h, unused, copied := l.FaceDown("t", 1).Play(), l.FaceDown("u", 1).Commit().Close(proof.Unused), l.FaceDown("v", 1)
	copied.Seeds[2], copied.Record.Seats[2] = copied.Seeds[1], copied.Record.Seats[1]
	copied.Record.Seats[0].Key = (*facedown.Key)(copied.Seeds[1])
	copied.Play()
	feigned := l.FaceDown("w", 1)
	feigned.Record.Seats[0].Key = (*facedown.Key)(h.Seeds[1])
	feigned.Play()
	for name, c := range map[string]struct {
		hand *house.Hand
		seed shuffle.Seed
		seat int
		id   shuffle.Hash
		want proof.Verdict
	}{
		"both right":      {h, *h.Seeds[1], proof.AnySeat, h.Links[0].ID, proof.Valid},
		"another seat":    {h, *h.Seeds[1], 0, h.Links[0].ID, proof.Invalid},
		"another seed":    {h, shuffle.Seed{1}, proof.AnySeat, h.Links[0].ID, proof.Invalid},
		"another commit":  {h, *h.Seeds[1], 1, unused.Links[0].ID, proof.Invalid},
		"never disclosed": {unused, *unused.Seeds[1], 1, unused.Links[0].ID, proof.Undecided},
		"a feigned slip":  {feigned, *h.Seeds[1], 1, h.Links[0].ID, proof.Invalid},
		"copied":          {copied, *copied.Seeds[1], 1, copied.Links[0].ID, proof.Invalid},
		"the pledge":      {h, shuffle.Seed(*h.Record.Seats[1].Pledge), 1, h.Links[0].ID, proof.Undecided},
		"the deal's id":   {h, *h.Seeds[1], 1, h.Links[1].ID, proof.Undecided},
	} {
		got := l.Trust.VerifyFaceDown(c.hand.File(1))
		got.RequireCommit(c.id)
		seat, found := got.RequireSeed(c.seed, c.seat)
		if got.Verdict != c.want || got.Unreadable != (c.want == proof.Undecided && c.hand != unused) || found && seat != 1 {
			t.Errorf("%s: %s (%s), seat %d", name, got.Verdict, got.Problem, seat)
		}
	}
}
