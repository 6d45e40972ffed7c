// Package scheduler has no code. The packages below it are the insides of berth-scheduler, whose plugins are in
// pkg/plugins:
//
//   - state is what lasts between scheduling cycles, and its subpackages each own one part of that.
//   - cycle is what one scheduling cycle has worked out.
//   - planner decides where the member in a cycle goes, and plans a new group.
//   - advice finds what would place a pod that has been refused.
//   - moving answers MemberMoves: it has their successors seated, and writes their status.
//   - requeue brings a waiting pod back when what it waits for has changed.
//   - events and metrics define what the scheduler tells users.
//   - registry lists the plugins, and app is the command. Only these two import pkg/plugins.
//
// docs/concepts/architecture.md follows a pod, a seat and a reservation through them.
package scheduler
