package advice

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/model/refusal"
)

// relaxation says which of its rules a form of the pod goes without, to show a refusal that those would hide.
type relaxation int

const (
	asItIs relaxation = iota
	// InterPodAffinity checks the pod's affinity, then its anti-affinity, then that of others, and reports only the first
	// that fails.
	withoutAffinity
	withoutEither
	// PodTopologySpread counts no pods on a node that the pod does not select.
	withoutSelector
)

func (r relaxation) of(pod *v1.Pod) *v1.Pod {
	if r == asItIs {
		return pod
	}
	relaxed := *pod
	affinity := ptr.Deref(pod.Spec.Affinity, v1.Affinity{})
	relaxed.Spec.Affinity = &affinity
	switch r {
	case withoutAffinity:
		affinity.PodAffinity = nil
	case withoutEither:
		affinity.PodAffinity = nil
		affinity.PodAntiAffinity = nil
	default:
		affinity.NodeAffinity = nil
		relaxed.Spec.NodeSelector = nil
	}
	return &relaxed
}

// hiddenSpread returns the pod's spread constraints as an obstacle if they would refuse a node once the pod selects it.
func (in *inspector) hiddenSpread(ctx context.Context, info fwk.NodeInfo) []refusal.Obstacle {
	constraints := hardSpread(in.Pod)
	if len(constraints) == 0 {
		return nil
	}
	for _, status := range in.refusals(ctx, withoutSelector, info) {
		if status.Plugin() == names.PodTopologySpread {
			return []refusal.Obstacle{refusal.AgainstSpread(info.Node(), constraints)}
		}
	}
	return nil
}

// refreshSpread has PodTopologySpread find its emptiest domain again. The plugin remembers only the two emptiest, which is
// enough for pods that are added to one node, and not for siblings in several domains. A pod that comes and goes makes it
// look at a domain anew.
func (in *inspector) refreshSpread(ctx context.Context, l *lens, sibling fwk.PodInfo) {
	for _, constraint := range hardSpread(l.pod) {
		seen := sets.New[string]()
		for node := range in.fleet.Len() {
			domain := in.fleet.Node(node).Labels[constraint.TopologyKey]
			if seen.Has(domain) || !in.Exists(node) || len(unselectedBy(l.pod, in.fleet.Node(node))) > 0 {
				continue
			}
			seen.Insert(domain)
			// An error would come again from the filters, which report it.
			_ = in.Handle.RunPreFilterExtensionAddPod(ctx, l.cycleState, l.pod, sibling, in.info(node))
			_ = in.Handle.RunPreFilterExtensionRemovePod(ctx, l.cycleState, l.pod, sibling, in.info(node))
			if seen.Len() == mostSampled {
				break
			}
		}
	}
}

// affinityObstacles finds which of the three checks of InterPodAffinity fail on a node. status is that of the first.
func (in *inspector) affinityObstacles(ctx context.Context, info fwk.NodeInfo, status *fwk.Status) []refusal.Obstacle {
	var obstacles []refusal.Obstacle
	statuses := []*fwk.Status{status}
	failed := func(reason string) bool {
		return slices.ContainsFunc(statuses, func(s *fwk.Status) bool { return slices.Contains(s.Reasons(), reason) })
	}
	affinity := in.Pod.Spec.Affinity
	if failed(interpodaffinity.ErrReasonAffinityRulesNotMatch) {
		obstacles = append(obstacles, refusal.AgainstOwnRule(refusal.FieldPodAffinity, fwk.GetPodAffinityTerms(affinity)))
		statuses = in.refusals(ctx, withoutAffinity, info)
	}
	if failed(interpodaffinity.ErrReasonAntiAffinityRulesNotMatch) {
		obstacles = append(obstacles, refusal.AgainstOwnRule(refusal.FieldPodAntiAffinity, fwk.GetPodAntiAffinityTerms(affinity)))
		statuses = in.refusals(ctx, withoutEither, info)
	}
	if failed(interpodaffinity.ErrReasonExistingAntiAffinityRulesNotMatch) {
		for _, r := range in.allRepellers() {
			if value, has := info.Node().Labels[r.key]; has && value == r.value {
				obstacles = append(obstacles, refusal.Repelled(r.pod, r.key))
			}
		}
	}
	return obstacles
}

// repeller is a pod whose required anti-affinity keeps the advised one from the nodes with a label.
type repeller struct {
	// pod is empty for one of another namespace.
	pod        string
	key, value string
}

func (a *Advisor) allRepellers() []repeller {
	if a.repellers != nil {
		return a.repellers
	}
	a.repellers = []repeller{}
	namespaces := a.Handle.SharedInformerFactory().Core().V1().Namespaces().Lister()
	namespaceLabels := interpodaffinity.GetNamespaceLabelsSnapshot(klog.Logger{}, a.Pod.Namespace, namespaces)
	nodes, _ := a.Handle.SnapshotSharedLister().NodeInfos().HavePodsWithRequiredAntiAffinityList() // A snapshot does not fail.
	for _, info := range nodes {
		for _, other := range info.GetPodsWithRequiredAntiAffinity() {
			for _, t := range other.GetRequiredAntiAffinityTerms() {
				value, has := info.Node().Labels[t.TopologyKey]
				if has && t.Matches(a.Pod, namespaceLabels) {
					a.repellers = append(a.repellers, repeller{pod: a.nameIfOwn(other.GetPod()), key: t.TopologyKey, value: value})
				}
			}
		}
	}
	slices.SortFunc(a.repellers, func(a, b repeller) int { return cmp.Or(cmp.Compare(a.pod, b.pod), cmp.Compare(a.key, b.key)) })
	return a.repellers
}

func (a *Advisor) nameIfOwn(pod *v1.Pod) string {
	if pod.Namespace != a.Pod.Namespace {
		return ""
	}
	return pod.Name
}

func hardSpread(pod *v1.Pod) []v1.TopologySpreadConstraint {
	return slices.DeleteFunc(slices.Clone(pod.Spec.TopologySpreadConstraints), func(c v1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable != v1.DoNotSchedule
	})
}

// mindsOtherPods reports whether the pod has a hard rule by which one domain may do and another not.
func mindsOtherPods(pod *v1.Pod) bool {
	terms := slices.Concat(fwk.GetPodAffinityTerms(pod.Spec.Affinity), fwk.GetPodAntiAffinityTerms(pod.Spec.Affinity))
	return slices.ContainsFunc(terms, func(t v1.PodAffinityTerm) bool { return t.TopologyKey != v1.LabelHostname }) ||
		slices.ContainsFunc(hardSpread(pod), func(c v1.TopologySpreadConstraint) bool { return c.TopologyKey != v1.LabelHostname })
}

// needsCompany reports whether the pod's required podAffinity asks for a pod that a new node cannot have near it. That is
// any, if the node is in a domain that has none yet.
func needsCompany(pod *v1.Pod, inEmptyDomain bool) bool {
	return slices.ContainsFunc(fwk.GetPodAffinityTerms(pod.Spec.Affinity), func(t v1.PodAffinityTerm) bool {
		return inEmptyDomain || t.TopologyKey == v1.LabelHostname
	})
}
