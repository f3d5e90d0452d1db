package publisher_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/anchor"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/folder"
	"github.com/cutcard/cutcard/cmd/internal/chain"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

const (
	origin     = "cards.example.com/log-1"
	pace       = 10 * time.Minute
	stuckAfter = 3 * time.Minute
)

// A stepper drives an Anchorer by a clock of its own, on a chain that mines only when told.
type stepper struct {
	*anvil
	anchorer *anchor.Anchorer
	files    *folder.Folder
	cfg      anchor.Config
	signer   note.Signer
	now      time.Time
}

func newStepper(t *testing.T, flags ...string) *stepper {
	t.Parallel()
	secret, _, err := note.GenerateKey(rand.Reader, origin)
	rig.Check(t, err)
	s := &stepper{anvil: newAnvil(t, append(flags, "--no-mining")...), files: must.Get(folder.Open(t.TempDir())), signer: must.Get(note.NewSigner(secret)), now: time.Now()}
	s.cfg = anchor.Config{Node: s.Node, ChainID: chainID, Key: s.key, Pace: pace, StuckAfter: stuckAfter,
		Confirmations: 2, MaxFee: 100 * gwei, Logger: slog.New(slog.DiscardHandler)}
	s.restart()
	return s
}

func (s *stepper) restart() { s.anchorer = must.Get(anchor.Open(s.files, s.cfg)) }

func (s *stepper) checkpoint(size int64) logsource.Head {
	c := proof.Checkpoint{Origin: origin, Size: size, Root: tlog.RecordHash(fmt.Append(nil, size))}
	return logsource.Head{Checkpoint: c, Signed: string(must.Get(note.Sign(&note.Note{Text: c.Text()}, s.signer)))}
}

// try lets time pass, and takes a step for a log of that size.
func (s *stepper) try(after time.Duration, size int64) error {
	s.now = s.now.Add(after)
	head := s.checkpoint(size)
	head.Signed += "— witness.example AAAAAAAA\n"
	return s.anchorer.Step(s.t.Context(), head, s.now)
}

func (s *stepper) step(after time.Duration, size int64) {
	s.t.Helper()
	rig.Check(s.t, s.try(after, size))
}

func (s *stepper) wantBlocked(after time.Duration, size int64, reason error) {
	s.t.Helper()
	if err := s.try(after, size); !errors.Is(err, reason) {
		s.t.Fatalf("want %q, got %v", reason, err)
	}
}

// settle mines what is waiting, and requires the account's count and the size that is then confirmed.
func (s *stepper) settle(sent uint64, size int64) {
	s.t.Helper()
	s.mine(s.cfg.Confirmations)
	s.step(0, size)
	s.want(sent, size)
}

func (s *stepper) want(sent uint64, size int64) {
	s.t.Helper()
	if anchored := must.Get(s.anchorer.Anchored()); s.sent() != sent || anchored != size {
		s.t.Fatalf("want %d transactions and %d records anchored, got %d and %d", sent, size, s.sent(), anchored)
	}
	if size == 0 {
		return
	}
	var hash chain.Hash
	rig.Check(s.t, hash.UnmarshalText([]byte(must.Get(s.anchorer.Find(size-1)).Tx)))
	tx := must.Get(s.Transaction(s.t.Context(), hash))
	if !tx.Mined() || tx.From != s.key.Account || *tx.To != tx.From || string(tx.Input) != s.checkpoint(size).Signed || must.Get(s.anchorer.Find(size)) != nil {
		s.t.Fatalf("the anchor of %d records is %+v", size, tx)
	}
}

// attempts are those of the first anchor.
func (s *stepper) attempts() []chain.Attempt {
	return must.Get(chain.ParseListing(must.Get(s.files.Read(folder.Public + chain.ListingPath(chainID, s.key.Account, 0))))).Attempts
}

func TestAnchorsKeepThePaceAndWaitForGrowth(t *testing.T) {
	s := newStepper(t)
	s.step(0, 0)
	s.settle(0, 0)
	s.step(0, 5)
	s.mine(1)
	s.step(0, 5)
	s.want(1, 0) // one block deep
	s.settle(1, 5)

	s.restart()
	s.step(pace-time.Second, 9)
	s.settle(1, 5)
	s.step(time.Second, 12)
	s.restart()
	s.step(0, 13)
	s.settle(2, 12)
	s.step(5*pace, 12)
	s.settle(2, 12)
	if first := must.Get(s.anchorer.Find(4)); first.Checkpoint != s.checkpoint(5).Signed {
		t.Errorf("entry 4 is not given its first anchor, but %+v", first)
	}
}

func TestAStuckAnchorIsOutbidUpToTheCap(t *testing.T) {
	s := newStepper(t)
	s.setBaseFee(40 * gwei) // so it offers 81 gwei, and then 91
	s.step(0, 5)
	s.step(stuckAfter-time.Second, 9)
	if len(s.attempts()) != 1 {
		t.Fatal("it was outbid too soon")
	}
	s.restart()
	s.step(time.Second, 9)
	s.wantBlocked(stuckAfter, 9, anchor.ErrFeeCap)
	s.settle(1, 5)
	if attempts := s.attempts(); len(attempts) != 2 || must.Get(s.anchorer.Find(0)).Tx != attempts[1].Tx.String() {
		t.Fatalf("the second of these was not the one mined: %+v", attempts)
	}
}

func TestAnAnchorThatIsPricedOutFollowsTheFees(t *testing.T) {
	s := newStepper(t)
	s.step(0, 5)
	s.setBaseFee(70 * gwei)
	_ = s.try(0, 5) // a node may refuse the old fees
	s.mine(1)
	s.want(0, 0)
	s.step(stuckAfter, 5)
	s.settle(1, 5)
	if attempts := s.attempts(); len(attempts) != 2 || attempts[1].MaxFee != s.cfg.MaxFee {
		t.Fatalf("the attempts are %+v", attempts)
	}
}

func TestAnAnchorWaitsForLowerFeesAndForFunds(t *testing.T) {
	s := newStepper(t)
	s.setBaseFee(101 * gwei)
	s.wantBlocked(0, 5, anchor.ErrFeeCap)
	s.setBaseFee(gwei)
	s.fund(0)
	s.wantBlocked(0, 6, anchor.ErrFunds)
	s.mine(2)
	s.want(0, 0)
	s.fund(ether)
	s.step(0, 7)
	s.settle(1, 7)
}

func TestADroppedAnchorIsSentAgainAndThenOutbid(t *testing.T) {
	s := newStepper(t)
	s.step(0, 5)
	for i, after := range []time.Duration{time.Hour, time.Second, stuckAfter} {
		s.do("anvil_dropAllTransactions")
		s.step(after, 5)
		if got := len(s.attempts()); got != 1+i/2 {
			t.Fatalf("after drop %d there are %d attempts", i+1, got)
		}
	}
	s.settle(1, 5)
}

func TestAReorganisationTakesAnchorsBackUntilTheyAreMinedAgain(t *testing.T) {
	s := newStepper(t)
	for n := range int64(3) {
		s.step(pace, 5*(n+1))
		s.settle(uint64(n+1), 5*(n+1))
	}
	s.restart()
	s.reorganise(4)
	s.step(time.Hour, 15)
	s.want(1, 5)
	s.settle(3, 15)
	if s.anchorer.Undone() != 2 {
		t.Errorf("%d anchors were counted as undone", s.anchorer.Undone())
	}

	t.Log("one that was not yet confirmed")
	s.step(pace, 20)
	s.mine(1)
	s.reorganise(1)
	s.step(0, 20)
	s.want(3, 15)
	s.settle(4, 20)
}

func TestTheWrongChainOrASharedAccountStopsAnchoring(t *testing.T) {
	s := newStepper(t)
	s.cfg.ChainID = 1
	s.restart()
	wantError(t, s.try(0, 5), "the node is on chain 31337, not on chain 1")
	s.cfg.ChainID = chainID
	s.restart()
	s.do("evm_setAutomine", true)
	s.sendBehindItsBack(chain.Address{1}, "")
	wantError(t, s.try(0, 5), "has sent 1 transactions, but only 0 are listed")
}

func TestNoErrorQuotesTheNodesURL(t *testing.T) {
	const secret = "0123456789abcdef"
	var asked atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1) > 1 {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprintf(w, `{"error":{"message":"no such key: %s"}}`, r.URL.Path)
	}))
	node := must.Get(chain.NewNode(server.URL + "/mainnet/mainnet" + secret))
	_, refused := node.Tip(t.Context(), 1)
	_, cutOff := node.Tip(t.Context(), 1)
	server.Close()
	if both := errors.Join(refused, cutOff); cutOff == nil || strings.Contains(both.Error(), secret) {
		t.Error(both)
	}
	wantError(t, refused, "no such key")
}

func TestTheManualGivesTheGasOfAnAnchor(t *testing.T) {
	for _, rules := range []string{"cancun", "prague"} {
		t.Run(rules, func(t *testing.T) {
			s := newStepper(t, "--hardfork", rules)
			s.step(0, 1_000_000)
			s.settle(1, 1_000_000)
			receipt := must.Get(chain.Call[struct {
				Gas chain.Quantity `json:"gasUsed"`
			}](t.Context(), s.Node, "eth_getTransactionReceipt", s.attempts()[0].Tx))
			figure := fmt.Sprintf("%d,%03d", receipt.Gas/1000, receipt.Gas%1000)
			t.Logf("%d bytes cost %s gas", len(s.checkpoint(1_000_000).Signed), figure)
			if !strings.Contains(readText(root+"docs/operator/publishing.md"), figure) {
				t.Error("docs/operator/publishing.md gives another figure")
			}
		})
	}
}
