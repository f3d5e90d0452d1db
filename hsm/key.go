package hsm

import (
	"bytes"
	"context"
	"crypto"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

var errClosed = errors.New("hsm: the key is closed")

// A Key is a log's keys in a token. It is safe for concurrent use, and serves
// one call at a time. While the token is away, calls fail at once and the Key
// keeps trying to reopen it.
type Key struct {
	cfg    Config
	lib    *library
	opened identity // the keys that were found on opening; no others are ever used

	turn    sync.Mutex // held for one operation, so for at most the timeout
	session *session   // nil when fault is not
	lastUse time.Time

	fault atomic.Pointer[error]
	calls calls

	loggingIn     sync.Mutex
	refused       atomic.Pointer[error]
	reportRefusal func() // runs once; a second caller waits for the first

	stop    context.CancelFunc
	watcher sync.WaitGroup
	closing sync.Once
}

// Open opens the keys that [Provision] readied, and keeps to them. It creates
// nothing. The caller must compare Public with the key that it expects.
func Open(cfg Config) (*Key, error) {
	return open(cfg, 1, 0, (*session).findKeys)
}

func open(cfg Config, timeouts time.Duration, flags uint, prepare func(*session) error) (*Key, error) {
	cfg, err := cfg.withDefaults()
	switch {
	case err != nil:
		return nil, err
	case cfg.Label == "":
		return nil, errors.New("hsm: no label is set; give the signing key's label")
	case cfg.PIN == "":
		return nil, errors.New("hsm: the PIN is empty")
	}
	k := &Key{cfg: cfg, lib: acquireLibrary(cfg.Module), reportRefusal: func() {}}
	if cfg.OnPINRefused != nil {
		k.reportRefusal = sync.OnceFunc(cfg.OnPINRefused)
	}
	s, err := k.calls.run(timeouts*cfg.Timeout, func(ctx context.Context) (*session, error) {
		return k.connect(ctx, flags, prepare)
	})
	if err != nil {
		k.awaitLogin()
		k.release(nil)
		if refusal := k.refusal(); refusal != nil {
			k.reportRefusal()
			err = refusal
		}
		return nil, fmt.Errorf("hsm: %w", err)
	}
	k.opened = s.identity
	k.settle(s, nil)
	ctx, stop := context.WithCancel(context.Background())
	k.stop = stop
	k.watcher.Go(func() { k.watch(ctx) })
	return k, nil
}

// Public returns the [ed25519.PublicKey].
func (k *Key) Public() crypto.PublicKey {
	return ed25519.PublicKey(bytes.Clone(k.opened.public[:]))
}

// Sign returns the token's plain Ed25519 signature of message, having verified
// it under that key. opts must be nil or ask for no hash and no context.
// It refuses the one message whose signature [Key.DeriveKey] may keep secret.
func (k *Key) Sign(_ io.Reader, message []byte, opts crypto.SignerOpts) ([]byte, error) {
	if o, ok := opts.(*ed25519.Options); ok && o.Context != "" || opts != nil && opts.HashFunc() != 0 {
		return nil, errors.New("hsm: only plain Ed25519 is offered, with no hash and no context")
	}
	message = bytes.Clone(message) // A stuck call outlives its caller's buffer.
	if string(message) == secretMessage {
		return nil, errors.New("hsm: this message is never signed for a caller, since its signature opens the store")
	}
	return ask(k, func(s *session) ([]byte, error) { return s.sign(message) })
}

// Err returns nil while the token is healthy, and else why it is not. It never blocks.
func (k *Key) Err() error { return load(&k.fault) }

// Close ends the session. It waits no longer than other calls do for a stuck library.
func (k *Key) Close() {
	k.closing.Do(func() {
		k.stop()
		k.watcher.Wait()
		k.turn.Lock()
		defer k.turn.Unlock()
		k.fault.Store(&errClosed)
		k.release(k.session)
		k.session = nil
	})
}

func (k *Key) release(s *session) {
	_, _ = k.calls.run(k.cfg.Timeout, func(context.Context) (*session, error) {
		s.close()
		k.lib.release()
		return nil, nil
	})
}

// ask runs op on the key's session in its turn, and returns its answer.
func ask[T any](k *Key, op func(*session) (T, error)) (T, error) {
	var answer, none T
	k.turn.Lock()
	defer k.turn.Unlock()
	err := k.do(func(s *session) (err error) {
		answer, err = op(s)
		return err
	})
	if err != nil {
		return none, err // A stuck op may yet write to answer.
	}
	return answer, nil
}

// do runs op under the deadline. If the session has died, as all do when the
// device restarts, it tries once more on a new one. The caller holds turn.
func (k *Key) do(op func(*session) error) error {
	if err := k.Err(); err != nil {
		return err
	}
	s := k.session
	k.settle(k.calls.run(k.cfg.Timeout, func(ctx context.Context) (*session, error) {
		err := s.use(op)
		if err == nil {
			return s, nil
		}
		s.close()
		if errors.Is(err, errCorrupt) || ctx.Err() != nil {
			return nil, err // A retry would hide a device that computes wrongly.
		}
		if s, err = k.reconnect(ctx); err != nil {
			return nil, err
		}
		if err := s.use(op); err != nil {
			s.close()
			return nil, err
		}
		return s, nil
	}))
	return k.Err()
}

// settle records how a call ended. The caller holds turn.
func (k *Key) settle(s *session, err error) {
	if err != nil {
		err = fmt.Errorf("hsm: %w", err)
	}
	k.session, k.lastUse = s, time.Now()
	k.fault.Store(&err)
}

func load(p *atomic.Pointer[error]) error {
	if err := p.Load(); err != nil {
		return *err
	}
	return nil
}
