// Package app owns the berth-scheduler command. It is upstream's options, set-up and server, with Berth's plugins and
// defaults, and three additions:
//
//   - emulation.go has the scheduler behave as the Kubernetes release that the API server runs.
//   - preflight.go keeps it unready while it lacks a permission, and ends it if one is taken away.
//   - queue.go spares waiting pods the events that cannot help them.
//
// It decides nothing about where a pod goes. The last two rest on upstream's insides, and contract_test.go says what broke
// if a release changes them.
package app
