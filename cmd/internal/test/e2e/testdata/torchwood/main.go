// Command torchwood reads a log through the game socket with another project's
// tlog-tiles client, and proves each entry. Usage: torchwood SOCKET VKEY
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"

	"filippo.io/torchwood"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func main() {
	ctx := context.Background()
	socket := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", os.Args[1])
	}}
	viaSocket := torchwood.WithHTTPClient(&http.Client{Transport: socket})
	fetcher := must(torchwood.NewTileFetcher("http://cutcard/log/", viaSocket))
	key := note.VerifierList(must(note.NewVerifier(os.Args[2])))
	signed := must(note.Open(must(fetcher.ReadEndpoint(ctx, "checkpoint")), key))
	tree := must(torchwood.ParseCheckpoint(signed.Text)).Tree
	client := must(torchwood.NewClient(fetcher))
	for index := range tree.N {
		entry, path, err := client.Entry(ctx, tree, index)
		if err == nil {
			err = tlog.CheckRecord(path, tree.N, tree.Hash, index, tlog.RecordHash(entry))
		}
		os.Stdout.Write(must(entry, err))
	}
	fmt.Println("proved", tree.N)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
