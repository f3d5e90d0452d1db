package mirror

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// fill indexes hands of that many steps, whose tables take turns at random. It returns the first table's entries.
func fill(t testing.TB, tables, hands, steps int) (x *index, first []int64, bytesPerHand float64) {
	x, _, err := openIndex(filepath.Join(t.TempDir(), "index.db"))
	must.Do(err)
	t.Cleanup(func() { x.close() })
	x.db.NoSync = true
	random, taken := rand.New(rand.NewPCG(1, 2)), make([]int, tables)
	var round []entry
	for index := range int64(hands * steps) {
		table := random.IntN(tables)
		hand := handID{fmt.Sprint("eu:holdem-", table), uint64(taken[table]/steps + 1)}
		if taken[table]++; table == 0 {
			first = append(first, index)
		}
		if round = append(round, entry{index: index, hand: hand}); len(round) == 5000 || index == int64(hands*steps-1) {
			must.Do(x.advance(progress{}, append(round, round[:10]...))) // as after a crash, some come twice
			round = nil
		}
	}
	must.Do(x.view(func(tx *bbolt.Tx) error {
		bytesPerHand = float64(tx.Size()) / float64(hands)
		return nil
	}))
	return x, first, bytesPerHand
}

func TestTheIndexFindsEachHandAndStaysSmall(t *testing.T) {
	for _, steps := range []int{3, 7} {
		x, first, size := fill(t, 20, 30_000, steps)
		if size >= 50 {
			t.Errorf("a hand of %d steps takes %.1f bytes", steps, size)
		}
		for i, want := range append(slices.Collect(slices.Chunk(first, steps)), nil) {
			if got := must.Get(x.find(handID{"eu:holdem-0", uint64(i + 1)})); !slices.Equal(got, want) {
				t.Fatalf("hand %d is at %v, not %v", i+1, got, want)
			}
		}
	}
}

func BenchmarkIndexGrowth(b *testing.B) {
	for _, steps := range []int{3, 7} {
		b.Run(fmt.Sprint(steps, " steps"), func(b *testing.B) {
			for b.Loop() {
				_, _, size := fill(b, 1000, 2_000_000, steps)
				b.ReportMetric(size, "B/hand")
			}
		})
	}
}

func BenchmarkHandFiles(b *testing.B) {
	const hands, tables = 100_000, 200
	s, log, m := openWith(b, 3*hands, Hold{}, func(i int64) []byte {
		rest := []string{
			"commit\n%sdeck standard 1\nlayout holdem\nseed-hash %064[2]x\nprev-hash %064[2]x\n",
			"deal\n%sseat %064[2]x\nseat %064[2]x\n",
			"reveal\n%soutcome played\nserver-seed %064[2]x\nprev-seed %064[2]x\n",
		}[i/tables%3]
		step := fmt.Sprintf("time 2026-01-01T00:00:00.000Z\ntable t%d\nhand %d\n", i%tables, i/tables/3+1)
		return fmt.Appendf(nil, "cutcard/v1 "+rest, step, i+1)
	})
	s.shown.Store(3 * hands)
	catchUp(b, m, log)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			file := must.Get(m.Hand(fmt.Sprint("t", rand.IntN(tables)), rand.Uint64N(hands/tables)+1, nil))
			if file.(proof.HandFile).Reveal == nil {
				b.Error("a hand lacks its reveal")
			}
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "hands/s")
}
