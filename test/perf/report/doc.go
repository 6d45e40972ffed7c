// Package report owns how the benchmarks' measurements are shown: as tables, as a plot, and against the targets. It also
// writes the tables and the plot into the docs' page on performance. It measures nothing itself.
package report
