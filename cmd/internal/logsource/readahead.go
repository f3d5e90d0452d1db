package logsource

import (
	"sync"

	"github.com/cutcard/cutcard/shuffle/proof"
)

const readAhead = 4

// InOrder returns a reader for one goroutine that goes through the entry
// bundles of a log of the given size. It fetches the next few meanwhile, and
// none beyond that size, since a cache might remember that they were missing.
func (l *Log) InOrder(size int64) proof.TileReader {
	started := map[string]func() ([]byte, error){}
	return func(path string) ([]byte, error) {
		if tile, err := proof.ParseTilePath(path); err == nil && tile.L == proof.BundleLevel {
			last := min(tile.N+readAhead, size/proof.TileWidth-1)
			for tile.N++; tile.N <= last; tile.N++ {
				if next := proof.TilePath(tile); started[next] == nil {
					result := sync.OnceValues(func() ([]byte, error) { return l.Read(next) })
					started[next] = result
					go result() //nolint:errcheck // the reader that needs it gets the error
				}
			}
		}
		if result, ok := started[path]; ok {
			delete(started, path)
			return result()
		}
		return l.Read(path)
	}
}
