package e2e

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
)

func TestADeskChecksALiveHandWithTheEscrowKey(t *testing.T) {
	t.Parallel()
	holder := newEscrowHolder(t)
	a := rig.Dev(t, "--escrow", holder.public)
	d, played := desk{box: &box{Appliance: a, t: t}}, a.PlayFaceDown("night", 1)
	folded, seen := holeCards(t, played, 2), "seat 0   "+holeCards(t, played, 0)

	own := d.save(played.SeatFile(t, 2, rig.History))
	d.run("verify", own, "--seed", played.Seeds[2].String(), "--commit", played.Records.Steps[0].ID.String()).
		Want(t, 0, seen, folded+"   <- your seat", "| all call\n  draw 1   flop: ", strings.TrimSpace(holder.hex))

	_, public := a.HTTP("GET", "/v2/tables/night/hands/1", "")
	d.run("verify", d.write("public.json", public)).Want(t, 0, seen, "seat 2   ?? ??")
	for seat, sees := range map[string]string{"1": "?? ??", "2": folded} {
		entitled := d.run("unseal", "--escrow-key", holder.private, "--seat", seat, d.Path("public.json")).Want(t, 0)
		d.run("verify", d.write("entitled.json", entitled)).Want(t, 0, seen, "seat 2   "+sees)
	}

	cancelled := rig.NewFaceDown("night", 2, 3)
	a.DoFaceDown(cancelled.Steps()[0], cancelled.Void("", "late", 1))
	d.run("audit", a.Socket).Want(t, 0, "1 (seat 1: 1)", "holds no face-down card")
	d.run("audit", a.Socket, "--escrow-key", holder.private).Want(t, 0, "2 decks fit their locks, 0 do not")
}

func holeCards(t *testing.T, hand *rig.FaceDown, seat int) string {
	cards := hand.Open(t, seat)
	return cards[0].Card + " " + cards[1].Card
}

func TestLabReadsFaceDownHandsFromEscrow(t *testing.T) {
	t.Parallel()
	holder := newEscrowHolder(t)
	private, public := holder.private, holder.public
	a := rig.Dev(t, "--escrow", public)
	a.Play("face-up", 1)
	played := a.PlayFaceDown("night", 1)

	// A house that can see the cards gives up each hand in which seat 1 has an ace.
	const tables = 200
	var hands []*rig.FaceDown
	var deals, closes []client.FaceDownStep
	for table := range tables {
		hand := rig.NewFaceDown(fmt.Sprint("t", table), 1, 2)
		hands, deals = append(hands, hand), append(deals, hand.Steps()[:2]...)
	}
	a.DoFaceDown(deals...)
	var voided int64
	for _, hand := range hands {
		step := hand.Close("")
		if strings.Contains(holeCards(t, hand, 1), "A") {
			step, voided = hand.Void("", "crash"), voided+1
		}
		closes = append(closes, step)
	}
	a.DoFaceDown(closes...)

	stats := []string{"stats", "--trust", a.TrustFile, a.Socket}
	rig.Run(t, "cutcard", stats...).Want(t, 2, "NO VERDICT", "leaves out 201 face-down hands", "--escrow-key")
	rig.Run(t, "cutcard", append(stats, "--escrow-key", public)...).Want(t, 2, "cannot read the escrow key")
	rig.Run(t, "cutcard", append(stats, "--escrow-key", private, "--html", private)...).Want(t, 2, "would overwrite")
	result := rig.Run(t, "cutcard", append(stats, "--escrow-key", private, "--json")...)
	report := labReport(t, result.Stdout, result.Code)
	if row := report.Log.Voids[0]; report.Verdict != "fail" || row.Place != "seat 1" || row.Trait != "holds an ace" || row.VoidedWith != voided {
		t.Errorf("%s: %+v", report.Verdict, row)
	}

	export := []string{"export", "--trust", a.TrustFile, "--table", "night", a.Socket}
	exported := func(result rig.Result, phrases ...string) string {
		rows, err := csv.NewReader(strings.NewReader(result.Want(t, 0, phrases...))).ReadAll()
		rig.Check(t, err)
		return rows[1][slices.Index(rows[0], "hole_cards")]
	}
	if got := exported(rig.Run(t, "cutcard", export...), "without any card"); got != "" {
		t.Errorf("without the key: %s", got)
	}
	export = append(export, "--escrow-key", private)
	want := holeCards(t, played, 0) + " / " + holeCards(t, played, 1) + " / " + holeCards(t, played, 2)
	if got := exported(rig.Run(t, "cutcard", export...)); got != want {
		t.Errorf("got %s, but the seats were dealt %s", got, want)
	}
	rig.Run(t, "cutcard", append(export, "--dir", a.Path("hands"))...).Want(t, 0)
	rig.Run(t, "cutcard", "verify", "--trust", a.TrustFile, a.Path("hands/1.json")).Want(t, 0, holeCards(t, played, 2))
}
