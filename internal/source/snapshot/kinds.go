package snapshot

import (
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The keys of [Snapshot.Missing]. That of an operator's resource is its "plural.group".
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
	PodGroups         = "podgroups"
	Namespaces        = "namespaces"
	PriorityClasses   = "priorityclasses"
	DisruptionBudgets = "poddisruptionbudgets"
	Leases            = "leases"
)

// kind is one resource that a snapshot holds.
type kind struct {
	name       string
	resource   schema.GroupVersionResource
	namespaced bool
	// keep adds an object, typed or not, to the kind's field. It is nil for the kinds of Others.
	keep func(*Snapshot, any) error
}

var (
	core    = v1.SchemeGroupVersion.WithResource
	storage = storagev1.SchemeGroupVersion.WithResource
)

var kinds = []kind{
	{"Node", core(Nodes), false, into(func(s *Snapshot) *[]*v1.Node { return &s.Nodes })},
	{"Pod", core(Pods), true, into(func(s *Snapshot) *[]*v1.Pod { return &s.Pods })},
	{"PersistentVolumeClaim", core(Claims), true, into(func(s *Snapshot) *[]*v1.PersistentVolumeClaim { return &s.Claims })},
	{"PersistentVolume", core(Volumes), false, into(func(s *Snapshot) *[]*v1.PersistentVolume { return &s.Volumes })},
	{"StatefulSet", appsv1.SchemeGroupVersion.WithResource(StatefulSets), true,
		into(func(s *Snapshot) *[]*appsv1.StatefulSet { return &s.StatefulSets })},
	{"StorageClass", storage(Classes), false, into(func(s *Snapshot) *[]*storagev1.StorageClass { return &s.Classes })},
	{"CSIDriver", storage(Drivers), false, into(func(s *Snapshot) *[]*storagev1.CSIDriver { return &s.Drivers })},
	{"CSINode", storage(CSINodes), false, into(func(s *Snapshot) *[]*storagev1.CSINode { return &s.CSINodes })},
	{"CSIStorageCapacity", storage(Capacities), true, into(func(s *Snapshot) *[]*storagev1.CSIStorageCapacity { return &s.Capacities })},
	{"PlacementPolicy", berth.GroupVersion.WithResource(Policies), true,
		into(func(s *Snapshot) *[]*berth.PlacementPolicy { return &s.Policies })},
	{"PodGroup", coscheduling.SchemeGroupVersion.WithResource(PodGroups), true, nil},
	{"Namespace", core(Namespaces), false, nil},
	{"PriorityClass", schedulingv1.SchemeGroupVersion.WithResource(PriorityClasses), false, nil},
	{"PodDisruptionBudget", policyv1.SchemeGroupVersion.WithResource(DisruptionBudgets), true, nil},
	{"Lease", coordinationv1.SchemeGroupVersion.WithResource(Leases), true, nil},
}

func into[T any](field func(*Snapshot) *[]*T) func(*Snapshot, any) error {
	return func(s *Snapshot, object any) (err error) {
		typed, ok := object.(*T)
		if !ok {
			if typed, err = Typed[T](object.(*unstructured.Unstructured)); err != nil {
				return err
			}
		}
		*field(s) = append(*field(s), typed)
		return nil
	}
}

// Typed converts an object. It goes by way of JSON, whose errors name the field, as those of the converter do not.
func Typed[T any](object *unstructured.Unstructured) (*T, error) {
	encoded, err := json.Marshal(object.Object)
	if err != nil {
		return nil, err
	}
	typed := new(T)
	return typed, json.Unmarshal(encoded, typed)
}
