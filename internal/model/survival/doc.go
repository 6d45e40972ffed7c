// Package survival owns the survival rule: which nodes a member may take so that its group survives the loss of a
// failure domain, and which of those are best. It also judges a group that is placed already.
//
// It knows members as numbers and nodes as a [topology.Tree]. It does not find a group's members, and does not know
// whether a node has room: a full node counts like any other.
//
// # Terms
//
// A level is a kind of failure domain, such as zone. A domain is one zone, rack or node, and a leaf is a domain of the
// narrowest level. A layout gives each member a leaf. A cap is the most members of a group that one domain of a level
// may hold. Caps are meetable if the members still to place can keep them, with the placed members where they are. One
// layout is more diverse than another if it spreads the members more evenly at the widest level at which they differ.
//
// # How a member is ranked
//
//  1. [New] fixes the caps: the tightest that are meetable (caps.go).
//  2. [Rule.Rank] asks of each leaf: with the member there, are the caps still meetable, and how diverse is the best
//     complete layout? (ranking.go, outlooks.go, and overlap.go for a member of several groups.)
//  3. Ties go to the leaf that keeps the group balanced if it shrinks (prefixes.go).
//
// The first two steps ask one question: a minimum-cost flow from the members still to place, through the tree of domains,
// to its root (flow.go). The flow runs on a tree in which interchangeable domains are folded into one (survey.go,
// orbits.go), so its cost does not grow with the cluster.
//
// Where several members make one copy, the same rule counts copies (copies.go, and gathering.go for a group that is placed).
//
// For example, three voters may use zones a, b and c, and the first is in a. The cap is one to a zone. If the third is
// pinned to c, the second may only take b: in c it would keep the cap, but leave the third with no place.
//
// The tests state the same rule by listing every layout (oracle_test.go). That is the shortest way to read it.
//
// # Concurrency
//
// A [Rule] is for one goroutine. The [Ranking] that it returns is immutable, so parallel filters may share it.
package survival
