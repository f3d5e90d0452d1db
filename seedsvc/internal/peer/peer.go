// Package peer says who is at the other end of a Unix socket, and what they may play.
package peer

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/shuffle/proof"
)

// Credentials are what the kernel noted of a process when it connected.
type Credentials = unix.Ucred

// Of returns the credentials of conn's peer.
func Of(conn net.Conn) (Credentials, error) {
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return Credentials{}, errors.New("only a Unix socket names its peer")
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return Credentials{}, err
	}
	var credentials *unix.Ucred
	var optionErr error
	err = raw.Control(func(fd uintptr) {
		credentials, optionErr = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	if err = errors.Join(err, optionErr); err != nil {
		return Credentials{}, err
	}
	return *credentials, nil
}

// A Client is a program that may use the game socket.
type Client struct {
	Name     string
	UID, GID *uint32
	Tables   []string
}

// Plays reports whether the client may take steps at a table.
func (c *Client) Plays(table string) bool {
	return slices.ContainsFunc(c.Tables, func(pattern string) bool { return matches(pattern, table) })
}

func matches(pattern, table string) bool {
	prefix, wild := strings.CutSuffix(pattern, "*")
	return pattern == table || wild && strings.HasPrefix(table, prefix)
}

// Clients is a list that has passed Check.
type Clients []Client

// Find returns the client with the peer's uid, or else with its primary gid, or nil.
func (list Clients) Find(peer Credentials) (byGroup *Client) {
	for i, client := range list {
		if client.UID != nil && *client.UID == peer.Uid {
			return &list[i]
		}
		if client.GID != nil && *client.GID == peer.Gid {
			byGroup = &list[i]
		}
	}
	return byGroup
}

var clientName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// Check refuses a list in which a peer or a table could belong to two clients.
func (list Clients) Check() error {
	for i, client := range list {
		if err := client.check(); err != nil {
			return fmt.Errorf("client %q: %w", client.Name, err)
		}
		for _, other := range list[:i] {
			if shared := client.sharesWith(other); shared != "" {
				return fmt.Errorf("clients %q and %q share %s; each must have its own", other.Name, client.Name, shared)
			}
		}
	}
	return nil
}

func (c *Client) check() error {
	if !clientName.MatchString(c.Name) {
		return errors.New("a name is 1 to 64 of A-Z a-z 0-9 . _ - and begins with a letter or digit")
	}
	if (c.UID == nil) == (c.GID == nil) {
		return errors.New("give it either a user or a group")
	}
	for _, pattern := range c.Tables {
		if err := proof.CheckTable(strings.TrimSuffix(pattern, "*")); err != nil && pattern != "*" {
			return fmt.Errorf("%w; a prefix may end in *", err)
		}
	}
	return nil
}

func (c *Client) sharesWith(other Client) string {
	same := func(a, b *uint32) bool { return a != nil && b != nil && *a == *b }
	switch {
	case c.Name == other.Name:
		return "a name"
	case same(c.UID, other.UID):
		return "a user"
	case same(c.GID, other.GID):
		return "a group"
	}
	for _, a := range c.Tables {
		for _, b := range other.Tables {
			if matches(a, strings.TrimSuffix(b, "*")) || matches(b, strings.TrimSuffix(a, "*")) {
				return fmt.Sprintf("tables (%q and %q)", b, a)
			}
		}
	}
	return ""
}
