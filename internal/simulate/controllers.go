package simulate

import (
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/component-helpers/storage/volume"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/group"
	"berth.dev/berth/internal/storage"
)

// controller stands in for the controller of one StatefulSet. It creates pods and claims, and updates none.
type controller struct {
	set *appsv1.StatefulSet
	// next is the first ordinal that it has not dealt with, and end the first that it does not want.
	next, end int
}

// Ordinals returns the range of ordinals that a StatefulSet wants.
func Ordinals(set *appsv1.StatefulSet) (first, end int) {
	if set.Spec.Ordinals != nil {
		first = int(set.Spec.Ordinals.Start)
	}
	return first, first + int(ptr.Deref(set.Spec.Replicas, 1))
}

// PodName returns the name of a StatefulSet's pod.
func PodName(set *appsv1.StatefulSet, ordinal int) string {
	return set.Name + "-" + strconv.Itoa(ordinal)
}

func newController(set *appsv1.StatefulSet) *controller {
	first, end := Ordinals(set)
	// The scheduler refuses every member of a larger group, and needs no more pods than these to say so.
	return &controller{set, first, min(end, first+group.MaxMembers+1)}
}

// advance creates the pods that a set may have now: all of them, or under OrderedReady the one after those that run.
func (s *Simulation) advance(c *controller) {
	for ; c.next < c.end; c.next++ {
		pod := s.Cluster.Index.Pod(c.set.Namespace, PodName(c.set, c.next))
		if pod == nil {
			pod = s.createPod(c.set, c.next)
			s.enqueue(pod, c.set.CreationTimestamp.Time)
		}
		if c.set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement && !s.becomesReady(pod) {
			return
		}
	}
}

// becomesReady supposes that a pod with a node starts, unless it has failed to for longer than its siblings' seats last.
func (s *Simulation) becomesReady(pod *v1.Pod) bool {
	if pod.Spec.NodeName == "" {
		return s.placed[pod.UID] != nil
	}
	_, ready := podutil.GetPodCondition(&pod.Status, v1.PodReady)
	return ready == nil || ready.Status == v1.ConditionTrue || time.Since(ready.LastTransitionTime.Time) < s.seatTimeout
}

func (s *Simulation) createPod(set *appsv1.StatefulSet, ordinal int) *v1.Pod {
	template := set.Spec.Template.DeepCopy()
	pod := &v1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name = set.Namespace, PodName(set, ordinal)
	pod.Labels = labels.Merge(pod.Labels, labels.Set{
		appsv1.StatefulSetPodNameLabel: pod.Name, appsv1.PodIndexLabel: strconv.Itoa(ordinal),
	})
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))}
	for i := range set.Spec.VolumeClaimTemplates {
		claim := set.Spec.VolumeClaimTemplates[i].DeepCopy()
		name := claim.Name
		claim.Namespace, claim.Name = set.Namespace, name+"-"+pod.Name
		if set.Spec.Selector != nil {
			claim.Labels = labels.Merge(claim.Labels, set.Spec.Selector.MatchLabels)
		}
		s.createClaim(claim)
		pod.Spec.Volumes = append(slices.DeleteFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return v.Name == name }), v1.Volume{
			Name:         name,
			VolumeSource: v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}},
		})
	}
	s.admission.admit(pod)
	utilruntime.Must(s.Cluster.Index.Pods.Add(pod)) // A store in memory does not fail.
	return pod
}

// createEphemeralClaims stands in for the controller of generic ephemeral volumes.
func (s *Simulation) createEphemeralClaims(pod *v1.Pod) {
	for i := range pod.Spec.Volumes {
		if v := &pod.Spec.Volumes[i]; v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil {
			template := v.Ephemeral.VolumeClaimTemplate.DeepCopy()
			claim := &v1.PersistentVolumeClaim{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
			claim.Namespace, claim.Name = pod.Namespace, ephemeral.VolumeClaimName(pod, v)
			claim.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(pod, v1.SchemeGroupVersion.WithKind("Pod"))}
			s.createClaim(claim)
		}
	}
}

// createClaim adds a claim, unless one of its name exists.
func (s *Simulation) createClaim(claim *v1.PersistentVolumeClaim) {
	if s.Cluster.Index.Claim(claim.Namespace, claim.Name) == nil {
		s.admission.admit(claim)
		s.storeClaim(claim)
	}
}

// storeClaim gives a new claim the default class and, where that does not wait for the scheduler, its volume. Where the
// driver would put that volume is not known, so it can be reached from every node.
func (s *Simulation) storeClaim(claim *v1.PersistentVolumeClaim) {
	if class := s.Cluster.DefaultClass(); class != nil && !volume.PersistentVolumeClaimHasClass(claim) {
		claim.Spec.StorageClassName = &class.Name
	}
	class := s.Cluster.Class(volume.GetPersistentVolumeClaimClass(claim))
	if claim.Spec.VolumeName == "" && class != nil && !storage.Delayed(class) {
		pv := &v1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pvc-" + string(claim.UID)}}
		s.admission.admit(pv)
		utilruntime.Must(s.Cluster.Index.Volumes.Add(pv))
		claim.Spec.VolumeName = pv.Name
	}
	if s.Cluster.Volume(claim.Spec.VolumeName) != nil {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnBindCompleted, "yes")
		claim.Status.Phase = v1.ClaimBound
	}
	utilruntime.Must(s.Cluster.Index.Claims.Add(claim))
}
