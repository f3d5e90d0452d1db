package entropy

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A fault spoils a buffer of good bytes.
type fault func(p []byte) (int, error)

// A device gives seeded good bytes until a fault is set.
type device struct {
	good  *rand.ChaCha8
	fault atomic.Pointer[fault]
	reads atomic.Int64
}

func newDevice(seed byte) *device { return &device{good: rand.NewChaCha8([32]byte{seed})} }

func (d *device) spoil(f fault) { d.fault.Store(&f) }
func (d *device) mend()         { d.fault.Store(nil) }

func (d *device) Read(p []byte) (int, error) {
	d.reads.Add(1)
	n, _ := d.good.Read(p)
	if f := d.fault.Load(); f != nil {
		return (*f)(p)
	}
	return n, nil
}

func cycle(pattern []byte) fault {
	at := 0
	return func(p []byte) (int, error) {
		for i := range p {
			p[i] = pattern[at%len(pattern)]
			at++
		}
		return len(p), nil
	}
}

func goodBytes(seed byte, n int) []byte {
	p := make([]byte, n)
	_, _ = newDevice(seed).Read(p)
	return p
}

func hang(t *testing.T) fault {
	return func(p []byte) (int, error) { <-t.Context().Done(); return len(p), nil }
}

// eachFault runs test in a bubble for each way that a source can go wrong.
func eachFault(t *testing.T, test func(t *testing.T, f fault, cause string)) {
	for _, c := range []struct {
		name, cause string
		fault       fault
	}{
		{"stuck at ones", "repetition count", cycle([]byte{0xff})},
		{"zero-filled", "repetition count", cycle([]byte{0})},
		{"half zero-filled", "repetition count", func(p []byte) (int, error) { clear(p[len(p)/2:]); return len(p), nil }},
		{"biased", "adaptive proportion", func(p []byte) (int, error) {
			for i := 0; i < len(p); i += 4 {
				p[i] = 7
			}
			return len(p), nil
		}},
		{"short-reading", "short read", func(p []byte) (int, error) { return len(p) / 2, nil }},
		{"empty", "short read", func([]byte) (int, error) { return 0, nil }},
		{"repeating", "repeated block", cycle(goodBytes(9, 32))},
		{"cycling", "repeated block", cycle(goodBytes(9, 320))},
		{"broken", "read failed: caf? ?", func([]byte) (int, error) {
			return 0, errors.New("café \n" + strings.Repeat("x", 300))
		}},
		{"hanging", "no answer", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if c.fault == nil {
					c.fault = hang(t)
				}
				test(t, c.fault, c.cause)
			})
		})
	}
}

func start(t testing.TB, config Config) *Mixer {
	m := Start(config)
	t.Cleanup(m.Close)
	return m
}

func mustSeed(t testing.TB, m *Mixer) [32]byte {
	t.Helper()
	seed, err := m.Seed()
	if err != nil {
		t.Fatal(err)
	}
	return seed
}

func wantHalt(t *testing.T, m *Mixer, cause string) {
	t.Helper()
	seed, err := m.Seed()
	if err == nil || seed != [32]byte{} || !strings.Contains(err.Error(), cause) || m.Halted() != err.Error() {
		t.Fatalf("Seed gave %x, %v and Halted %q; want a halt for %q", seed, err, m.Halted(), cause)
	}
}

var fitsEvent = regexp.MustCompile(`^[ -~]{1,256}$`)

func wantChanges(t *testing.T, m *Mixer, want ...string) {
	t.Helper()
	var got []string
	for _, change := range m.TakeChanges() {
		got = append(got, change.Source+" "+change.State)
		if !fitsEvent.MatchString(change.Cause) {
			t.Errorf("cause %q does not fit an event", change.Cause)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("changes are %q, want %q", got, want)
	}
}

// pass moves the bubble's clock.
func pass(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

func TestSeedFollowsTheFormula(t *testing.T) {
	mac := func(key []byte, parts ...[]byte) []byte {
		h := hmac.New(sha256.New, key)
		h.Write(slices.Concat(parts...))
		return h.Sum(nil)
	}
	os, tpm := goodBytes(1, 2048)[1056:], goodBytes(2, 2048)[1024:]
	for mode, mixed := range map[Mode][2][]byte{Off: {}, Optional: {tpm[:32], tpm[32:64]}, Required: {tpm[:32], tpm[32:64]}} {
		synctest.Test(t, func(t *testing.T) {
			m := start(t, Config{OS: newDevice(1), TPM: newDevice(2), Mode: mode})
			for i := range 4 {
				if i == 2 {
					pass(DefaultRefresh)
				}
				key := mac([]byte("cutcard/v1 seed"), os[32*i:][:32], mixed[i/2])
				want := mac(key, []byte{0, 0, 0, 0, 0, 0, 0, byte(i + 1)}, []byte{1})
				if got := mustSeed(t, m); !bytes.Equal(got[:], want) {
					t.Errorf("%s: seed %d is %x, want %x", mode, i, got, want)
				}
			}
			wantChanges(t, m)
		})
	}
}

func TestBadSourceFailsAtStart(t *testing.T) {
	for _, name := range []string{"os", "tpm"} {
		eachFault(t, func(t *testing.T, f fault, cause string) {
			sources := map[string]*device{"os": newDevice(1), "tpm": newDevice(2)}
			sources[name].spoil(f)
			m := start(t, Config{OS: sources["os"], TPM: sources["tpm"], Mode: Required})
			wantHalt(t, m, name+" entropy source failed: "+cause)
			wantChanges(t, m, name+" failed")
		})
	}
}

func TestOSFailureHaltsWithoutARepeatedSeed(t *testing.T) {
	eachFault(t, func(t *testing.T, f fault, cause string) {
		os := newDevice(1)
		woken := 0
		m := start(t, Config{OS: os, OnChange: func() { woken++ }})
		mustSeed(t, m)
		os.spoil(f)
		seen := map[[32]byte]bool{}
		for seed, err := m.Seed(); err == nil; seed, err = m.Seed() {
			if seen[seed] || len(seen) > 32 {
				t.Fatalf("still seeding after %d seeds", len(seen))
			}
			seen[seed] = true
		}
		wantHalt(t, m, cause)
		if err := m.Clear(); err == nil || !strings.Contains(err.Error(), "start-up tests") {
			t.Errorf("Clear with the fault in place: %v", err)
		}
		wantHalt(t, m, "os entropy source failed")
		wantChanges(t, m, "os failed")
		if status := m.Status()[0]; woken != 1 || status.Failures != 2 || status.State != StateFailed {
			t.Errorf("woken %d times, status %+v", woken, status)
		}
	})
}

func TestTPMFailure(t *testing.T) {
	for mode, state := range map[Mode]string{Optional: StateDegraded, Required: StateFailed, "typo": StateFailed} {
		eachFault(t, func(t *testing.T, f fault, cause string) {
			tpm := newDevice(2)
			m := start(t, Config{TPM: tpm, Mode: mode})
			tpm.spoil(f)
			pass(time.Hour)
			changes := m.TakeChanges()
			if len(changes) != 1 || changes[0].Source != "tpm" || changes[0].State != state || !strings.Contains(changes[0].Cause, cause) {
				t.Fatalf("%s: changes are %q", mode, changes)
			}
			if mode == Optional {
				mustSeed(t, m)
			} else {
				wantHalt(t, m, cause)
			}
		})
	}
}

func TestOnlyAnOptionalTPMComesBackByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		os, optional, required := newDevice(1), newDevice(2), newDevice(3)
		mixers := []*Mixer{
			start(t, Config{OS: os}),
			start(t, Config{TPM: required, Mode: Required}),
			start(t, Config{TPM: optional, Mode: Optional}),
		}
		for _, d := range []*device{os, optional, required} {
			d.spoil(cycle([]byte{0}))
		}
		wantHalt(t, mixers[0], "repetition")
		pass(DefaultRefresh)
		for _, d := range []*device{os, optional, required} {
			d.mend()
		}
		pass(time.Hour)
		wantChanges(t, mixers[2], "tpm degraded", "tpm ok")
		for i, name := range []string{"os", "tpm"} {
			wantHalt(t, mixers[i], "repetition")
			if err := mixers[i].Clear(); err != nil {
				t.Fatal(err)
			}
			pass(time.Hour)
			mustSeed(t, mixers[i])
			wantChanges(t, mixers[i], name+" failed", name+" ok")
		}
	})
}

func TestHungTPMDelaysNoSeedAndItsBytesExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tpm, release := newDevice(2), make(chan struct{})
		m := start(t, Config{TPM: tpm, Mode: Required, Refresh: time.Second, MaxAge: time.Minute})
		tpm.spoil(func(p []byte) (int, error) { <-release; return len(p), nil })
		pass(59 * time.Second)
		mustSeed(t, m)
		if status := m.Status()[1]; status.State != StateOK || status.Age != 59*time.Second {
			t.Fatalf("status is %+v", status)
		}
		pass(time.Second)
		wantHalt(t, m, "no answer")
		if m.Clear() == nil || tpm.reads.Load() != 2 {
			t.Fatalf("cleared, or piled %d reads on a hung TPM", tpm.reads.Load())
		}
		close(release)
		pass(time.Hour)
		wantHalt(t, m, "no answer")
		if err := m.Clear(); err != nil {
			t.Fatal(err)
		}
		mustSeed(t, m)
	})
}

func TestOldBytesAreRefusedWithoutTheRefresher(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := start(t, Config{TPM: newDevice(2), Mode: Required})
		m.Close()
		pass(DefaultMaxAge + 1)
		wantHalt(t, m, "no fresh bytes for 5m0s")
	})
}

func TestHaltOutlivesARestart(t *testing.T) {
	m := start(t, Config{Halted: "from before"})
	wantHalt(t, m, "from before")
	if err := m.Clear(); err != nil {
		t.Fatal(err)
	}
	mustSeed(t, m)
	wantChanges(t, m, "all ok")
}

func TestMissingTPM(t *testing.T) {
	wantHalt(t, start(t, Config{Mode: Required}), "no TPM is configured")
	if status := start(t, Config{}).Status()[1]; status != (SourceStatus{Name: "tpm", State: StateOff}) {
		t.Errorf("status is %+v", status)
	}
}

func TestConcurrentSeedsDiffer(t *testing.T) {
	m := start(t, Config{TPM: newDevice(2), Mode: Optional, Refresh: time.Millisecond})
	var seen sync.Map
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for range 500 {
				seed, err := m.Seed()
				if _, repeated := seen.LoadOrStore(seed, true); err != nil || repeated {
					t.Errorf("seed repeated: %v; error: %v", repeated, err)
				}
			}
		})
	}
	callers.Wait()
}

func BenchmarkSeed(b *testing.B) {
	m := start(b, Config{TPM: newDevice(2), Mode: Required})
	for b.Loop() {
		mustSeed(b, m)
	}
}
