// Package policy owns the choice of the PlacementPolicy that governs a pod, and fills in what that leaves open. It also
// validates a policy that comes from a configuration file, which no API server has checked.
//
// It does not list or watch policies, and does not enforce them. A [Policy] is immutable, and safe for concurrent use.
package policy
