// Command perf benchmarks Berth against the stock scheduler, with and without upstream's gangs. It has three parts.
//
//   - cost (cost.go, measure.go) measures what a placement costs on the sandbox, for each workload of workloads.go.
//     Package floor is the scheduler that decides nothing, against which that is held.
//   - upstream (upstream.go) runs upstream's scheduler_perf, through package upstream.
//   - quality (quality.go) judges the placements of the random fleets of fleet.go.
//
// It owns the measuring. Package report owns the results, and their tables and plot.
// docs/reference/performance.md gives the method.
package main
