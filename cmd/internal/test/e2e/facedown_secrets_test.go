package e2e

import (
	"crypto/ecdh"
	"crypto/hmac"
	"crypto/hpke"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/seedsvc/testdata/pgtest"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// escrowToNewKey configures an escrow key, and returns its private half.
func (b *box) escrowToNewKey() *ecdh.PrivateKey {
	key := must.Get(ecdh.X25519().GenerateKey(nil))
	b.write("escrow.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: must.Get(x509.MarshalPKIXPublicKey(key.PublicKey()))})))
	b.EditConfig("[listen]", "[escrow]\nkeys = [\"escrow.pem\"]\n\n[listen]")
	return key
}

// recordReplies sends the box's client through a proxy, and returns what gives all the replies so far.
func (b *box) recordReplies() func() []byte {
	var mu sync.Mutex
	var replies []byte
	proxy := &http.Server{Handler: &httputil.ReverseProxy{
		Transport: logsource.SocketTransport(b.Socket),
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "cutcard" },
		ModifyResponse: func(response *http.Response) error {
			response.TransferEncoding = nil // so that no chunk's header splits a secret
			dump, err := httputil.DumpResponse(response, true)
			mu.Lock()
			defer mu.Unlock()
			replies = append(replies, dump...)
			return err
		},
	}}
	go proxy.Serve(must.Get(net.Listen("unix", b.Path("proxy.sock")))) //nolint:errcheck // requests fail if it does
	b.t.Cleanup(func() { proxy.Close() })
	b.Client = client.New(b.Path("proxy.sock"), b.Trust)
	return func() []byte {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(replies)
	}
}

// secretsOf derives a closed hand's server seed and salts from its escrow, by the protocol and not by our code.
func secretsOf(t *testing.T, hand *rig.FaceDown, key *ecdh.PrivateKey) (seed shuffle.Seed, salts []shuffle.Seed) {
	commit := hand.Records.Commit
	seed = shuffle.Seed(must.Get(hpke.Open(must.Get(hpke.NewDHKEMPrivateKey(key)), hpke.HKDFSHA256(), hpke.AES128GCM(),
		append([]byte("cutcard/v2 escrow"), commit.LocksHash[:]...), hand.Records.Close.Escrow[0][:])))
	if must.Get(facedown.NewDeck(commit.Game, seed)).Locks().Hash() != commit.LocksHash {
		t.Fatal("the escrow does not hold the hand's seed")
	}
	for slot := range commit.Game.Size() {
		mac := hmac.New(sha256.New, seed[:])
		mac.Write(append([]byte("cutcard/v2 salt"), 0, byte(slot)))
		salts = append(salts, shuffle.Seed(mac.Sum(nil)))
	}
	return seed, salts
}

// rowsOf returns every row of every table, with binary values as their bytes.
func rowsOf(database *pgtest.Server) []byte {
	rows := must.Get(database.SQL("SET xmlbinary = hex", "SELECT database_to_xml(true, false, '')"))
	return regexp.MustCompile(`>([0-9A-F]{2})+<`).ReplaceAllFunc([]byte(rows), func(value []byte) []byte {
		return must.Get(hex.AppendDecode(nil, value[1:len(value)-1]))
	})
}

// All that anyone could see of four hands is gathered first: one that is forgotten, one closed, one in play and one
// committed. It is searched once their closes have put the seeds in escrow.
func TestNoFaceDownCardCanBeSeen(t *testing.T) { onEachStore(t, searchFaceDown) }

func searchFaceDown(t *testing.T, b *box, database *pgtest.Server) {
	escrowKey := b.escrowToNewKey()
	b.EditConfig("", otherClients)
	b.serve()
	site, replies := b.publishWith(rig.Program(t, "cutcard-publish")), b.recordReplies()
	hands := []*rig.FaceDown{b.PlayFaceDown("t", 1), b.PlayFaceDown("t", 2), rig.NewFaceDown("t", 3, 3), rig.NewFaceDown("t", 4, 3)}
	inPlay, ahead := hands[2], hands[3]
	inPlay.Tickets[1].Key = nil // a bot's seat
	free := facedown.Game{Deck: shuffle.Standard, Count: 1, Layout: facedown.Free, Hole: 2}
	steps := []client.FaceDownStep{
		inPlay.Commit(free, "", inPlay.Tickets...), inPlay.Deal(inPlay.Seeds...),
		inPlay.Draw(1, "", slices.Concat(down(1, facedown.Nobody), up(3), down(2, 0), down(1, 1))...), ahead.Steps()[0],
	}
	b.DoFaceDown(slices.Concat(steps, steps, hands[0].Steps(), hands[1].Steps())...)
	stores := []string{"the database"}
	if database == nil {
		b.Admin("backup", b.Path("backup")).Want(t, 0)
		stores = []string{b.Path("data/cutcard.db-wal"), b.Path("backup/cutcard.db")}
	}
	b.awaitPublished(site, "t/4", "commit")

	const own = "the replies to the table's own client"
	seen := map[string][]byte{own: replies()}
	bundle := fmt.Sprint("/log/tile/entries/000.p/", b.Audit(b.Socket).Size)
	requests := [][3]string{
		{"GET", "/v1/tables"}, {"GET", "/v1/tables/t"}, {"GET", "/log/checkpoint"}, {"GET", bundle},
		{"GET", "/v1/tables/t/hands/3"}, {"GET", "/v1/tables/t/hands/3/deal"}, {"POST", "/v1/tables/t/hands/3/reveal"},
		{"POST", "/v2/tables/t/hands/3/deal", `{"seats":[{},{},{}]}`},
		{"POST", "/v2/tables/t/hands/3/draws/1", `{"moves":[{"move":"up","count":9}]}`},
		{"POST", "/v2/tables/t/hands/3/draws/2", `{"moves":[{"move":"up","count":1},{"move":"show","position":40,"count":1}]}`},
		{"POST", "/v2/tables/t/hands/3/draws/3", `{"moves":[{"move":"up","count":1}]}`},
		{"POST", "/v2/tables/t/hands/2/draws/5", `{"moves":[{"move":"show","position":4,"count":2}]}`},
		{"POST", "/v2/tables/t/hands/4/draws/1", `{"moves":[{"move":"up","count":1}]}`},
	}
	for n := range len(hands) {
		for _, route := range []string{"", "/deal", "/draws/1", "/draws/2"} {
			requests = append(requests, [3]string{"GET", fmt.Sprint("/v2/tables/t/hands/", n+1, route)})
		}
		_, published := fetchText(t, fmt.Sprint(site, "/hands/t/", n+1))
		seen[fmt.Sprint("published hand ", n+1)] = []byte(published)
	}
	for _, request := range requests {
		_, reply := b.HTTP(request[0], request[1], request[2])
		seen[own] = append(seen[own], reply...)
		seen[fmt.Sprint("another client's ", request)] = []byte(b.curlAs(otherUID, otherGID, request[0], request[1], request[2]).Want(t, 0))
	}
	seen["the publisher's log"] = []byte(b.publisher.Output())
	b.killAndGather(seen)
	if database != nil {
		seen["the database"] = rowsOf(database)
	}

	b.serve()
	b.DoFaceDown(inPlay.Void("", "closing"), ahead.Void("", "closing"))
	allowed := 0
	for _, hand := range hands {
		seed, salts := secretsOf(t, hand, escrowKey)
		given := slices.Concat(hand.FaceUp, hand.CardsOf(1))
		allowed += len(given)
		for place, content := range seen {
			if holds(content, seed) {
				t.Errorf("the seed of hand %d is in %s", hand.Number, place)
			}
			for slot, salt := range salts {
				due := place == own && slices.ContainsFunc(given, func(card facedown.Opening) bool { return card.Salt == salt })
				if found := holds(content, salt); found != due {
					t.Errorf("hand %d, slot %d, in %s: found is %t", hand.Number, slot, place, found)
				}
			}
		}
	}
	if allowed != 9+9+3+3 {
		t.Errorf("the game server was given %d cards", allowed)
	}
	for _, place := range append(stores, "published hand 3", "another client's [GET /v2/tables/t/hands/3 ]", "another client's [GET "+bundle+" ]") {
		if !holds(seen[place], *inPlay.Seeds[0]) {
			t.Errorf("the search is blind: a disclosed seed is not in %s", place)
		}
	}
}
