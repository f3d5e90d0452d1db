// Command tessera is a baseline of `make bench`. It prints how many records a
// second Tessera's on-disk log takes in and covers with a signed checkpoint.
package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"github.com/transparency-dev/tessera"
	"github.com/transparency-dev/tessera/storage/posix"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/sync/errgroup"
)

var (
	dir      = flag.String("dir", "", "an empty folder for the log")
	callers  = flag.Int("callers", 4096, "how many add a hand's three records and wait for the checkpoint")
	batch    = flag.Uint("batch", 4096, "records in a batch")
	age      = flag.Duration("age", 10*time.Millisecond, "the longest wait for a batch to fill")
	duration = flag.Duration("duration", 5*time.Second, "how long to run")
)

// The sizes of a six-seat hand's commit, deal and reveal.
var recordSizes = []int{256, 570, 240}

func main() {
	flag.Parse()
	rate, err := measure(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rate)
}

func open(ctx context.Context) (*tessera.Appender, *tessera.PublicationAwaiter, error) {
	key, _, err := note.GenerateKey(rand.Reader, "bench.invalid/tessera")
	if err != nil {
		return nil, nil, err
	}
	signer, err := note.NewSigner(key)
	if err != nil {
		return nil, nil, err
	}
	driver, err := posix.New(ctx, posix.Config{Path: *dir})
	if err != nil {
		return nil, nil, err
	}
	// 100 ms is the shortest interval that it allows.
	options := tessera.NewAppendOptions().WithCheckpointSigner(signer).WithCheckpointInterval(100*time.Millisecond).
		WithBatching(*batch, *age).WithPushback(1 << 20).WithGarbageCollectionInterval(0)
	appender, _, reader, err := tessera.NewAppender(ctx, driver, options)
	if err != nil {
		return nil, nil, err
	}
	return appender, tessera.NewPublicationAwaiter(ctx, reader.ReadCheckpoint, 2*time.Millisecond), nil
}

func measure(ctx context.Context) (recordsPerSecond float64, err error) {
	appender, awaiter, err := open(ctx)
	if err != nil {
		return 0, err
	}
	var records atomic.Int64
	var group errgroup.Group
	began := time.Now()
	for range *callers {
		group.Go(func() error {
			for time.Since(began) < *duration {
				var last tessera.IndexFuture
				for _, size := range recordSizes {
					last = appender.Add(ctx, tessera.NewEntry(bytes.Repeat([]byte{'x'}, size)))
				}
				if _, _, err := awaiter.Await(ctx, last); err != nil {
					return err
				}
				records.Add(int64(len(recordSizes)))
			}
			return nil
		})
	}
	err = group.Wait()
	return float64(records.Load()) / time.Since(began).Seconds(), err
}
