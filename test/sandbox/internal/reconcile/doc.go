// Package reconcile owns the plumbing that the sandbox's two simulators share: a retrying work queue and an event recorder.
package reconcile
