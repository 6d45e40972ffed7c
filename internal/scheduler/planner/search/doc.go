// Package search owns the search for places for all the members of a group at once. It knows nothing of Kubernetes: a
// [World] says where a member fits, and which of those nodes is best.
//
// A greedy pass gives each member in turn its best node. That is usually all. But it can fail where a plan exists: with
// nodes of 4 and 2 CPUs, a member of 2 that takes the first leaves no place for a member of 4. So if anyone is left out, a
// depth-first search tries each node, and then no node, for each member. It skips three kinds of branch:
//
//   - those that could not beat the best plan even if all the remaining members were placed;
//   - those that only swap twins, which are members of one shape;
//   - all that remain, once a plan is as good as [World.Bound] allows.
//
// The problem contains bin packing, so the search is bounded by [MaxSteps] and [MaxWork], and says when it stopped short.
//
// A search calls its World from one goroutine, and shares nothing with other searches.
package search
