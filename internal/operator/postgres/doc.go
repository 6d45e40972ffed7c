// Package postgres owns the objects of each PostgresCluster, and the order in which its instances are changed. It takes no part
// in a failover, never connects to a database, and deletes no data. Package berth.dev/berth/internal/postgres has what runs in the pods.
//
// A pass reads everything from the API server into a view, writes the objects that differ, takes at most one step that
// interrupts an instance, and reports.
//
//	view.go        reading, and what follows from it
//	identity.go    the record that the database exists, which keeps an empty one from taking its place
//	secrets.go     passwords, and the connection URI
//	settings.go    what the instances and Patroni are told
//	tuning.go      the parameters that follow the resources
//	workload.go    the StatefulSet
//	objects.go     the Services, the permissions, the budget, the policy and the Certificate
//	apply.go       writing those
//	growth.go      larger volumes
//	steps.go       which instance is interrupted next
//	interrupt.go   doing that, in turn with moves
//	switchover.go  a planned change of primary
//	conditions.go  what each condition says
//	status.go      the phase, and writing the status
//
// The claims, the Secrets, the Certificate and Patroni's records have no owner, so they outlast the PostgresCluster.
package postgres
