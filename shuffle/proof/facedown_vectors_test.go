package proof

import (
	"maps"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

type faceDownVectors struct {
	Worked struct {
		Commit, Deal, Close string
		CommitID            shuffle.Hash
	}
	Trust string
	Cases []struct {
		Name, Why string
		Expect    Verdict
		Outcome   Outcome
		Cards     map[string]string
		File      jsontext.Value
	}
}

func readFaceDownVectors() *faceDownVectors {
	v, text := new(faceDownVectors), must.Get(os.ReadFile("../testdata/face-down.json"))
	return must.Get(v, json.Unmarshal(text, v, json.MatchCaseInsensitiveNames(true)))
}

func TestFaceDownVectors(t *testing.T) {
	vectors := readFaceDownVectors()
	trust := must.Get(ParseTrust([]byte(vectors.Trust)))
	causes := map[string]string{
		"a layout from a later version": "newer version", "the river's opening left out": "not in the file",
		"another piece in an opening": "not the one that was locked", "a false name on a true opening": "false name",
		"a deck of aces": "may hold it twice", "a seed that was not pledged": "not the one that it pledged",
		"a pledged seed left out": "seed is missing", "a draw left out of the file": "does not follow",
		"a burn in hold'em": "only up and show", "a rewritten history": "the history is not",
	}
	for _, v := range vectors.Cases {
		t.Run(v.Name, func(t *testing.T) {
			got := trust.VerifyFaceDown(must.Get(ParseFaceDownFile(v.File)))
			if got.Verdict != v.Expect || got.Unreadable || !strings.Contains(got.Problem, causes[v.Name]) {
				t.Fatalf("%s (%s), want %s (%s)", got.Verdict, got.Problem, v.Expect, v.Why)
			}
			if v.Expect == Valid && got.Hand.Close.Outcome != v.Outcome {
				t.Errorf("outcome %s, want %s", got.Hand.Close.Outcome, v.Outcome)
			}
			names := map[string]string{}
			for _, card := range got.Cards {
				if card.Name != "" {
					names[strconv.Itoa(card.Position)] = card.Name
				}
			}
			if v.Why == "" && !maps.Equal(names, v.Cards) {
				t.Errorf("cards %v, want %v", names, v.Cards)
			}
		})
	}
}

func TestFaceDownRecordsHaveOneEncoding(t *testing.T) {
	worked := readFaceDownVectors().Worked
	if RecordID([]byte(worked.Commit)) != worked.CommitID {
		t.Error("the commit has another id")
	}
	for _, text := range []string{worked.Commit, worked.Deal, worked.Close} {
		if again := must.Get(EncodeRecord(must.Get(ParseAnyRecord([]byte(text))))); string(again) != text {
			t.Errorf("%q became %q", text, again)
		}
	}
}

// A program that knows only version 1 must neither meet a new type nor take a hand's commit for the whole hand.
func TestVersionOneCallsLeaveFaceDownHandsUndecided(t *testing.T) {
	vectors := readFaceDownVectors()
	wantCause(t, errorOf(ParseRecord([]byte(vectors.Worked.Deal))), ErrNewerVersion.Error())
	trust := must.Get(ParseTrust([]byte(vectors.Trust)))
	for _, v := range vectors.Cases {
		file := must.Get(ParseHandFile(v.File))
		if wantVerdict(t, trust.Verify(file), Undecided); !file.IsFaceDown() {
			t.Errorf("%s is not seen to be face down", v.Name)
		}
	}
}

func FuzzFaceDownFile(f *testing.F) {
	vectors := readFaceDownVectors()
	trust := must.Get(ParseTrust([]byte(vectors.Trust)))
	signed := map[string]bool{}
	for _, v := range vectors.Cases {
		f.Add([]byte(v.File))
		for _, step := range must.Get(ParseFaceDownFile(v.File)).Steps {
			signed[step] = true
		}
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		file, err := ParseFaceDownFile(text)
		if err != nil || trust.VerifyFaceDown(file).Verdict != Valid {
			return
		}
		for _, step := range file.Steps {
			if !signed[step] {
				t.Errorf("a step that nobody signed is valid: %q", step)
			}
		}
	})
}

func FuzzFaceDownRecord(f *testing.F) {
	for _, v := range readFaceDownVectors().Cases {
		file := must.Get(ParseFaceDownFile(v.File))
		for _, text := range append(file.Steps, file.Commit.Record) {
			f.Add([]byte(text))
		}
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		record, err := ParseAnyRecord(text)
		if err != nil {
			return
		}
		if again, err := EncodeRecord(record); err != nil || string(again) != string(text) {
			t.Errorf("%q has a second encoding %q, or none: %v", text, again, err)
		}
	})
}
