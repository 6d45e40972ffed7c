// Package moves owns the commands that change a cluster: kubectl berth move, repair and evacuate. They differ only in the plan that
// they have package moveplan make, so they share one package and, in session.go, one course:
//
//  1. Print the plan. With --dry-run, that is all.
//  2. Have the API server try the writes without keeping them, so that nobody is asked, and no node is cordoned, in vain.
//  3. Ask, unless --yes has answered.
//  4. Cordon the nodes, and create the MemberMoves or ask for the undo. These are the only writes; see client.go.
//  5. Follow the moves until they have ended; see follow.go.
//
// berth-controller does the moving, so a command may be interrupted at any time, and run again.
package moves
