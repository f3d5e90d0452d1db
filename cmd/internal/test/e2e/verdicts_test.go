package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/facedown/envelope"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/house"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// A desk runs the checking commands on a log that signs anything, since no real appliance cheats on demand.
type desk struct {
	*box
	log *house.Log
}

func newDesk(t *testing.T) desk {
	t.Parallel()
	d := desk{&box{Appliance: rig.At(t, t.TempDir()), t: t}, house.New()}
	d.write("trust", d.log.TrustText)
	for name, key := range map[string]any{"escrow.pem": house.EscrowKey, "other.pem": house.PrivateKey("other")} {
		d.write(name, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must.Get(x509.MarshalPKCS8PrivateKey(key))})))
	}
	return d
}

func (d desk) run(command string, args ...string) rig.Result {
	return rig.Run(d.t, "cutcard", append([]string{command, "--trust", d.TrustFile}, args...)...)
}

func (d desk) save(file any) string {
	return d.write("hand.json", string(must.Get(json.Marshal(file))))
}

func TestVerifyGivesEachFaceDownVectorItsExitCode(t *testing.T) {
	d := newDesk(t)
	var vectors struct {
		Trust string `json:"trust"`
		Cases []struct {
			Expect string         `json:"expect"`
			File   jsontext.Value `json:"file"`
		} `json:"cases"`
	}
	rig.Check(t, json.Unmarshal([]byte(repoText(t, "shuffle/testdata/face-down.json")), &vectors))
	d.write("trust", vectors.Trust)
	for _, v := range vectors.Cases {
		code := map[string]int{"valid": 0, "invalid": 1, "undecided": 2, "open": 3}[v.Expect]
		d.run("verify", d.save(v.File)).Want(t, code, "\n"+strings.ToUpper(v.Expect))
	}
	d.run("verify", d.save(vectors.Cases[0].File)).Want(t, 0, "The game calls it 123456789", "deal     2026-01-01 00:00:00.000 UTC",
		"seat 0   As 5s\n  seat 1   ?? ??\n", "| seat 0 calls\n  draw 1   flop: 6d 7d 7h\n           | seat 0 bets 40\n", "3 of 3 seats pledged")
}

func TestVerifyChecksAFaceDownSeedAndCommit(t *testing.T) {
	d := newDesk(t)
	h := d.log.FaceDown("t", 1).Commit().Deal().Say("José \x1b[2J calls").Close(proof.Played)
	file, seed, id := d.save(h.File(1)), "0x"+h.Seeds[1].String(), h.Links[0].ID.String()
	d.run("verify", file, "--seed", seed).Want(t, 0, "<- your seat", "does not show a fair cut")
	if out := d.run("verify", file, "--seed", seed, "--commit", id).Want(t, 0); strings.Contains(out, "not show a fair") || strings.Contains(out, "\x1b") {
		t.Error(out)
	}
	d.run("verify", file, "--seed", seed, "--commit", shuffle.Hash{1}.String()).Want(t, 1, "not the one for which")
	d.run("verify", file, "--seed", id, "--commit", seed).Want(t, 2, "are swapped")
	d.run("verify", file, "--seed", "lucky 7").Want(t, 2, "is in hex")
	d.run("verify", file, "--json").Want(t, 0, `"face_down": true`, `Jos\u00e9`)

	cancelled := d.log.FaceDown("u", 1).Commit().Close(proof.Unused, 2)
	d.run("verify", d.save(cancelled.File(1)), "--seed", cancelled.Seeds[1].String()).Want(t, 2, "seat 2 as missing", "\nUNDECIDED")
}

func TestVerifyLeadsWithThePlayersNotes(t *testing.T) {
	d := newDesk(t)
	file := d.log.Revealed("t", "lucky 7", "")
	cards := d.log.Trust.Verify(file).Cards
	evidence := func(shown shuffle.Card) string {
		return d.save(map[string]any{"commit": file.Commit, "deal": file.Deal, "reveal": file.Reveal,
			"player": map[string]any{"seat": 0, "seed": "lucky 7", "shown": map[int]any{0: shown}}})
	}
	d.run("verify", evidence(cards[0])).Want(t, 0, "notes agree", "reveal   2026-01-01 00:00:00.000 UTC, log entry 3")
	out := d.run("verify", evidence(cards[1])).Want(t, 1, "the player's word", fmt.Sprintf("The seeds put %s there", cards[0]), "\nDISPUTED")
	if !strings.HasPrefix(out, "THE PLAYER'S NOTES") {
		t.Error(out)
	}
	d.run("verify", evidence(cards[1]), "--json").Want(t, 1, "{\n  \"verdict\": \"valid\"", `"code": "wrong-card"`)

	d.run("verify", d.save(file), "--seed", "lucky 7 ").Want(t, 2, "the space at its ends")
	file.Deal.Proof = strings.ReplaceAll(file.Deal.Proof, "—", "-")
	d.run("verify", d.save(file)).Want(t, 2, "cannot read the hand file", "fetch it again")
	rig.Run(t, "cutcard", "shuffle", "--deck-seed", "0x"+shuffle.Seed{1}.String()).Want(t, 0, "deck seed  0100")
}

func TestUnseal(t *testing.T) {
	d := newDesk(t)
	unseal := func(file proof.FaceDownFile, key string, flags ...string) rig.Result {
		return d.run("unseal", append(flags, "--escrow-key", d.Path(key), d.save(file))...)
	}
	h := d.log.FaceDown("t", 1).Commit().Deal().Say("seat 0 calls").Up(3).Show(2)
	unseal(h.File(0), "escrow.pem").Want(t, 3, "no close")
	h.Close(proof.Played)

	// Seat 0's file goes in, and none of seat 0's cards may come out in seat 1's.
	got := unseal(h.File(0), "escrow.pem", "--seat", "1").Want(t, 0, `\u2014`)
	if want := must.Get(json.Marshal(h.File(1))); string(must.Get(json.Marshal(must.Get(proof.ParseFaceDownFile([]byte(got)))))) != string(want) {
		t.Errorf("seat 1 got %s", got)
	}
	public := h.File(0)
	public.Locks, public.Cards, public.History = nil, nil, nil
	d.run("verify", d.save(public)).Want(t, 0, "VALID: played. These are the records alone")
	own := h.File(1).Cards
	var whole struct {
		Deck []string `json:"deck"`
	}
	rig.Check(t, json.Unmarshal([]byte(unseal(public, "escrow.pem", "--json").Want(t, 0)), &whole))
	if len(whole.Deck) != 52 || whole.Deck[2] != own[0].Card {
		t.Errorf("the deck is %v", whole.Deck)
	}
	unseal(public, "escrow.pem").Want(t, 0, fmt.Sprintf("seat 1   %s %s", own[0].Card, own[1].Card), "deck     "+whole.Deck[0])
	unseal(public, "other.pem").Want(t, 2, "not in escrow with this key")
	unseal(public, "trust").Want(t, 2, "PEM")
	unseal(public, "escrow.pem", "--seat", "3").Want(t, 2, "has 3 seats")
	unseal(d.log.FaceDown("u", 1).Commit().Close(proof.Unused).File(0), "escrow.pem").Want(t, 0, "never cut")
	d.run("unseal", "--escrow-key", d.Path("escrow.pem"), d.save(d.log.Revealed("v", "a", "b"))).Want(t, 2, "not a face-down hand")

	keyless := d.log.FaceDown("x", 1)
	keyless.Record.Escrow = nil
	unseal(keyless.Play().File(0), "escrow.pem").Want(t, 2, "no key opens it")

	spoiled := d.log.FaceDown("w", 1).Commit().Deal()
	spoiled.ServerSeed[0]++
	file := spoiled.Close(proof.Played).File(0)
	file.Locks, file.Cards = nil, nil
	unseal(file, "escrow.pem").Want(t, 1, "spoiled")
}

func TestAuditCountsAndOpensFaceDownHands(t *testing.T) {
	d := newDesk(t)
	d.log.Revealed("old", "a", "b")
	d.log.FaceDown("t", 1).Play()
	d.log.FaceDown("t", 2).Commit().Close(proof.Unused, 0, 2)
	d.log.FaceDown("t", 3).Commit().Close(proof.Unused, 2)
	d.log.FaceDown("t", 4).Commit().Deal().Close(proof.Voided)
	audit := func(flags ...string) rig.Result {
		d.log.Publish(d.Path("tiles"))
		return d.run("audit", append(flags, d.Path("tiles"))...)
	}
	audit().Want(t, 0, "t                2                         1               3 (seat 0: 1, seat 2: 2)")
	audit("--escrow-key", d.Path("escrow.pem")).Want(t, 0, "4 decks fit their locks")
	audit("--escrow-key", d.Path("other.pem")).Want(t, 2, "no deck was checked")

	spoiled := d.log.FaceDown("t", 5).Commit().Deal()
	spoiled.ServerSeed[0]++
	spoiled.Close(proof.Played)
	audit().Want(t, 0)
	audit("--escrow-key", d.Path("other.pem"), "--escrow-key", d.Path("escrow.pem")).Want(t, 1, "hand 5: the seed in escrow does not make")
}

func TestExportAndStatsGoOnPastASpoiledEscrow(t *testing.T) {
	d := newDesk(t)
	sound := d.log.FaceDown("t", 1).Play()
	// Only the first of its two escrows is spoiled.
	half := d.log.FaceDown("u", 1)
	other := envelope.PublicKey(house.PrivateKey("other"))
	half.Record.Escrow = append(half.Record.Escrow, other)
	half.Commit().Deal()
	d.log.Add(house.Encode(&proof.Close{
		Step: proof.Step{Time: house.Epoch, Table: "u", Hand: 1}, After: half.Links[1], Outcome: proof.Played,
		Escrow: []facedown.Escrow{{}, must.Get(envelope.SealEscrow(other, half.Record.LocksHash, half.ServerSeed))},
	}))
	d.log.Publish(d.Path("tiles"))
	run := func(command string, flags ...string) rig.Result {
		return d.run(command, append(flags, "--escrow-key", d.Path("escrow.pem"), d.Path("tiles"))...)
	}
	hole := func(h *house.Hand) string {
		return "," + h.File(0).Cards[0].Card + " " + h.File(0).Cards[1].Card + " / "
	}

	run("export", "--table", "t").Want(t, 1, hole(sound), "SPOILED ESCROW", "table u, hand 1")
	if out := run("export", "--table", "u").Want(t, 1, "u,1,played", "SPOILED ESCROW"); strings.Contains(out, hole(half)) {
		t.Error(out)
	}
	run("export", "--table", "u", "--escrow-key", d.Path("other.pem")).Want(t, 1, hole(half), "SPOILED ESCROW")
	run("export", "--table", "u", "--from", "2026-01-01").Want(t, 1, "u,1,played", "SPOILED ESCROW")
	run("find", "--table", "u").Want(t, 1, "Hands found: 1,", "SPOILED ESCROW")
	run("stats").Want(t, 1, "2 hands played", "FAIL. The house spoiled", "table u, hand 1")
}

func TestAuditOfAPoorMirror(t *testing.T) {
	d := newDesk(t)
	for n := range uint64(70) {
		d.log.FaceDown("t", n+1).Play()
	}
	d.log.Publish(d.Path("tiles"))
	files := http.FileServer(http.Dir(d.Path("tiles")))
	mirror := func(intercept func(http.ResponseWriter, string) bool) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !intercept(w, r.URL.Path) {
				files.ServeHTTP(w, r)
			}
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	page := func(prefix string, while *atomic.Bool) string {
		return mirror(func(w http.ResponseWriter, path string) bool {
			if !strings.HasPrefix(path, prefix) || while != nil && !while.Load() {
				return false
			}
			fmt.Fprint(w, "<!doctype html>\n<p>Please sign in\n")
			return true
		})
	}
	d.run("audit", page("/tile/", nil)).Want(t, 2, "tile/entries/000 is cut short or is some other file", "UNDECIDED")
	d.run("audit", page("/", nil)).Want(t, 2, "checkpoint: it is a web page")

	var broken atomic.Bool
	broken.Store(true)
	follower := rig.Start(t, rig.Command(t, "cutcard", "audit", "--trust", d.TrustFile, "--follow", "--interval=20ms", page("/tile/entries/001", &broken)))
	follower.Await(t, "waiting for tile/entries/001")
	broken.Store(false)
	follower.Await(t, "valid: 561 of 561")
	if code := follower.Signal(syscall.SIGINT); code != 0 {
		t.Errorf("the follower ended with %d", code)
	}

	var refused sync.Map
	d.run("audit", mirror(func(w http.ResponseWriter, path string) bool {
		first, again := refused.LoadOrStore(path, time.Now())
		if again && (path != "/checkpoint" || time.Since(first.(time.Time)) >= time.Second) {
			return false
		}
		if again {
			t.Error("Retry-After was not honoured")
		}
		w.Header().Set("Retry-After", map[bool]string{true: "1", false: "0"}[path == "/checkpoint"])
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})).Want(t, 0, "VALID")
	d.run("audit", mirror(func(w http.ResponseWriter, _ string) bool {
		w.Header().Set("Retry-After", "86400")
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})).Want(t, 2, "429")

	rig.Check(t, os.Truncate(d.Path("tiles/tile/entries/001"), 4096))
	d.run("audit", d.Path("tiles")).Want(t, 2, "tile/entries/001 is cut short")
	d.write("tiles/checkpoint", d.log.Checkpoint()+"\n")
	d.run("audit", d.Path("tiles")).Want(t, 2, "a blank line too many")
}
