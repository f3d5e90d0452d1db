package player_test

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/seedsvc/internal/testservice"
	"github.com/cutcard/cutcard/seedsvc/player"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// A table is a real service, a game server that a test steers, and a player at seat 0.
type table struct {
	*player.Player
	t       *testing.T
	service *testservice.Service
	server  *client.Client
	config  player.Config

	hand    *client.FaceDownHand
	terms   player.Terms
	history string
	view    player.View
}

func newTable(t *testing.T) *table {
	t.Parallel()
	g := &table{t: t, service: testservice.Start()}
	t.Cleanup(g.service.Stop)
	g.config = player.Config{Trust: g.service.Trust, Table: "t", Rules: rules}
	g.use(g.service)
	g.Player = must.Get(player.Open(g.file(), g.config))
	t.Cleanup(func() { g.Close() })
	g.next()
	return g
}

func (g *table) file() string { return filepath.Join(g.service.Dir, "player.db") }

func (g *table) use(service *testservice.Service) {
	g.server = client.New(service.Socket, service.Trust)
	g.t.Cleanup(g.server.Close)
	publisher := service.Publisher()
	g.t.Cleanup(publisher.Close)
	g.config.Publisher = publisher.URL
}

// fork moves the game server and the publisher to a second log under the same key.
func (g *table) fork() {
	other := g.service.Fork()
	g.t.Cleanup(other.Stop)
	g.use(other)
	g.hand = &client.FaceDownHand{Table: "t", Number: 1}
}

func (g *table) next() {
	g.terms = player.Terms{Hand: g.terms.Hand + 1, Game: game, Seats: 2, Setup: "ante 1"}
	g.hand, g.history = &client.FaceDownHand{Table: "t", Number: g.terms.Hand}, ""
}

func (g *table) ticket() facedown.Ticket { return must.Get(g.Tickets())[0] }

func (g *table) take(steps ...client.FaceDownStep) {
	must.Do(g.server.DoFaceDown(g.t.Context(), steps...))
}

// feed goes through JSON, as a game server would send it.
func (g *table) feed() (feed client.Feed) {
	text := must.Get(json.Marshal(g.hand.Feed(0, g.history)))
	if bytes.Contains(text, []byte(`":null`)) {
		g.t.Errorf("the JavaScript guard would refuse %s", text)
	}
	must.Do(json.Unmarshal(text, &feed))
	return feed
}

// restart comes before each feed and sweep, so that all the player knows must have been stored.
func (g *table) restart() {
	must.Do(g.Close())
	g.Player = must.Get(player.Open(g.file(), g.config))
}

func (g *table) follow(feed client.Feed) {
	g.restart()
	g.view = must.Get(g.Follow(g.terms, feed))
}

func (g *table) show(steps ...client.FaceDownStep) {
	g.take(steps...)
	g.follow(g.feed())
}

func (g *table) commitWith(own, other facedown.Ticket) {
	g.show(g.hand.Commit(game, "ante 1", own, other))
}

func (g *table) commit() { g.commitWith(g.ticket(), facedown.Ticket{}) }

func (g *table) deal() {
	g.commit()
	g.show(g.hand.Deal(g.view.Seed, nil))
}

func (g *table) act() { g.history += must.Get(g.Act(g.view, "bets 10")) + "\n" }

func (g *table) finish() {
	g.show(g.hand.Draw(1, g.history, turn))
	g.history += "the pot is paid\n"
	g.show(g.hand.Close(g.history))
}

func (g *table) play() {
	g.deal()
	g.act()
	g.finish()
}

// look shows a hand as the player has it after a look at the public log.
func (g *table) look(number uint64) {
	g.restart()
	must.Do(g.Sweep(g.t.Context()))
	for _, view := range must.Get(g.Hands()) {
		if view.Terms.Hand == number {
			g.view = view
		}
	}
}

// codes lists the view's findings, with ! after each failure.
func (g *table) codes() string {
	var codes []string
	for _, finding := range g.view.Findings {
		codes = append(codes, finding.Code+map[bool]string{true: "!"}[finding.Failure])
	}
	return strings.Join(codes, " ")
}
