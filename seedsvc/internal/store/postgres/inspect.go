package postgres

import (
	"net/netip"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

// A Server is what decides whether a database can lose a commit.
type Server struct {
	Version               string
	HasStore              bool
	Fsync, FullPageWrites bool
	SynchronousStandbys   string // synchronous_standby_names

	// Replicas holds each one's sync_state, which is "" unless the role has pg_read_all_stats.
	Replicas []string
	// Hosts counts those in the URL, and Unverified names the remote ones whose
	// certificate is not checked.
	Hosts      int
	Unverified []string
}

// Inspect asks the server about itself. It changes nothing.
func Inspect(url string) (server Server, err error) {
	s, err := newStore(url)
	if err != nil {
		return server, err
	}
	defer s.Close()
	addresses := map[string]bool{}
	for _, host := range hosts(s.readers.cfg) {
		network, address := pgconn.NetworkAddress(host.Host, host.Port)
		ip, _ := netip.ParseAddr(host.Host) // a name is not a loopback address
		local := network == "unix" || host.Host == "localhost" || ip.IsLoopback()
		verified := host.TLSConfig != nil && !host.TLSConfig.InsecureSkipVerify
		if addresses[address] = true; !local && !verified && !slices.Contains(server.Unverified, address) {
			server.Unverified = append(server.Unverified, address)
		}
	}
	server.Hosts = len(addresses)
	err = s.Query.Row([]any{&server.Version, &server.HasStore, &server.Fsync, &server.FullPageWrites,
		&server.SynchronousStandbys, &server.Replicas},
		`SELECT current_setting('server_version'), to_regclass('head') IS NOT NULL, current_setting('fsync')::boolean,
			current_setting('full_page_writes')::boolean, current_setting('synchronous_standby_names'),
			ARRAY(SELECT coalesce(sync_state, '') FROM pg_stat_replication WHERE state IS DISTINCT FROM 'backup')`)
	return server, err
}
