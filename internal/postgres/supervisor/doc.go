// Package supervisor owns the pod of one PostgreSQL instance. It runs Patroni, and adds what that leaves to its user:
//
//	init.go        the first process, which reaps orphans
//	supervisor.go  the start and the end
//	duties.go      what it does again and again in between
//	api.go         what it watches and writes in the API server
//	records.go     Patroni's records there
//	data.go        making a data directory, by initdb or from the primary, in one step
//	config.go      Patroni's configuration
//	parameters.go  keeping out the parameters that PostgreSQL would not start with
//	roles.go       the roles, their passwords and the application's database
//	pgctl.go       putting the guard between Patroni and the server
//	timeline.go    having commits wait until a promotion is on record
//	watchdog.go    stopping a primary whose Patroni no longer renews the lock
//	replay.go      keeping a standby from voting until it knows how much it has
//	slots.go       renewing the replication slots that have lost WAL
//	rest.go        Patroni's REST API
//	health.go      readiness
//
// When anything goes wrong that it cannot wait out, it stops the server and exits. The kubelet then starts it again.
package supervisor
