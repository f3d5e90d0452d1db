package proof

import (
	"slices"
	"strings"
	"testing"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func testWitness(name string) (note.Signer, string) {
	skey, vkey := keyPair(name, "witness")
	return must.Get(cosignature.NewSignerForCosignatureV1(skey)), must.Get(cosignature.VKeyToCosignatureV1(vkey))
}

func TestQuorum(t *testing.T) {
	l := newTestLog("poker.example/a")
	policy := "log " + l.vkey + " https://poker.example/a\n"
	signers := map[rune]note.Signer{}
	for _, name := range "abcxy" {
		var vkey string
		signers[name], vkey = testWitness(string(name) + ".example")
		policy += "witness " + string(name) + " " + vkey + "\n"
	}
	trust := must.Get(ParseTrust([]byte(policy + "group abc 2 a b c\ngroup xy any x y\ngroup both all abc xy\nquorum both\n")))
	c, d, r := l.honest("t", 1)
	unwitnessed := l.file(c, d, r)
	for names, want := range map[string]Verdict{"": Undecided, "abc": Undecided, "axy": Undecided, "aax": Undecided, "acy": Valid, "abcxy": Valid} {
		l.cosigners = nil
		for _, name := range names {
			l.cosigners = append(l.cosigners, signers[name])
		}
		file := HandFile{Commit: l.receipt(0), Deal: l.receipt(1), Reveal: l.receipt(2)}
		wantVerdict(t, trust.Verify(file), want)
		if got := audit(trust, l, l.readTile).Verdict; got != want {
			t.Errorf("audit with %q: %s", names, got)
		}
		for _, mixed := range []HandFile{
			{Commit: unwitnessed.Commit, Deal: file.Deal, Reveal: file.Reveal},
			{Commit: file.Commit, Deal: unwitnessed.Deal, Reveal: file.Reveal},
			{Commit: file.Commit, Deal: file.Deal, Reveal: unwitnessed.Reveal},
		} {
			wantVerdict(t, trust.Verify(mixed), Undecided)
		}
	}
	if err := addAll(trust, unwitnessed); err != nil {
		t.Errorf("live play needs no quorum: %v", err)
	}
	r.ServerSeed[0]++
	l.cosigners = nil
	wantVerdict(t, trust.Verify(l.file(c, d, r)), Invalid)
}

func TestAWitnessCannotSignForTheLog(t *testing.T) {
	l := newTestLog("poker.example/a")
	signer, vkey := testWitness(l.origin)
	trust := must.Get(ParseTrust([]byte("log " + l.vkey + "\nwitness w " + vkey + "\nquorum w")))
	signed := must.Get(note.Sign(&note.Note{Text: Checkpoint{Origin: l.origin, Size: 1}.Text()}, signer))
	if _, _, err := trust.OpenCheckpoint(string(signed)); err == nil {
		t.Error("a cosignature passed as the log's signature")
	}
}

func TestTrustFilesAsPeopleSaveThem(t *testing.T) {
	vkey := newTestLog("a").vkey
	for _, text := range []string{"\ufefflog KEY\r\nquorum none\r\n", "# ours\n\n\tlog  KEY \nquorum none"} {
		if got := must.Get(ParseTrust([]byte(strings.Replace(text, "KEY", vkey, 1)))).Logs(); !slices.Equal(got, []string{vkey}) {
			t.Errorf("%q names %v", text, got)
		}
	}
}

func TestBadTrustFiles(t *testing.T) {
	log := "log " + newTestLog("a").vkey + "\n"
	_, vkey := testWitness("w")
	witness := log + "witness w " + vkey + "\n"
	for text, want := range map[string]string{
		"quorum none":                       "names no log",
		log:                                 "no quorum",
		log[4:]:                             "is not one of",
		log[:20]:                            "not a whole",
		log + log:                           "listed twice",
		log + "quorum none\nquorum none":    "second quorum",
		log + "quorum w":                    "earlier line",
		log + "\x00":                        "control character",
		log + "witness none " + vkey:        "is taken",
		log + "witness w x" + vkey:          "not a whole",
		witness + "witness v " + vkey:       "listed twice",
		witness + "group g 2 w w":           "member twice",
		witness + "group g 0 w":             "1 to 1",
		witness + "group g 2 w":             "1 to 1",
		witness + "group g any none":        "earlier line",
		witness + "group w any w":           "is taken",
		strings.Repeat("#", MaxTrustSize+1): "limit",
	} {
		if _, err := ParseTrust([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200q: %v, want %q", text, err, want)
		}
	}
}

func FuzzTrust(f *testing.F) {
	_, vkey := testWitness("w")
	f.Add([]byte("log " + newTestLog("a").vkey + "\nwitness w " + vkey + " https://w\ngroup g 1 w\nquorum g\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if trust, err := ParseTrust(text); err == nil && trust.quorum != noQuorum && trust.votes(trust.quorum, nil) {
			t.Error("the quorum is met with no signature")
		}
	})
}
