// Package app owns the berth-scheduler command. It is upstream's options, set-up and server, with Berth's plugins and
// defaults, and these additions:
//
//   - emulation.go has the scheduler behave as the Kubernetes release that the API server runs.
//   - preflight.go keeps it unready while it lacks a permission, and ends it if one is taken away.
//   - readiness.go keeps it unready, but scheduling, while it cannot read the policies.
//   - leading.go and package fence let it write only while it holds its lease.
//   - queue.go spares waiting pods the events that cannot help them.
//   - trimming.go has the informers drop the fields that no plugin reads.
//   - retrying.go keeps the queue from dropping a pod that is sent back from Permit.
//   - Package ask has it ask for the nodes that members lack.
//   - Package moving has it answer MemberMoves.
//   - Package announce has it delete a placeholder that keeps its own member out, while the controller is down.
//
// It decides nothing about where a pod goes. All but the first rest on upstream's insides, and the contract tests say what
// broke if a release changes them.
package app
