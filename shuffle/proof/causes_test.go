package proof

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// Many checks back one another up, so that a verdict alone would not miss one.
// The cause that is named does.

func wantCause(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("want %q, got %v", cause, err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestMalformedRecordsNameTheirCause(t *testing.T) {
	c, _, _ := newTestLog("a").honest("t", 1)
	commit, hash := string(c.appendLines(nil)), c.SeedHash.String()
	for _, edit := range [][3]string{
		{commit, "cutcard/v9 commit", "the first line"},
		{"table t\n", "", "the table line is missing"},
		{"hand 1", "hand one", "hand must be a number"},
		{"2026-01-01", "2026-02-30", "time must be a real time"},
		{"standard 1", "standard one", "deck must be a name and a number"},
		{"standard 1", "standard 4294967297", "deck must be a name and a number"},
		{hash, hash[2:], "seed-hash must be 64 hex digits"},
		{hash, hash + "x", "seed-hash must be 64 hex digits"},
	} {
		wantCause(t, errorOf(ParseRecord([]byte(strings.Replace(commit, edit[0], edit[1], 1)))), edit[2])
	}
	for cause, record := range map[string]Record{
		"four digits":   &Event{epoch.AddDate(-3000, 0, 0), "start", nil},
		"1 to 256":      &Event{epoch, "start", []Field{{"key", ""}}},
		"hand's number": &Deal{Step: Step{Time: epoch, Table: "t"}},
		"1 to 2^53-1":   &Deal{Step: Step{Time: epoch, Table: "t", Hand: 1 << 53}},
	} {
		wantCause(t, errorOf(EncodeRecord(record)), cause)
	}
}

func TestMalformedReceiptsNameTheirCause(t *testing.T) {
	l := newTestLog("poker.example/a")
	l.play("t", 1, 1)
	good := l.receipt(0)
	node, root := must.Get(ParseProof(good.Proof)).Path[0].String(), must.Get(tlog.TreeHash(3, l)).String()
	for _, edit := range [][3]string{
		{node, node + "\r", "carriage return"},
		{proofLine, "c2sp.org", "does not begin with"},
		{node, "!" + node[1:], "hash 1 of the proof"},
		{node, "AAAA" + node, "hash 1 of the proof"},
		{"\n3\n", "\n03\n", "the checkpoint's size"},
		{root, "!" + root[1:], "the checkpoint's root"},
		{good.Proof, strings.TrimSuffix(good.Proof, "\n"), "lost its last line feed"},
		{"— ", "- ", "a signature line"},
		{"— poker.example/a ", "— ", "a signature line"},
		{"index 0", "index 1", "not entry 1 of the signed log"},
	} {
		wantCause(t, new(Hand).Add(trustOf(l), Receipt{good.Record, strings.Replace(good.Proof, edit[0], edit[1], 1)}), edit[2])
	}
	wantCause(t, new(Hand).Add(trustOf(l), *l.log("cutcard/v1 commit\n")), "the time line is missing")
	wantCause(t, errorOf(ParseCheckpoint(strings.ReplaceAll(l.checkpoint(), "\n", "\r\n"))), "carriage return")
	wantCause(t, errorOf(ParseHandFile([]byte(`{"commit":{}}`))), "no commit")
	wantCause(t, errorOf(ParseHandFile(make([]byte, MaxHandFileSize+1))), "larger")
}

func TestASeedAddsNothingToAHandThatFailed(t *testing.T) {
	l := newTestLog("poker.example/a")
	c, d, r := l.honest("t", 1)
	r.ServerSeed[0]++
	result := trustOf(l).Verify(l.file(c, d, r))
	if _, ok := result.RequireSeed("lucky 7", AnySeat); ok || !strings.Contains(result.Problem, "server seed") {
		t.Errorf("%+v", result)
	}
}

func TestAnOutageIsNoFinding(t *testing.T) {
	l := newTestLog("poker.example/a")
	l.play("t", 1, 1)
	outage := errors.New("outage")
	a := NewAudit(trustOf(l))
	for _, faults := range [][2]error{{outage, fs.ErrNotExist}, {fs.ErrNotExist, outage}} { // of the bundle, and of its hashes
		wantCause(t, a.Advance(l.checkpoint(), func(path string) ([]byte, error) {
			if strings.Contains(path, "entries") {
				return nil, faults[0]
			}
			return nil, faults[1]
		}), "outage")
	}
	if must.Do(a.Advance(l.checkpoint(), l.readTile)); a.Report().Verdict != Valid {
		t.Errorf("%+v", a.Report())
	}
}

func TestSavedCheckpointsNameTheirCause(t *testing.T) {
	signed := newTestLog("poker.example/a").checkpoint()
	for cause, text := range map[string]string{
		"a blank line too many": signed + "\n",
		"last line feed":        strings.TrimSuffix(signed, "\n"),
		"em dash":               strings.Replace(signed, "—", "-", 1),
		"a web page":            "\n<!doctype html>\n\n<p>Sign in\n",
	} {
		wantCause(t, errorOf(ParseCheckpoint(text)), cause)
		a := NewAudit(trustOf(newTestLog("poker.example/a")))
		must.Do(a.Advance(text, nil))
		wantOneFinding(t, a.Report(), Undecided, cause)
	}
}

func TestASigsumPolicyGetsAHint(t *testing.T) {
	key := strings.Repeat("4f", 32)
	for _, policy := range []string{"log " + key + " https://log.example\n", "witness w " + key + "\n"} {
		wantCause(t, errorOf(ParseTrust([]byte(policy))), "as in a Sigsum policy")
	}
}
