package verdict

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Verdict sums up a group.
type Verdict string

// The verdicts. The comment of the package defines them.
const (
	AtRisk  Verdict = "AtRisk"
	Unknown Verdict = "Unknown"
	Limited Verdict = "Limited"
	Safe    Verdict = "Safe"
)

// Verdicts returns them all, worst first.
func Verdicts() []Verdict { return []Verdict{AtRisk, Unknown, Limited, Safe} }

// Group is the members that hold copies of the same data, with the verdict on them. Its JSON form is part of the audit's
// output, so fields are only added.
type Group struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Source is "Label", "StatefulSet", "Owner", "Claims" or the name of a recogniser.
	Source string       `json:"source"`
	Policy string       `json:"policy,omitempty"`
	Quorum berth.Quorum `json:"quorum"`
	// Size, Needed and Ready count copies, which are members unless several make one.
	Size int `json:"size"`
	// Needed is how many members must be left, whichever others are lost, and Ready how many copies are up.
	Needed int `json:"needed"`
	Ready  int `json:"ready"`
	// NeededWithPrimary is how many are enough if the primary is among them. It is less than Needed only where a failover
	// takes more members than a write does.
	NeededWithPrimary int `json:"neededWithPrimary"`

	Health  Health  `json:"health"`
	Verdict Verdict `json:"verdict"`
	// Reason is for people, and is empty for a Safe group.
	Reason string `json:"reason,omitempty"`
	// Missing names, for people, what the verdict depends on and is not known.
	Missing []string `json:"missing,omitempty"`
	// Beside says, for people, where it shares a domain with a relative and need not.
	Beside string `json:"beside,omitempty"`
	// Notes are for people, and say what matters although it does not change the verdict.
	Notes []string `json:"notes,omitempty"`
	// Outages are the domains, wholly down or cordoned, that a member or a move waits for.
	Outages []Domain `json:"outages,omitempty"`
	// Stopped is true if its database is shut down on purpose.
	Stopped bool `json:"stopped,omitempty"`
	// Levels are widest first.
	Levels  []Level  `json:"levels"`
	Members []Member `json:"members"`
	// Moves are the fewest that lead to the best layout. Only a group that is AtRisk has any.
	Moves []Move `json:"moves,omitempty"`
	// Spreading are the fewest moves that bring a Safe group within the scheduler's caps.
	Spreading []Move `json:"spreading,omitempty"`
	// AfterLoss is set by [Judge.Lose].
	AfterLoss *AfterLoss `json:"afterLoss,omitempty"`
	// NeededAfterLoss is whichever of Needed and NeededWithPrimary applies then.
	NeededAfterLoss int `json:"-"`

	Basis `json:"-"`

	// tree has the levels of its policy. It is nil for a database whose members could not be worked out.
	tree *topology.Tree
	// partial is true if more is missing than labels, so that even the count of members is in doubt.
	partial bool
}

// Partial reports whether more is missing than labels, so that even the count of members is in doubt. Missing says what.
func (g *Group) Partial() bool { return g.partial }

// count returns how many members are in any of the states.
func (g *Group) count(states ...State) int {
	count := 0
	for _, member := range g.Members {
		if slices.Contains(states, member.State) {
			count++
		}
	}
	return count
}

// Basis is what a group was judged by.
type Basis struct {
	Database *group.Database
	// Index is the group's number in its database.
	Index int
	// Pod stands for the members. It may be a template.
	Pod       *v1.Pod
	Effective policy.Effective
	// Unmeetable is true if no layout that it could take would meet its policy's survive.
	Unmeetable bool
	// NeedsUnknown is true if its operator's resource could not be read, and may ask for more than Needed.
	NeedsUnknown bool
}

// Level says whether a group survives the loss of any one domain of a level.
type Level struct {
	Key     string           `json:"key"`
	Outcome survival.Outcome `json:"outcome"`
	// Domains is how many the group could use, and Spread counts its placed members in those that it does.
	Domains int   `json:"domains"`
	Spread  []int `json:"spread"`
}

// State is how a member is.
type State string

// The states. A verdict counts Ready and NotReady members, and a loss only Ready ones. A Bootstrapping member is on a node,
// where its volumes are being filled.
const (
	Ready         State = "Ready"
	NotReady      State = "NotReady"
	Bootstrapping State = "Bootstrapping"
	Unplaced      State = "Unplaced"
	Lost          State = "Lost"
)

// Member is one member of a group. Name is empty for one that is only declared.
type Member struct {
	Name    string `json:"name,omitempty"`
	State   State  `json:"state"`
	Node    string `json:"node,omitempty"`
	Primary bool   `json:"primary,omitempty"`
	// Copy numbers the copy that it is a part of, from 1, where several members make one.
	Copy int `json:"copy,omitempty"`

	source *group.Member
	// coming is true if it is Unplaced only because its database is still being built.
	coming bool
	// node is its index in the fleet. It is noNode for a member that is Unplaced or Lost.
	node int
	// volumesReach reports whether its volumes can follow it into a domain. It is nil if it has none, or no node.
	volumesReach func(*topology.Tree, *topology.Domain) bool
	// volumesFollow is true if they reach any node but its own.
	volumesFollow bool
}

// Action is what has to be done for a member.
type Action string

// The actions: for a member that is elsewhere, for one that has no place yet or is down where its data is, and for a lost one.
const (
	ActionMove    Action = "Move"
	ActionRestart Action = "Restart"
	ActionStart   Action = "Start"
	ActionReplace Action = "Replace"
	// ActionWait is for any of those while no node could take the member there.
	ActionWait Action = "Wait"
)

// Move is one step towards a better layout.
type Move struct {
	Action Action `json:"action"`
	Member string `json:"member,omitempty"`
	To     Domain `json:"to"`
	// For is the outage that a wait is for, and Then the action that follows it.
	For  *Domain `json:"for,omitempty"`
	Then Action  `json:"then,omitempty"`
	// Room is set once a scheduler has been asked. Node is then the one that it would choose, or Lacks says, for people, what is
	// in the way. DiskUnknown is true if no figure says that the member's volumes would fit that node.
	Room        Room   `json:"room,omitempty"`
	Node        string `json:"node,omitempty"`
	Lacks       string `json:"lacks,omitempty"`
	DiskUnknown bool   `json:"diskUnknown,omitempty"`

	// member is an index into the group's members.
	member int
	to     *topology.Domain
}

// Domain is a failure domain.
type Domain struct {
	// Name is for people, and Labels select its nodes.
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
}

// domainOf describes a domain of a tree. Its labels are those of all the levels down to its own, since two zones may each
// have a rack of the same name.
func domainOf(tree *topology.Tree, domain *topology.Domain) Domain {
	labels := map[string]string{}
	for at := domain; at.Level >= 0; at = at.Parent {
		if at.Value != "" {
			labels[tree.Levels[at.Level]] = at.Value
		}
	}
	return Domain{Name: tree.Describe(domain), Labels: labels}
}
