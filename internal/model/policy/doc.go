// Package policy owns the choice of the PlacementPolicy that governs a pod, and fills in what that leaves out from the
// default policy. It also validates a policy: no API server has checked one in a file, and an older CRD checked less.
//
// It does not list or watch policies, and does not enforce them. A [Policy] is immutable, and safe for concurrent use.
package policy
