// Holdem deals hold'em at several tables. It keeps nothing on disk: after a
// restart it asks the appliance where each table stands, and carries on.
//
//	holdem [-tables N] [-hands N] [-crash N] SOCKET TRUST_FILE
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"sync"

	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/proof"
)

func main() {
	tables := flag.Uint("tables", 3, "how many tables to run")
	hands := flag.Uint64("hands", 3, "the number of each table's last hand")
	crash := flag.Uint64("crash", 0, "drop everything after the flop of this hand")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() != 2 {
		log.Fatal("usage: holdem [-tables N] [-hands N] [-crash N] SOCKET TRUST_FILE")
	}
	trustText, err := os.ReadFile(flag.Arg(1))
	if err != nil {
		log.Fatal(err)
	}
	trust, err := proof.ParseTrust(trustText)
	if err != nil {
		log.Fatalf("%s: %v", flag.Arg(1), err)
	}

	// The tables share one client, which merges their calls into batches.
	appliance := client.New(flag.Arg(0), trust)
	failures := make([]error, *tables)
	var running sync.WaitGroup
	for i := range *tables {
		t := &table{name: fmt.Sprint("holdem-", i+1), players: 2 + int(i%5), lastHand: *hands, crashHand: *crash,
			appliance: appliance, trust: trust}
		running.Go(func() { failures[i] = t.run(context.Background()) })
	}
	running.Wait()
	if err := errors.Join(failures...); err != nil {
		log.Fatal(err)
	}
}
