package show

import (
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/shuffle/evidence"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/house"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestACloseWithoutAContextIsToldLast(t *testing.T) {
	l := house.New()
	h := l.FaceDown("t", 1).Commit().Deal().Say("all call").Up(5).Say("seat 0 bets")
	file := h.File(0)
	void := house.Encode(&proof.Close{
		Step: proof.Step{Time: house.Epoch.AddDate(0, 0, 1), Table: "t", Hand: 1}, After: h.Links[2],
		Outcome: proof.Voided, Reason: "admin", Escrow: make([]facedown.Escrow, 1),
	})
	file.Steps, file.Proof = append(file.Steps, void), l.Receipt(l.Add(void)).Proof
	var text strings.Builder
	NewFaceDownHand(must.Get(evidence.Judge(l.Trust, must.Get(json.Marshal(file)))), nil).Print(&text)
	want := `\| all call\n  draw 1 +flop: .*\n  draw 1 +turn: .*\n  draw 1 +river: .*\n  unsigned \| seat 0 bets\n  close `
	if !regexp.MustCompile(want).MatchString(text.String()) {
		t.Error(text.String())
	}
}
