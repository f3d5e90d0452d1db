package postgres

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
)

const (
	connectTimeout = 2 * time.Second         // for each host
	queryTimeout   = 4500 * time.Millisecond // just after the server's own
	pingAfter      = 2 * time.Second         // of idleness
	pingTimeout    = time.Second
)

// settings are given at each connection, and so override the server's defaults.
var settings = map[string]string{
	"application_name":    "cutcardd",
	"cutcard.format":      strconv.Itoa(store.Format), // see upgrades
	"synchronous_commit":  "on",
	"client_min_messages": "warning", // see Store.write

	// The server ends whatever a frozen or cut-off appliance leaves behind.
	"lock_timeout":                        "1s",
	"statement_timeout":                   "4s",
	"idle_in_transaction_session_timeout": "4s",
	"tcp_user_timeout":                    "4s",
	"tcp_keepalives_idle":                 "2",
	"tcp_keepalives_interval":             "1",

	"default_transaction_isolation": "read committed",
	// Every query goes by a key. A plan made while a table was small must not scan it.
	"plan_cache_mode":  "force_generic_plan",
	"enable_seqscan":   "off",
	"enable_hashjoin":  "off",
	"enable_mergejoin": "off",
	"jit":              "off",
}

var urlKeys = []string{
	"host", "port", "dbname", "user", "passfile", "search_path", "connect_timeout",
	"sslmode", "sslrootcert", "sslcert", "sslkey", "channel_binding", "require_auth",
}

// anyPassword also matches one whose odd characters would be parsed as something else, and then quoted.
var anyPassword = regexp.MustCompile(`(?is)://.*:.*@|password\s*=`)

// IsURL tells a database's URL from a path.
func IsURL(text string) bool {
	return strings.HasPrefix(text, "postgres://") || strings.HasPrefix(text, "postgresql://")
}

// parse never quotes the URL.
func parse(url string) (*pgx.ConnConfig, error) {
	if anyPassword.MatchString(url) {
		return nil, errors.New("a password never goes in the database's URL; " +
			"put it in a file, and name that with ?passfile=")
	}
	if !IsURL(url) {
		return nil, errors.New("the database's URL must be like postgres://cutcard@db.example.com/cutcard")
	}
	options := pgconn.ParseConfigOptions{ConnStringAllowedKeys: urlKeys}
	cfg, err := pgx.ParseConfigWithOptions(url, pgx.ParseConfigOptions{ParseConfigOptions: options})
	if malformed, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		malformed.ConnString = "URL"
		allowed := "those allowed: " + strings.Join(urlKeys, ", ")
		return nil, errors.New(strings.Replace(malformed.Error(), "ConnStringAllowedKeys", allowed, 1))
	} else if err != nil {
		return nil, err
	}
	maps.Copy(cfg.RuntimeParams, settings)
	cfg.ConnectTimeout = cmp.Or(cfg.ConnectTimeout, connectTimeout)
	return cfg, nil
}

func hosts(cfg *pgx.ConnConfig) []*pgconn.FallbackConfig {
	first := &pgconn.FallbackConfig{Host: cfg.Host, Port: cfg.Port, TLSConfig: cfg.TLSConfig}
	return append([]*pgconn.FallbackConfig{first}, cfg.Fallbacks...)
}

// Ports checks a URL, and returns the TCP ports that it names.
func Ports(url string) (ports []uint16, err error) {
	cfg, err := parse(url)
	if err != nil {
		return nil, err
	}
	for _, host := range hosts(cfg) {
		network, _ := pgconn.NetworkAddress(host.Host, host.Port)
		if network == "tcp" && !slices.Contains(ports, host.Port) {
			ports = append(ports, host.Port)
		}
	}
	return ports, nil
}
