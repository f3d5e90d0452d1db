package doctor

import (
	"strings"
	"testing"

	"github.com/cutcard/cutcard/seedsvc"
)

func TestADatabaseThatCouldLoseACommit(t *testing.T) {
	replicas := func(names string, states ...string) func(*seedsvc.Database) {
		return func(db *seedsvc.Database) { db.SynchronousStandbys, db.Replicas = names, states }
	}
	for _, want := range []struct {
		edit   func(*seedsvc.Database)
		level  Level
		phrase string
	}{
		{replicas(""), OK, "one primary"},
		{replicas("*", ""), OK, "synchronous replication"},
		{replicas("2 (a, b)", "sync", "sync"), OK, "synchronous replication"},
		{replicas("", ""), Fail, "not synchronous"},
		{replicas("*"), Fail, "none is connected"},
		{replicas("a", "async"), Fail, "none is connected"},
		{replicas("ANY 1 (a, b)", "quorum", "quorum"), Warn, "2 replicas"},
		{replicas("a", "", ""), Warn, "2 replicas"},
		{func(db *seedsvc.Database) { db.Hosts = 2 }, Fail, "not synchronous"},
		{func(db *seedsvc.Database) { db.Fsync = false }, Fail, "fsync is off"},
		{func(db *seedsvc.Database) { db.FullPageWrites = false }, Warn, "full_page_writes"},
		{func(db *seedsvc.Database) { db.Unverified = []string{"db.example.com:5432"} }, Warn, "db.example.com:5432 is not checked"},
	} {
		db := seedsvc.Database{Fsync: true, FullPageWrites: true, Hosts: 1}
		want.edit(&db)
		var c check
		if c.database(db); len(c.findings) != 1 || c.findings[0].Level != want.level || !strings.Contains(c.findings[0].Detail, want.phrase) {
			t.Errorf("%+v gave %+v", db, c.findings)
		}
	}
}
