// Package journal is a daemon's standard error. Whatever becomes of its reader,
// logging neither blocks the daemon nor kills it.
package journal

import (
	"bytes"
	"errors"
	"io"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/cli"
)

const (
	queuedLines = 1024
	drainTime   = 2 * time.Second
)

var dropped atomic.Uint64

// Dropped counts the lines that standard error did not take.
func Dropped() uint64 { return dropped.Load() }

// Run runs a daemon with slog's default logger going to standard error, as text or
// as JSON. The daemon's error is logged in the same way, and becomes exit status 1.
func Run(asJSON bool, daemon func() error) error {
	// A write to a closed pipe then fails. Ignoring the signal would pass that on to child processes.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	lines := newQueue(os.Stderr)
	defer lines.drain()

	format := slog.Default().Handler() // which writes through package log
	if asJSON {
		format = slog.NewJSONHandler(lines, nil)
	}
	limited := limit(format)
	defer limited.endPeriod()
	slog.SetDefault(slog.New(limited))
	if !asJSON { // SetDefault has pointed package log back at slog
		log.SetOutput(lines)
		log.SetFlags(log.LstdFlags)
	}

	err := daemon()
	if _, said := errors.AsType[cli.Exit](err); err == nil || said {
		return err
	}
	slog.Error(cli.Printable(err.Error()))
	return cli.Exit(1)
}

// A queue is a writer that drops a line rather than wait.
type queue struct {
	lines   chan []byte
	drained chan struct{}
}

func newQueue(out io.Writer) *queue {
	q := &queue{make(chan []byte, queuedLines), make(chan struct{}, 1)}
	go q.copyTo(out)
	return q
}

func (q *queue) Write(line []byte) (int, error) {
	select {
	case q.lines <- bytes.Clone(line):
	default:
		dropped.Add(1)
	}
	return len(line), nil
}

func (q *queue) copyTo(out io.Writer) {
	reported := Dropped()
	for line := range q.lines {
		if line == nil {
			q.drained <- struct{}{}
		} else if _, err := out.Write(line); err != nil {
			dropped.Add(1)
		} else if total := Dropped(); total > reported && len(q.lines) == 0 {
			slog.Warn("standard error did not take some lines", "dropped", total-reported)
			reported = total
		}
	}
}

// drain waits a little for the lines so far to be written.
func (q *queue) drain() {
	patience := time.After(drainTime)
	select {
	case q.lines <- nil:
	case <-patience:
		return
	}
	select {
	case <-q.drained:
	case <-patience:
	}
}
