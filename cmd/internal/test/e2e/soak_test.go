package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/soft/swtpm"
	"github.com/cutcard/cutcard/cmd/internal/test/faulty"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/testdata/pgtest"
)

var (
	soakRounds = flag.Int("soak.rounds", 0, "how many faults TestSoak injects; 0 for one of each kind")
	soakSeed   = flag.Uint64("soak.seed", 1, "chooses their order")
	soakOnly   = flag.String("soak.only", "", "the one kind of fault to inject")
)

// A soak is a box under load, with the means to harm it.
type soak struct {
	*box
	load     *load
	random   *rand.Rand
	hsm      *faulty.Library
	disk     disk
	tpm      *swtpm.TPM
	site     string // the publisher's address
	database *pgtest.Server
}

var (
	// A fault strikes, and leaves the box able to deal again. Other files add theirs in an init function.
	soakFaults = map[string]func(*soak){
		"kill -9":              func(s *soak) { s.Kill(); s.serve() },
		"restart":              func(s *soak) { s.Stop(); s.serve() },
		"power cut":            (*soak).cutPower,
		"lost write":           func(s *soak) { s.diskError(false) },
		"stored despite error": func(s *soak) { s.diskError(true) },
		"lost write, then cut": func(s *soak) { s.diskError(false); s.cutPower() },
		"full disk":            (*soak).fillDisk,
		"HSM fails":            func(s *soak) { s.hsmFault("fail") },
		"HSM hangs":            func(s *soak) { s.hsmFault("hang") },
		"HSM corrupts":         func(s *soak) { s.hsmFault("corrupt") },
		"HSM drops handles":    func(s *soak) { rig.Check(s.t, s.hsm.Set("drop")) },
		"HSM away, then cut":   func(s *soak) { s.hsmFault("absent"); s.cutPower() },
		"pause":                func(s *soak) { s.Admin("pause").Want(s.t, 0); s.Admin("resume").Want(s.t, 0) },
	}
	// These prepare the box before its first start.
	soakSetups = []func(*soak){
		func(s *soak) { s.EditConfig("pin_file", "timeout = \"1s\"\npin_file") },
	}
)

func (s *soak) awaitOutage() { awaitPage(s.t, s.Appliance, "/readyz", 503) }

func (s *soak) cutPower() {
	s.disk.cutPower()
	s.serve()
}

func (s *soak) hsmFault(fault string) {
	rig.Check(s.t, s.hsm.Set(fault))
	s.awaitOutage()
	rig.Check(s.t, s.hsm.Set())
}

func (s *soak) diskError(takesEffect bool) {
	for s.disk.fail(1+s.random.Int64N(300), syscall.EIO, takesEffect); !s.disk.hasFailed(); {
		s.load.await(1)
	}
}

func (s *soak) fillDisk() {
	s.disk.fail(everyCall, syscall.ENOSPC, false)
	s.awaitOutage()
	s.disk.fail(0, 0, false)
}

func soakOnSQLite(t *testing.T) *soak {
	b := newBox(t)
	s := &soak{box: b, hsm: b.withFaultyHSM(), disk: b.withFaultyDisk()}
	for _, setUp := range soakSetups {
		setUp(s)
	}
	return s
}

// A long soak is shared among fresh boxes, since a backup or a power cut takes longer as the log grows.
const roundsPerBox = 200

func TestSoak(t *testing.T) {
	t.Parallel()
	total := &soakCounts{began: time.Now(), faults: map[string]int{}}
	t.Cleanup(func() { total.report(t) })
	stores := []struct {
		name   string
		start  func(*testing.T) *soak
		faults map[string]func(*soak)
		rounds int
	}{
		{"SQLite", soakOnSQLite, soakFaults, *soakRounds - *soakRounds/10},
		{"PostgreSQL", soakOnPostgres, postgresFaults, *soakRounds / 10},
	}
	for _, store := range stores {
		if *soakOnly != "" {
			if store.faults[*soakOnly] == nil {
				continue
			}
			store.faults, store.rounds = map[string]func(*soak){*soakOnly: store.faults[*soakOnly]}, *soakRounds
		}
		if *soakRounds == 0 {
			store.rounds = len(store.faults)
		}
		for done := 0; done < store.rounds; done += roundsPerBox {
			t.Run(fmt.Sprint(store.name, " from round ", done+1), func(t *testing.T) {
				t.Parallel()
				s := store.start(t)
				s.random = rand.New(rand.NewPCG(*soakSeed, uint64(done)))
				s.run(store.faults, min(roundsPerBox, store.rounds-done), total)
			})
		}
	}
}

func (s *soak) run(faults map[string]func(*soak), rounds int, total *soakCounts) {
	s.escrowToNewKey()
	s.serve()
	s.publish()
	s.load = startLoad(s.box)
	kinds := slices.Sorted(maps.Keys(faults))
	var injected []string
	for round := range rounds {
		if round%len(kinds) == 0 {
			s.random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		}
		kind := kinds[round%len(kinds)]
		s.load.await(20 + s.random.IntN(40))
		s.t.Logf("round %d, at %v: %s", round+1, time.Since(total.began).Round(100*time.Millisecond), kind)
		faults[kind](s)
		injected = append(injected, kind)
	}
	s.load.await(20)
	revealed, faceDown := s.load.finish()
	s.auditPublished()
	total.add(injected, revealed, faceDown)
}

// soakCounts sums up the boxes that passed.
type soakCounts struct {
	began time.Time

	mu                         sync.Mutex
	faults                     map[string]int
	rounds, revealed, faceDown int
}

func (c *soakCounts) add(faults []string, revealed, faceDown int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, kind := range faults {
		c.faults[kind]++
	}
	c.rounds, c.revealed, c.faceDown = c.rounds+len(faults), c.revealed+revealed, c.faceDown+faceDown
}

func (c *soakCounts) report(t *testing.T) {
	if c.rounds == 0 && !t.Failed() {
		t.Errorf("nothing was injected; the kinds of fault are %q and %q",
			slices.Sorted(maps.Keys(soakFaults)), slices.Sorted(maps.Keys(postgresFaults)))
	}
	t.Logf("%d faults of %d kinds in %v: %v", c.rounds, len(c.faults), time.Since(c.began).Round(time.Second), c.faults)
	t.Logf("the logs hold all %d acknowledged steps of revealed hands, and all %d of face-down ones", c.revealed, c.faceDown)
}
