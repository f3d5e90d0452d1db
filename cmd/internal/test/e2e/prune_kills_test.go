package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/seedsvc/testdata/pgtest"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

var (
	pruneKills = flag.Int("prune.kills", 2, "how many kills must fall within a call to prune, on each store")
	pruneSeed  = flag.Uint64("prune.seed", 1, "chooses their moments")
)

// A pruneRun is a box that deals while it is archived to a bucket and pruned.
type pruneRun struct {
	*box
	archive string
	random  *rand.Rand

	hands        uint64              // at each table
	acknowledged map[int64]tlog.Hash // by index
	stranded     []*client.Hand

	calls   chan struct{} // a call to prune has begun
	pruning atomic.Bool   // and has not been answered
	took    atomic.Int64  // the last that succeeded, in nanoseconds
}

func TestKillsWhilePruning(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"SQLite", "PostgreSQL"} {
		t.Run(store, func(t *testing.T) {
			r := &pruneRun{
				box: emptyBox(t), archive: rig.NewBucket(t).URL, random: rand.New(rand.NewPCG(*pruneSeed, 0)),
				acknowledged: map[int64]tlog.Hash{}, calls: make(chan struct{}, 1),
			}
			if r.EditConfig("", noMinimumAge); store == "PostgreSQL" {
				r.usePostgres(closedAtEnd(t, must.Get(pgtest.Start())).URL())
			}
			r.write("trust", r.Admin("init").Want(t, 0))
			r.serve()
			r.watchAdminSocket()
			r.deal()
			r.deal()
			rig.Run(t, "cutcard", r.archiverArgs()...).Want(t, 0)

			within, logged, elsewhere := 0, 0, 0
			for round := 0; within < *pruneKills; round++ {
				before := r.pruned()
				if !r.round(round) {
					elsewhere++
				} else if within++; r.pruned() > before {
					logged++
				}
			}
			r.wantEveryRecord()
			for _, hand := range r.stranded {
				r.Do(client.Reveal(hand))
			}
			rig.Run(t, "cutcard", r.archiverArgs()...).Want(t, 0)
			t.Logf("%d kills fell within a call to prune, %d of them after its event, and %d before or after the call; "+
				"all %d acknowledged records are there, and the first %d only in the archive, whose audit counts %+v",
				within, logged, elsewhere, len(r.acknowledged), r.pruned(), r.Audit(r.archive).Total)
		})
	}
}

// It keeps more than a round deals, so that a step which is sent again after a kill is never archived.
func (r *pruneRun) archiverArgs() []string {
	return r.archiveArgs(r.archive, r.Path("watched.sock"), 5000)
}

// watchAdminSocket stands between the archiver and the daemon, to see when they prune.
func (r *pruneRun) watchAdminSocket() {
	transport := logsource.SocketTransport(r.Path("admin.sock"))
	transport.DisableKeepAlives = true
	daemon := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "cutcard"})
	daemon.Transport = transport
	daemon.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/v1/prune" {
			daemon.ServeHTTP(w, request)
			return
		}
		r.pruning.Store(true)
		defer r.pruning.Store(false)
		select {
		case r.calls <- struct{}{}:
		default:
		}
		began := time.Now()
		timed := *daemon
		timed.ModifyResponse = func(reply *http.Response) error {
			if reply.StatusCode == http.StatusOK {
				r.took.Store(int64(time.Since(began)))
			}
			return nil
		}
		timed.ServeHTTP(w, request)
	})}
	go server.Serve(must.Get(net.Listen("unix", r.Path("watched.sock")))) //nolint:errcheck // it ends with the test
	r.t.Cleanup(func() { server.Close() })
}

// deal plays a page of hands at each of 90 tables, which is more than one batch of a pruning deletes.
func (r *pruneRun) deal() {
	ctx, cancel := context.WithTimeout(r.t.Context(), rig.Patience)
	defer cancel()
	for range 16 {
		r.hands++
		hands, steps := make([]client.Hand, 90), []client.Step(nil)
		for i := range hands {
			hands[i] = client.Hand{Table: fmt.Sprint("t", i), Number: r.hands}
			steps = append(steps, stepsOf(&hands[i])...)
		}
		if err := r.Client.Do(ctx, steps...); err != nil {
			r.t.Error(err)
			return
		}
		for _, hand := range hands {
			r.note(hand.File.Commit, hand.File.Deal, hand.File.Reveal)
		}
	}
}

func (r *pruneRun) note(receipts ...*proof.Receipt) {
	for _, receipt := range receipts {
		index, hash := must.Get(proof.ParseProof(receipt.Proof)).Index, tlog.RecordHash([]byte(receipt.Record))
		if earlier, twice := r.acknowledged[index]; twice && earlier != hash {
			r.t.Errorf("two records were acknowledged at %d", index)
		}
		r.acknowledged[index] = hash
	}
}

// round kills the daemon or the archiver, in turn, and reports whether they were pruning at the time.
func (r *pruneRun) round(round int) (within bool) {
	stranded := &client.Hand{Table: fmt.Sprint("t-stranded-", round), Number: 1}
	r.Do(stepsOf(stranded)[:2]...)
	r.note(stranded.File.Commit, stranded.File.Deal)
	if r.stranded = append(r.stranded, stranded); len(r.stranded) > 8 {
		r.Do(client.Reveal(r.stranded[0]))
		r.note(r.stranded[0].File.Reveal)
		r.stranded = r.stranded[1:]
	}
	dealt := make(chan struct{})
	go func() { defer close(dealt); r.deal() }()
	defer func() { <-dealt }()

	select {
	case <-r.calls:
	default:
	}
	before := r.pruned()
	archiver := rig.Start(r.t, rig.Command(r.t, "cutcard", r.archiverArgs()...))
	moment := time.Duration(r.random.Int64N(int64(300 * time.Millisecond))) // while it copies or reads back
	if round%5 != 4 {
		for called := false; !called; {
			select {
			case <-r.calls:
				called = true
			case <-time.After(100 * time.Millisecond):
				if archiver.Exited() && len(r.calls) == 0 {
					r.t.Fatal("the archiver did not prune: ", archiver.Output())
				}
			}
		}
		moment = time.Duration(r.random.Int64N(r.took.Load() * 5 / 4))
	}
	if round%5 == 1 || round%5 == 3 { // among the deletions
		for moment /= 8; r.pruning.Load() && r.pruned() == before; {
			runtime.Gosched()
		}
	}
	time.Sleep(moment) // only the kill's moment depends on this, and no outcome
	if within = r.pruning.Load(); round%2 == 1 {
		r.Kill()
		archiver.Signal(syscall.SIGKILL)
		r.serve()
	} else {
		archiver.Signal(syscall.SIGKILL)
	}
	for _, hand := range r.stranded {
		r.Do(stepsOf(hand)[:2]...) // the client refuses another record or deck
	}
	if _, archived, err := must.Get(logsource.Open(r.t.Context(), r.archive)).Checkpoint(); err != nil || archived.Size < r.pruned() {
		r.t.Fatalf("the box has pruned %d records, and the archive has %d: %v", r.pruned(), archived.Size, err)
	}
	return within
}

// wantEveryRecord looks on the box, and in the archive only for what the box has pruned.
func (r *pruneRun) wantEveryRecord() {
	box, archive := must.Get(logsource.Open(r.t.Context(), r.Socket)), must.Get(logsource.Open(r.t.Context(), r.archive))
	_, latest, err := box.Checkpoint()
	rig.Check(r.t, err)
	found, pruned := 0, r.pruned()
	for first := int64(0); first < latest.Size; first += proof.TileWidth {
		holder := box
		if first < pruned {
			holder = archive
		}
		bundle := must.Get(holder.Read(proof.TilePath(logsource.TileAt(proof.BundleLevel, first/proof.TileWidth, latest.Size))))
		for i, record := range must.Get(proof.SplitBundle(bundle)) {
			if r.acknowledged[first+int64(i)] == tlog.RecordHash(record) {
				found++
			}
		}
	}
	if found != len(r.acknowledged) || pruned == 0 {
		r.t.Fatalf("%d of %d acknowledged records were found, with %d pruned", found, len(r.acknowledged), pruned)
	}
}
