package appliance

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// stallTime is how long a step waits for its line.
const stallTime = 3 * time.Second

var errStalled = errors.New("its reader or its disk has stalled")

// An accessLog is the file that is now at a path, or else standard error. It takes
// whole lines, and a write that fails or stalls says so.
type accessLog struct {
	path    string
	stalled atomic.Int64          // writes that were given up, and have yet to return
	failure atomic.Pointer[error] // of the latest write

	mu     sync.Mutex
	file   *os.File
	opened fs.FileInfo
	torn   bool // it ends in part of a line
}

func openAccessLog(path string) (*accessLog, error) {
	if path == "" {
		return &accessLog{file: os.Stderr}, nil
	}
	log := &accessLog{path: path}
	return log, log.open()
}

// Err says why no cards can be given out, until a write succeeds again.
func (l *accessLog) Err() error {
	if l.stalled.Load() > 0 {
		return errStalled
	}
	if err := l.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Write with no lines only opens the file that is now at the path, and forgets a failure.
func (l *accessLog) Write(lines []byte) (int, error) {
	if l.stalled.Load() > 0 {
		return 0, errStalled
	}
	done := make(chan error, 1)
	go func(lines []byte) { done <- l.write(lines) }(bytes.Clone(lines))
	select {
	case err := <-done:
		if err != nil {
			return 0, err
		}
		return len(lines), nil
	case <-time.After(stallTime):
		l.stalled.Add(1)
		go func() {
			defer l.stalled.Add(-1)
			<-done //nolint:errcheck // write has kept it in l.failure
		}()
		return 0, errStalled
	}
}

func (l *accessLog) write(lines []byte) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer func() { l.failure.Store(new(err)) }()
	for range 3 {
		if !l.inPlace() {
			if err := l.open(); err != nil {
				return err
			}
		}
		// If the file went during the write, the lines go into its successor too.
		if err := l.append(lines); err != nil || l.inPlace() {
			return err
		}
	}
	return fmt.Errorf("%s keeps being replaced", l.path)
}

func (l *accessLog) inPlace() bool {
	if l.path == "" {
		return true
	}
	now, err := os.Stat(l.path)
	return err == nil && os.SameFile(l.opened, now)
}

func (l *accessLog) open() error {
	file, err := os.OpenFile(l.path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("cannot open the access log: %w", err)
	}
	opened, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	if l.file != nil {
		l.file.Close()
	}
	l.file, l.opened, l.torn = file, opened, opened.Size() > 0 && !endsLine(l.path, opened.Size())
	return nil
}

// endsLine takes a file that it may not read to be whole.
func endsLine(path string, size int64) bool {
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	var last [1]byte
	_, err = file.ReadAt(last[:], size-1)
	return err != nil || last[0] == '\n'
}

// append takes back what a failed write left. Where it cannot, as in a pipe or an
// append-only file, the next write begins a new line.
func (l *accessLog) append(lines []byte) error {
	if len(lines) == 0 {
		return nil
	}
	if l.torn {
		lines = append([]byte("\n"), lines...)
	}
	n, err := l.file.Write(lines)
	if n > 0 && (err == nil || !l.takeBack(n)) {
		l.torn = lines[n-1] != '\n'
	}
	return err
}

func (l *accessLog) takeBack(bytes int) bool {
	now, err := l.file.Stat()
	return l.path != "" && err == nil && l.file.Truncate(now.Size()-int64(bytes)) == nil // others share standard error
}
