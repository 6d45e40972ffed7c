// Package metrics owns the names, labels and help texts of the scheduler's own metrics. It does not decide when they move.
//
// The counters and the histogram (metrics.go) are moved by the code that sees the thing happen. The gauges (holdings.go)
// keep no value, and are read from the scheduler's state at each scrape. No label has a value for each pod, group or node,
// so the number of series does not grow with the cluster. Everything here is safe for concurrent use.
package metrics
