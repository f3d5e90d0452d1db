package e2e

import (
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

var postgresFaults = map[string]func(*soak){
	"kill -9 on PostgreSQL": func(s *soak) { s.Kill(); s.serve() },
	"restart on PostgreSQL": func(s *soak) { s.Stop(); s.serve() },
	"database crashes":      func(s *soak) { s.database.Crash(); rig.Check(s.t, s.database.Run()) },
	"database closes connections": func(s *soak) {
		must.Get(s.database.SQL("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = 'cutcardd'"))
	},
}

func soakOnPostgres(t *testing.T) *soak {
	b, database := boxOnPostgres(t)
	return &soak{box: b, database: database}
}
