package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

var errOtherServer = errors.New("it is not the server that the other connections reach")

// A link is a store's tie to one run of one server. All its sessions go there, so
// an old primary that has come back cannot answer some of the reads.
type link struct {
	serverStarted string
	passedOver    []string // addresses that came before it, and might each cost a timeout again
}

// connect joins the link, or makes one with the first primary that answers.
func (p *pool) connect() (*session, error) {
	s, cfg, reached := new(session), p.cfg.Copy(), new(link)
	ctx, cancel := context.WithTimeout(context.Background(), cfg.ConnectTimeout*time.Duration(len(hosts(cfg))+1))
	defer cancel()
	type connecting struct{} // a cancel request dials too, from another goroutine
	var dialed []string
	cfg.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		if ctx.Value(connecting{}) != nil {
			if current := p.link.Load(); current != nil && slices.Contains(current.passedOver, address) {
				return nil, errOtherServer
			}
			dialed = append(dialed, address)
		}
		return p.cfg.DialFunc(ctx, network, address)
	}
	cfg.ValidateConnect = func(ctx context.Context, c *pgconn.PgConn) (err error) {
		reached.serverStarted, err = primaryStarted(ctx, c)
		if current := p.link.Load(); err == nil && current != nil && current.serverStarted != reached.serverStarted {
			return errOtherServer
		}
		return err
	}
	cfg.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { s.warning = notice.Message }

	var err error
	if s.Conn, err = pgx.ConnectConfig(context.WithValue(ctx, connecting{}, true), cfg); err != nil {
		return nil, unreachable(cfg, err)
	}
	reached.passedOver = dialed[:slices.Index(dialed, dialed[len(dialed)-1])]
	p.link.CompareAndSwap(nil, reached)
	if s.began, s.link = time.Now(), p.link.Load(); s.link == nil || s.link.serverStarted != reached.serverStarted {
		s.close()
		return nil, errOtherServer
	}
	return s, nil
}

// primaryStarted refuses a replica, which may lag.
func primaryStarted(ctx context.Context, c *pgconn.PgConn) (string, error) {
	if err := pgconn.ValidateConnectTargetSessionAttrsReadWrite(ctx, c); err != nil {
		return "", err
	}
	result := c.ExecParams(ctx, "SELECT extract(epoch FROM pg_postmaster_start_time())", nil, nil, nil, nil).Read()
	return fmt.Sprintf("%s", result.Rows), result.Err
}

func unreachable(cfg *pgx.ConnConfig, cause error) error {
	text := strings.Join(strings.Fields(cause.Error()), " ")
	if code(cause) == invalidPassword && cfg.Password == "" {
		text += "; no password was found: the passfile must be readable, in UTF-8 without a byte-order mark, " +
			"with a line like *:*:*:" + cfg.User + ":PASSWORD"
	}
	return errors.New("cannot reach the database: " + text)
}
