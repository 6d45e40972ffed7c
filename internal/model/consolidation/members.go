package consolidation

import (
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
)

// Reason is why a member must not be evicted. It is empty for one that may be.
type Reason string

// The reasons.
const (
	LocalData Reason = "its data is on its node's own disk"
	NoWayBack Reason = "no other node that keeps its group's caps has room for it"
	HasWaited Reason = "it had to ask for a node when it last moved"
)

// These bound the work on one database. A member for which no way back is looked for, or found, stays.
const (
	// mostSearches is for how many members one is looked for, and mostTried on how many nodes each time.
	mostSearches = 16
	mostTried    = 256
	// In a database of more than mostJudgedSingly members, one is judged for all that are in the same position.
	mostJudgedSingly = 32
)

// Judge decides on the members of databases.
type Judge struct {
	Fleet   *topology.Fleet
	Classes problem.Classes
	// Volume returns a PersistentVolume, or nil.
	Volume func(name string) *v1.PersistentVolume
	// Policy returns the effective one of a database's pod.
	Policy func(*group.Database, *v1.Pod) policy.Effective
	// HasRoom reports whether a node would take a pod now, by its state and its free resources.
	HasRoom func(pod *v1.Pod, node string) bool
}

// Staying returns the members of a database that must not be evicted, of those that run. It changes the database's Subject.
//
// A member may be evicted if the caps hold wherever the autoscaler thinks that it fits, as for one that is alone in the zone
// of its volume. Otherwise it needs a way back: a node that has room and no sibling, and that the caps allow. An autoscaler can
// evict several members at once, so their ways must not depend on each other.
func (j *Judge) Staying(db *group.Database) map[*group.Member]Reason {
	c := &inquiry{
		Judge:       j,
		db:          db,
		eligibility: problem.NewEligibility(j.Fleet, j.Classes),
		atRisk:      map[position]bool{},
		taken:       map[string]bool{},
	}
	for _, member := range db.Members {
		c.taken[member.Node] = true
	}
	staying := map[*group.Member]Reason{}
	for _, member := range db.Counted() {
		if reason := c.judge(member); reason != "" {
			staying[member] = reason
		}
	}
	// One that is leaving or retiring counts for no cap, and is a copy for as long as it runs.
	for _, member := range db.Members {
		if member.Pod != nil && member.Node != "" && j.hasLocalData(member) {
			staying[member] = LocalData
		}
	}
	return staying
}

// inquiry is the work on one database.
type inquiry struct {
	*Judge
	db          *group.Database
	eligibility *problem.Eligibility
	// atRisk says, for a large database, whether a member in a position could be sent where the caps refuse it.
	atRisk map[position]bool

	// taken are the nodes that have a member, or are the way back of one.
	taken    map[string]bool
	searches int
	// anyLeaves is true once one of the ways leads out of its member's zone or rack. A second could end in the same one.
	anyLeaves bool
}

// position is what the risk to a member mostly rests on.
type position struct {
	groups  survival.Groups
	zone    string
	reach   int
	isApart bool
}

// judge leaves local data aside.
func (c *inquiry) judge(member *group.Member) Reason {
	from, isOnANode := c.Fleet.Index(member.Node)
	if !isOnANode || member.Pod == nil || c.db.Err != nil || c.hasLocalData(member) {
		return ""
	}
	evicted := sync.OnceValues(func() (*problem.Problem, *survival.Rule) {
		p := c.evicted(c.db, member)
		return p, survival.New(p.Survival)
	})
	at := position{
		groups:  member.Groups,
		zone:    c.Fleet.Node(from).Labels[v1.LabelTopologyZone],
		reach:   member.Pin.Nodes.Len(),
		isApart: c.keepsApart(member, v1.LabelHostname),
	}
	if _, isKnown := c.atRisk[at]; !isKnown || len(c.db.Members) <= mostJudgedSingly {
		c.atRisk[at] = c.couldBreakCaps(evicted())
	}

	switch {
	case !c.atRisk[at]:
		return ""
	case demand.AnswerOn(member.Pod).State == demand.Returned:
		// Its way back may have been shut by something that is not looked at here, and would be again.
		return HasWaited
	case c.searches == mostSearches:
		return NoWayBack
	}
	c.searches++
	p, rule := evicted()
	if c.takeWayBack(p, rule.Rank(p.Subject), from) {
		return ""
	}
	return NoWayBack
}

// hasLocalData is also true of a member that has no claim and mounts a directory of its node.
func (j *Judge) hasLocalData(member *group.Member) bool {
	if len(member.Claims) == 0 {
		return slices.ContainsFunc(member.Pod.Spec.Volumes, func(volume v1.Volume) bool { return volume.HostPath != nil })
	}
	return slices.ContainsFunc(member.Claims, func(claim *v1.PersistentVolumeClaim) bool {
		pv := j.Volume(claim.Spec.VolumeName)
		return pv != nil && (IsDirectory(pv) || slices.Contains(Holders(pv, j.Fleet), member.Node))
	})
}

// evicted returns the problem that the scheduler would have with a member's next pod.
func (j *Judge) evicted(db *group.Database, member *group.Member) *problem.Problem {
	node := member.Node
	member.Node = ""
	db.Subject = member
	p := problem.New(db, j.Policy(db, member.Pod), j.Fleet, j.Classes).Returning(true)
	member.Node = node
	return p
}

// couldBreakCaps reports whether more members than a cap allows could come together in a domain that the subject moves to.
func (c *inquiry) couldBreakCaps(p *problem.Problem, rule *survival.Rule) bool {
	tree := p.Survival.Tree
	own := c.rangeOf(p, p.Subject)
	if own.Len() == 0 || p.Policy.Preferred {
		return false
	}
	for level, key := range tree.Levels {
		if c.keepsApart(p.Members[p.Subject], key) {
			return false // The autoscaler sees to this level itself, and so to the narrower ones.
		}
		// A node can be replaced by another in the same zone, so only a wider domain confines a member.
		isConfined := tree.Reach(own).Anchor.Level >= level && !c.Fleet.NamesNode(key)
		if isConfined {
			continue
		}
		for g := range p.Members[p.Subject].Groups.All() {
			limit := rule.Cap(g, level)
			if limit > 0 && c.hasRivals(p, g, level, limit) {
				return true
			}
		}
	}
	return false
}

// rangeOf returns the nodes that an autoscaler could choose for a member.
func (c *inquiry) rangeOf(p *problem.Problem, index int) *topology.NodeSet {
	member := p.Members[index]
	if member.Pin.Pinned() {
		return member.Pin.Nodes
	}
	return c.eligibility.Of(p.Models[index])
}

// hasRivals reports whether so many of the subject's siblings in a group could be in one of its domains at a level.
func (c *inquiry) hasRivals(p *problem.Problem, g, level, enough int) bool {
	tree := p.Survival.Tree
	own := tree.Reach(c.rangeOf(p, p.Subject))
	count := 0
	for i, sibling := range p.Members {
		if i == p.Subject || !sibling.Groups.Has(g) {
			continue
		}
		theirs := c.rangeOf(p, i)
		if theirs.Len() > 0 && meet(tree.Root(), level, own, tree.Reach(theirs)) {
			count++
		}
		if count == enough {
			return true
		}
	}
	return false
}

// meet reports whether two sets of nodes share a domain of a level, inside d.
func meet(d *topology.Domain, level int, a, b *topology.Reach) bool {
	if !a.Has(d) || !b.Has(d) {
		return false
	}
	return d.Level == level || slices.ContainsFunc(d.Children, func(child *topology.Domain) bool { return meet(child, level, a, b) })
}

// keepsApart reports whether a member's required anti-affinity keeps it from all the others of its groups, by a label.
func (c *inquiry) keepsApart(member *group.Member, key string) bool {
	affinity := member.Pod.Spec.Affinity
	if affinity == nil || affinity.PodAntiAffinity == nil {
		return false
	}
	return slices.ContainsFunc(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, func(term v1.PodAffinityTerm) bool {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		isAtHome := slices.Contains(term.Namespaces, member.Pod.Namespace) || (len(term.Namespaces) == 0 && term.NamespaceSelector == nil)
		escapes := func(sibling *group.Member) bool {
			isRival := sibling != member && sibling.Pod != nil && sibling.Groups&member.Groups != 0
			return isRival && !selector.Matches(labels.Set(sibling.Pod.Labels))
		}
		return err == nil && term.TopologyKey == key && isAtHome && !slices.ContainsFunc(c.db.Members, escapes)
	})
}

// takeWayBack looks for one for the subject, which is on the node from, and keeps it from the other members.
func (c *inquiry) takeWayBack(p *problem.Problem, ranking *survival.Ranking, from int) (found bool) {
	tree := p.Survival.Tree
	home := tree.Leaf(from)
	if !home.IsRoot() && c.Fleet.NamesNode(tree.Levels[home.Level]) {
		home = home.Parent
	}
	tried := 0
	for node := range ranking.Allowed() {
		name := c.Fleet.Node(node).Name
		leaves := !home.Contains(tree.Leaf(node))
		if c.taken[name] || (leaves && c.anyLeaves) {
			continue
		}
		if c.HasRoom(p.Models[p.Subject].Pod, name) {
			c.taken[name] = true
			c.anyLeaves = c.anyLeaves || leaves
			return true
		}
		tried++
		if tried == mostTried {
			break
		}
	}
	return false
}
