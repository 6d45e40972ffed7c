// Package input owns where a command's objects come from: the flags that choose a cluster or files, the namespace, and the
// scheduler's configuration. Listing and decoding are internal/source's. A Reader serves one command, on one goroutine.
package input
