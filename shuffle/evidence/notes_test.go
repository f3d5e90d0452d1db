package evidence

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/house"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

type notes = map[string]any

func withNotes(file any, player any) []byte {
	text := must.Get(json.Marshal(file))
	return fmt.Appendf(text[:len(text)-1], `,"player":%s}`, must.Get(json.Marshal(player)))
}

// wantNotes demands one difference or one warning with the phrase in it, or for an empty phrase none.
func wantNotes(t *testing.T, c *Case, differs bool, phrase string) {
	t.Helper()
	points, others := c.Notes.Warnings, c.Notes.Differences
	if differs {
		points, others = others, points
	}
	if len(others) > 0 || len(points) != min(len(phrase), 1) || !strings.Contains(fmt.Sprint(points), phrase) {
		t.Errorf("want %q, got %+v", phrase, c.Notes)
	}
	if verdict, problem, _ := c.Verdict(); verdict != proof.Valid && verdict != proof.Open {
		t.Errorf("the notes made it %s: %s", verdict, problem)
	}
}

func TestNotesOnARevealedHand(t *testing.T) {
	l := house.New()
	file := l.Revealed("t", "lucky 7", "")
	cards := l.Trust.Verify(file).Cards
	falseReveal := l.Receipt(l.Add(strings.Replace(file.Reveal.Record, house.Secret("t").String(), shuffle.Seed{}.String(), 1)))
	next := func(hand uint64, seed, prev shuffle.Seed) notes {
		commit := *l.Trust.Verify(file).Hand.Commit
		commit.Hand, commit.SeedHash, commit.PrevHash = hand, seed.Hash(), prev.Hash()
		return notes{"refused": []any{l.Receipt(l.Add(house.Encode(&commit)))}}
	}
	for phrase, c := range map[string]struct {
		differs bool
		player  notes
	}{
		"": {false, notes{"seat": 0, "seed": "lucky 7", "shown": map[int]any{0: cards[0], 9: cards[9]}}},
		fmt.Sprintf("shown %s as card 2 of seat 0. The seeds put %s there", cards[9], cards[1]): {true, notes{"shown": map[int]any{1: cards[9]}}},
		"as card 5 of the board":   {true, notes{"shown": map[int]any{8: cards[9]}}},
		"only 52 cards":            {true, notes{"shown": map[int]any{52: "As"}}},
		"another seed for seat 0":  {true, notes{"seat": 0, "seed": "lucky 8"}},
		"a seat without a seed":    {false, notes{"seed": "late"}},
		"no seed for seat 1":       {false, notes{"seat": 1, "seed": "late"}},
		"at seat 0, not at seat 1": {true, notes{"seat": 1, "seed": "lucky 7"}},
		"hand 2, and it does not":  {true, next(2, shuffle.Seed{1}, shuffle.Seed{2})},
		"hand 3, and it does not":  {true, next(3, house.Secret("t"), shuffle.Seed{2})},
		"signed for this hand, so": {false, next(2, shuffle.Seed{1}, house.Secret("t"))},
		"as Kd, then as As":        {true, notes{"shown": map[int]any{0: cards[0]}, "findings": []notes{{"code": "wrong-card", "severity": "failure", "message": "Card 1 was shown as Kd, then as As."}}}},
		"holds this step twice":    {true, notes{"refused": []any{falseReveal}}},
		"shows nothing":            {false, notes{"refused": []any{proof.Receipt{Record: falseReveal.Record, Proof: file.Reveal.Proof}}}},
		"not a record that this":   {false, notes{"refused": []any{l.Revealed("u", "a", "b").Deal}}},
	} {
		wantNotes(t, must.Get(Judge(l.Trust, withNotes(file, c.player))), c.differs, phrase)
	}
	file.Reveal = nil
	wantNotes(t, must.Get(Judge(l.Trust, withNotes(file, notes{"refused": []any{falseReveal}}))), true, "not the committed one")
	wantNotes(t, must.Get(Judge(l.Trust, withNotes(file, notes{"shown": notes{"0": "As"}}))), false, "cannot be compared")
	for _, foreign := range []any{"Ann", nil, notes{"seat": "first"}} {
		if must.Get(Judge(l.Trust, withNotes(file, foreign))).Notes != nil {
			t.Errorf("%v was read as a guard's notes", foreign)
		}
	}
	mangled := withNotes(file, notes{"seat": "0", "shown": notes{"0": "As"}})
	if got, why := judge(l.Trust, mangled, Claim{}); got != "unreadable" || !strings.Contains(why, `"/player/seat"`) {
		t.Errorf("with notes that cannot be read it is %s: %s", got, why)
	}
}

// Each cheat gives the evidence that the guard of seat 1 would save.
func TestEachCheatIsExplained(t *testing.T) {
	found := func(code, severity string, step int) []notes {
		return []notes{{"code": code, "severity": severity, "step": step, "message": "The guard's words."}}
	}
	for _, c := range []struct {
		differs bool
		phrase  string
		cheat   func(l *house.Log, h *house.Hand, player notes)
	}{
		{false, "", func(_ *house.Log, h *house.Hand, player notes) { player["history"] = h.Play().History[:13] }},
		{true, `straight after line 1 of the history, "seat 0 calls"`, func(_ *house.Log, h *house.Hand, player notes) {
			h.Commit().Deal().Say("seat 0 calls").Show(1)
			player["findings"] = found("peek", "failure", 1)
		}},
		{true, "is this step: river: ", func(_ *house.Log, h *house.Hand, player notes) {
			h.Commit().Deal().Up(3).Up(1).Up(1)
			player["findings"] = found("early-card", "failure", 3)
		}},
		{true, "is this step: seat 2 shows ", func(_ *house.Log, h *house.Hand, player notes) {
			h.Commit().Deal().Say("seat 2 mucks").Show(2)
			player["findings"] = found("exposed-hand", "failure", 1)
		}},
		{true, "beside the key 0700", func(_ *house.Log, h *house.Hand, _ notes) {
			h.Record.Seats[1].Key = &facedown.Key{7}
			h.Commit()
		}},
		{true, "and the key 0700", func(_ *house.Log, h *house.Hand, player notes) {
			h.Record.Seats[1].Key = &facedown.Key{7}
			h.Commit()
			player["ticket"], player["findings"] = nil, found("wrong-key", "failure", 0)
		}},
		{true, "at seats 1 and 2", func(_ *house.Log, h *house.Hand, _ notes) {
			h.Record.Seats[2].Key = h.Record.Seats[1].Key
			h.Commit()
		}},
		{true, "what was sent is the player's word", func(_ *house.Log, h *house.Hand, player notes) {
			h.Commit().Deal()
			player["findings"] = found("false-card", "failure", 0)
		}},
		{false, "give 2 cards to seat 1", func(_ *house.Log, h *house.Hand, player notes) {
			h.Commit().Deal()
			player["findings"] = found("unopened", "warning", 0)
		}},
		{true, "also signed that first commit, for hand 1", func(l *house.Log, h *house.Hand, player notes) {
			first := l.FaceDown("t", 1).Commit().Close(proof.Unused)
			player["commit"], player["refused"] = first.Links[0].ID, first.Receipts()[:1]
			h.Record.Hand, h.ServerSeed = 2, shuffle.Seed{1}
			h.Commit()
		}},
		{true, `up to line 3, "seat 2 wins - 200"`, func(_ *house.Log, h *house.Hand, player notes) {
			h.Play()
			player["findings"] = found("wrong-payout", "failure", 6)
		}},
		{true, `signed has "seat 0 calls" there`, func(_ *house.Log, h *house.Hand, player notes) {
			h.Play()
			player["history"] = "seat 0 folds\n"
		}},
		{true, "not the hash of that text", func(_ *house.Log, h *house.Hand, player notes) {
			h.Commit()
			player["setup"] = "blinds 1/2"
		}},
		{true, "follows entry 3, which is not in this file", func(_ *house.Log, h *house.Hand, player notes) {
			hidden := *h.Commit().Deal()
			player["refused"], player["findings"] = hidden.Show(1).Up(3).Receipts()[3:], found("hidden-step", "failure", 0)
		}},
		{true, "does not follow", func(_ *house.Log, h *house.Hand, player notes) {
			other := *h.Commit().Deal()
			player["refused"] = other.Show(1).Receipts()[2:]
			h.Up(3)
		}},
		{false, "naming seat 1 as missing", func(_ *house.Log, h *house.Hand, player notes) {
			h.Commit().Close(proof.Unused, 1)
			player["findings"] = found("named-missing", "warning", 0)
		}},
		{true, "The guard's words.", func(_ *house.Log, h *house.Hand, player notes) {
			h.Commit()
			player["findings"] = found("from-a-later-guard", "failure", 99)
		}},
	} {
		l := house.New()
		h := l.FaceDown("t", 1)
		player := notes{"seat": 1, "ticket": h.Record.Seats[1], "seed": h.Seeds[1]}
		c.cheat(l, h, player)
		if player["commit"] == nil {
			player["commit"] = h.Links[0].ID
		}
		wantNotes(t, must.Get(Judge(l.Trust, withNotes(h.File(1), player))), c.differs, c.phrase)
	}
}

func TestLimitsAreSaidPlainly(t *testing.T) {
	l := house.New()
	h := l.FaceDown("t", 1)
	h.Record.Seats[2], h.Seeds[2] = facedown.Ticket{}, nil
	file := h.Commit().Deal().Say("seat 0 calls").Up(3).Say("seat 1 bets").File(0)
	c := must.Get(Judge(l.Trust, must.Get(json.Marshal(file))))
	must.Do(c.Require(Claim{Seed: h.Seeds[0].String()}))
	said := strings.Join(c.Limits(), "\n")
	file.Locks, file.Cards, file.History = nil, nil, nil
	said += strings.Join(must.Get(Judge(l.Trust, must.Get(json.Marshal(file)))).Limits(), "\n")
	for _, phrase := range []string{
		"does not open 4 of the 9 cards", "2 of 3 seats pledged", "does not show a fair cut", "could read the cards of seat 2",
		h.Record.Escrow[0].String(), "unsigned from line 2", "No card was checked", "has no history",
	} {
		if !strings.Contains(said, phrase) {
			t.Errorf("%q is not in %s", phrase, said)
		}
	}
}

func FuzzNotes(f *testing.F) {
	l := house.New()
	h := l.FaceDown("t", 1).Play()
	files := []any{l.Revealed("u", "a", "b"), h.File(1)}
	f.Add([]byte(`{"seat":-1,"seed":"a","shown":{"-1":"As"},"findings":[{"code":"peek","severity":"failure","step":6}]}`))
	f.Add(must.Get(json.Marshal(notes{"seat": 9, "ticket": h.Record.Seats[1], "seed": h.Seeds[1], "refused": h.Receipts()})))
	f.Fuzz(func(t *testing.T, text []byte) {
		var player notes
		if json.Unmarshal(text, &player) != nil || len(text) > 1<<16 {
			return
		}
		for _, file := range files {
			if got, why := judge(l.Trust, withNotes(file, player), Claim{}); got != "valid" && got != "unreadable" {
				t.Errorf("notes made the verdict %s: %s", got, why)
			}
		}
	})
}
