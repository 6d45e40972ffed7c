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

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/source/snapshot"
)

// controller stands in for the controller of one StatefulSet. It creates pods and claims, and updates none.
type controller struct {
	set *appsv1.StatefulSet
	// due are the ordinals that it wants and has not dealt with, in order.
	due []int
}

func newController(set *appsv1.StatefulSet) *controller {
	return &controller{set: set, due: group.OrdinalsOf(set).List()}
}

// advance creates the pods that a set may have now: all of them, or under OrderedReady the one after those that run.
func (s *Simulation) advance(c *controller) {
	ordered := c.set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
	for len(c.due) > 0 {
		pod := s.Cluster.Pod(c.set.Namespace, group.PodName(c.set, c.due[0]))
		exists := pod != nil
		if !exists {
			pod = s.newPod(c.set, c.due[0])
			exists = s.create(pod, c.set.CreationTimestamp.Time)
		}
		runs := exists && s.becomesReady(pod)
		if ordered && !runs {
			return
		}
		c.due = c.due[1:]
	}
}

// becomesReady supposes that a pod with a node starts, unless it has failed to for longer than its siblings' seats last.
func (s *Simulation) becomesReady(pod *v1.Pod) bool {
	if pod.Spec.NodeName == "" {
		return s.placed[pod.UID] != nil
	}
	_, ready := podutil.GetPodCondition(&pod.Status, v1.PodReady)
	if ready == nil || ready.Status == v1.ConditionTrue {
		return true
	}
	return time.Since(ready.LastTransitionTime.Time) < s.seatTimeout
}

// newPod returns a set's pod, and creates its claims.
func (s *Simulation) newPod(set *appsv1.StatefulSet, ordinal int) *v1.Pod {
	template := set.Spec.Template.DeepCopy()
	pod := &v1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace = set.Namespace
	pod.Name = group.PodName(set, ordinal)
	pod.Labels = labels.Merge(pod.Labels, labels.Set{
		appsv1.StatefulSetPodNameLabel: pod.Name,
		appsv1.PodIndexLabel:           strconv.Itoa(ordinal),
	})
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, group.KindOfSet(set))}
	for i := range set.Spec.VolumeClaimTemplates {
		claimTemplate := &set.Spec.VolumeClaimTemplates[i]
		claim := newSetClaim(set, claimTemplate, pod.Name)
		s.createClaim(claim)
		mountClaim(pod, claimTemplate.Name, claim.Name)
	}
	return pod
}

// newSetClaim returns the claim that one of a set's templates gives to a pod.
func newSetClaim(set *appsv1.StatefulSet, template *v1.PersistentVolumeClaim, podName string) *v1.PersistentVolumeClaim {
	claim := template.DeepCopy()
	claim.Namespace = set.Namespace
	claim.Name = template.Name + "-" + podName
	if set.Spec.Selector != nil {
		claim.Labels = labels.Merge(claim.Labels, set.Spec.Selector.MatchLabels)
	}
	return claim
}

// mountClaim gives a pod a volume for a claim, in place of any that it has of that name.
func mountClaim(pod *v1.Pod, volumeName, claimName string) {
	others := slices.DeleteFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return v.Name == volumeName })
	others = append(others, v1.Volume{
		Name:         volumeName,
		VolumeSource: v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: claimName}},
	})
	pod.Spec.Volumes = others
}

// createEphemeralClaims stands in for the controller of generic ephemeral volumes.
func (s *Simulation) createEphemeralClaims(pod *v1.Pod) {
	for i := range pod.Spec.Volumes {
		podVolume := &pod.Spec.Volumes[i]
		if podVolume.Ephemeral == nil || podVolume.Ephemeral.VolumeClaimTemplate == nil {
			continue
		}
		template := podVolume.Ephemeral.VolumeClaimTemplate.DeepCopy()
		claim := &v1.PersistentVolumeClaim{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		claim.Namespace = pod.Namespace
		claim.Name = ephemeral.VolumeClaimName(pod, podVolume)
		claim.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(pod, v1.SchemeGroupVersion.WithKind("Pod"))}
		s.createClaim(claim)
	}
}

// createClaim adds a claim, unless one of its name exists.
func (s *Simulation) createClaim(claim *v1.PersistentVolumeClaim) {
	if s.Cluster.Claim(claim.Namespace, claim.Name) == nil {
		s.admission.admit(claim)
		s.storeClaim(claim)
	}
}

// storeClaim gives a new claim the default class, and any claim that does not wait for the scheduler its volume.
func (s *Simulation) storeClaim(claim *v1.PersistentVolumeClaim) {
	takesDefault := s.IsNew(claim) && !volume.PersistentVolumeClaimHasClass(claim)
	if class := s.Cluster.DefaultClass(); class != nil && takesDefault {
		claim.Spec.StorageClassName = &class.Name
	}
	pv := s.Cluster.Volume(claim.Spec.VolumeName)
	if claim.Spec.VolumeName == "" {
		pv = s.volumeFor(claim)
	}
	if pv != nil {
		pv = pv.DeepCopy()
		bindClaim(claim, pv)
		utilruntime.Must(s.Cluster.Volumes.Add(pv)) // A store in memory does not fail.
	}
	utilruntime.Must(s.Cluster.Claims.Add(claim))
}

// bindClaim stands in for the volume controller, and changes both objects. A volume that is kept for another claim stays so.
func bindClaim(claim *v1.PersistentVolumeClaim, pv *v1.PersistentVolume) {
	if pv.Spec.ClaimRef == nil {
		pv.Spec.ClaimRef = &v1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	}
	pv.Status.Phase = v1.VolumeBound
	claim.Spec.VolumeName = pv.Name
	claim.Status.Phase = v1.ClaimBound
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnBindCompleted, "yes")
}

// volumeFor returns the volume that a claim gets without the scheduler, or nil: a free one, or else one from its class's
// driver. Where the driver would put that is not known, so it can be reached from every node.
func (s *Simulation) volumeFor(claim *v1.PersistentVolumeClaim) *v1.PersistentVolume {
	name := volume.GetPersistentVolumeClaimClass(claim)
	class := s.Cluster.Class(name)
	// A class that could not be read may be one that waits for the scheduler.
	classUnknown := class == nil && name != "" && s.Snapshot.Lacks(snapshot.Classes, "")
	if storage.Delayed(class) || classUnknown {
		return nil
	}
	if pv := s.freeVolumeFor(claim); pv != nil {
		return pv
	}

	// A claim of the cluster's that its driver has not yet served is not supposed to fare any better here.
	hasDriver := class != nil && class.Provisioner != volume.NotSupportedProvisioner
	if !hasDriver || !s.IsNew(claim) {
		return nil
	}
	pv := &v1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pvc-" + string(claim.UID)}}
	s.admission.admit(pv)
	return pv
}

// freeVolumeFor returns the unbound volume that the volume controller would choose for a claim, or nil.
func (s *Simulation) freeVolumeFor(claim *v1.PersistentVolumeClaim) *v1.PersistentVolume {
	var free []*v1.PersistentVolume
	for _, obj := range s.Cluster.Volumes.List() {
		pv := obj.(*v1.PersistentVolume)
		if pv.Status.Phase != v1.VolumeBound && volume.CheckAccessModes(claim, pv) {
			free = append(free, pv)
		}
	}
	// The store has no order, and among equal volumes the first is taken.
	slices.SortFunc(free, func(a, b *v1.PersistentVolume) int { return byAge(a, b) })
	pv, _ := volume.FindMatchingVolume(claim, free, nil, nil, false, true) // A selector that does not parse matches none.
	return pv
}
