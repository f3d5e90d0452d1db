//go:build !race

package entropy

import (
	"crypto/rand"
	"testing"
)

// The race detector would make this take minutes, so `make test` runs it apart.
func TestGigabyteRaisesNoAlarm(t *testing.T) {
	os, output := newSource("os", rand.Reader), make([]byte, 1<<20)
	for mebibytes := range 1 << 10 {
		if err := os.read(output); err != nil {
			t.Fatalf("after %d MiB: %v", mebibytes, err)
		}
	}
}
