package problem

import (
	"iter"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/topology"
)

// Required affinity and anti-affinity between pods rule out nodes for as long as those pods stay, which for a database is
// years. Caps that counted on such nodes could never be met. Upstream's filter cannot be asked instead: it sees a Job's pod
// like any other, and does not see a member that is away. A property test holds the two equal where they see the same.

// Neighbour is a pod on a node, or one that will return to it.
type Neighbour struct {
	Pod  *v1.Pod
	Node *v1.Node
	// Repels is its required anti-affinity.
	Repels []fwk.AffinityTerm

	// planned is true of a sibling that has only a seat in a plan. It bars no node: caps are fixed as if it had no place,
	// and would be too loose without the node that it is to take.
	planned bool
}

// NewNeighbour compiles a pod's terms. Those that do not parse are left out, as the API server admits none.
func NewNeighbour(pod *v1.Pod, node *v1.Node) Neighbour {
	repels, _ := fwk.GetAffinityTerms(pod, fwk.GetPodAntiAffinityTerms(pod.Spec.Affinity))
	return Neighbour{Pod: pod, Node: node, Repels: repels}
}

// lasts is false of a pod that is on its way out, or that runs to an end. A member waits for such a pod to go.
func (n *Neighbour) lasts() bool {
	owner := metav1.GetControllerOfNoCopy(n.Pod)
	isJobs := owner != nil && owner.Kind == "Job"
	return n.Pod.DeletionTimestamp == nil && !isJobs
}

// Neighbourhood is the pods around a member.
type Neighbourhood struct {
	// All yields every pod that has a node. Repelling yields at least those of them that have required anti-affinity.
	All, Repelling iter.Seq[Neighbour]
	// NamespaceLabels returns the labels of a namespace.
	NamespaceLabels func(name string) labels.Set
}

// place is a value of a topology key.
type place struct{ key, value string }

// Company says where a pod may be, among its neighbours.
type Company struct {
	barred, attracting sets.Set[place]
	// keys are those of the pod's affinity terms, and barredKeys those of the barred places.
	keys, barredKeys sets.Set[string]
	// First is true if the pod's affinity is to pods like itself, of which there is none yet. It may then go wherever the
	// keys are, and decides where the others must.
	First bool
}

// CompanyOf reads the required rules between a pod and its neighbours. siblings are further ones, which last unless planned.
func (n Neighbourhood) CompanyOf(pod *v1.Pod, siblings []Neighbour) *Company {
	c := &Company{barred: sets.New[place](), attracting: sets.New[place](), keys: sets.New[string](), barredKeys: sets.New[string]()}
	repels := NewNeighbour(pod, nil).Repels
	attracts, _ := fwk.GetAffinityTerms(pod, fwk.GetPodAffinityTerms(pod.Spec.Affinity))
	ownNamespace := n.NamespaceLabels(pod.Namespace)
	isAttractive := func(other *v1.Pod) bool {
		return len(attracts) > 0 && !slices.ContainsFunc(attracts, func(term fwk.AffinityTerm) bool { return !n.matches(&term, other) })
	}
	for _, term := range attracts {
		c.keys.Insert(term.TopologyKey)
	}

	meet := func(other Neighbour, lasts bool) {
		if isAttractive(other.Pod) {
			for key := range c.keys {
				insertPlace(c.attracting, key, other.Node)
			}
		}
		if !lasts {
			return
		}
		for i := range repels {
			if n.matches(&repels[i], other.Pod) {
				c.bar(repels[i].TopologyKey, other.Node)
			}
		}
		for i := range other.Repels {
			if other.Repels[i].Matches(pod, ownNamespace) {
				c.bar(other.Repels[i].TopologyKey, other.Node)
			}
		}
	}
	others := n.Repelling
	if len(repels)+len(attracts) > 0 {
		others = n.All
	}
	for other := range others {
		meet(other, other.lasts())
	}
	for _, sibling := range siblings {
		meet(sibling, !sibling.planned)
		if !sibling.planned && sharesHostPort(pod, sibling.Pod) {
			c.bar(v1.LabelHostname, sibling.Node)
		}
	}
	c.First = c.attracting.Len() == 0 && isAttractive(pod)
	return c
}

// matches looks up a namespace's labels only for a term that selects by them.
func (n Neighbourhood) matches(term *fwk.AffinityTerm, pod *v1.Pod) bool {
	if _, selectsAny := term.NamespaceSelector.Requirements(); !selectsAny {
		return term.Matches(pod, nil)
	}
	return term.Matches(pod, n.NamespaceLabels(pod.Namespace))
}

func (c *Company) bar(key string, node *v1.Node) {
	c.barredKeys.Insert(key)
	insertPlace(c.barred, key, node)
}

func insertPlace(places sets.Set[place], key string, node *v1.Node) {
	if value, labelled := node.Labels[key]; labelled {
		places.Insert(place{key: key, value: value})
	}
}

// Narrow returns those of the nodes that the pod's company allows.
func (c *Company) Narrow(fleet *topology.Fleet, nodes *topology.NodeSet) *topology.NodeSet {
	if c.barred.Len() == 0 && c.keys.Len() == 0 {
		return nodes
	}
	return fleet.Intern(nodes.Where(func(node int) bool { return c.allows(fleet.Node(node)) }))
}

func (c *Company) allows(node *v1.Node) bool {
	for key := range c.barredKeys {
		if value, labelled := node.Labels[key]; labelled && c.barred.Has(place{key: key, value: value}) {
			return false
		}
	}
	for key := range c.keys {
		value, labelled := node.Labels[key]
		isNear := c.First || c.attracting.Has(place{key: key, value: value})
		if !labelled || !isNear {
			return false
		}
	}
	return true
}

// Cells divides nodes by the keys of the pod's affinity, in the order of their first nodes. If the pod is First, all the pods
// like it will be in one cell.
func (c *Company) Cells(fleet *topology.Fleet, nodes *topology.NodeSet) []*topology.NodeSet {
	keys := sets.List(c.keys)
	position := map[string]int{}
	var members [][]int
	for node := range nodes.All() {
		values := make([]string, len(keys))
		for i, key := range keys {
			values[i] = fleet.Node(node).Labels[key]
		}
		name := strings.Join(values, "/")
		if _, known := position[name]; !known {
			position[name] = len(members)
			members = append(members, nil)
		}
		members[position[name]] = append(members[position[name]], node)
	}
	cells := make([]*topology.NodeSet, len(members))
	for i := range members {
		cells[i] = topology.SetOf(members[i]...)
	}
	return cells
}

// sharesHostPort reports whether two pods can never share a node, because they listen on the same port of it.
func sharesHostPort(a, b *v1.Pod) bool {
	taken := fwk.HostPortInfo{}
	for port := range hostPorts(a) {
		taken.Add(port.HostIP, string(port.Protocol), port.HostPort)
	}
	for port := range hostPorts(b) {
		if taken.CheckConflict(port.HostIP, string(port.Protocol), port.HostPort) {
			return true
		}
	}
	return false
}

func hostPorts(pod *v1.Pod) iter.Seq[v1.ContainerPort] {
	return func(yield func(v1.ContainerPort) bool) {
		for i := range pod.Spec.Containers {
			for _, port := range pod.Spec.Containers[i].Ports {
				if port.HostPort > 0 && !yield(port) {
					return
				}
			}
		}
	}
}
