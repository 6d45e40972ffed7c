// Package postgres has what runs in the pods of a PostgresCluster, and what that shares with the operator. It has no code itself.
//
//	instance    what the operator and a pod agree on: names, paths, ports and settings
//	patroni     Patroni's records in the API server
//	guard       the rule for which standbys a commit waits for
//	supervisor  the first process of a pod, which runs Patroni
//	app         the command berth-postgres
//
// Election, promotion and rewind are Patroni's. Nothing here promotes a server, and nothing needs the operator in order to fail over.
package postgres
