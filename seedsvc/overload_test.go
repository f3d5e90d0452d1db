package seedsvc_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/cutcard/cutcard/seedsvc"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func (b *box) dial() net.Conn {
	conn := must.Get(net.Dial("unix", b.socket))
	b.t.Cleanup(func() { conn.Close() })
	return conn
}

func statusOf(conn net.Conn) int {
	response := must.Get(http.ReadResponse(bufio.NewReader(conn), nil)) //nolint:bodyclose // it is, below
	response.Body.Close()
	return response.StatusCode
}

func TestOpenHandsAreBounded(t *testing.T) {
	b := newBox(t, func(c *seedsvc.Config) { c.MaxOpenHands = 2 })
	b.step("t1/hands/1/commit", "")
	b.step("t2/hands/1/commit", "")
	b.stop()
	b.start()
	b.refused(wire.Overloaded, "2 open hands", "POST", "/v1/tables/t3/hands/1/commit", "")
	b.step("t2/hands/1/commit", "")
	b.step("t1/hands/1/reveal", `{"void":"left"}`)
	b.step("t3/hands/1/commit", "")
}

func TestConnectionsAreBoundedAndIdleOnesClosed(t *testing.T) {
	b := newBox(t, func(c *seedsvc.Config) { c.MaxConnections, c.IdleTimeout = 2, time.Millisecond })
	first := b.dial()
	b.dial()
	if status := statusOf(b.dial()); status != 429 {
		t.Errorf("a third connection got %d", status)
	}
	fmt.Fprint(first, "GET /v1/key HTTP/1.1\r\nHost: x\r\n\r\n")
	if reply := must.Get(io.ReadAll(first)); !strings.HasPrefix(string(reply), "HTTP/1.1 200") { // until it is closed as idle
		t.Errorf("the first connection got %q", reply)
	}
	ok[wire.Key](b, "GET", "/v1/key", "")
}

func TestStalledBodiesAreBounded(t *testing.T) {
	b := newBox(t)
	var last net.Conn
	for range 5 { // one more than a client's share holds
		last = b.dial()
		fmt.Fprintf(last, "POST /v1/batch HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", wire.MaxBatchBody, make([]byte, wire.MaxBatchBody*9/10))
	}
	if status := statusOf(last); status != 429 {
		t.Errorf("the last got %d", status)
	}
}

func TestABodyWithNoLengthIsBoundedToo(t *testing.T) {
	b := newBox(t)
	response := must.Get(b.http.Post("http://cutcard"+hand1+"/commit", "", io.MultiReader(strings.NewReader(strings.Repeat(" ", wire.MaxBody)+"{}")))) //nolint:bodyclose // it is, below
	defer response.Body.Close()
	if response.StatusCode != 413 {
		t.Errorf("status %d", response.StatusCode)
	}
}

func TestShutdownFinishesWhatWasAccepted(t *testing.T) {
	b := newBox(t)
	signing, proceed := make(chan bool, 8), make(chan bool)
	b.token.BeforeSign.Store(new(func() error { signing <- true; <-proceed; return nil })) //nolint:unparam // the hook's type
	replied, stopped := make(chan wire.Reply), make(chan error)
	go func() { replied <- b.race([][2]string{{"t/hands/1/commit", ""}})[0] }()
	<-signing
	go func() { stopped <- b.Shutdown(context.Background()) }()
	must.Do(<-b.served) // it has stopped listening
	close(proceed)
	if reply := <-replied; b.trust.Verify(proof.HandFile{Commit: &reply.Receipt}).Verdict != proof.Open {
		t.Errorf("the reply is %+v", reply)
	}
	must.Do(<-stopped)
	b.Service = nil
}

func TestUnreadRefusalsAreBounded(t *testing.T) {
	b := newBox(t)
	body := `{"ops":[` + strings.Repeat("0,", wire.MaxBatchOps-1) + "0]}"
	request := fmt.Sprintf("POST /v1/batch HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	for range 100 { // each fills its socket, and then holds a batch
		conn := b.dial()
		if fmt.Fprint(conn, strings.Repeat(request, 8)); statusOf(headOnly{conn, new(int)}) == 429 {
			return
		}
	}
	t.Error("100 connections that never read met no limit")
}

// headOnly ends a reply after its first read, and leaves the rest in the socket.
type headOnly struct {
	net.Conn
	reads *int
}

func (c headOnly) Read(p []byte) (int, error) {
	if *c.reads++; *c.reads > 1 {
		return 0, io.EOF
	}
	return c.Conn.Read(p)
}

func TestRepeatedDecksAreBounded(t *testing.T) {
	b := newBox(t, func(c *seedsvc.Config) { c.MaxOpenHands = 5 })
	b.step("t/hands/1/commit", "")
	const deal = `{"op":"deal","table":"t","hand":1,"seats":[{},{}]}`
	_, reply := b.call("POST", "/v1/batch", `{"ops":[`+strings.Repeat(deal+",", 29)+deal+`]}`)
	decks, refusals, lines := strings.Count(string(reply), "deck_seed"), strings.Count(string(reply), "overloaded"), strings.Count(b.access.text.String(), "\n")
	if decks != 11 || refusals != 19 || lines != decks {
		t.Errorf("%d decks, %d refusals and %d lines in the access log", decks, refusals, lines)
	}
}

func TestUnreadTilesCountAtTheirRealSize(t *testing.T) {
	b := newBox(t)
	seats := strings.Repeat(`{"pledge":"`+someHash+`","key":"`+someHash+`"},`, 64)
	var ops []string
	for i := range 255 {
		ops = append(ops, fmt.Sprintf(`{"op":"commit","table":"t%d","hand":1,"layout":"free","seats":[%s]}`, i, seats[:len(seats)-1]))
	}
	must.Get(b.http.Post("http://cutcard/v2/batch", "", strings.NewReader(`{"ops":[`+strings.Join(ops, ",")+`]}`))).Body.Close() //nolint:bodyclose // it is
	_, tile := b.call("GET", "/log/tile/entries/000", "")
	if len(tile) < 2<<20 {
		t.Fatalf("the tile has only %d bytes", len(tile))
	}
	for range 128<<20/len(tile) + 1 {
		conn := b.dial()
		if fmt.Fprint(conn, "GET /log/tile/entries/000 HTTP/1.1\r\nHost: x\r\n\r\n"); statusOf(headOnly{conn, new(int)}) == 429 {
			return
		}
	}
	t.Error("a client holds more than its quota in unread tiles")
}

func TestARepeatCostsItsEnvelopes(t *testing.T) {
	b := newBox(t, func(c *seedsvc.Config) { c.MaxOpenHands = 5 })
	b.faceDown("t/hands/1/commit", `{"seats":[{},{},{},{},{}]}`)
	const deal = `{"op":"deal","table":"t","hand":1,"seats":[{},{},{},{},{}]}`
	_, reply := b.call("POST", "/v2/batch", `{"ops":[`+strings.Repeat(deal+",", 9)+deal+`]}`)
	if refusals := strings.Count(string(reply), "overloaded"); refusals != 7 {
		t.Errorf("%d of 9 repeats were refused, with room for 10 envelopes", refusals)
	}
}
