package state

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/source/objects"
)

// A volume that follows its pod moves only to a node with room. That cannot be judged before the drivers and their figures have
// been listed, so until then nothing here is done, and run makes up for it.

// observeUse tells the ledger where a pod uses its volumes, if it does.
func (s *State) observeUse(pod *v1.Pod) {
	if pod.Spec.NodeName == "" || pod.DeletionTimestamp != nil || !s.listed.Load() {
		return
	}
	claims, _ := s.Objects.ClaimsOf(pod) // One that is missing has no volume.
	s.Ledger.ObserveUse(claims, pod.Spec.NodeName, objects.ScheduledAt(pod))
}

// observeUsesOf repeats observeUse for the pods that have a claim of a class.
func (s *State) observeUsesOf(class string) {
	if !s.listed.Load() {
		return
	}
	for _, obj := range s.Objects.Claims.List() {
		claim := obj.(*v1.PersistentVolumeClaim)
		if volume.GetPersistentVolumeClaimClass(claim) == class {
			s.revisitUsersOf(claim)
		}
	}
}

// revisitUsersOf has the databases that use a claim derived again, and repeats observeUse for its pods.
func (s *State) revisitUsersOf(claim *v1.PersistentVolumeClaim) {
	s.markUsersOf(claim)
	for _, pod := range s.Objects.Mounting(claim) {
		s.observeUse(pod)
	}
}

// homeToNote is for notes.Notes.Home. The pod is running, or else has only just been bound.
func (s *State) homeToNote(claim *v1.PersistentVolumeClaim, pod *v1.Pod, node string) string {
	if !s.listed.Load() {
		return ""
	}
	since := s.Clock.Now()
	if pod.Status.Phase == v1.PodRunning {
		since = objects.ScheduledAt(pod)
	}
	return s.Ledger.HomeAfterUse(claim, node, since)
}
