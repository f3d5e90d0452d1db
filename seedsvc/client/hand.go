package client

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A Hand is one hand of one table. Set Table and Number; Do and Load fill in the
// rest, and only with what they have checked. Use it in one call at a time.
type Hand struct {
	Table  string
	Number uint64

	// From the commit.
	Game     shuffle.Game
	SeedHash shuffle.Hash

	// From the deal, and secret until the reveal. That the deck follows from the
	// committed seed can be checked only then, and is.
	DeckSeed shuffle.Seed
	Cards    []shuffle.Card   // in dealing order
	Seats    [][]shuffle.Card // for poker
	Board    []shuffle.Card   // for poker

	// From the reveal.
	Outcome    proof.Outcome
	ServerSeed shuffle.Seed

	// File holds the receipts so far. It is public: as JSON, it is the hand file.
	File proof.HandFile

	proven proof.Hand
}

func (s Step) accept(ctx context.Context, c *Client, reply *wire.Reply) error {
	h := *s.hand
	// After a restart or a lost reply, the earlier steps come from the log.
	lacksDeal := s.kind == wire.Reveal && reply.Outcome != proof.Unused && h.proven.Deal == nil
	if s.kind != wire.Commit && h.proven.Commit == nil || lacksDeal {
		if err := c.loadFile(ctx, &h); err != nil {
			return err
		}
	}
	err := h.add(c.trust, s.kind, reply.Receipt)
	if err == nil {
		err = h.matches(s)
	}
	if err == nil && s.kind == wire.Deal {
		err = h.takeDeck(reply)
	}
	if err == nil {
		*s.hand = h
	}
	return err
}

// Load fills in a hand from the log, as after a restart. For a hand that is dealt
// and still open it fetches the deck, which the access log records. A Hand that
// was used for another table or number starts afresh.
func (c *Client) Load(ctx context.Context, hand *Hand) error {
	h := *hand
	if h.checkReuse() != nil {
		h = Hand{Table: h.Table, Number: h.Number}
	}
	if err := c.loadFile(ctx, &h); err != nil {
		return err
	}
	if h.proven.Deal != nil && h.proven.Reveal == nil {
		var reply wire.Reply
		if err := c.get(ctx, h.path()+"/deal", &reply); err != nil {
			return err
		}
		if err := h.add(c.trust, wire.Deal, reply.Receipt); err != nil {
			return err
		}
		if err := h.takeDeck(&reply); err != nil {
			return err
		}
	}
	*hand = h
	return nil
}

func (h *Hand) is(commit *proof.Commit) bool {
	return commit.Table == h.Table && commit.Hand == h.Number
}

// checkReuse keeps a caller's slip from looking like a false reply.
func (h *Hand) checkReuse() error {
	was := h.proven.Commit
	if was == nil && h.File.Commit != nil { // the caller has restored the exported fields
		record, _ := proof.ParseRecord([]byte(h.File.Commit.Record))
		was, _ = record.(*proof.Commit)
	}
	if was != nil && !h.is(was) {
		return reused(was.Table, was.Hand)
	}
	return nil
}

func reused(table string, number uint64) error {
	return fmt.Errorf("this Hand was used for hand %d of table %s; make a new one for each hand", number, table)
}

func (h *Hand) path() string {
	return fmt.Sprintf("/v1/tables/%s/hands/%d", url.PathEscape(h.Table), h.Number)
}

func (c *Client) loadFile(ctx context.Context, h *Hand) error {
	var file proof.HandFile
	if err := c.get(ctx, h.path(), &file); err != nil {
		return err
	}
	if file.Commit == nil {
		return unverified("the hand file has no commit")
	}
	for i, receipt := range []*proof.Receipt{file.Commit, file.Deal, file.Reveal} {
		if receipt != nil {
			if err := h.add(c.trust, []wire.Kind{wire.Commit, wire.Deal, wire.Reveal}[i], *receipt); err != nil {
				return err
			}
		}
	}
	return nil
}

// add verifies the receipt of one of this hand's steps.
func (h *Hand) add(trust *proof.Trust, kind wire.Kind, receipt proof.Receipt) error {
	before := h.proven
	if err := h.proven.Add(trust, receipt); err != nil {
		return unverified("%w", err)
	}
	switch p := &h.proven; {
	case !h.is(p.Commit):
		return unverified("the receipt is of hand %d of table %s", p.Commit.Hand, p.Commit.Table)
	case kind == wire.Commit && p.Commit != before.Commit:
		h.File.Commit, h.Game, h.SeedHash = &receipt, p.Commit.Game, p.Commit.SeedHash
	case kind == wire.Deal && p.Deal != before.Deal:
		h.File.Deal = &receipt
	case kind == wire.Reveal && p.Reveal != before.Reveal:
		h.File.Reveal, h.Outcome, h.ServerSeed = &receipt, p.Reveal.Outcome, p.Reveal.ServerSeed
		if deckSeed, dealt := p.DeckSeed(); dealt {
			return h.setDeck(deckSeed)
		}
	default:
		return unverified("the receipt is not of the %s", kind)
	}
	return nil
}

// matches checks that the log holds the step as it was asked for.
func (h *Hand) matches(step Step) error {
	var same bool
	switch p, asked := &h.proven, step.params; step.kind {
	case wire.Commit:
		game := shuffle.Game{Deck: *asked.Deck, Decks: *asked.Decks, Layout: *asked.Layout}
		same = equal(p.Commit.Context, asked.Context) && h.Game == game
	case wire.Deal:
		same = equal(p.Deal.Context, asked.Context) && slices.EqualFunc(asked.Seats, p.Deal.Seats, h.seatHashes)
	case wire.Reveal:
		reasoned := asked.Void == nil && p.Reveal.Reason == "" || equal(asked.Void, &p.Reveal.Reason)
		same = equal(p.Reveal.Context, asked.Context) && reasoned
	case wire.Draw, wire.Close: // no Step is of these kinds
	}
	if !same {
		return unverified("the log holds the %s with other parameters", step.kind)
	}
	return nil
}

func (h *Hand) seatHashes(seat wire.Seat, to shuffle.Hash) bool {
	if seat.Seed == nil {
		return to == shuffle.Hash{}
	}
	return to == shuffle.SeatHash(h.SeedHash, *seat.Seed)
}

// equal compares two values that may each be absent.
func equal[T comparable](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }

func (h *Hand) takeDeck(reply *wire.Reply) error {
	if reply.DeckSeed == nil {
		return unverified("it has no deck seed")
	}
	if err := h.setDeck(*reply.DeckSeed); err != nil {
		return err
	}
	if !slices.Equal(h.Cards, reply.Cards) || !slices.Equal(h.Board, reply.Board) ||
		!slices.EqualFunc(h.Seats, reply.Seats, slices.Equal) {
		return unverified("the cards do not follow from the deck seed")
	}
	return nil
}

// setDeck derives the cards. A hand has one deck, however it is learnt.
func (h *Hand) setDeck(deckSeed shuffle.Seed) (err error) {
	if h.Cards != nil {
		if deckSeed != h.DeckSeed {
			return unverified("the deck that was dealt is not the one that the seeds give")
		}
		return nil
	}
	h.DeckSeed = deckSeed
	if h.Cards, err = h.proven.Commit.Game.Shuffle(deckSeed); err == nil {
		h.Seats, h.Board, err = h.proven.Commit.Game.Split(h.Cards, len(h.proven.Deal.Seats))
	}
	return err
}
