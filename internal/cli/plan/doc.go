// Package plan owns kubectl berth plan, which says where the pods of a manifest would land if it were applied now, or why
// they would not.
//
// It decides nothing. internal/simulate applies the manifest to a snapshot and runs the scheduler's own plugins, and
// package explain accounts for a pod that gets no node. This package is not the scheduler's planner, which chooses nodes.
//
//	manifest.go  reads the files, and validate.go refuses what would make a forecast wrong
//	forecast.go  the result's types, and the steps that make one
//	outcome.go   what has become of each workload's pods, and why
//	spread.go    how many members each failure domain holds
//	notes.go     the assumptions on which a forecast rests
package plan
