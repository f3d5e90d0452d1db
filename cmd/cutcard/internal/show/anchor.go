package show

import (
	"io"
	"time"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/auditor"
	"github.com/cutcard/cutcard/cmd/internal/chain"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	anchorCaveat  = "An anchor shows when a commitment existed. Only the player knows when they bet.\n"
	anchorsListed = 10
)

func printJudgement(w io.Writer, j chain.Judgement) {
	switch j.Verdict {
	case proof.Valid:
		line(w, "Anchored in block %d at %s; confirmations: %d", j.Block, j.Time.Format(time.RFC3339), j.Confirmations)
		line(w, "  transaction %s", j.Tx)
		line(w, anchorCaveat)
	case proof.Invalid:
		line(w, "THE ANCHOR IS FALSE: %s\n", j.Problem)
	case proof.Open, proof.Undecided:
		line(w, "THE ANCHOR IS NOT CONFIRMED: %s\n", j.Problem)
	}
}

func printAnchors(w io.Writer, a auditor.Anchors) {
	line(w, "Of the %d transactions that %s has sent on chain %d, %d are anchors of this log.",
		a.Sent, a.Account, a.ChainID, len(a.Found))
	skipped := max(len(a.Found)-anchorsListed, 0)
	if skipped > 0 {
		line(w, "  (--json also lists the first %d)", skipped)
	}
	for _, f := range a.Found[skipped:] {
		line(w, "  nonce %d: %d records, in block %d at %s", f.Nonce, f.Size, f.Block, f.Time.Format(time.RFC3339))
	}
	line(w, anchorCaveat)
}
