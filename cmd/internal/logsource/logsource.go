// Package logsource reads a tlog-tiles log from a folder, a URL, a bucket or the game socket.
package logsource

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/bucket"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	maxFileSize  = proof.TileWidth * (2 + 1<<16) // the largest possible entry bundle
	timeout      = time.Minute
	socketPrefix = "http://cutcard/log/"
)

// ErrArchived marks a file that the appliance has pruned. Such an error is also fs.ErrNotExist.
var ErrArchived = errors.New("it is only in the archive")

// A Log is a place that serves a log. It is safe for concurrent use.
type Log struct {
	read  func(path string) ([]byte, error)
	width int
}

// Open finds the log at location. Reads end with ctx, and wait for a server that is busy.
func Open(ctx context.Context, location string) (*Log, error) {
	if strings.HasPrefix(location, "http://") || strings.HasPrefix(location, "https://") {
		client := &http.Client{Transport: Patient(http.DefaultTransport, timeout)}
		return overHTTP(ctx, client, strings.TrimRight(location, "/")+"/"), nil
	}
	if bucket.Is(location) {
		b, err := bucket.Open(location)
		if err != nil {
			return nil, err
		}
		return &Log{func(path string) ([]byte, error) { return b.Get(ctx, path) }, bucketReadAhead}, nil
	}
	info, err := os.Stat(location)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return streaming(func(path string) (io.ReadCloser, error) {
			if err := context.Cause(ctx); err != nil {
				return nil, err
			}
			return os.Open(filepath.Join(location, filepath.FromSlash(path)))
		}), nil
	case info.Mode().Type() == fs.ModeSocket:
		return overHTTP(ctx, &http.Client{Transport: Patient(SocketTransport(location), timeout)}, socketPrefix), nil
	}
	return nil, fmt.Errorf("%s is not a log: give a tlog-tiles folder, its URL, a bucket or the game socket", location)
}

// Socket reads the log through the game socket at path, which need not be there yet. It tries each read once.
func Socket(ctx context.Context, path string) *Log {
	return overHTTP(ctx, &http.Client{Transport: SocketTransport(path), Timeout: timeout}, socketPrefix)
}

// SocketTransport sends every request to the Unix socket at path.
func SocketTransport(path string) *http.Transport {
	return &http.Transport{
		MaxIdleConnsPerHost: readAhead + 1,
		IdleConnTimeout:     timeout,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		},
	}
}

func overHTTP(ctx context.Context, client *http.Client, prefix string) *Log {
	return streaming(func(path string) (io.ReadCloser, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, prefix+path, nil)
		if err != nil {
			return nil, err
		}
		reply, err := client.Do(request)
		if err != nil {
			return nil, err
		}
		if reply.StatusCode == http.StatusOK {
			return reply.Body, nil
		}
		defer reply.Body.Close()
		said, _ := io.ReadAll(io.LimitReader(reply.Body, 300)) // only to explain the status
		return nil, &statusError{reply.StatusCode, fmt.Sprintf("%s: %s: %s", path, reply.Status, bytes.TrimSpace(said))}
	})
}

func streaming(open func(path string) (io.ReadCloser, error)) *Log {
	return &Log{func(path string) ([]byte, error) {
		file, err := open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
		if len(data) > maxFileSize {
			return nil, fmt.Errorf("%s is larger than any tile can be", path)
		}
		return data, err
	}, readAhead}
}

type statusError struct {
	status  int
	message string
}

func (e *statusError) Error() string { return e.message }

// Is counts 403 as missing, which is how object stores answer for that.
func (e *statusError) Is(target error) bool {
	return target == ErrArchived && e.status == http.StatusGone || target == fs.ErrNotExist &&
		(e.status == http.StatusNotFound || e.status == http.StatusGone || e.status == http.StatusForbidden)
}

// Read returns one file of the log. It is a proof.TileReader.
func (l *Log) Read(path string) ([]byte, error) { return l.read(path) }

// Checkpoint returns the log's signed checkpoint, checked for form alone.
func (l *Log) Checkpoint() (signed string, unverified proof.Checkpoint, err error) {
	data, err := l.Read("checkpoint")
	if err == nil {
		unverified, err = proof.ParseCheckpoint(string(data))
	}
	if err != nil {
		return "", proof.Checkpoint{}, fmt.Errorf("cannot read the log's checkpoint: %w", err)
	}
	return string(data), unverified, nil
}
