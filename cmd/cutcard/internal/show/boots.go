package show

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/boots"
	"github.com/cutcard/cutcard/cmd/internal/attestation"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/seedsvc/attest"
)

const unattested cli.Exit = 4

const tablesShown = 5

var endings = map[string]string{
	"stop": "then it stopped", "retire": "then the log was retired", "crash": "then it crashed or lost the lease",
}

func printBoots(w io.Writer, r *boots.Report) {
	for _, boot := range r.Boots {
		line(w, "The process of entries %d to %d began at %s; %s.", boot.From, boot.To,
			boot.Began.Format(time.RFC3339), cmp.Or(endings[boot.End], "it may still be running"))
		if len(boot.Tables) > 0 {
			line(w, "  It dealt %s: %s.", dealt(boot), tally(boot.Hands))
		}
		if boot.Quotes == 0 {
			line(w, "  WARNING: No quote of it passed, so nothing shows what held the store's keys.")
		} else {
			line(w, "  Quotes that passed: %d, the last in entry %d, by the TPM of %s.",
				boot.Quotes, boot.Quoted, boot.Enrolment)
			line(w, "  It ran version %.64q, with the config %s.",
				boot.Version, strings.Join(boot.Configs, " and then "))
			for _, text := range attestation.Appraisal(boot.Worth, boot.Token) {
				line(w, "  %s", text)
			}
		}
		for _, failure := range boot.Failures {
			line(w, "  FAILED: entry %d: %s", failure.Index, failure.Problem)
		}
		line(w, "")
	}
	if r.DoubtFrom != 0 {
		line(w, "An unapproved boot may have kept the store's keys, which never change. That casts doubt on every hand")
		line(w, "that was open at entry %d, and on all later hands of this log. Only a new log ends the doubt.",
			r.DoubtFrom)
		line(w, "If that boot was sound, approve it and audit again, without any old --state.\n")
	}
}

func dealt(boot *boots.Boot) string {
	var tables []string
	for _, name := range slices.Sorted(maps.Keys(boot.Tables))[:min(len(boot.Tables), tablesShown)] {
		hands := boot.Tables[name]
		tables = append(tables, fmt.Sprintf("hands %d to %d of %s", hands.First, hands.Last, name))
	}
	if len(boot.Tables) > tablesShown {
		tables = append(tables, "and at more tables (see --json)")
	}
	return strings.Join(tables, ", ")
}

func tally(h boots.Hands) string {
	return fmt.Sprintf("%d attested, %d in doubt, %d unattested, %d awaiting the next quote",
		h.Attested, h.Doubted, h.Unattested, h.Awaiting)
}

func attested(r *boots.Report) string {
	var worths []attest.Worth
	for _, boot := range r.Boots {
		if boot.Quotes > 0 {
			worths = append(worths, boot.Worth)
		}
	}
	verdict := "ATTESTED" + attestation.Caveat(worths...)
	switch {
	case !r.Passed:
		verdict = "NOT ATTESTED: see above"
	case len(worths) == 0:
		verdict = "NOTHING IS ATTESTED: the log has no quote"
	case r.Hands.Unattested > 0 || len(worths) < len(r.Boots):
		verdict = "PARTLY " + verdict
	}
	return verdict + ". Hands: " + tally(r.Hands) + "."
}
