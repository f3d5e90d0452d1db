package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
)

// No step may need a lock that waits for readers, or a pg_dump would stop a takeover.
var upgrades = store.Upgrades{
	// A standby of an older release that is already running never looks at the format again. So
	// the database itself refuses it the lease. Each session says its format: see settings.
	2: {
		`CREATE OR REPLACE FUNCTION refuse_older_release() RETURNS trigger LANGUAGE plpgsql AS
			$$ BEGIN RAISE 'the store has been upgraded to format %; use a newer release', OLD.format; END $$`,
		`CREATE TRIGGER older_release BEFORE UPDATE OF term ON head FOR EACH ROW
			WHEN (coalesce(current_setting('cutcard.format', true), '1')::integer < OLD.format)
			EXECUTE FUNCTION refuse_older_release()`,
		`CREATE TABLE kept (n bigint PRIMARY KEY, proven bytea NOT NULL)`,
		`CREATE TABLE marks (box text PRIMARY KEY, size bigint NOT NULL)`,
	},
}

// upgrade needs the lease, so it never happens under a leader of an older release.
// After an error the outcome is unknown, until the next Take reads the format again.
func (s *Store) upgrade() error {
	if s.format == store.Format {
		return nil
	}
	err := s.writeWithLease(func(ctx context.Context, c *session) error {
		return pgx.BeginFunc(ctx, c, func(tx pgx.Tx) error {
			err := tx.QueryRow(ctx, "UPDATE head SET format = $4, "+renew+" WHERE "+inTerm+" RETURNING one",
				s.holder, s.term, s.LeaseTime, store.Format).Scan(nil)
			if err != nil {
				return err
			}
			return upgrades.Apply(s.format, func(statement string) error {
				_, err := tx.Exec(ctx, statement)
				return err
			})
		})
	})
	if err == nil {
		s.format = store.Format
	}
	return err
}
