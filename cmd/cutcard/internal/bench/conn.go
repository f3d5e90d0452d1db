package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"net/http"
	"time"
)

// A Conn makes one HTTP call at a time on a Unix socket. An http.Client would
// spend about as much of the machine on a small call as the daemon does.
type Conn struct {
	net.Conn
	Header string // further header lines, each ending in CRLF

	in      *bufio.Reader
	request []byte
	reply   bytes.Buffer
}

// Dial connects to the socket at path.
func Dial(path string) (*Conn, error) {
	conn, err := net.Dial("unix", path)
	if err != nil {
		return nil, err
	}
	return &Conn{Conn: conn, in: bufio.NewReaderSize(conn, 16<<10)}, nil
}

// Call returns a successful reply's body, which lasts until the next call.
func (c *Conn) Call(method, path string, body []byte) ([]byte, error) {
	if err := c.SetDeadline(time.Now().Add(patience)); err != nil {
		return nil, err
	}
	c.request = fmt.Appendf(c.request[:0], "%s %s HTTP/1.1\r\nHost: cutcard\r\nContent-Length: %d\r\n%s\r\n",
		method, path, len(body), c.Header)
	c.request = append(c.request, body...)
	if _, err := c.Write(c.request); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(c.in, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	c.reply.Reset()
	if _, err := c.reply.ReadFrom(response.Body); err != nil {
		return nil, err
	}
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("%s %s: %s: %.500s", method, path, response.Status, bytes.TrimSpace(c.reply.Bytes()))
	}
	return c.reply.Bytes(), nil
}
