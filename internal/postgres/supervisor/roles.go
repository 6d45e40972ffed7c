package supervisor

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"strings"
)

//go:embed roles.sql
var rolesSQL string

// rolesOptions keep the passwords out of the log and the statistics. The commits wait for no standby, since none can connect
// before them. If a failover loses them, the next primary makes them again.
const rolesOptions = "-c synchronous_commit=local -c statement_timeout=0 -c default_transaction_read_only=off " +
	"-c log_statement=none -c log_min_error_statement=panic -c log_min_duration_statement=-1 -c log_min_duration_sample=-1 " +
	"-c log_transaction_sample_rate=0 -c pg_stat_statements.track=none"

// roles is what a primary must have.
type roles struct {
	database            string
	owner               string
	appPassword         string
	replicationPassword string
}

// applyRoles can be repeated. psql takes each value from its environment and quotes it, so none is read as SQL.
func (e Environment) applyRoles(ctx context.Context, wanted roles) error {
	command := e.psql(ctx)
	command.Stdin = strings.NewReader(rolesSQL)
	command.Env = append(os.Environ(),
		"PGOPTIONS="+rolesOptions,
		"PGCLIENTENCODING=UTF8",
		"DATABASE="+wanted.database,
		"OWNER="+wanted.owner,
		"OWNER_PASSWORD="+wanted.appPassword,
		"REPLICATION="+replicationRole,
		"REPLICATION_PASSWORD="+wanted.replicationPassword,
	)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("setting up the roles: %w: %s", err, output)
	}
	return nil
}
