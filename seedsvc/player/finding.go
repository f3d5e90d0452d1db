package player

import "slices"

// A Finding is something that the house did wrong, or that lag might explain.
type Finding struct {
	// Code names the kind, such as "peek". docs/reference/clients.md lists them.
	Code string
	// Failure is set if no honest house could have caused it. Count the others, and never call them cheating.
	Failure bool
	// Message is a sentence for the player.
	Message string

	step int // the one at fault, counted from the commit; 0 for none
}

// The codes are those of the JavaScript package's guard.
const (
	peek         = "peek"
	exposedHand  = "exposed-hand"
	earlyCard    = "early-card"
	hiddenStep   = "hidden-step"
	wrongKey     = "wrong-key"
	falseCard    = "false-card"
	ticketReused = "ticket-reused"
	illegalLine  = "illegal-line"
	wrongHistory = "wrong-history"
	forgedAction = "forged-action"
	wrongTerms   = "wrong-terms"
	conflict     = "conflict"

	unopened      = "unopened"
	foreignTicket = "foreign-ticket"
	staleTicket   = "stale-ticket"
	unknownEscrow = "unknown-escrow"

	givenUp       = "given-up"
	namedMissing  = "named-missing"
	droppedAction = "dropped-action"
	unclosed      = "unclosed"
	unpublished   = "unpublished"
	unseen        = "unseen"
	uncut         = "uncut"
	skipped       = "skipped"
)

var (
	// These accuse nobody, but it is not safe to play on.
	blocking = []string{unopened, foreignTicket, staleTicket, unknownEscrow, unseen}
	harmless = []string{givenUp, namedMissing, droppedAction, unclosed, unpublished, uncut, skipped}
)

func newFinding(code, message string) Finding {
	failure := !slices.Contains(blocking, code) && !slices.Contains(harmless, code)
	return Finding{Code: code, Failure: failure, Message: message}
}

func (f Finding) stopsPlay() bool { return !slices.Contains(harmless, f.Code) }
