// Package moveplan owns the plans of kubectl berth move, repair and evacuate: which members would be moved, in what order, and
// which would not. It changes nothing; package moves asks the user and carries a plan out.
//
// Whether a member may move is for the model's package move to say, as it does for the controller, and whether there is room is
// for the scheduler's simulation. A plan is only a forecast: the controller checks everything again before each move.
//
// one.go, repair.go, evacuate.go and undo.go each make one kind of plan. The first three share planner.go, which has
// candidate.go put a single move to the checks, and room.go look for its room.
package moveplan
