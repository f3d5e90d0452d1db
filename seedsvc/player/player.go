// Package player is a player's side of face-down hands, for bots and native clients. It keeps the player's secrets,
// checks all that the game server sends, and reports what the house did wrong.
//
// Send the game server the [Player.Tickets]. Give each feed that it sends to [Player.Follow], and draw the table from
// the [View] alone. A view has the seed only when it is safe to disclose, and [Player.Act] signs an action only when
// it is safe to bet. Where there is a publisher, call [Player.Sweep] now and then.
package player

import (
	"errors"
	"fmt"
	"net/url"

	"go.etcd.io/bbolt"

	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Config is what a player's client brings with it. Take none of it from the game server.
type Config struct {
	Trust     *proof.Trust
	Table     string
	Rules     Rules
	Escrow    []facedown.Key // the escrow keys that the player accepts
	Publisher string         // the URL of the public log, if there is one
}

// Terms are what the screen shows of a hand. They may not change while it lasts.
type Terms struct {
	Hand  uint64
	Game  facedown.Game
	Seats int
	Seat  int    // the player's own
	Ref   string // the game's own name for the hand, if it has one
	Setup string // who sits where, the button and the stakes, as the game server gave them to Commit
}

// Rules are a game's own. They say what is due at one point of a hand, from what is public then. An error means that
// the history breaks them, as by a wrong payout. They must refuse a voluntary action that IsAction does not accept,
// since the game server could have written it.
type Rules func(Point) (Due, error)

// A Point is all that is public at one point of a hand that has been dealt.
type Point struct {
	Terms   Terms
	History []string        // without line feeds
	Moves   []facedown.Move // of all draws so far
	FaceUp  map[int]string  // the cards' names, by position
}

// Due is what the rules call for. While it is zero, the hand waits for a line of history.
type Due struct {
	Moves []facedown.Move // the next draw takes these, or the first few; only a facedown.Show needs its First
	Over  bool            // the history is whole, with its payout, so the hand may close as played
}

// A Player is one player at one table of one log. It is safe for concurrent use.
type Player struct {
	config Config
	db     *bbolt.DB
}

// Open opens the player's file, or creates it. The file holds secrets. Only one Player at a time can have it open,
// so that no seed is disclosed twice; for the same reason, never play from two copies of it.
func Open(path string, config Config) (*Player, error) {
	if config.Trust == nil || config.Rules == nil {
		return nil, errors.New("a player needs a trust file and the game's rules")
	}
	if err := proof.CheckTable(config.Table); err != nil {
		return nil, err
	}
	if base, err := url.Parse(config.Publisher); config.Publisher != "" &&
		(err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "") {
		return nil, errors.New("the publisher's address must be a URL that begins with https:// or http://")
	}
	db, err := openFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s is not a whole player's file, or another client has it open: %w", path, err)
	}
	p := &Player{config, db}
	if err := p.update(func(*notebook) error { return nil }); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), db.Close())
	}
	return p, nil
}

// Close closes the player's file.
func (p *Player) Close() error { return p.db.Close() }

// Follow checks a hand's feed, stores what holds, and returns the hand as it now stands. Feeds may be repeated or
// come out of order. Go on to the hand's close, also after folding or leaving.
//
// What the house did wrong is in the view's Findings. An error accuses nobody: the feed was not the log's word on this
// hand, or the file could not be written. Then nothing has changed, so ask for the feed again.
func (p *Player) Follow(terms Terms, feed client.Feed) (view View, err error) {
	err = p.update(func(n *notebook) error {
		h, err := n.hand(terms.Hand)
		if errors.Is(err, errUnknownHand) {
			h, err = n.admit(terms, feed)
		}
		if err != nil {
			return err
		}
		h.checkTerms(terms)
		if err := h.take(n.config.Trust, feed); err != nil {
			return fmt.Errorf("hand %d: %w", terms.Hand, err)
		}
		if view = n.view(h); view.wantsSeed {
			view.Seed = n.disclose(h)
		}
		return n.save(h)
	})
	if err != nil {
		return View{}, err
	}
	return view, nil
}

// Leave notes that the player has left the table, so that the hands which they now miss are not reported.
func (p *Player) Leave() error {
	return p.update(func(n *notebook) error {
		n.Seated = false
		return nil
	})
}

// Hands returns the stored hands, oldest first: the last few, and all that have findings or are not yet seen to their
// end. Ask the game server for the feed of each that has no Outcome.
func (p *Player) Hands() (views []View, err error) {
	err = p.update(func(n *notebook) error {
		return n.eachHand(func(h *hand) error {
			views = append(views, n.view(h))
			return nil
		})
	})
	return views, err
}

// Forget deletes a hand, once its findings have been reported. The latest hand stays.
func (p *Player) Forget(number uint64) error {
	return p.update(func(n *notebook) error {
		if number >= n.Latest {
			return errors.New("the latest hand stays, since the next commit must follow it")
		}
		return n.forget(number)
	})
}
