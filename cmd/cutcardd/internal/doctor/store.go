package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/seedsvc"
)

// A log is what the store's checks found.
type log struct {
	unborn bool   // there is neither a store nor a mark
	vkey   string // if there is a sound one
}

func (r *Report) examineStore(cfg *config.Config) (found log) {
	defer r.run("disk", func(c *check) { c.disks(cfg.Store) })
	_, markErr := os.Stat(cfg.Store.MarkFile)
	if cfg.Store.Postgres == "" {
		r.run("store", func(c *check) { found = c.dataFolder(cfg, markErr) })
		return found
	}
	db, err := seedsvc.InspectPostgres(cfg.Store.Postgres)
	if err != nil {
		const fix = "check store.postgres, and that a primary server is up"
		r.run("database", func(c *check) { c.fail(err.Error(), fix) })
		r.skip("the database cannot be reached", "store")
		return log{unborn: markErr != nil}
	}
	r.run("database", func(c *check) { c.database(db) })
	const noStore = "check store.postgres; to move a log there, run `cutcardd migrate`"
	r.run("store", func(c *check) { found = c.store(cfg, db.HasStore, markErr == nil, noStore) })
	return found
}

func (c *check) dataFolder(cfg *config.Config, markErr error) log {
	stored, dataErr := os.ReadDir(cfg.Store.DataDir)
	inside, _ := filepath.Rel(cfg.Store.DataDir, cfg.Store.MarkFile) // Both are absolute.
	switch err := errors.Join(dataErr, markErr); {
	case filepath.IsLocal(inside):
		c.fail("the mark is inside the data folder, and would be rolled back with it",
			"set store.mark_file to a path outside store.data_dir")
	case errors.Is(err, fs.ErrPermission):
		c.fail(err.Error(), "run doctor as the daemon's user")
	default:
		return c.store(cfg, len(stored) > 0, markErr == nil, "check store.data_dir, and that its disk is mounted")
	}
	return log{}
}

func (c *check) store(cfg *config.Config, stored, marked bool, noStoreFix string) log {
	switch {
	case !stored && !marked:
		c.fail("there is no log yet", "run `cutcardd init`")
	case !marked:
		c.fail("the store has no mark", "check store.mark_file; on a new box, run `cutcardd join`")
	case !stored:
		c.fail("there is a mark, but no store", noStoreFix)
	default:
		return log{vkey: c.history(cfg)}
	}
	return log{unborn: !stored && !marked}
}

func (c *check) history(cfg *config.Config) (vkey string) {
	var checkpoints []string
	for _, path := range cfg.Store.Checkpoints {
		if signed, err := textfile.Checkpoint(path); err == nil { // The config's check tells of the others.
			checkpoints = append(checkpoints, signed)
		}
	}
	vkey, err := seedsvc.CheckHistory(cfg.Storage(), checkpoints)
	if err != nil {
		c.fail(err.Error(), "the daemon refuses this store too; see docs/operator/recovery.md")
	}
	c.otherwise("the store holds all that its mark and store.checkpoints say was released")
	return vkey
}

// database fails one that could lose a commit: a standby would then take over a
// log that lacks steps which were acknowledged.
func (c *check) database(db seedsvc.Database) {
	const synchronous = "name the replica in synchronous_standby_names, on every server that may become the primary"
	if !db.Fsync {
		c.fail("fsync is off, so a power cut can lose commits", "set fsync = on")
	}
	if !db.FullPageWrites {
		c.warn("full_page_writes is off, so a power cut can damage the store on most file systems",
			"set full_page_writes = on")
	}
	lagging := slices.ContainsFunc(db.Replicas, func(state string) bool { return state != "sync" })
	switch {
	case db.SynchronousStandbys == "" && (len(db.Replicas) > 0 || db.Hosts > 1):
		c.fail("replication is not synchronous, so promoting a replica can lose commits", synchronous)
	case db.SynchronousStandbys == "":
	case !slices.ContainsFunc(db.Replicas, func(state string) bool { return state != "async" }):
		c.fail("commits wait for a synchronous replica, and none is connected",
			"start the replica, and check that its application_name is in synchronous_standby_names")
	case len(db.Replicas) > 1 && lagging:
		c.warn(fmt.Sprintf("there are %d replicas, and a commit may not wait for all of them", len(db.Replicas)),
			"promote only one that is synchronous; this check can tell which if the role has pg_read_all_stats")
	}
	if len(db.Unverified) > 0 {
		hosts := strings.Join(db.Unverified, " and ")
		c.warn("the certificate of "+hosts+" is not checked, so the network has the administrator's powers",
			"add sslmode=verify-full and sslrootcert to store.postgres")
	}
	if db.SynchronousStandbys == "" {
		c.otherwise("PostgreSQL %s, one primary that syncs each commit", db.Version)
	}
	c.otherwise("PostgreSQL %s, with synchronous replication", db.Version)
}
