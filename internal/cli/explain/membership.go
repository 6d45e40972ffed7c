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
	// Name is empty if no PlacementPolicy selects the pod.
	Name      string      `json:"name,omitempty"`
	Survive   string      `json:"survive,omitempty"`
	Start     berth.Start `json:"start,omitempty"`
	Preferred bool        `json:"preferred,omitempty"`
	// Unread is true if the namespace's policies could not be read, so that the default is only assumed.
	Unread bool `json:"unread,omitempty"`
}

// Describe returns a pod's membership, or nil. It has caps only with the layout of one of the pod's cycles.
func Describe(sim *simulate.Simulation, pod *v1.Pod, l *problem.Problem) *Membership {
	id, member := sim.Cluster.Index.Identify(pod)
	if !member {
		return nil
	}
	var rule *survival.Rule
	if l != nil {
		rule = survival.New(l.Survival)
	} else {
		l = layoutOf(sim, id.Key, pod)
	}
	if l == nil {
		return nil
	}
	db := l.Database
	m := &Membership{
		Member: db.Subject.Name, Bootstrapping: db.Subject.Bootstrapping, InferredFrom: inferredFrom(db.Key), Declared: db.Declared,
		Policy: Policy{
			Name: l.Policy.Name, Survive: l.Policy.Survive, Start: l.Policy.Start, Preferred: l.Policy.Preferred,
			Unread: sim.Objects.Lacks(snapshot.Policies, pod.Namespace),
		},
	}
	for i, quorum := range l.Survival.Groups {
		if !db.Subject.Groups.Has(i) {
			continue
		}
		g := Group{Name: db.GroupName(i), Size: l.Size(i), Quorum: quorum, Needed: l.Needed(i)}
		if rule != nil {
			g.Caps = []Cap{}
			for level, key := range l.Survival.Tree.Levels {
				if most := rule.Cap(i, level); most > 0 {
					g.Caps = append(g.Caps, Cap{key, most})
				}
			}
		}
		m.Groups = append(m.Groups, g)
	}
	return m
}

// layoutOf lays out a pod's database without a cycle. It returns nil for a pod that has ended or is being deleted.
func layoutOf(sim *simulate.Simulation, key group.Key, pod *v1.Pod) *problem.Problem {
	c := sim.Cluster
	db := c.Index.Resolve(key, pod, c.Fleet())
	if db.Subject == nil {
		return nil
	}
	if sim.Objects.Lacks(snapshot.Nodes, pod.Namespace) {
		for _, m := range db.Members {
			m.Lost = m.Lost && m.Pin.Gone == "" // Its node is out of sight, and not gone.
		}
	}
	return problem.New(db, sim.State.Profiles.Policy(db, pod), c.Fleet(), c)
}

// Warning says which losses the group of a pod that has its node already will not survive.
func Warning(sim *simulate.Simulation, pod *v1.Pod) string {
	id, member := sim.Cluster.Index.Identify(pod)
	if node, known := sim.Cluster.Fleet().Index(pod.Spec.NodeName); member && known {
		if l := layoutOf(sim, id.Key, pod); l != nil && l.Database.Err == nil {
			return l.Warning(node)
		}
	}
	return ""
}

func inferredFrom(key group.Key) string {
	switch key.Kind {
	case group.KindLabel:
		return "its label " + berth.LabelGroup
	case group.KindStatefulSet:
		return "its StatefulSet"
	}
	return "its operator's labels (recogniser " + key.Kind + ")"
}
