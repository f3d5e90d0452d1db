package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle"
)

func TestVerifyGivesEachVectorItsExitCode(t *testing.T) {
	t.Parallel()
	var vectors struct {
		Trust string `json:"trust"`
		Cases []struct {
			Expect string         `json:"expect"`
			File   jsontext.Value `json:"file"`
		} `json:"cases"`
	}
	rig.Check(t, json.Unmarshal([]byte(repoText(t, "shuffle/proof/testdata/hands.json")), &vectors))
	b := &box{Appliance: rig.At(t, t.TempDir()), t: t}
	b.write("trust", vectors.Trust)
	for _, vector := range vectors.Cases {
		cmd := rig.Command(t, "cutcard", "verify", "--trust", b.TrustFile, "-")
		cmd.Stdin = strings.NewReader(string(vector.File))
		rig.Finish(t, cmd).Want(t, map[string]int{"valid": 0, "invalid": 1, "undecided": 2, "open": 3}[vector.Expect], "\n"+strings.ToUpper(vector.Expect))
	}
	hand := b.write("hand", string(vectors.Cases[0].File))
	for phrase, args := range map[string][]string{
		"not a hand file":       {"--trust", b.TrustFile, b.TrustFile},
		"no commit":             {"--trust", b.TrustFile, b.write("empty", "{}")},
		"no such file":          {"--trust", b.TrustFile, b.Path("missing")},
		"larger than the limit": {"--trust", b.TrustFile, "/dev/zero"},
		"the trust file":        {"--trust", hand, hand},
		`"trust" not set`:       {hand},
		"--seat needs --seed":   {"--trust", b.TrustFile, "--seat", "0", hand},
		"--seed is empty":       {"--trust", b.TrustFile, "--seed", "", hand},
		"unknown flag":          {"--thrust", b.TrustFile, hand},
	} {
		rig.Run(t, "cutcard", append([]string{"verify"}, args...)...).Want(t, 2, phrase)
	}
}

func TestCommandsAgreeWithALiveHand(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.serve()
	hand := b.Play("t", 1)
	_, text := b.HTTP("GET", "/v1/tables/t/hands/1", "")
	verify := func(flags ...string) rig.Result {
		return rig.Run(t, "cutcard", append([]string{"verify", "--trust", b.TrustFile, b.write("hand.json", text)}, flags...)...)
	}
	verify("--seed", "lucky 7").Want(t, 0, fmt.Sprintf("seat 0   %s %s   <- your seed", hand.Seats[0][0], hand.Seats[0][1]), "the server seed is the committed one")
	verify("--seed", "lucky 7", "--seat", "1").Want(t, 1, "seat 1 did not give")
	verify("--seed", "lucky 8").Want(t, 1, "no seat gave")
	verify("--seed", hand.SeedHash.String()).Want(t, 2, "that is the hand's seed hash")

	typed := "  " + strings.ToUpper(hand.ServerSeed.String()) + " "
	derive := func(flags ...string) rig.Result {
		return rig.Run(t, "cutcard", append([]string{"shuffle"}, flags...)...)
	}
	for _, result := range []rig.Result{
		verify("--json"),
		derive("--json", "--server-seed", typed, "--origin", "poker.example/log1", "--table", "t", "--seat", "lucky 7", "--seat", ""),
		derive("--json", "--server-seed", typed, "--prev-seed", shuffle.Genesis("poker.example/log1", "t").String(), "--seat", "lucky 7", "--seat", ""),
		derive("--json", "--deck-seed", hand.DeckSeed.String(), "--seat", "", "--seat", ""),
	} {
		var got client.Hand
		rig.Check(t, json.Unmarshal([]byte(result.Want(t, 0)), &got, json.MatchCaseInsensitiveNames(true)))
		if !reflect.DeepEqual([]any{got.Cards, got.Seats, got.Board}, []any{hand.Cards, hand.Seats, hand.Board}) {
			t.Errorf("the cards are not those dealt: %s", result.Stdout)
		}
	}
	derive("--server-seed", typed).Want(t, 2, "--prev-seed")
	derive("--server-seed", typed[3:]).Want(t, 2, "64 hex digits")
	derive("--server-seed", hand.SeedHash.String(), "--seed-hash", hand.SeedHash.String()).Want(t, 2, "is the seed's hash")
	derive("--server-seed", typed, "--prev-seed", hand.SeedHash.String()).Want(t, 2, "this hand's seed hash")
}

func TestAuditReadsAFolderAURLAndTheSocket(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.serve()
	var steps []client.Step
	for n := range uint64(200) {
		steps = append(steps, stepsOf(&client.Hand{Table: "t", Number: n + 1})...)
	}
	b.Do(append(steps, client.Commit(&client.Hand{Table: "t2", Number: 1}, rig.Holdem))...)
	b.Admin("backup", b.Path("backup")).Want(t, 0)
	rig.Run(t, "cutcardd", "export", b.Path("backup"), b.Path("tiles")).Want(t, 0, "603 records")
	web := httptest.NewServer(http.FileServer(http.Dir(b.Dir)))
	defer web.Close()
	audit := func(location string) rig.Result {
		return rig.Run(t, "cutcard", "audit", "--trust", b.TrustFile, location)
	}
	for _, location := range []string{b.Socket, b.Path("tiles"), web.URL + "/tiles/"} {
		audit(location).Want(t, 0, "t      172     28      0       0", "t2     0       0       0       1     1")
	}
	audit(b.Dir).Want(t, 2, "cannot read the log's checkpoint")
	audit(b.TrustFile).Want(t, 2, "is not a log")

	rig.Check(t, os.Remove(b.Path("tiles/tile/entries/000")))
	audit(web.URL+"/tiles").Want(t, 2, "tile/entries/000 is missing")
	b.write("tiles/tile/entries/001", strings.Replace(b.read("tiles/tile/entries/001"), "misdeal", "mistake", 1))
	audit(b.Path("tiles")).Want(t, 2, "do not hash to the signed checkpoint", "tile/entries/001 disagrees")
}

func TestBenchAsksBeforeItFillsARealLog(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.serve()
	bench := func(answer string, flags ...string) rig.Result {
		cmd := rig.Command(t, "cutcard", append([]string{"bench", "--trust", b.TrustFile, b.Socket, "--tables=2", "--hands=2"}, flags...)...)
		cmd.Stdin = strings.NewReader(answer)
		return rig.Finish(t, cmd)
	}
	bench("", "--prefix=t-").Want(t, 2, "Type yes", "nothing was played")
	bench("no\n", "--prefix=t-").Want(t, 2, "nothing was played")
	bench("yes\n").Want(t, 2, "may not play table bench-")
	bench(" Yes\r\n", "--prefix=t-").Want(t, 0, "Played 2 hands")
	bench("", "--prefix=t-", "--yes").Want(t, 0, "Played 2 hands")
	if total := b.Audit(b.Socket).Total; total.Played != 4 {
		t.Errorf("the log has %+v", total)
	}
}
