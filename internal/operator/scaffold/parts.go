package scaffold

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// partName is that of each part but the second network policy. In a scaffold's namespace, both names are the scaffold's.
	partName  = berth.ScaffoldPartName
	allowName = partName + "-allow"
)

var (
	networkKind    = networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy")
	quotaKind      = corev1.SchemeGroupVersion.WithKind("ResourceQuota")
	limitRangeKind = corev1.SchemeGroupVersion.WithKind("LimitRange")
	policyKind     = berth.GroupVersion.WithKind("PlacementPolicy")
)

// part is an object in a scaffold's namespace.
type part struct {
	kind     schema.GroupVersionKind
	name     string
	isWanted bool
	// spec points to the object's whole spec. It has the API server's defaults, so that it equals what is stored.
	spec any
}

func (p part) String() string { return p.kind.Kind + " " + p.name }

// chain is parts of which each would do harm without the one before it.
type chain []part

func chainsOf(spec berth.ServiceScaffoldSpec, berthsNamespace string) []chain {
	return []chain{
		{
			// The second alone would cut off the namespaces that the first lists.
			{kind: networkKind, name: allowName, isWanted: spec.Network.IsEnabled(), spec: allowSpec(spec.Network, berthsNamespace)},
			{kind: networkKind, name: partName, isWanted: spec.Network.IsEnabled(), spec: ingressFrom(ownPods())},
		},
		{
			// The quota alone would refuse a container without requests.
			{kind: limitRangeKind, name: partName, isWanted: spec.LimitRange.IsEnabled(), spec: limitRangeSpec(spec.LimitRange)},
			{kind: quotaKind, name: partName, isWanted: spec.Quota.IsEnabled(), spec: quotaSpec(spec.Quota)},
		},
		{
			{kind: policyKind, name: partName, isWanted: spec.Placement.IsEnabled(), spec: policySpec(spec.Placement)},
		},
	}
}

// steps orders a chain so that no part stands without the one before it: first those to keep, then those to remove, last first.
func (c chain) steps() []part {
	var kept, removed []part
	for _, p := range c {
		if p.isWanted {
			kept = append(kept, p)
		} else {
			removed = append(removed, p)
		}
	}
	slices.Reverse(removed)
	return slices.Concat(kept, removed)
}

func ownPods() networkingv1.NetworkPolicyPeer {
	return networkingv1.NetworkPolicyPeer{PodSelector: &metav1.LabelSelector{}}
}

// allowSpec admits the namespace's own pods too. Without the other policy, it would else stop a database's replication.
func allowSpec(network berth.ScaffoldNetwork, berthsNamespace string) *networkingv1.NetworkPolicySpec {
	names := []string{berthsNamespace}
	for _, name := range network.AllowFrom {
		names = append(names, string(name))
	}
	slices.Sort(names)
	isListed := metav1.LabelSelectorRequirement{
		Key:      corev1.LabelMetadataName,
		Operator: metav1.LabelSelectorOpIn,
		Values:   slices.Compact(names),
	}
	listed := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{isListed}}
	return ingressFrom(ownPods(), networkingv1.NetworkPolicyPeer{NamespaceSelector: listed})
}

// ingressFrom selects every pod, which denies all ingress that no policy allows.
func ingressFrom(peers ...networkingv1.NetworkPolicyPeer) *networkingv1.NetworkPolicySpec {
	return &networkingv1.NetworkPolicySpec{
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
		Ingress:     []networkingv1.NetworkPolicyIngressRule{{From: peers}},
	}
}

// quotaSpec bounds no limit by default, since every container would then need one.
func quotaSpec(quota berth.ScaffoldQuota) *corev1.ResourceQuotaSpec {
	hard := corev1.ResourceList{
		corev1.ResourceRequestsCPU:            resource.MustParse("32"),
		corev1.ResourceRequestsMemory:         resource.MustParse("128Gi"),
		corev1.ResourceRequestsStorage:        resource.MustParse("1Ti"),
		corev1.ResourcePersistentVolumeClaims: resource.MustParse("50"),
		corev1.ResourcePods:                   resource.MustParse("100"),
	}
	for name, amount := range quota.Hard {
		hard[corev1.ResourceName(name)] = amount.Quantity
	}
	return &corev1.ResourceQuotaSpec{Hard: hard}
}

func limitRangeSpec(given berth.ScaffoldLimitRange) *corev1.LimitRangeSpec {
	limits := resourcesIn(given.DefaultLimits)
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")}
	for name, limit := range limits {
		if limit.Cmp(requests[name]) < 0 {
			requests[name] = limit
		}
	}
	maps.Copy(requests, resourcesIn(given.DefaultRequests))

	items := []corev1.LimitRangeItem{{Type: corev1.LimitTypeContainer, DefaultRequest: requests, Default: limits}}
	if given.MaxClaim != nil {
		most := corev1.ResourceList{corev1.ResourceStorage: given.MaxClaim.Quantity}
		items = append(items, corev1.LimitRangeItem{Type: corev1.LimitTypePersistentVolumeClaim, Max: most})
	}
	return &corev1.LimitRangeSpec{Limits: items}
}

func resourcesIn(given berth.ContainerResources) corev1.ResourceList {
	list := corev1.ResourceList{}
	if given.CPU != nil {
		list[corev1.ResourceCPU] = given.CPU.Quantity
	}
	if given.Memory != nil {
		list[corev1.ResourceMemory] = given.Memory.Quantity
	}
	return list
}

// policySpec names no level to survive by default, since that would refuse every node of a cluster without zones.
func policySpec(given berth.ScaffoldPlacement) *berth.PlacementPolicySpec {
	placement := given.Placement
	if placement.DisruptionBudget == nil {
		placement.DisruptionBudget = new(true)
	}
	return &berth.PlacementPolicySpec{Placement: placement}
}
