package logsource

import (
	"errors"
	"fmt"
	"iter"
	"sync"

	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	readAhead       = 4
	bucketReadAhead = 16 // a bucket is slow to answer, and has no dealing to disturb
)

// InOrder returns a reader for one goroutine that goes through the entry
// bundles of a log of the given size. It fetches the next few meanwhile, and
// none beyond that size, since a cache might remember that they were missing.
// A pruned bundle is no mere fs.ErrNotExist, or an audit would step over years of them.
func (l *Log) InOrder(size int64) proof.TileReader {
	return inOrder(func(path string) ([]byte, error) {
		data, err := l.Read(path)
		if errors.Is(err, ErrArchived) {
			return nil, fmt.Errorf("%s has been pruned, and %w; read that instead", path, ErrArchived)
		}
		return data, err
	}, size, l.width)
}

// ProvenInOrder is InOrder up to goal, for bundles that are signed. Any other is an error, and never fs.ErrNotExist,
// which an audit would step over. latest extends goal, and the log is sure to have its tiles.
func (l *Log) ProvenInOrder(goal, latest Head) proof.TileReader {
	ofGoal, ofLatest := NewProven(l.Read, goal), NewProven(l.Read, latest)
	return inOrder(func(path string) ([]byte, error) {
		tile, err := proof.ParseTilePath(path)
		if err != nil || tile.L != proof.BundleLevel {
			return l.Read(path)
		}
		bundle, err := ofLatest.Bundle(tile.N)
		if err != nil && tile.W < proof.TileWidth { // a hold may have ended for the narrower one
			bundle, err = ofGoal.Bundle(tile.N)
		}
		if err != nil {
			return nil, errors.New("waiting for " + path + ": " + err.Error())
		}
		return bundle.Data[:bundleSize(bundle.Entries[:tile.W])], nil
	}, goal.Size, l.width)
}

// Width returns how many reads at once suit the log.
func (l *Log) Width() int { return l.width }

func inOrder(read proof.TileReader, size int64, width int) proof.TileReader {
	started := map[string]func() ([]byte, error){}
	return func(path string) ([]byte, error) {
		if tile, err := proof.ParseTilePath(path); err == nil && tile.L == proof.BundleLevel {
			last := min(tile.N+int64(width), size/proof.TileWidth-1)
			for tile.N++; tile.N <= last; tile.N++ {
				if next := proof.TilePath(tile); started[next] == nil {
					started[next] = start(func() ([]byte, error) { return read(next) })
				}
			}
		}
		if result, ok := started[path]; ok {
			delete(started, path)
			return result()
		}
		return read(path)
	}
}

// Ahead yields fetch(0) to fetch(count-1) in order, with up to width of them under way at once.
func Ahead[V any](count int64, width int, fetch func(i int64) (V, error)) iter.Seq2[V, error] {
	return func(yield func(V, error) bool) {
		var started []func() (V, error)
		for next := int64(0); next < count || len(started) > 0; started = started[1:] {
			for ; next < count && len(started) < width; next++ {
				i := next
				started = append(started, start(func() (V, error) { return fetch(i) }))
			}
			if !yield(started[0]()) {
				return
			}
		}
	}
}

func start[V any](fetch func() (V, error)) (result func() (V, error)) {
	result = sync.OnceValues(fetch)
	go result() //nolint:errcheck // whoever needs the result gets the error
	return result
}
