package entropy

import (
	"context"
	"fmt"
	"io"
	"time"
)

// A source is a reader whose output is tested and whose hangs are survived.
type source struct {
	// neverBlocks spares each draw a goroutine, whose scheduling would hold up the sequencer.
	neverBlocks bool

	reader io.Reader
	turn   chan struct{} // held during a read, so a hung reader costs one goroutine
	health health        // guarded by turn

	// Guarded by the Mixer's lock.
	status   SourceStatus
	lastGood time.Time
}

// A readError means that no whole draw came. Any part of one is dropped untested.
type readError struct{ error }

func newSource(name string, reader io.Reader) *source {
	return &source{
		reader: reader,
		turn:   make(chan struct{}, 1),
		health: health{seen: make(map[fingerprint]struct{})},
		status: SourceStatus{Name: name, State: StateOK},
	}
}

// draw returns size tested bytes, or gives up after patience.
func (s *source) draw(ctx context.Context, size int, patience time.Duration) ([]byte, error) {
	if s.neverBlocks {
		s.turn <- struct{}{}
		defer func() { <-s.turn }()
		output := make([]byte, size)
		return output, s.read(output)
	}
	// Patience runs out in steps. A stall of the whole process then costs one
	// step, and is not blamed on the source.
	const steps = 10
	step := time.NewTimer(patience / steps)
	defer step.Stop()

	output, done, turn := make([]byte, size), make(chan error, 1), s.turn
	for waited := 0; waited < steps; {
		select {
		case turn <- struct{}{}:
			turn = nil
			go func() {
				err := s.read(output)
				<-s.turn
				done <- err
			}()
		case err := <-done:
			return output, err
		case <-step.C:
			waited++
			step.Reset(patience / steps)
		case <-ctx.Done():
			return nil, errClosed
		}
	}
	return nil, readError{fmt.Errorf("no answer within %v", patience.Round(time.Millisecond))}
}

func (s *source) read(output []byte) error {
	n, err := s.reader.Read(output)
	if err != nil {
		return readError{fmt.Errorf("read failed: %w", err)}
	}
	if n != len(output) {
		return readError{fmt.Errorf("short read: %d of %d bytes", n, len(output))}
	}
	return s.health.check(output)
}
