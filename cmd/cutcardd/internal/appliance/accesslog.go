package appliance

import (
	"fmt"
	"os"
	"sync"
)

// An accessLog is a file that can be rotated, or else standard error.
type accessLog struct {
	path string
	mu   sync.Mutex
	file *os.File
}

func openAccessLog(path string) (*accessLog, error) {
	log := &accessLog{path: path, file: os.Stderr}
	return log, log.reopen()
}

func (l *accessLog) reopen() error {
	if l.path == "" {
		return nil
	}
	file, err := os.OpenFile(l.path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("cannot open the access log: %w", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != os.Stderr {
		l.file.Close()
	}
	l.file = file
	return nil
}

func (l *accessLog) Write(lines []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.file.Write(lines)
}
