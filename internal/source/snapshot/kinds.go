package snapshot

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The keys of [Snapshot.Missing]. That of an operator's resource, or of another kind of StatefulSet, is its "plural.group".
const (
	Nodes             = "nodes"
	Pods              = "pods"
	Claims            = "persistentvolumeclaims"
	Volumes           = "persistentvolumes"
	StatefulSets      = "statefulsets"
	Classes           = "storageclasses"
	Drivers           = "csidrivers"
	CSINodes          = "csinodes"
	Capacities        = "csistoragecapacities"
	Policies          = "placementpolicies"
	Moves             = "membermoves"
	PodGroups         = "podgroups"
	Namespaces        = "namespaces"
	PriorityClasses   = "priorityclasses"
	DisruptionBudgets = "poddisruptionbudgets"
	Leases            = "leases"
	Quotas            = "resourcequotas"
	LimitRanges       = "limitranges"
	RuntimeClasses    = "runtimeclasses"
)

// kind is one resource that a snapshot holds.
type kind struct {
	// name is the kind, as an object states it.
	name       string
	resource   schema.GroupVersionResource
	namespaced bool
	// keep adds an object, typed or not, to the kind's field. It is nil for the kinds of Others.
	keep func(*Snapshot, any) error
	// admits is true if it matters only to pods and claims that are still to be made. See [Request.MakesPods].
	admits bool
}

// kinds are read from every cluster, in this order. The operators' resources come after them, from the recognisers.
var kinds = []kind{
	{
		name:     "Node",
		resource: v1.SchemeGroupVersion.WithResource(Nodes),
		keep:     into(func(s *Snapshot) *[]*v1.Node { return &s.Nodes }),
	},
	{
		name:       "Pod",
		resource:   v1.SchemeGroupVersion.WithResource(Pods),
		namespaced: true,
		keep:       into(func(s *Snapshot) *[]*v1.Pod { return &s.Pods }),
	},
	{
		name:       "PersistentVolumeClaim",
		resource:   v1.SchemeGroupVersion.WithResource(Claims),
		namespaced: true,
		keep:       into(func(s *Snapshot) *[]*v1.PersistentVolumeClaim { return &s.Claims }),
	},
	{
		name:     "PersistentVolume",
		resource: v1.SchemeGroupVersion.WithResource(Volumes),
		keep:     into(func(s *Snapshot) *[]*v1.PersistentVolume { return &s.Volumes }),
	},
	{
		name:       "StatefulSet",
		resource:   appsv1.SchemeGroupVersion.WithResource(StatefulSets),
		namespaced: true,
		keep:       into(func(s *Snapshot) *[]*appsv1.StatefulSet { return &s.StatefulSets }),
	},
	{
		name:     "StorageClass",
		resource: storagev1.SchemeGroupVersion.WithResource(Classes),
		keep:     into(func(s *Snapshot) *[]*storagev1.StorageClass { return &s.Classes }),
	},
	{
		name:     "CSIDriver",
		resource: storagev1.SchemeGroupVersion.WithResource(Drivers),
		keep:     into(func(s *Snapshot) *[]*storagev1.CSIDriver { return &s.Drivers }),
	},
	{
		name:     "CSINode",
		resource: storagev1.SchemeGroupVersion.WithResource(CSINodes),
		keep:     into(func(s *Snapshot) *[]*storagev1.CSINode { return &s.CSINodes }),
	},
	{
		name:       "CSIStorageCapacity",
		resource:   storagev1.SchemeGroupVersion.WithResource(Capacities),
		namespaced: true,
		keep:       into(func(s *Snapshot) *[]*storagev1.CSIStorageCapacity { return &s.Capacities }),
	},
	{
		name:       "PlacementPolicy",
		resource:   berth.GroupVersion.WithResource(Policies),
		namespaced: true,
		keep:       into(func(s *Snapshot) *[]*berth.PlacementPolicy { return &s.Policies }),
	},
	{
		name:       "MemberMove",
		resource:   berth.GroupVersion.WithResource(Moves),
		namespaced: true,
	},
	{
		name:       "PodGroup",
		resource:   coscheduling.SchemeGroupVersion.WithResource(PodGroups),
		namespaced: true,
	},
	{
		name:     "Namespace",
		resource: v1.SchemeGroupVersion.WithResource(Namespaces),
	},
	{
		name:     "PriorityClass",
		resource: schedulingv1.SchemeGroupVersion.WithResource(PriorityClasses),
	},
	{
		name:       "PodDisruptionBudget",
		resource:   policyv1.SchemeGroupVersion.WithResource(DisruptionBudgets),
		namespaced: true,
	},
	{
		name:       "Lease",
		resource:   coordinationv1.SchemeGroupVersion.WithResource(Leases),
		namespaced: true,
	},
	{
		name:       "ResourceQuota",
		resource:   v1.SchemeGroupVersion.WithResource(Quotas),
		namespaced: true,
		admits:     true,
	},
	{
		name:       "LimitRange",
		resource:   v1.SchemeGroupVersion.WithResource(LimitRanges),
		namespaced: true,
		admits:     true,
	},
	{
		name:     "RuntimeClass",
		resource: nodev1.SchemeGroupVersion.WithResource(RuntimeClasses),
		admits:   true,
	},
}

// isNamespaced reports whether the named kind is in the table, and has a namespace.
func isNamespaced(name string) bool {
	return slices.ContainsFunc(kinds, func(k kind) bool { return k.name == name && k.namespaced })
}

// into returns the keep function that appends to a field of the snapshot.
func into[T any](field func(*Snapshot) *[]*T) func(*Snapshot, any) error {
	return func(s *Snapshot, object any) error {
		typed, err := asTyped[T](object)
		if err != nil {
			return err
		}
		list := field(s)
		*list = append(*list, typed)
		return nil
	}
}

// asTyped takes a *T, as a cluster gives for a built-in kind, or an unstructured object.
func asTyped[T any](object any) (*T, error) {
	if typed, ok := object.(*T); ok {
		return typed, nil
	}
	return Typed[T](object.(*unstructured.Unstructured))
}

// Typed converts an object. It goes by way of JSON, whose errors name the field, as those of the converter do not.
func Typed[T any](object *unstructured.Unstructured) (*T, error) {
	encoded, err := json.Marshal(object.Object)
	if err != nil {
		return nil, err
	}
	typed := new(T)
	err = json.Unmarshal(encoded, typed)
	return typed, err
}
