// Package check owns kubectl berth check, the preflight: it looks in a snapshot for what would keep Berth from its promises.
// It judges the cluster, and leaves databases to package audit. To add a check, write a method of checker and list it in checks.
package check
