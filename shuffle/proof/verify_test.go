package proof

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/note"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

type handVectors struct {
	Trust string
	Cases []struct {
		Name, Cards, Board string
		Expect             Verdict
		Outcome            Outcome
		Seats              []string
		File               jsontext.Value
	}
}

func readVectors() *handVectors {
	v := new(handVectors)
	return must.Get(v, json.Unmarshal(must.Get(os.ReadFile("testdata/hands.json")), v, json.MatchCaseInsensitiveNames(true)))
}

func TestVectors(t *testing.T) {
	vectors := readVectors()
	trust := must.Get(ParseTrust([]byte(vectors.Trust)))
	names := func(cards []shuffle.Card) string { return strings.Trim(fmt.Sprintf("%v", cards), "[]") }
	for _, v := range vectors.Cases {
		t.Run(v.Name, func(t *testing.T) {
			got := trust.Verify(must.Get(ParseHandFile(v.File)))
			wantVerdict(t, got, v.Expect)
			if v.Expect == Valid && got.Hand.Reveal.Outcome != v.Outcome {
				t.Errorf("outcome %s, want %s", got.Hand.Reveal.Outcome, v.Outcome)
			}
			var seats []string
			for _, seat := range got.Seats {
				seats = append(seats, names(seat))
			}
			if names(got.Cards) != v.Cards || names(got.Board) != v.Board || !slices.Equal(seats, v.Seats) {
				t.Errorf("cards %v, seats %v, board %v", got.Cards, got.Seats, got.Board)
			}
		})
	}
}

// forgeries are properly signed hands that each break exactly one rule.
func forgeries() (*Trust, map[string][]HandFile) {
	const origin = "poker.example/a"
	other := newTestLog("poker.example/b")
	other.play("filler", 1, 3)
	edited := func(n uint64, edit func(*Commit, *Deal, *Reveal)) HandFile {
		l := newTestLog(origin)
		c, d, r := l.honest("t", n)
		edit(c, d, r)
		return l.file(c, d, r)
	}
	built := func(build func(*testLog, *Commit, *Deal, *Reveal) HandFile) HandFile {
		l := newTestLog(origin)
		c, d, r := l.honest("t", 2)
		return build(l, c, d, r)
	}
	return trustOf(newTestLog(origin), other), map[string][]HandFile{
		"the records are from one log": {built(func(l *testLog, c *Commit, d *Deal, r *Reveal) HandFile {
			return HandFile{Commit: l.log(c), Deal: l.log(d), Reveal: other.log(r)}
		})},
		"the records are of one table and hand": {
			edited(2, func(_ *Commit, d *Deal, _ *Reveal) { d.Table = "T" }),
			edited(2, func(_ *Commit, _ *Deal, r *Reveal) { r.Hand = 3 }),
		},
		"the steps were logged in order": {
			built(func(l *testLog, c *Commit, d *Deal, r *Reveal) HandFile {
				return HandFile{Commit: l.log(c), Reveal: l.log(r), Deal: l.log(d)}
			}),
			built(func(l *testLog, c *Commit, d *Deal, _ *Reveal) HandFile { // one index, in two forks
				fork := newTestLog(origin)
				fork.addAll(d, "filler\n")
				return HandFile{Commit: l.log(c), Deal: fork.receipt(0)}
			}),
		},
		"time does not run backwards": {
			edited(2, func(_ *Commit, d *Deal, _ *Reveal) { d.Time = epoch.Add(time.Millisecond) }),
			edited(2, func(c *Commit, _ *Deal, r *Reveal) { c.Time, r.Time = epoch.Add(time.Hour), epoch.Add(time.Hour) }),
		},
		"the checkpoints do not contradict each other": {built(func(l *testLog, c *Commit, d *Deal, r *Reveal) HandFile {
			fork := newTestLog(origin)
			fork.addAll(c, d, "filler\n")
			file := l.file(c, d, r)
			file.Commit = fork.receipt(0) // the commit and the reveal, which are not neighbours
			return file
		})},
		"the deck and layout go together": {built(func(l *testLog, c *Commit, _ *Deal, _ *Reveal) HandFile {
			c.Game.Decks = 2
			return HandFile{Commit: l.log(c)}
		})},
		"the first hand starts from the table's genesis": {edited(1, func(c *Commit, _ *Deal, r *Reveal) {
			r.PrevSeed = shuffle.Genesis(other.origin, "t")
			c.PrevHash = r.PrevSeed.Hash()
		})},
		"the deal names the committed seed": {edited(2, func(_ *Commit, d *Deal, _ *Reveal) { d.SeedHash[31]++ })},
		"the seats fit the layout": {built(func(l *testLog, c *Commit, d *Deal, _ *Reveal) HandFile {
			d.Seats = d.Seats[:1]
			return HandFile{Commit: l.log(c), Deal: l.log(d)}
		})},
		"the server seed is the committed one":   {edited(2, func(_ *Commit, _ *Deal, r *Reveal) { r.ServerSeed[0]++ })},
		"the previous seed is the committed one": {edited(2, func(_ *Commit, _ *Deal, r *Reveal) { r.PrevSeed[0]++ })},
		"the outcome agrees with the deal": {
			edited(2, func(_ *Commit, _ *Deal, r *Reveal) { r.Outcome, r.Reason = Unused, "x" }),
			built(func(l *testLog, c *Commit, _ *Deal, r *Reveal) HandFile {
				return HandFile{Commit: l.log(c), Reveal: l.log(r)}
			}),
		},
	}
}

func TestEveryRuleIsNeeded(t *testing.T) {
	trust, forged := forgeries()
	all := handRules
	defer func() { handRules = all }()
	if len(forged) != len(all) {
		t.Fatalf("%d rules, but forgeries for %d", len(all), len(forged))
	}
	for i, rule := range all {
		for _, file := range forged[rule.name] {
			handRules = all
			if got := trust.Verify(file); got.Verdict != Invalid || got.Checks[len(got.Checks)-1].Name != rule.name {
				t.Errorf("%s: %s (%s)", rule.name, got.Verdict, got.Problem)
			}
			if addAll(trust, file) == nil {
				t.Errorf("%s: accepted in live play", rule.name)
			}
			handRules = slices.Delete(slices.Clone(all), i, i+1)
			if got := trust.Verify(file); got.Verdict == Invalid {
				t.Errorf("%s: the forgery breaks another rule too: %s", rule.name, got.Problem)
			}
		}
	}
}

func addAll(trust *Trust, file HandFile) error {
	var hand Hand
	for _, receipt := range []*Receipt{file.Commit, file.Deal, file.Reveal} {
		if receipt != nil {
			if err := hand.Add(trust, *receipt); err != nil {
				return err
			}
		}
	}
	return nil
}

func TestLivePlayTakesARepeatButNoSecondStep(t *testing.T) {
	l := newTestLog("poker.example/a")
	c, d, _ := l.honest("t", 1)
	trust, commit, deal := trustOf(l), l.log(c), l.log(d)
	var hand Hand
	if hand.Add(trust, *deal) == nil {
		t.Error("a deal was accepted without its commit")
	}
	for _, receipt := range []*Receipt{commit, deal, l.receipt(0)} {
		if err := hand.Add(trust, *receipt); err != nil {
			t.Fatal(err)
		}
	}
	if hand.Add(trust, *l.log(d)) == nil || hand.DealAt.Index != 1 {
		t.Error("a second deal was accepted")
	}
}

func TestReceiptsAreStrict(t *testing.T) {
	l, neighbour := newTestLog("poker.example/a"), newTestLog("poker.example/b")
	trust := trustOf(l, neighbour)
	c, d, r := l.honest("t", 1)
	l.addAll(c, d, r)
	good := l.receipt(0)
	proof := must.Get(ParseProof(good.Proof))
	text, signature, _ := strings.Cut(proof.Checkpoint, "\n\n")
	signedBy := func(signer *testLog, text string) string {
		return Proof{0, proof.Path, string(must.Get(note.Sign(&note.Note{Text: text + "\n"}, must.Get(note.NewSigner(signer.skey)))))}.String()
	}
	replace := func(old, with string) string { return strings.Replace(good.Proof, old, with, 1) }
	// The last digit before the padding has spare bits, which must be zero.
	loosen := func(b64 string) string { return b64[:len(b64)-2] + string(b64[len(b64)-2]+1) + "=" }
	root, signature64 := strings.Split(text, "\n")[2], strings.Fields(signature)[2]
	spoiled := signature[:40] + strings.Repeat("A", 8) + signature[48:]
	for name, c := range map[string]struct {
		proof string
		want  Verdict
	}{
		"as made":                       {good.Proof, Open},
		"an extra line":                 {replace("\nindex", "\nextra YWJj\nindex"), Open},
		"a bad second signature":        {good.Proof + spoiled, Open},
		"a bad first signature":         {replace(signature, spoiled+signature), Invalid},
		"an extra line not in base64":   {replace("\nindex", "\nextra !\nindex"), Invalid},
		"another version":               {replace("@v1", "@v2"), Invalid},
		"another index":                 {replace("index 0", "index 1"), Invalid},
		"a signed index":                {replace("index 0", "index +0"), Invalid},
		"an index without its name":     {replace("index 0", "0"), Invalid},
		"CR in a hash":                  {replace("=\n", "=\r\n"), Undecided},
		"no final newline":              {strings.TrimSuffix(good.Proof, "\n"), Undecided},
		"loose base64 in the path":      {replace(proof.Path[0].String(), loosen(proof.Path[0].String())), Invalid},
		"loose base64 in a signature":   {replace(signature64, loosen(signature64)), Invalid},
		"loose base64 in the root":      {signedBy(l, strings.Replace(text, root, loosen(root), 1)), Invalid},
		"a leading zero in the size":    {signedBy(l, strings.Replace(text, "\n3\n", "\n03\n", 1)), Invalid},
		"an enormous size":              {signedBy(l, strings.Replace(text, "\n3\n", "\n9223372036854775807\n", 1)), Invalid},
		"an extension line":             {signedBy(l, text+"\nmore"), Invalid},
		"signed by another trusted log": {signedBy(neighbour, text), Invalid},
		"an origin with a space":        {signedBy(l, "a "+text), Invalid},
	} {
		t.Run(name, func(t *testing.T) {
			wantVerdict(t, trust.Verify(HandFile{Commit: &Receipt{good.Record, c.proof}}), c.want)
		})
	}
}

func TestOnlyALoggedCommitLeavesAHandUndecided(t *testing.T) {
	l := newTestLog("poker.example/a")
	trust := trustOf(l)
	c, d, r := l.honest("t", 1)
	future := l.log("cutcard/v9 commit\nanything\n")
	wantVerdict(t, trust.Verify(HandFile{Commit: future}), Undecided)
	wantVerdict(t, trust.Verify(HandFile{Commit: &Receipt{future.Record + "x\n", future.Proof}}), Invalid)
	wantVerdict(t, trust.Verify(HandFile{Commit: l.log(d)}), Invalid)
	wantVerdict(t, trust.Verify(HandFile{Commit: l.log(c), Deal: newTestLog("stranger").log(d)}), Invalid)
	wantVerdict(t, trust.Verify(l.file(c, r, r)), Invalid)
	wantVerdict(t, trust.Verify(HandFile{}), Invalid)
}

func TestRequireSeed(t *testing.T) {
	l := newTestLog("poker.example/a")
	c, d, r := l.honest("t", 1)
	once := l.file(c, d, r)
	d.Seats[1] = d.Seats[0]
	copied := l.file(c, d, r)
	r.Outcome, r.Reason = Unused, "left"
	unused := HandFile{Commit: l.log(c), Reveal: l.log(r)}
	for _, c := range []struct {
		file HandFile
		seed string
		seat int
		want Verdict
	}{
		{once, "lucky 7", AnySeat, Valid}, {once, "lucky 7", 0, Valid},
		{once, "lucky 7", 1, Invalid}, {once, "lucky 7", 9, Invalid}, {once, "lucky 8", AnySeat, Invalid},
		{copied, "lucky 7", AnySeat, Invalid}, {copied, "lucky 7", 1, Valid},
		{unused, "lucky 7", AnySeat, Invalid}, {HandFile{Commit: once.Commit}, "lucky 7", AnySeat, Open},
	} {
		result := trustOf(l).Verify(c.file)
		seat, ok := result.RequireSeed(c.seed, c.seat)
		wantVerdict(t, result, c.want)
		if ok != (c.want == Valid) || ok && seat != max(c.seat, 0) {
			t.Errorf("%q at %d: found %d, %v", c.seed, c.seat, seat, ok)
		}
	}
}

func TestHandFilesAsPeopleSaveThem(t *testing.T) {
	vectors := readVectors()
	trust, clean := must.Get(ParseTrust([]byte(vectors.Trust))), string(vectors.Cases[0].File)
	for _, text := range []string{
		"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		`{"anchor": {"chain_id": "one"}, "Deal": 5,` + clean[1:],
		`{"anchor": 7,` + clean[1:],
	} {
		wantVerdict(t, trust.Verify(must.Get(ParseHandFile([]byte(text)))), Valid)
	}
	for _, text := range []string{
		"", "[]", `{"commit": null}`, strings.Replace(clean, `"commit"`, `"Commit"`, 1),
		`{"deal": null,` + clean[1:], clean + clean, clean + strings.Repeat(" ", MaxHandFileSize),
	} {
		if _, err := ParseHandFile([]byte(text)); err == nil {
			t.Errorf("%.40q was read", text)
		}
	}
}

func FuzzHandFile(f *testing.F) {
	vectors := readVectors()
	trust := must.Get(ParseTrust([]byte(vectors.Trust)))
	signed := map[string]bool{}
	for _, v := range vectors.Cases {
		f.Add([]byte(v.File))
		signed[must.Get(ParseHandFile(v.File)).Commit.Record] = true
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if file, err := ParseHandFile(text); err == nil && trust.Verify(file).Verdict == Valid && !signed[file.Commit.Record] {
			t.Error("a commit that nobody signed is valid")
		}
	})
}

func FuzzProof(f *testing.F) {
	for _, v := range readVectors().Cases {
		f.Add(must.Get(ParseHandFile(v.File)).Commit.Proof)
	}
	f.Fuzz(func(t *testing.T, text string) {
		proof, err := ParseProof(text)
		if err != nil {
			return
		}
		checkpoint, err := ParseCheckpoint(proof.Checkpoint)
		if err != nil {
			return
		}
		if !strings.HasPrefix(proof.Checkpoint, checkpoint.Text()+"\n") || proof.String() != text && !strings.Contains(text, "\nextra ") {
			t.Errorf("a second encoding: %q", text)
		}
	})
}
