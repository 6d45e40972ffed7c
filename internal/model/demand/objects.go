package demand

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/prospect"
	"berth.dev/berth/internal/model/topology"
)

// zoneSeparator is between the zones in the label of a regional disk.
const zoneSeparator = "__"

// OfPod returns what a pod's node selector and required node affinity ask of a new node.
func OfPod(pod *v1.Pod, namesNode func(key string) bool) Selector {
	var labels Term
	for _, key := range slices.Sorted(maps.Keys(pod.Spec.NodeSelector)) {
		if namesNode(key) {
			return nil
		}
		labels = append(labels, In(key, pod.Spec.NodeSelector[key]))
	}
	return AllOf(Selector{labels}, OfAffinity(pod, namesNode))
}

// OfAffinity is [OfPod] without the node selector.
func OfAffinity(pod *v1.Pod, namesNode func(key string) bool) Selector {
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil {
		return Anywhere()
	}
	return ForNewNode(affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, namesNode)
}

// OfClass returns what the allowedTopologies of a class, which may be nil, ask of a new node.
func OfClass(class *storagev1.StorageClass, namesNode func(key string) bool) Selector {
	if class == nil || len(class.AllowedTopologies) == 0 {
		return Anywhere()
	}
	affinity := &v1.NodeSelector{}
	for _, allowed := range class.AllowedTopologies {
		var term v1.NodeSelectorTerm
		for _, expression := range allowed.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, In(expression.Key, expression.Values...))
		}
		affinity.NodeSelectorTerms = append(affinity.NodeSelectorTerms, term)
	}
	return ForNewNode(affinity, namesNode)
}

// OfVolume returns what a new node needs in order to reach a volume. It has no terms for a local one.
func OfVolume(pv *v1.PersistentVolume, namesNode func(key string) bool) Selector {
	affinity := topology.RequiredAffinity(pv)
	zones := cmp.Or(pv.Labels[v1.LabelTopologyZone], pv.Labels[v1.LabelFailureDomainBetaZone])
	if affinity == nil && zones != "" {
		return Selector{{In(v1.LabelTopologyZone, strings.Split(zones, zoneSeparator)...)}}
	}
	return ForNewNode(affinity, namesNode)
}

// DomainOf returns the value of a level's label where a member is, or "" if it has no place. A volume tells its zone even
// while that has no node. The two functions look an object up by its name, and return nil if there is none.
func DomainOf(member *group.Member, key string, node func(string) *v1.Node, volume func(string) *v1.PersistentVolume) string {
	name := cmp.Or(member.Node, member.Pin.Node)
	if member.Pod != nil && IsUnderWay(member.Pod) {
		name = cmp.Or(name, member.Pod.Status.NominatedNodeName)
	}
	if at := node(name); at != nil {
		return at.Labels[key]
	}
	if key != v1.LabelTopologyZone || !member.Pin.Pinned() {
		return ""
	}
	pv := volume(member.Pin.Claim.Spec.VolumeName)
	if pv == nil {
		return ""
	}
	return prospect.ZoneOf(pv)
}

// CountPlaced returns how many of a database's members have a node, or are on their way to one.
func CountPlaced(db *group.Database) int {
	count := 0
	for _, member := range db.Members {
		// The scheduler does not see the pods that have ended, so nobody may count them.
		hasPod := member.Pod != nil && !podutil.IsPodTerminal(member.Pod)
		if hasPod && (member.Node != "" || IsUnderWay(member.Pod)) {
			count++
		}
	}
	return count
}
