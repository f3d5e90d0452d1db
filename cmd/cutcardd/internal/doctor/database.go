package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/seedsvc"
)

// examineStore reports whether there is a log.
func (r *Report) examineStore(cfg *config.Config) (hasLog bool) {
	if cfg.Store.Postgres == "" {
		hasLog = r.run("store", func(c *check) { c.store(cfg) })
		r.run("disk", func(c *check) { c.disks(cfg) })
		return hasLog
	}
	_, markErr := os.Stat(cfg.Store.MarkFile)
	if db, err := seedsvc.InspectPostgres(cfg.Store.Postgres); err != nil {
		r.run("database", func(c *check) { c.fail(err.Error(), "check store.postgres, and that a primary server is up") })
		r.skip("the database cannot be reached", "store")
	} else {
		r.run("database", func(c *check) { c.database(db) })
		r.run("store", func(c *check) { c.sharedStore(db.HasStore, markErr == nil) })
	}
	r.run("disk", func(c *check) { c.markDisk(cfg.Store.MarkFile) })
	return markErr == nil
}

// database fails one that could lose a commit: a standby would then take over a
// log that lacks steps which were acknowledged.
func (c *check) database(db seedsvc.Database) {
	const synchronous = "name the replica in synchronous_standby_names, on every server that may become the primary"
	if !db.Fsync {
		c.fail("fsync is off, so a power cut can lose commits", "set fsync = on")
	}
	if !db.FullPageWrites {
		c.warn("full_page_writes is off, so a power cut can damage the store on most file systems", "set full_page_writes = on")
	}
	lagging := slices.ContainsFunc(db.Replicas, func(state string) bool { return state != "sync" })
	switch {
	case db.SynchronousStandbys == "" && (len(db.Replicas) > 0 || db.Hosts > 1):
		c.fail("replication is not synchronous, so promoting a replica can lose commits", synchronous)
	case db.SynchronousStandbys == "":
	case !slices.ContainsFunc(db.Replicas, func(state string) bool { return state != "async" }):
		c.fail("commits wait for a synchronous replica, and none is connected", "start the replica, and check that its application_name is in synchronous_standby_names")
	case len(db.Replicas) > 1 && lagging:
		c.warn(fmt.Sprintf("there are %d replicas, and a commit may not wait for all of them", len(db.Replicas)),
			"promote only one that is synchronous; this check can tell which if the role has pg_read_all_stats")
	}
	if len(db.Unverified) > 0 {
		c.warn("the certificate of "+strings.Join(db.Unverified, " and ")+" is not checked, so the network has the administrator's powers",
			"add sslmode=verify-full and sslrootcert to store.postgres")
	}
	if db.SynchronousStandbys == "" {
		c.otherwise("PostgreSQL %s, one primary that syncs each commit", db.Version)
	}
	c.otherwise("PostgreSQL %s, with synchronous replication", db.Version)
}

func (c *check) sharedStore(stored, marked bool) {
	switch {
	case !stored && !marked:
		c.fail("there is no log yet", "run `cutcardd init`")
	case !marked:
		c.fail("the store has no mark", "check store.mark_file; on a new box, run `cutcardd join`")
	case !stored:
		c.fail("there is a mark, but no store", "check store.postgres; to move a log there, run `cutcardd migrate`")
	}
	c.otherwise("a store and its mark are there")
}

func (c *check) markDisk(markFile string) {
	if mark, err := readDisk(filepath.Dir(markFile)); err != nil {
		c.fail(err.Error(), "check that the disk is mounted")
	} else {
		c.durable("store.mark_file", mark)
	}
	c.otherwise("the mark is on a local disk; the database's free space is not checked")
}
