package sequencer

import (
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cutcard/cutcard/seedsvc/internal/store/postgres"
	"github.com/cutcard/cutcard/seedsvc/testdata/pgtest"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

var servers sync.Map // of *pgtest.Server, by the name of the top-level test that runs on it

// onPostgres runs tests side by side, with rigs whose stores are on one server.
func onPostgres(t *testing.T, tests ...func(*testing.T)) {
	server := must.Get(pgtest.Start())
	t.Cleanup(func() { must.Do(server.Close()) })
	servers.Store(t.Name(), server)
	must.Get(server.SQL( // SQLite's functions, for the tests' edits
		`CREATE FUNCTION zeroblob(n integer) RETURNS bytea AS $$ SELECT decode(repeat('00', n), 'hex') $$ LANGUAGE sql`,
		`CREATE FUNCTION randomblob(n integer) RETURNS bytea AS $$ SELECT substr(decode(repeat(md5(random()::text), n), 'hex'), 1, n) $$ LANGUAGE sql`))
	for _, test := range tests {
		name := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
		t.Run(name[strings.LastIndex(name, ".")+1:], func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func TestTheSameOnPostgres(t *testing.T) {
	onPostgres(t,
		TestWhatStopsNewHandsLetsOpenOnesFinish, TestTheClock, TestVoidWaitsFromTheLastStep, TestRetirementIsTheLastRecord,
		TestNothingIsReleasedBeforeItIsDurable, TestWhatQueuesDuringABatchSharesTheNext, TestEachWriteFailingBothWays,
		TestReadableIsNotDurable, TestAFailingHSMDoesNotFillTheLog,
		TestARestoredStoreIsRefused, TestAWholeMachineRollbackNeedsACheckpointFromElsewhere, TestOnlyItsOwnKeyAndCheckpointsAreTaken,
		TestAnEditedStoreDoesNotStart, TestOldDamageIsNeverServedAndDealingGoesOn, TestARowForgedWhileRunningStopsOnlyItsTable,
		TestAFaceDownHandsOlderRowIsNotPlayedOn, TestAnEditedRecordYieldsNoFaceDownCard, TestARowInMemoryOutranksTheStores)
}

// A database is one log's schema, as its administrator sees it.
type database struct {
	server      *pgtest.Server
	schema, url string
	leaseTime   time.Duration
}

func databaseFor(t *testing.T) *database {
	top, _, _ := strings.Cut(t.Name(), "/")
	server, found := servers.Load(top)
	if !found {
		return nil
	}
	d := &database{server: server.(*pgtest.Server), leaseTime: time.Hour}
	var err error
	d.schema, d.url, err = d.server.NewSchema()
	return must.Get(d, err)
}

func (d *database) open() (*postgres.Store, error) {
	opened, err := postgres.Open(d.url)
	if err == nil {
		opened.LeaseTime = d.leaseTime
	}
	return opened, err
}

func (d *database) edit(statements string) {
	must.Get(d.server.SQL("SET search_path = "+d.schema+", public", statements))
}

var storeTables = []string{"head", "runs", "tiles", "tables", "pages"}

// snapshot copies the store, and returns a way to put the copy back at one stroke.
func (d *database) snapshot() (restore func()) {
	var save, putBack string
	for _, table := range storeTables {
		save += "CREATE TABLE saved_" + table + " AS TABLE " + table + ";"
		putBack += "DELETE FROM " + table + "; INSERT INTO " + table + " TABLE saved_" + table + ";"
	}
	d.edit(save)
	return func() { d.edit("LOCK head;" + putBack) }
}
