package report

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// vector returns the shared trust file, and the named hand file.
func vector(name string) (trust string, file []byte) {
	return vectorIn("../../../proof/testdata/hands.json", name)
}

func vectorIn(path, name string) (trust string, file []byte) {
	var vectors struct {
		Trust string
		Cases []struct {
			Name string
			File jsontext.Value
		}
	}
	must.Do(json.Unmarshal(must.Get(os.ReadFile(path)), &vectors, json.MatchCaseInsensitiveNames(true)))
	for _, c := range vectors.Cases {
		if c.Name == name {
			return vectors.Trust, c.File
		}
	}
	panic("no vector " + name)
}

const seeded = "hold'em with player seeds" // seat 0 gave "lucky 7"

func (r *report) valueOf(name string) string {
	for _, v := range r.Values {
		if v.Name == name {
			return v.Text
		}
	}
	panic("no value " + name)
}

func wantRuling(t *testing.T, name string, got *report, verdict proof.Verdict, why cause) {
	t.Helper()
	if got.Verdict != verdict || got.Cause != why {
		t.Errorf("%s: %s/%s (%s), want %s/%s", name, got.Verdict, got.Cause, got.Problem, verdict, why)
	}
}

func TestPlayerSeed(t *testing.T) {
	trust, file := vector(seeded)
	plain := judgeHand(handQuestion{Trust: trust}, file)
	for _, c := range []struct {
		seed    string
		seat    *int
		verdict proof.Verdict
		why     cause
	}{
		{"lucky 7", nil, proof.Valid, ""},
		{"lucky 7", new(0), proof.Valid, ""},
		{"lucky 7", new(2), proof.Invalid, seedMissing},
		{"lucky 7 ", nil, unreadable, slip},
		{"lucky 8", nil, proof.Invalid, seedMissing},
		{strings.Repeat("ab", 32), nil, proof.Invalid, seedMissing},
		{plain.valueOf("Seat 0's seed hash"), nil, unreadable, hashAsSeed},
		{" 0x" + strings.ToUpper(plain.valueOf("Commitment (seed hash)")), nil, unreadable, hashAsSeed},
	} {
		got := judgeHand(handQuestion{Trust: trust, Seed: c.seed, Seat: c.seat}, file)
		wantRuling(t, c.seed, got, c.verdict, c.why)
		if marked := got.Seat != nil; marked != (c.verdict == proof.Valid) || marked && *got.Seat != 0 {
			t.Errorf("%q marks seat %v", c.seed, got.Seat)
		}
	}
}

func TestASeedNeverSoftensFalseEvidence(t *testing.T) {
	trust, file := vector("another server seed revealed")
	hash := judgeHand(handQuestion{Trust: trust}, file).valueOf("Commitment (seed hash)")
	wantRuling(t, "a hash as seed", judgeHand(handQuestion{Trust: trust, Seed: hash}, file), proof.Invalid, "")
}

func TestTheWantedHand(t *testing.T) {
	const origin = "poker.example/log1"
	trust, file := vector(seeded)
	seedHash := shuffle.Hash(must.Get(typedHex(judgeHand(handQuestion{Trust: trust}, file).valueOf("Commitment (seed hash)"))))
	for name, c := range map[string]struct {
		want    wanted
		verdict proof.Verdict
		why     cause
	}{
		"linked":        {wanted{"t-1", 7, origin, &link{origin, seedHash}}, proof.Valid, ""},
		"another table": {wanted{"T-1", 7, "", nil}, unreadable, otherHand},
		"another log":   {wanted{"t-1", 7, "poker.example/log2", nil}, unreadable, otherHand},
		"another seed":  {wanted{"t-1", 7, origin, &link{origin, shuffle.Hash{1}}}, proof.Invalid, chainBroken},
	} {
		wantRuling(t, name, judgeHand(handQuestion{Trust: trust, Want: &c.want}, file), c.verdict, c.why)
	}
}

func TestAnAnchorIsOnlyNamed(t *testing.T) {
	trust, file := vector(seeded)
	hash := "0x" + strings.Repeat("ab", 32)
	for tx, named := range map[string]bool{hash: true, "confirmed by the regulator": false} {
		got := judgeHand(handQuestion{Trust: trust}, fmt.Appendf(nil, `{"anchor":{"chain_id":1,"tx":%q},%s`, tx, file[1:]))
		wantRuling(t, tx, got, proof.Valid, "")
		if a := got.Hand.Anchor; (a != nil) != named || named && *a != (anchor{"1", hash}) {
			t.Errorf("%s: anchor %v", tx, a)
		}
	}
}

func TestBareSeeds(t *testing.T) {
	trust, file := vector("first hand, no player seeds")
	first := judgeHand(handQuestion{Trust: trust}, file)
	_, file = vector(seeded)
	signed := judgeHand(handQuestion{Trust: trust}, file)
	seed, hash := signed.valueOf("Server seed"), signed.valueOf("Commitment (seed hash)")
	for name, c := range map[string]struct {
		edit    func(*seedsQuestion)
		verdict proof.Verdict
		why     cause
		cards   *report
	}{
		"as dealt":      {func(*seedsQuestion) {}, unsigned, "", signed},
		"no commitment": {func(q *seedsQuestion) { q.Commitment = " " }, unsigned, "", signed},
		"a first hand": {func(q *seedsQuestion) {
			*q = seedsQuestion{ServerSeed: first.valueOf("Server seed"), Origin: "poker.example/log1", Table: "t-0", Game: q.Game, Seats: make([]typedSeat, 2)}
		}, unsigned, "", first},
		"the hash as seed":                    {func(q *seedsQuestion) { q.ServerSeed, q.PrevSeed = hash, "" }, unreadable, hashAsSeed, nil},
		"swapped":                             {func(q *seedsQuestion) { q.ServerSeed, q.Commitment = hash, seed }, unreadable, hashAsSeed, nil},
		"another seed":                        {func(q *seedsQuestion) { q.ServerSeed = q.PrevSeed }, proof.Invalid, mismatch, nil},
		"a short seed":                        {func(q *seedsQuestion) { q.ServerSeed = seed[1:] }, unreadable, "", nil},
		"no previous seed":                    {func(q *seedsQuestion) { q.PrevSeed = "" }, unreadable, "", nil},
		"two previous seeds":                  {func(q *seedsQuestion) { q.Origin, q.Table = "a", "b" }, unreadable, "", nil},
		"text as a hash":                      {func(q *seedsQuestion) { q.Seats[0].IsHash = true }, unreadable, "", nil},
		"the commitment as the previous seed": {func(q *seedsQuestion) { q.PrevSeed = "0x" + hash }, unreadable, hashAsSeed, nil},
		"the commitment at a seat":            {func(q *seedsQuestion) { q.Seats[1].Text = hash }, unreadable, hashAsSeed, nil},
		"the seed twice":                      {func(q *seedsQuestion) { q.PrevSeed = seed }, unreadable, slip, nil},
		"one seat":                            {func(q *seedsQuestion) { q.Seats = q.Seats[:1] }, unreadable, "", nil},
	} {
		q := seedsQuestion{
			ServerSeed: seed, Commitment: hash, PrevSeed: signed.valueOf("Previous seed"), Game: signed.Deck.Game,
			Seats: []typedSeat{{Text: "lucky 7"}, {}, {signed.valueOf("Seat 2's seed hash"), true}},
		}
		c.edit(&q)
		got := dealSeeds(q)
		wantRuling(t, name, got, c.verdict, c.why)
		if (got.Deck != nil) != (c.cards != nil) || c.cards != nil && fmt.Sprint(got.Deck) != fmt.Sprint(c.cards.Deck) {
			t.Errorf("%s: deck %v", name, got.Deck)
		}
	}
}

// FuzzAnswer matters because a panic would stop the page's engine for good.
func FuzzAnswer(f *testing.F) {
	trust, file := vector(seeded)
	zero := shuffle.Seed{}.String()
	f.Add("hand", must.Get(json.Marshal(handQuestion{Trust: trust, Seed: "lucky 7", Want: &wanted{"t-1", 7, "", &link{}}})), file)
	f.Add("hand", must.Get(json.Marshal(handQuestion{Trust: trust, Seed: "x", Seat: new(-2)})), file)
	f.Add("seeds", must.Get(json.Marshal(seedsQuestion{ServerSeed: zero, PrevSeed: zero, Game: shuffle.Game{Deck: "short", Decks: 2, Layout: "shoe"}})), []byte{})
	faceDownTrust, faceDownFile := vectorIn("../../../testdata/face-down.json", "hold'em to a showdown")
	f.Add("hand", must.Get(json.Marshal(handQuestion{Trust: faceDownTrust, Seed: zero, Commit: zero})), faceDownFile)
	f.Add("link", []byte(`{"table":"t","hand":"1"}`), []byte{})
	f.Add("trust", []byte{}, []byte("# \xff\n"+trust))
	f.Fuzz(func(t *testing.T, question string, params, file []byte) {
		if answer := jsontext.Value(Answer(question, params, file)); !answer.IsValid() || answer.Kind() != '{' {
			t.Errorf("answered %q", answer)
		}
		if tidy, ok := readTrust(file).(trustFile); ok {
			if again := readTrust([]byte(tidy.Text)); fmt.Sprint(again) != fmt.Sprint(tidy) {
				t.Errorf("tidied, %q reads as %v", file, again)
			}
		}
	})
}
