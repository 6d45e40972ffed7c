package simulate

import (
	"cmp"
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

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/source/snapshot"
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
		exists := pod != nil
		if !exists {
			pod = s.newPod(c.set, c.next)
			exists = s.create(pod, c.set.CreationTimestamp.Time)
		}
		if c.set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement && (!exists || !s.becomesReady(pod)) {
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

// newPod returns a set's pod, and creates its claims.
func (s *Simulation) newPod(set *appsv1.StatefulSet, ordinal int) *v1.Pod {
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

// storeClaim gives a new claim the default class, and any claim that does not wait for the scheduler its volume.
func (s *Simulation) storeClaim(claim *v1.PersistentVolumeClaim) {
	if class := s.Cluster.DefaultClass(); class != nil && s.IsNew(claim) && !volume.PersistentVolumeClaimHasClass(claim) {
		claim.Spec.StorageClassName = &class.Name
	}
	pv := s.Cluster.Volume(claim.Spec.VolumeName)
	if claim.Spec.VolumeName == "" {
		pv = s.volumeFor(claim)
	}
	if pv != nil {
		pv = pv.DeepCopy()
		pv.Spec.ClaimRef = cmp.Or(pv.Spec.ClaimRef, &v1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID})
		pv.Status.Phase, claim.Status.Phase, claim.Spec.VolumeName = v1.VolumeBound, v1.ClaimBound, pv.Name
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnBindCompleted, "yes")
		utilruntime.Must(s.Cluster.Index.Volumes.Add(pv)) // A store in memory does not fail.
	}
	utilruntime.Must(s.Cluster.Index.Claims.Add(claim))
}

// volumeFor returns the volume that a claim gets without the scheduler, or nil: a free one, or else one from its class's
// driver. Where the driver would put that is not known, so it can be reached from every node.
func (s *Simulation) volumeFor(claim *v1.PersistentVolumeClaim) *v1.PersistentVolume {
	name := volume.GetPersistentVolumeClaimClass(claim)
	class := s.Cluster.Class(name)
	if storage.Delayed(class) || class == nil && name != "" && s.Objects.Lacks(snapshot.Classes, "") {
		return nil
	}
	var free []*v1.PersistentVolume
	for _, obj := range s.Cluster.Index.Volumes.List() {
		if pv := obj.(*v1.PersistentVolume); pv.Status.Phase != v1.VolumeBound && volume.CheckAccessModes(claim, pv) {
			free = append(free, pv)
		}
	}
	slices.SortFunc(free, func(a, b *v1.PersistentVolume) int { return byAge(a, b) })
	pv, _ := volume.FindMatchingVolume(claim, free, nil, nil, false, true) // A selector that does not parse matches none.
	if pv == nil && s.IsNew(claim) && class != nil && class.Provisioner != volume.NotSupportedProvisioner {
		pv = &v1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pvc-" + string(claim.UID)}}
		s.admission.admit(pv)
	}
	return pv
}
