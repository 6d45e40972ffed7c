package noderequest

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/prospect"
)

const (
	// databaseLabel is the same on all of a database's stand-ins, and spreadLabel on those that must be in different domains.
	databaseLabel = "berth.dev/stand-in-of"
	spreadLabel   = "berth.dev/stand-in-spread"

	// memberKey tells people whom a stand-in is for, and domainKey has its domain, if it is held to one.
	memberKey = "berth.dev/stands-in-for"
	domainKey = "berth.dev/domain"
	// basisKey has a digest of all that the stand-in was made from, but for the list of nodes.
	basisKey = "berth.dev/basis"

	// moreDomainsThanAny makes a spread with maxSkew 1 mean "at most one in each domain", whichever domains have nodes so far.
	// An anti-affinity would say the same, but Karpenter then buys only one node a round.
	moreDomainsThanAny = 1000
)

// standIn is one that there should be.
type standIn struct {
	need
	database   group.Key
	autoscaler prospect.Autoscaler
	// since is when its database's attempt began. The nodes that were ready by then have refused it.
	since time.Time
	// spreadKey, if set, is a level. The stand-in is held to domain or, without one, to a domain that has no other.
	spreadKey, domain string

	// pod is the one in the cluster. It is nil until that is known to be up to date.
	pod *v1.Pod
	// isRefused is true if the API server will not have it.
	isRefused bool
}

func (r *Reconciler) newStandIn(db *database, n need) *standIn {
	return &standIn{need: n, database: db.key, autoscaler: r.Autoscaler.Serving(n.model), since: db.attemptBegan()}
}

func (s *standIn) name() string { return standInName(s.database, s.Member) }

// selector returns what the member's volumes and its caps ask of the node.
func (s *standIn) selector() demand.Selector {
	selectors := slices.Clone(s.Requires)
	if s.domain != "" {
		selectors = append(selectors, demand.Selector{{demand.In(s.spreadKey, s.domain)}})
	}
	return demand.AllOf(selectors...)
}

// takenHosts returns the names of the nodes that are no use to the member, however new they are.
func (s *standIn) takenHosts() []string {
	hosts := slices.Concat(s.request.Taken, s.request.Planned)
	if left := s.hostLeft(); left != "" {
		hosts = append(hosts, left)
	}
	return hosts
}

// basis changes when the stand-in must be made again. Nodes that come and go do not change it: one that is newer than the
// attempt is the very one that the stand-in should fit.
func (r *Reconciler) basis(s *standIn) string {
	encoded, _ := json.Marshal([]any{r.podFor(s, nil), s.autoscaler, s.Avoid, s.takenHosts()}) // They always encode.
	return digest(string(encoded))
}

// newPod returns the pod to create. It costs a pass over the nodes.
func (r *Reconciler) newPod(s *standIn) *v1.Pod {
	pod := r.podFor(s, r.refusingHosts(s))
	pod.Annotations[basisKey] = r.basis(s)
	return pod
}

// podFor returns a pod with the size and the constraints of the member's, and no volumes. It fits none of the hosts.
func (r *Reconciler) podFor(s *standIn, hosts []string) *v1.Pod {
	requests := resourcehelper.PodRequests(s.model, resourcehelper.PodResourcesOptions{})
	pod := r.InertPod(controller.StandIn, s.name(), requests, s.model.Spec.PriorityClassName)
	pod.Annotations = map[string]string{memberKey: s.database.Namespace + "/" + s.Member}
	pod.Spec.Tolerations = s.model.Spec.Tolerations
	pod.Spec.NodeSelector = s.model.Spec.NodeSelector

	siblings := digest(s.database.String())
	pod.Labels[databaseLabel] = siblings
	pod.Spec.Affinity = &v1.Affinity{
		NodeAffinity: r.nodeAffinityFor(s, hosts),
		PodAntiAffinity: &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{{
			TopologyKey:   v1.LabelHostname,
			LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{databaseLabel: siblings}},
		}}},
	}

	switch {
	case s.domain != "":
		pod.Annotations[domainKey] = s.domain
	case s.spreadKey != "":
		pod.Labels[spreadLabel] = siblings
		pod.Spec.TopologySpreadConstraints = []v1.TopologySpreadConstraint{{
			TopologyKey:       s.spreadKey,
			MaxSkew:           1,
			MinDomains:        new(int32(moreDomainsThanAny)),
			WhenUnsatisfiable: v1.DoNotSchedule,
			LabelSelector:     &metav1.LabelSelector{MatchLabels: map[string]string{spreadLabel: siblings}},
		}}
	}
	return pod
}

// nodeAffinityFor rules out the hosts in the way that the autoscaler heeds. Cluster Autoscaler reads only requirements.
// Karpenter ignores a pod that requires anything of the host name, but holds to a preference for as long as it can.
func (r *Reconciler) nodeAffinityFor(s *standIn, hosts []string) *v1.NodeAffinity {
	required := demand.AllOf(demand.OfAffinity(s.model, r.Groups.Fleet().NamesNode), s.selector())
	var elsewhere demand.Term
	if len(hosts) > 0 {
		elsewhere = demand.Term{demand.NotIn(v1.LabelHostname, hosts...)}
	}
	if s.autoscaler == prospect.ClusterAutoscaler {
		return &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: demand.AllOf(required, demand.Selector{elsewhere}).Affinity()}
	}
	steps := []demand.Term{elsewhere}
	// Karpenter gives up all required terms but the last before any preference, so with several it must have none that can fail.
	if len(required) == 1 {
		steps = append(steps, s.emptierZones(), r.ownPreference(s.model))
	}
	return &v1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution:  required.Affinity(),
		PreferredDuringSchedulingIgnoredDuringExecution: preferencesOf(steps),
	}
}

// preferencesOf returns Karpenter's preferences, from the one that matters most. It heeds only the heaviest, and goes on to the
// next if no node can meet that. So each has all the requirements of the lighter ones.
func preferencesOf(steps []demand.Term) []v1.PreferredSchedulingTerm {
	var preferences []v1.PreferredSchedulingTerm
	var all demand.Term
	weight := int32(0)
	for _, step := range steps {
		weight++
		if len(step) > 0 {
			all = slices.Concat(all, step)
			preferences = append(preferences, v1.PreferredSchedulingTerm{Weight: weight, Preference: v1.NodeSelectorTerm{MatchExpressions: all}})
		}
	}
	return preferences
}

// emptierZones prefers a zone without a sibling, so that a group stays spread while it grows. It is empty if the
// requirements leave no choice in that.
func (s *standIn) emptierZones() demand.Term {
	isAllowed := func(zone string) bool {
		return len(demand.AllOf(s.selector(), demand.Selector{{demand.In(v1.LabelTopologyZone, zone)}})) > 0
	}
	if s.domain != "" || !slices.ContainsFunc(s.Avoid, isAllowed) {
		return nil
	}
	return demand.Term{demand.NotIn(v1.LabelTopologyZone, s.Avoid...)}
}

// ownPreference returns the heaviest of a pod's own, if a new node can meet that.
func (r *Reconciler) ownPreference(pod *v1.Pod) demand.Term {
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || len(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution) == 0 {
		return nil
	}
	byWeight := func(a, b v1.PreferredSchedulingTerm) int { return cmp.Compare(a.Weight, b.Weight) }
	heaviest := slices.MaxFunc(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution, byWeight)
	terms := []v1.NodeSelectorTerm{heaviest.Preference}
	return slices.Concat(demand.ForNewNode(&v1.NodeSelector{NodeSelectorTerms: terms}, r.Groups.Fleet().NamesNode)...)
}
