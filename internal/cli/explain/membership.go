package explain

import (
	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/simulate"
	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Membership is who a pod is to Berth, and what governs it.
type Membership struct {
	Member string `json:"member"`
	// Bootstrapping is true while the member holds a place and is no copy.
	Bootstrapping bool `json:"bootstrapping,omitempty"`
	// Primary is true if its operator has labelled it so.
	Primary bool `json:"primary,omitempty"`
	// InferredFrom says how its groups were found.
	InferredFrom string `json:"inferredFrom"`
	// Declared is false if nothing gives a size, so that the members known so far are counted.
	Declared bool    `json:"sizeDeclared"`
	Groups   []Group `json:"groups"`
	Policy   Policy  `json:"policy"`
}

// Group is one of the groups that a member is in.
type Group struct {
	Name   string       `json:"name"`
	Size   int          `json:"size"`
	Quorum berth.Quorum `json:"quorum"`
	// Needed is how many members it needs in order to serve.
	Needed int `json:"needed"`
	// Caps are widest first, and leave out the levels without a limit. They are nil if the nodes are not known.
	Caps []Cap `json:"caps"`
}

// Cap is the most members that one domain of a level may hold.
type Cap struct {
	Level string `json:"level"`
	Most  int    `json:"most"`
}

// Policy is what a member's policy comes to.
type Policy struct {
	// Name is empty if no PlacementPolicy selects the pod. Others are those that give a field which it leaves out.
	Name      string      `json:"name,omitempty"`
	Others    []string    `json:"others,omitempty"`
	Survive   string      `json:"survive,omitempty"`
	Start     berth.Start `json:"start,omitempty"`
	Preferred bool        `json:"preferred,omitempty"`
	// Unread is true if the namespace's policies could not be read, so that the default is only assumed.
	Unread bool `json:"unread,omitempty"`
}

// Describe returns a pod's membership, or nil. decided is the problem of one of the pod's cycles. If it is nil the
// membership has no caps, since the nodes may be unknown.
func Describe(sim *simulate.Simulation, pod *v1.Pod, decided *problem.Problem) *Membership {
	id, isMember := sim.Cluster.Identify(pod)
	if !isMember {
		return nil
	}
	if decided != nil {
		return describe(sim, decided, survival.New(decided.Survival))
	}
	p := problemOf(sim, id.Key, pod)
	if p == nil {
		return nil
	}
	return describe(sim, p, nil)
}

// describe returns the membership of a problem's subject. rule gives the caps, and may be nil.
func describe(sim *simulate.Simulation, p *problem.Problem, rule *survival.Rule) *Membership {
	db := p.Database
	membership := &Membership{
		Member:        db.Subject.Name,
		Bootstrapping: db.Subject.Bootstrapping,
		InferredFrom:  inferredFrom(db.Key),
		Declared:      db.Declared,
		Policy: Policy{
			Name:      p.Policy.Name,
			Others:    p.Policy.Others,
			Survive:   p.Policy.Survive,
			Start:     p.Policy.Start,
			Preferred: p.Policy.Preferred,
			Unread:    sim.Snapshot.Lacks(snapshot.Policies, db.Key.Namespace),
		},
	}
	for i, quorum := range p.Survival.Groups {
		if !db.Subject.Groups.Has(i) {
			continue
		}
		described := Group{Name: db.GroupName(i), Size: p.Copies(i), Quorum: quorum, Needed: p.Needed(i)}
		if rule != nil {
			described.Caps = capsOf(p, rule, i)
		}
		membership.Groups = append(membership.Groups, described)
	}
	return membership
}

// capsOf returns the caps of one group. The list is empty if no level has a limit, and never nil, which means unknown.
func capsOf(p *problem.Problem, rule *survival.Rule, groupIndex int) []Cap {
	caps := []Cap{}
	for level, label := range p.Survival.Tree.Levels {
		if most := rule.Cap(groupIndex, level); most > 0 && p.Divides(level) {
			caps = append(caps, Cap{Level: label, Most: most})
		}
	}
	return caps
}

// problemOf states the problem of placing a pod, without running a cycle. It returns nil for a pod that has ended or is
// being deleted.
func problemOf(sim *simulate.Simulation, key group.Key, pod *v1.Pod) *problem.Problem {
	fleet := sim.Cluster.Fleet()
	db := sim.Cluster.Resolve(key, pod, fleet)
	if db.Subject == nil {
		return nil
	}
	if sim.Snapshot.Lacks(snapshot.Nodes, pod.Namespace) {
		for _, member := range db.Members {
			if member.Pin.Gone != "" {
				member.Lost = false // Its node is out of sight, and not gone.
			}
		}
	}
	return problem.New(db, sim.State.Profiles.Policy(db, pod), fleet, sim.Cluster)
}

// Warning says which losses the group of a pod that has its node already will not survive, or returns "".
func Warning(sim *simulate.Simulation, pod *v1.Pod) string {
	id, isMember := sim.Cluster.Identify(pod)
	node, isKnown := sim.Cluster.Fleet().Index(pod.Spec.NodeName)
	if !isMember || !isKnown {
		return ""
	}
	p := problemOf(sim, id.Key, pod)
	if p == nil || p.Database.Err != nil {
		return ""
	}
	return p.Warning(node)
}

func inferredFrom(key group.Key) string {
	switch key.Kind {
	case group.KindLabel:
		return "its label " + berth.LabelGroup
	case group.KindStatefulSet:
		return "its StatefulSet"
	case group.KindOwner:
		return "its controller, and a claim of its own"
	case group.KindClaims:
		return "the name of its claim"
	default:
		return "its operator's labels (recogniser " + key.Kind + ")"
	}
}
