package player

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

type evidence struct {
	proof.FaceDownFile
	Player notes `json:"player"`
}

// notes are the player's own word, which nobody has signed.
type notes struct {
	Seat     int              `json:"seat"`
	Ticket   *facedown.Ticket `json:"ticket,omitzero"`
	Seed     *shuffle.Seed    `json:"seed,omitzero"`
	Commit   *shuffle.Hash    `json:"commit,omitzero"`
	Setup    string           `json:"setup"`
	History  string           `json:"history"`
	Actions  []string         `json:"actions,omitempty"`
	Refused  []proof.Receipt  `json:"refused,omitempty"`
	Findings []notedFinding   `json:"findings"`
}

type notedFinding struct {
	Code     string `json:"code"`
	Severity string `json:"severity"`
	Step     *int   `json:"step,omitzero"` // an index of the file's steps, which leave out the commit
	Message  string `json:"message"`
}

// Evidence returns a hand's file for `cutcard verify` and the verifier page, with the player's own notes. It shows the
// player's cards, but holds no private key and no seed that is still secret.
func (p *Player) Evidence(number uint64) (text []byte, err error) {
	err = p.update(func(n *notebook) error {
		h, err := n.hand(number)
		if err != nil {
			return err
		}
		text, err = json.Marshal(h.evidence(n.view(h).Findings))
		return err
	})
	return proof.ASCIIJSON(text), err
}

func (h *hand) evidence(findings []Finding) evidence {
	e := evidence{h.Logged, notes{Seat: h.Terms.Seat, Setup: h.Terms.Setup, History: h.History, Refused: h.Refused}}
	if e.Locks, e.Cards = h.Locks, h.Cards; h.records.CheckHistory(h.History) == nil {
		e.History = &h.History
	}
	if h.Secrets != nil {
		e.Player.Ticket = &h.records.Commit.Seats[h.Terms.Seat]
	}
	if h.Disclosed {
		e.Player.Seed, e.Player.Commit = &h.Secrets.Seed, &h.records.Steps[0].ID
	}
	for _, turn := range slices.Sorted(maps.Keys(h.Actions)) {
		e.Player.Actions = append(e.Player.Actions, h.Actions[turn])
	}
	for _, finding := range findings {
		noted := notedFinding{Code: finding.Code, Severity: "warning", Message: finding.Message}
		if finding.Failure {
			noted.Severity = "failure"
		}
		if finding.step > 0 {
			noted.Step = new(finding.step - 1)
		}
		e.Player.Findings = append(e.Player.Findings, noted)
	}
	return e
}
