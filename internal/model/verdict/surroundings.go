package verdict

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/topology"
)

// A group is not at risk for want of a layout that the scheduler would never make. So the judge rules out the same nodes as it
// does: those that cannot have the volumes, and those that required rules between pods forbid. It reads only the pods of the
// group's own namespace, since it may not be able to see others.

// narrow returns the eligible nodes of each member, less those that cannot serve it.
func (j *Judge) narrow(known *evidence) []*topology.NodeSet {
	if j.blind() {
		return known.eligible
	}
	neighbours := j.neighboursIn(known.db.Key.Namespace)
	narrowed := slices.Clone(known.eligible)
	for i, member := range known.db.Members {
		isOwn := func(n problem.Neighbour) bool { return member.Pod != nil && n.Pod.Name == member.Pod.Name }
		others := func(all []problem.Neighbour) func(func(problem.Neighbour) bool) {
			return func(yield func(problem.Neighbour) bool) {
				for _, n := range all {
					if !isOwn(n) && !yield(n) {
						return
					}
				}
			}
		}
		surroundings := problem.Surroundings{
			Neighbourhood: problem.Neighbourhood{
				All:             others(neighbours.all),
				Repelling:       others(neighbours.repelling),
				NamespaceLabels: func(name string) labels.Set { return labels.Set{v1.LabelMetadataName: name} },
			},
			Classes:  j.Cluster,
			Unserved: j.unserved,
		}
		if nodes := surroundings.Narrow(j.Fleet, withNewVolumes(known.models[i]), nil, known.eligible[i]); nodes.Len() > 0 {
			narrowed[i] = nodes
		}
	}
	return narrowed
}

// neighbours are the pods of one namespace that have nodes.
type neighbours struct {
	namespace      string
	all, repelling []problem.Neighbour
}

// neighboursIn remembers the latest namespace, since databases are judged in order.
func (j *Judge) neighboursIn(namespace string) *neighbours {
	if j.neighbours != nil && j.neighbours.namespace == namespace {
		return j.neighbours
	}
	j.neighbours = &neighbours{namespace: namespace}
	for _, pod := range j.Index.PodsIn(namespace) {
		node, placed := j.Fleet.Index(pod.Spec.NodeName)
		if !placed || group.Finished(pod) {
			continue
		}
		neighbour := problem.NewNeighbour(pod, j.Fleet.Node(node))
		j.neighbours.all = append(j.neighbours.all, neighbour)
		if len(neighbour.Repels) > 0 {
			j.neighbours.repelling = append(j.neighbours.repelling, neighbour)
		}
	}
	return j.neighbours
}

func (j *Judge) unserved(class *storagev1.StorageClass) *topology.NodeSet {
	if j.Unserved == nil {
		return nil
	}
	if _, known := j.unservedByClass[class.Name]; !known {
		if j.unservedByClass == nil {
			j.unservedByClass = map[string]*topology.NodeSet{}
		}
		j.unservedByClass[class.Name] = j.Unserved(class)
	}
	return j.unservedByClass[class.Name]
}
