// Package process owns the child processes of a test cluster, and sees to it that none outlives its parent.
//
// A Command runs to its end. A Process is a server, which belongs to a Group and may be killed and started again. Neither
// inherits a variable by which it could find the user's own cluster. A Group is safe for concurrent use, and so is a
// Process, except that only one goroutine at a time may restart it.
package process
