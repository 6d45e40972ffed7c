// Package planner owns where the member in a scheduling cycle goes. It runs in PreFilter, and takes the first case that
// applies:
//
//  1. A member that has data goes back to it, and waits for nobody.
//  2. A member that has a seat in its group's plan takes it, if the seat is still good.
//  3. A member of a group that has started takes the best node.
//  4. The first member of a new group makes the plan: a node for as many members as fit, those without a pod included.
//     If too few fit, none is placed, so that no volume is made for a group that cannot start.
//
// The successor of a move comes before all of these (steering.go), and is seated before it has a pod (successor.go).
//
// A member does not wait for a good node while that keeps another from getting a pod (yielding.go).
//
// One member works out that its group cannot start, and the others repeat that (shared.go). Members that have not arrived
// get their seats within their namespace's allowance (seats.go). After a restart, [Resume] plans the seats again.
//
// "Best" is the survival rule's order first, and the profile's scores only among nodes that it ranks alike. Score could
// not do that: it sees a sample of the nodes, and adds up what must be compared in strict order.
//
// The subpackage probe asks the profile's own filters and scores about any member. The subpackage search finds a plan,
// and knows nothing of Kubernetes. world.go joins the two.
//
// A Planner lives for one cycle, on the scheduling goroutine. All that outlasts it is the seats that it gives out.
package planner
