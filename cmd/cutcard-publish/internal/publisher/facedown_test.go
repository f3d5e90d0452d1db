package publisher_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"unicode"

	"github.com/cutcard/cutcard/cmd/internal/chain"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func (h *house) getASCII(path string) string {
	h.t.Helper()
	text := h.get(path, http.StatusOK)
	if slices.Max([]byte(text)) > unicode.MaxASCII {
		h.t.Errorf("%s is not in ASCII: %s", path, text)
	}
	return text
}

func (h *house) faceDownHand(n uint64) proof.FaceDownFile {
	h.t.Helper()
	return must.Get(proof.ParseFaceDownFile([]byte(h.getASCII(fmt.Sprint("hands/down/", n)))))
}

func TestAFaceDownHandIsNeverHeldBack(t *testing.T) {
	h := newHouse(t)
	h.hold = "forever"
	h.publish()
	h.PlayFaceDown("down", 1)
	h.awaitPublished()
	h.Audit(h.url) // its bundle is out too

	t.Log("the next shares its bundles with reveals that are held")
	h.Play("up", 1)
	hand := rig.NewFaceDown("down", 2, 3)
	steps := hand.Steps()
	h.DoFaceDown(steps[:3]...)
	h.awaitPublished()
	if result := h.Trust.VerifyFaceDown(h.faceDownHand(2)); result.Verdict != proof.Open || len(result.Hand.Steps) != 3 {
		t.Errorf("in play, it is %+v", result)
	}
	h.playMany("up", 2, 100)
	h.DoFaceDown(steps[3:]...)
	h.awaitPublished()
	file := h.faceDownHand(2)
	if result := h.Trust.VerifyFaceDown(file); result.Verdict != proof.Valid || !slices.Equal(file.Steps, hand.File(rig.History).Steps) {
		t.Errorf("closed, it is %+v", result)
	}
	if h.hand("up", 1).Reveal != nil || len(h.leaks()) > 0 {
		t.Errorf("reveals are out, in %q", h.leaks())
	}
	h.getASCII("hands/up/1")
	h.get("tile/entries/000", http.StatusNotFound)
	h.get("hands/down/3", http.StatusNotFound)
}

func TestAFaceDownHandIsWitnessedAndAnchored(t *testing.T) {
	h := newHouse(t)
	h.witnessedBy(1, "quorum w0")
	node := h.anchorOn(newAnvil(t), 1)
	hand := rig.NewFaceDown("down", 1, 3)
	steps := hand.Steps()
	h.DoFaceDown(steps[0])
	h.publish()
	rig.Check(t, h.Client.AwaitWitnessedFaceDown(within(t, rig.Patience), h.internal, hand.FaceDownHand))
	rig.Check(t, h.Client.AwaitAnchoredFaceDown(within(t, rig.Patience), h.internal, hand.FaceDownHand))
	h.DoFaceDown(steps[1:]...)
	h.Play("up", 1)
	h.awaitMetric("anchored_records", h.size())

	verify := []string{"verify", "--trust", h.TrustFile, h.write("hand.json", h.getASCII("hands/down/1"))}
	rig.Run(t, "cutcard", append(verify, node.flags()...)...).Want(t, 0, "enough witnesses cosigned", "Anchored in block")
	h.audit(h.url, node.flags()...).Want(t, 0)
	h.getASCII(chain.ListingPath(chainID, node.key.Account, 0))
}
