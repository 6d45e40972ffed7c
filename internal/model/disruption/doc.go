// Package disruption owns the decision of which PodDisruptionBudgets a namespace's groups should have: how many members
// each must keep, which selector picks its pods, and why a group gets none. It has no API client and keeps no state.
// Writing the budgets is the controller's job.
//
// No budget is better than a harmful one. A budget is harmful if it blocks every drain, if it counts pods that
// are no copies as healthy members, or if it shares a pod with another, since the API server evicts no such pod.
package disruption
