// Package entropy draws seeds from the operating system, mixes in bytes from a
// TPM, and tests each source before mixing.
//
//	seed = HKDF-SHA256(secret = OS draw ‖ TPM bytes, salt = "cutcard/v1 seed", info = counter)
//
// Either half of the secret, if sound, keeps the seed unpredictable.
package entropy

import (
	"cmp"
	"context"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"
)

// A Mode says what part the TPM plays.
type Mode string

// The modes. The empty Mode is Off; any other unknown one counts as Required.
const (
	Off      Mode = "off"
	Optional Mode = "optional"
	Required Mode = "required"
)

// The defaults read the TPM rarely, since some stall the whole machine.
const (
	DefaultRefresh = time.Minute
	DefaultMaxAge  = 5 * time.Minute
)

const (
	startupSize = 1024 // bytes that are tested and dropped before a source is used
	patience    = 5 * time.Second
)

var errClosed = errors.New("the entropy sources are closed")

// Config describes the sources. Each must fill the buffer in a single Read.
type Config struct {
	OS   io.Reader // nil means crypto/rand
	TPM  io.Reader
	Mode Mode

	Refresh time.Duration // the pause between reads of the TPM; at most half of MaxAge is used
	MaxAge  time.Duration // the TPM has failed once its bytes are this old

	// Halted, unless empty, is a failure from an earlier run that awaits Clear.
	Halted string
	// OnChange says that TakeChanges has news. It must neither block nor call
	// the Mixer, and may be called before Start returns.
	OnChange func()
}

// A Mixer makes seeds. It is safe for concurrent use.
type Mixer struct {
	config  Config // whose Halted is guarded by mu
	os, tpm *source

	ctx       context.Context
	cancel    context.CancelFunc
	refresher sync.WaitGroup

	mu       sync.Mutex
	tpmBytes []byte // nil unless the TPM's state is StateOK
	drawn    uint64
	changes  []Change
}

// Start runs the start-up tests, for at most five seconds a source. Their
// failures show in Status and Halted.
func Start(config Config) *Mixer {
	config.OS = cmp.Or(config.OS, rand.Reader)
	config.TPM = cmp.Or[io.Reader](config.TPM, noTPM{})
	config.Mode = cmp.Or(config.Mode, Off)
	config.MaxAge = cmp.Or(config.MaxAge, DefaultMaxAge)
	config.Refresh = min(cmp.Or(config.Refresh, DefaultRefresh), config.MaxAge/2)

	m := &Mixer{config: config, os: newSource("os", config.OS), tpm: newSource("tpm", config.TPM)}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	m.os.lastGood, m.tpm.lastGood = time.Now(), time.Now()
	// The kernel blocks only until it is seeded, which it is once it has answered.
	m.os.neverBlocks = m.admit(m.os) == nil && config.OS == rand.Reader // a failure is kept in its status
	if config.Mode == Off {
		m.tpm.status.State = StateOff
		return m
	}
	_ = m.admit(m.tpm)
	m.refresher.Go(m.refresh)
	return m
}

type noTPM struct{}

func (noTPM) Read([]byte) (int, error) { return 0, errors.New("no TPM is configured") }

// Close stops reading the TPM. It does not wait for a hung read.
func (m *Mixer) Close() {
	m.cancel()
	m.refresher.Wait()
}

// Seed returns a new seed. It never waits for the TPM. Nothing is drawn from
// the OS ahead of time, since a cloned machine would share such a pool.
func (m *Mixer) Seed() ([32]byte, error) {
	if why := m.Halted(); why != "" {
		return [32]byte{}, errors.New(why)
	}
	began := time.Now()
	fresh, err := m.os.draw(m.ctx, blockSize, patience)

	m.mu.Lock()
	defer m.mu.Unlock()
	m.record(m.os, began, fresh, err)
	if why := m.halted(); why != "" {
		return [32]byte{}, errors.New(why)
	}
	if err != nil {
		return [32]byte{}, err
	}
	secret := slices.Concat(fresh, m.tpmBytes)
	defer clear(secret)
	clear(fresh)
	// The counter keeps seeds apart when only the TPM's bytes are sound.
	m.drawn++
	counter := string(binary.BigEndian.AppendUint64(nil, m.drawn))
	seed, err := hkdf.Key(sha256.New, secret, []byte("cutcard/v1 seed"), counter, 32)
	if err != nil {
		return [32]byte{}, err
	}
	return [32]byte(seed), nil
}

// Halted says why new seeds are refused, or returns "".
func (m *Mixer) Halted() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.halted()
}

func (m *Mixer) halted() string {
	m.expire()
	for _, s := range []*source{m.os, m.tpm} {
		if s.status.State == StateFailed {
			return eventValue("the " + s.status.Name + " entropy source failed: " + s.status.Cause)
		}
	}
	return m.config.Halted
}

// Inherit is Config.Halted for an appliance that takes over a log.
func (m *Mixer) Inherit(halted string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.config.Halted = cmp.Or(m.config.Halted, halted)
}

// Clear is the operator's call. It ends a halt if every source that seeds need
// passes the start-up tests again. Without a halt it does nothing.
func (m *Mixer) Clear() error {
	if m.Halted() == "" {
		return nil
	}
	needed := []*source{m.os}
	if m.config.Mode != Off && m.config.Mode != Optional {
		needed = append(needed, m.tpm)
	}
	for _, s := range needed {
		if err := m.admit(s); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.config.Halted != "" {
		m.config.Halted = ""
		m.announce(Change{"all", StateOK, "passed the start-up tests"})
	}
	return nil
}

// admit runs the start-up tests, which are a source's only way back to StateOK.
func (m *Mixer) admit(s *source) error {
	began := time.Now()
	output, err := s.draw(m.ctx, startupSize+blockSize, patience)

	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil && s.status.State != StateOK {
		s.status.State, s.status.Cause = StateOK, ""
		m.announce(Change{s.status.Name, StateOK, "passed the start-up tests"})
	}
	m.record(s, began, output, err)
	if err != nil {
		return fmt.Errorf("the %s entropy source fails its start-up tests: %w", s.status.Name, err)
	}
	return nil
}

// record notes the outcome of a draw.
func (m *Mixer) record(s *source, began time.Time, output []byte, err error) {
	if errors.Is(err, errClosed) {
		return
	}
	now := time.Now()
	s.status.Latency = now.Sub(began)
	if err != nil {
		m.fail(s, err.Error())
	} else if s.status.State == StateOK {
		s.lastGood, s.status.Cause = now, ""
		if s == m.tpm {
			m.tpmBytes = output[len(output)-blockSize:]
		}
	}
}

func (m *Mixer) fail(s *source, cause string) {
	state := StateFailed
	if s == m.tpm {
		m.tpmBytes = nil
		if m.config.Mode == Optional {
			state = StateDegraded
		}
	}
	s.status.Failures++
	s.status.Cause = eventValue(cause)
	if s.status.State != state {
		s.status.State = state
		m.announce(Change{s.status.Name, state, s.status.Cause})
	}
}
