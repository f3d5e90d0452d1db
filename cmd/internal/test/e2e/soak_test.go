package e2e

import (
	"cmp"
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/test/faulty"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
)

var (
	soakRounds = flag.Int("soak.rounds", 0, "how many faults TestSoak injects; 0 for one of each kind")
	soakSeed   = flag.Uint64("soak.seed", 1, "chooses their order")
	soakOnly   = flag.String("soak.only", "", "the one kind of fault to inject")
)

// A soak is a box under load, with the means to harm it.
type soak struct {
	*box
	load   *load
	random *rand.Rand
	hsm    *faulty.Library
	disk   disk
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

func TestSoak(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	s := &soak{box: b, random: rand.New(rand.NewPCG(*soakSeed, 0)), hsm: b.withFaultyHSM(), disk: b.withFaultyDisk()}
	for _, setUp := range soakSetups {
		setUp(s)
	}
	s.serve()
	s.load = startLoad(b)

	kinds := slices.Sorted(maps.Keys(soakFaults))
	if *soakOnly != "" {
		if !slices.Contains(kinds, *soakOnly) {
			t.Fatalf("the kinds of fault are %q", kinds)
		}
		kinds = []string{*soakOnly}
	}
	injected := map[string]int{}
	for round := range cmp.Or(*soakRounds, len(kinds)) {
		if round%len(kinds) == 0 {
			s.random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		}
		kind := kinds[round%len(kinds)]
		s.load.await(20 + s.random.IntN(40))
		t.Logf("round %d: %s", round+1, kind)
		soakFaults[kind](s)
		injected[kind]++
	}
	s.load.await(20)
	s.load.finish()
	t.Logf("faults of each kind: %v", injected)
}
