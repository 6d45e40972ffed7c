// Package notes owns what the scheduler writes down in the cluster when it binds a member: on each of its claims whose that
// is ([group.Note]), and on each volume what the pod asked for ([room.Note]) and where its node is ([group.Site]).
//
// A binding never waits for a note, and never fails by one. A claim's note begins as a draft, before any volume is asked
// for. The model reads drafts like written notes, so no sibling's cycle can come too early. It is written once the claim is
// bound, when the binder and the provisioner are done with it. A volume's note is written once the pod is bound.
//
// Notes are written with update, which any scheduler may do, and only if they have changed. A write that keeps failing is
// given up until the next binding. Its draft stays, so this process still knows the member.
//
// Only the leader writes. A standby keeps drafts too, and writes those that are still due when it takes over.
package notes
