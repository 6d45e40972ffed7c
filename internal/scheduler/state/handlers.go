package state

import (
	"cmp"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/volume"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"berth.dev/berth/internal/kube/watch"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/scheduler/requeue"
)

// Each handler gets the old and the new version of an object. The old one is nil for an object that was added, and the
// new one for one that was deleted. Handlers of different kinds run at the same time, in no order, so they do little
// themselves: mostly they mark a database, which is then derived again from the stores.

func (s *State) addHandlers(factory informers.SharedInformerFactory) ([]cache.InformerSynced, error) {
	core := factory.Core().V1()
	store := factory.Storage().V1()
	handlers := map[cache.SharedIndexInformer]cache.ResourceEventHandler{
		core.Pods().Informer():                        watch.Handler(s.podChanged),
		core.Nodes().Informer():                       watch.Handler(s.nodeChanged),
		core.PersistentVolumeClaims().Informer():      watch.Handler(s.claimChanged),
		core.PersistentVolumes().Informer():           watch.Handler(s.volumeChanged),
		factory.Apps().V1().StatefulSets().Informer(): watch.Handler(s.setChanged),
		store.CSIStorageCapacities().Informer():       watch.Handler(s.capacityChanged),
		store.StorageClasses().Informer():             watch.Handler(s.classChanged),
		store.CSINodes().Informer():                   watch.Handler(s.Horizon.CSINodeChanged),
		store.CSIDrivers().Informer():                 watch.Handler(s.driverChanged),
	}
	var synced []cache.InformerSynced
	for informer, handler := range handlers {
		registration, err := informer.AddEventHandler(handler)
		if err != nil {
			return nil, err
		}
		synced = append(synced, registration.HasSynced)
	}
	return synced, nil
}

func (s *State) podChanged(before, after *v1.Pod) {
	s.Ledger.ObserveAgent(before, after)
	if isReady(after) && !isReady(before) {
		s.Evictions.PodReady(after)
	}
	if after != nil && isReady(before) && !isReady(after) {
		// Its group may have lost its quorum, so that a waiting member now holds up one that is needed.
		s.Waker.Wake(requeue.Database(s.Objects.KeyOf(after)))
	}
	if onlyStatusChanged(before, after) {
		return
	}

	if after != nil && (before == nil || before.Spec.NodeName == "") {
		s.observeUse(after)
	}

	pod := cmp.Or(after, before)
	deleted := after == nil || after.DeletionTimestamp != nil
	if deleted || pod.Spec.NodeName != "" {
		s.Gate.Forget(pod.UID)
		s.Waker.Forget(pod.UID)
		s.Promises.PodLeftQueue(pod, deleted)
	}

	// A change of labels can move the pod from one database to another.
	for _, version := range []*v1.Pod{before, after} {
		if version != nil {
			s.Promises.Mark(s.Objects.KeyOf(version))
		}
	}
}

func isReady(pod *v1.Pod) bool { return pod != nil && podutil.IsPodReady(pod) }

func onlyStatusChanged(before, after *v1.Pod) bool {
	if before == nil || after == nil {
		return false
	}
	return !requeue.WasEdited(before, after) &&
		before.Spec.NodeName == after.Spec.NodeName &&
		before.DeletionTimestamp.Equal(after.DeletionTimestamp)
}

func (s *State) nodeChanged(before, after *v1.Node) {
	moved := s.Objects.NodeChanged(before, after)
	if !moved {
		return
	}
	s.Promises.MarkNode(cmp.Or(before, after).Name)
	s.Waker.Wake(requeue.Nodes{})
}

func (s *State) classChanged(before, after *storagev1.StorageClass) {
	name := cmp.Or(after, before).Name
	livesOtherwise := s.Ledger.ObserveClass(name)
	if livesOtherwise {
		s.observeUsesOf(name)
	}
	s.Waker.Wake(requeue.Nodes{})
}

func (s *State) driverChanged(_, _ *storagev1.CSIDriver) { s.Waker.Wake(requeue.Nodes{}) }

func (s *State) claimChanged(before, after *v1.PersistentVolumeClaim) {
	if after == nil {
		s.Ledger.ForgetClaim(before)
		s.markUsersOf(before)
		return
	}

	if before != nil && handedBack(before, after) {
		s.Ledger.ObserveFailure(after, before.Annotations[volume.AnnSelectedNode])
	}
	// The end of a reservation gives the ledger the claim from the store. This event's version may be older than that, and
	// must not undo it.
	if current := s.Objects.Claim(after.Namespace, after.Name); current != nil {
		s.Ledger.ObserveClaim(current)
	}
	s.markUsersOf(after)
	if before != nil && !maps.Equal(before.Labels, after.Labels) {
		s.markUsersOf(before)
	}
}

// handedBack reports whether a provisioner has removed a claim's selected node, which is how it says that it has failed.
func handedBack(before, after *v1.PersistentVolumeClaim) bool {
	wasBeingProvisioned := before.Spec.VolumeName == "" && !storage.Unplaced(before)
	return wasBeingProvisioned && storage.Unplaced(after)
}

// markUsersOf marks the databases that a claim may belong to, and the lone pods that mount it. It wakes the pods that wait
// to clone it, or to be bound.
func (s *State) markUsersOf(claim *v1.PersistentVolumeClaim) {
	s.Waker.Wake(requeue.Source{Namespace: claim.Namespace, Name: claim.Name})
	s.ClaimWatch.notify(claim)
	for _, key := range s.Objects.DatabasesOf(claim) {
		s.Promises.Mark(key)
	}
	for _, pod := range s.Objects.Mounting(claim) {
		s.Promises.Mark(s.Objects.KeyOf(pod))
	}
}

func (s *State) volumeChanged(before, after *v1.PersistentVolume) {
	if after == nil {
		s.Ledger.ForgetVolume(before)
	} else {
		s.Ledger.ObserveVolume(before, after)
	}
	ref := cmp.Or(after, before).Spec.ClaimRef
	if ref == nil {
		s.Horizon.ClassMayServeMore()
		return
	}
	if claim := s.Objects.Claim(ref.Namespace, ref.Name); claim != nil {
		s.markUsersOf(claim)
	}
}

func (s *State) setChanged(before, after *appsv1.StatefulSet) {
	isUpdate := before != nil && after != nil
	if isUpdate && group.SameSpec(before, after) {
		return
	}
	for _, version := range []*appsv1.StatefulSet{before, after} {
		if version == nil {
			continue
		}
		for _, key := range s.Objects.DatabasesOfSet(version) {
			s.Promises.Mark(key)
		}
	}
}

func (s *State) capacityChanged(before, after *storagev1.CSIStorageCapacity) {
	if before == nil {
		s.Horizon.ClassMayServeMore()
	}
	if after == nil {
		s.Ledger.ForgetCapacity(before)
	} else {
		s.Ledger.ObserveCapacity(after)
	}
}

// policiesChanged handles a change of a policy, a PodGroup or an operator's resource.
func (s *State) policiesChanged(namespace string) {
	s.Promises.MarkNamespace(namespace)
	s.Waker.Wake(requeue.PoliciesIn(namespace))
}
