// Package build owns the building of the programs that the sandbox and the lab run, from the modules in go.mod into bin.
//
// It does not run them. A file lock keeps two goroutines, or the test binaries of two packages, from building at once.
package build
