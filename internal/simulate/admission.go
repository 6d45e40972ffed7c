package simulate

import (
	"fmt"
	"iter"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/klog/v2"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	appsdefaults "k8s.io/kubernetes/pkg/apis/apps/v1"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"
	schedulingdefaults "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	storagedefaults "k8s.io/kubernetes/pkg/apis/storage/v1"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// object is any API object.
type object interface {
	runtime.Object
	metav1.Object
}

// admission does to a new object what the API server would: it gives it an identity, defaults and a priority.
type admission struct {
	// priorities are the PriorityClasses by name, and the global default under "".
	priorities map[string]*schedulingv1.PriorityClass
	// last is the creation time of the newest object. New objects are in strict order, after all of the cluster's.
	last time.Time
	// admitted are the objects that exist only in the simulation.
	admitted sets.Set[types.UID]
}

func newAdmission(objects *snapshot.Snapshot) admission {
	priorities := map[string]*schedulingv1.PriorityClass{}
	for _, class := range schedulingdefaults.SystemPriorityClasses() {
		priorities[class.Name] = class
	}
	for _, class := range allTyped[schedulingv1.PriorityClass](priorityClasses(objects)) {
		priorities[class.Name] = class
		if class.GlobalDefault {
			priorities[""] = class
		}
	}
	return admission{
		priorities: priorities,
		last:       time.Now(),
		admitted:   sets.New[types.UID](),
	}
}

func priorityClasses(s *snapshot.Snapshot) []*unstructured.Unstructured {
	return s.Of(schedulingv1.Resource(snapshot.PriorityClasses))
}

// lacksPriorities reports whether the cluster may have PriorityClasses that the snapshot does not. Every cluster has the
// two system classes, so a file with none was saved without them.
func lacksPriorities(s *snapshot.Snapshot) bool {
	isFile := s.Server == nil
	unsaved := isFile && len(priorityClasses(s)) == 0
	return unsaved || s.Lacks(snapshot.PriorityClasses, "")
}

// allTyped converts objects of one kind, and leaves out those that do not fit its type.
func allTyped[T any](objects []*unstructured.Unstructured) []*T {
	var all []*T
	for _, object := range objects {
		typed := new(T)
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed); err == nil {
			all = append(all, typed)
		}
	}
	return all
}

// admit completes a new object in place.
func (a *admission) admit(o object) {
	o.SetUID(uuid.NewUUID())
	o.SetResourceVersion("1")
	a.admitted.Insert(o.GetUID())
	if created := o.GetCreationTimestamp(); created.IsZero() {
		a.last = a.last.Add(time.Microsecond)
		o.SetCreationTimestamp(metav1.NewTime(a.last))
	}
	switch o := o.(type) {
	case *v1.Pod:
		coredefaults.SetObjectDefaults_Pod(o)
		a.setPriority(o)
	case *v1.Node:
		coredefaults.SetObjectDefaults_Node(o)
	case *v1.PersistentVolumeClaim:
		coredefaults.SetObjectDefaults_PersistentVolumeClaim(o)
	case *v1.PersistentVolume:
		coredefaults.SetObjectDefaults_PersistentVolume(o)
		// The volume controller would do this, and the scheduler binds only to a volume that is available.
		if o.Spec.ClaimRef == nil {
			o.Status.Phase = v1.VolumeAvailable
		}
	case *appsv1.StatefulSet:
		appsdefaults.SetObjectDefaults_StatefulSet(o)
	case *storagev1.StorageClass:
		storagedefaults.SetObjectDefaults_StorageClass(o)
	}
}

// setPriority gives a pod that states no priority that of its class, or of the global default.
func (a *admission) setPriority(pod *v1.Pod) {
	class := a.priorities[pod.Spec.PriorityClassName]
	if class == nil || pod.Spec.Priority != nil {
		return
	}
	pod.Spec.Priority = &class.Value
	pod.Spec.PreemptionPolicy = class.PreemptionPolicy
}

// IsNew reports whether an object exists only in the simulation.
func (s *Simulation) IsNew(o metav1.Object) bool { return s.admission.admitted.Has(o.GetUID()) }

// HasPriorityClass reports whether the snapshot has the named PriorityClass.
func (s *Simulation) HasPriorityClass(name string) bool { return s.admission.priorities[name] != nil }

// Rejection is a new pod that the API server or a kubelet would turn away.
type Rejection struct {
	Pod *v1.Pod
	Why string
}

// Rejected returns the rejection of the named pod, or nil.
func (s *Simulation) Rejected(namespace, name string) *Rejection {
	return s.rejected[namespace+"/"+name]
}

// Created reports whether the simulation has made a pod.
func (s *Simulation) Created(pod *v1.Pod) bool { return s.created.Has(pod.UID) }

// create adds a new pod, and reports whether it was let in. One that names its node takes its room there at once.
func (s *Simulation) create(pod *v1.Pod, since time.Time) bool {
	s.admission.admit(pod)
	key := pod.Namespace + "/" + pod.Name
	why := s.serverRejection(pod)
	if why == "" && pod.Spec.NodeName != "" {
		why = s.kubeletRejection(pod)
	}
	if why != "" {
		s.rejected[key] = &Rejection{Pod: pod, Why: why}
		return false
	}

	delete(s.rejected, key)
	s.created.Insert(pod.UID)
	utilruntime.Must(s.Cluster.Pods.Add(pod)) // A store in memory does not fail.
	if pod.Spec.NodeName != "" {
		utilruntime.Must(s.scheduler.Cache.AddPod(klog.Logger{}, pod)) // It fails only for a UID that it has.
	}
	s.enqueue(pod, since)
	return true
}

// serverRejection says why the API server would not create a pod, or returns "". A class that the snapshot may simply lack
// is given the benefit of the doubt.
func (s *Simulation) serverRejection(pod *v1.Pod) string {
	class := pod.Spec.PriorityClassName
	if class == "" || s.HasPriorityClass(class) || lacksPriorities(s.Snapshot) {
		return ""
	}
	return fmt.Sprintf("the API server refuses pod %s, since there is no PriorityClass %s", pod.Name, class)
}

// kubeletRejection says why a pod would not run on the node that it names, or returns "". It creates the pod's ephemeral
// claims, to see whether they get volumes.
func (s *Simulation) kubeletRejection(pod *v1.Pod) string {
	prefix := fmt.Sprintf("pod %s names node %s, ", pod.Name, pod.Spec.NodeName)
	if err := s.scheduler.Cache.UpdateSnapshot(klog.Logger{}, s.nodes); err != nil {
		return prefix + err.Error()
	}
	node, exists := s.NodeInfo(pod.Spec.NodeName).(*framework.NodeInfo)
	if !exists {
		return prefix + "which does not exist"
	}
	if failed := scheduler.AdmissionCheck(pod, node, false); len(failed) > 0 {
		why := failed[0].Reason
		if lack := failed[0].InsufficientResource; lack != nil {
			why = lack.Reason
		}
		return prefix + "whose kubelet refuses it: " + why
	}
	s.createEphemeralClaims(pod)
	claims, complete := s.Cluster.ClaimsOf(pod)
	anyUnbound := slices.ContainsFunc(claims, func(claim *v1.PersistentVolumeClaim) bool { return claim.Spec.VolumeName == "" })
	if !complete || anyUnbound {
		return prefix + "so no scheduler sees it, and one of its claims gets no volume"
	}
	return ""
}

// stored yields the objects that the scheduler's informers would hold. One without a UID is new, and is admitted as a
// copy.
func (a *admission) stored(s *snapshot.Snapshot) iter.Seq[runtime.Object] {
	return func(yield func(runtime.Object) bool) {
		for _, o := range watchedByScheduler(s) {
			if o.GetUID() == "" {
				o = o.DeepCopyObject().(object)
				a.admit(o)
			}
			if !yield(o) {
				return
			}
		}
	}
}

// watchedByScheduler returns a snapshot's objects of the built-in kinds that the scheduler watches. Its informer of pods
// leaves out those that have ended.
func watchedByScheduler(s *snapshot.Snapshot) []object {
	pods := slices.DeleteFunc(slices.Clone(s.Pods), podutil.IsPodTerminal)
	for i, pod := range pods {
		pods[i] = demand.Unhidden(pod)
	}
	drivers := s.Drivers
	if s.Missing[snapshot.Capacities] != "" {
		drivers = nil // No capacity object would mean no room. Without its driver, a class's capacity is unknown.
	}
	namespaces := allTyped[v1.Namespace](s.Of(v1.Resource(snapshot.Namespaces)))
	return slices.Concat(
		asObjects(s.Nodes),
		asObjects(s.StatefulSets),
		asObjects(pods),
		asObjects(s.Claims),
		asObjects(s.Volumes),
		asObjects(s.Classes),
		asObjects(drivers),
		asObjects(s.CSINodes),
		asObjects(s.Capacities),
		asObjects(namespaces),
	)
}

func asObjects[T object](list []T) []object {
	objects := make([]object, len(list))
	for i, o := range list {
		objects[i] = o
	}
	return objects
}

// customResources returns the objects among which are a snapshot's policies, PodGroups and operators' resources.
func customResources(s *snapshot.Snapshot) []*unstructured.Unstructured {
	objects := slices.Clone(s.Others)
	now := time.Now()
	for i, policy := range s.Policies {
		content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(policy) // API types always convert.
		object := &unstructured.Unstructured{Object: content}
		object.SetGroupVersionKind(berth.GroupVersion.WithKind("PlacementPolicy"))
		// Of two policies the older wins, so new ones are dated in order. A timestamp has only whole seconds.
		if policy.CreationTimestamp.IsZero() {
			object.SetCreationTimestamp(metav1.NewTime(now.Add(time.Duration(i+1) * time.Second)))
		}
		objects = append(objects, object)
	}
	return objects
}
