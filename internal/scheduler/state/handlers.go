package state

import (
	"cmp"
	"errors"
	"maps"
	"time"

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
	"berth.dev/berth/internal/model/topology"
)

// kindPod is the Kind of the group.Key that stands for one pod that is no member.
const kindPod = "Pod"

func (c *Cluster) addHandlers(factory informers.SharedInformerFactory) ([]cache.InformerSynced, error) {
	var synced []cache.InformerSynced
	var errs []error
	add := func(informer cache.SharedIndexInformer, handler cache.ResourceEventHandler) {
		if registration, err := informer.AddEventHandler(handler); err != nil {
			errs = append(errs, err)
		} else {
			synced = append(synced, registration.HasSynced)
		}
	}
	core, store := factory.Core().V1(), factory.Storage().V1()
	add(core.Pods().Informer(), watch.Handler(c.podChanged))
	add(core.Nodes().Informer(), watch.Handler(c.nodeChanged))
	add(core.PersistentVolumeClaims().Informer(), watch.Handler(c.claimChanged))
	add(core.PersistentVolumes().Informer(), watch.Handler(c.volumeChanged))
	add(factory.Apps().V1().StatefulSets().Informer(), watch.Handler(c.setChanged))
	add(store.CSIStorageCapacities().Informer(), watch.Handler(c.capacityChanged))
	add(store.StorageClasses().Informer(), watch.Handler(func(_, _ *storagev1.StorageClass) { c.waker.Wake(anyNode{}) }))
	add(store.CSIDrivers().Informer(), watch.Handler(func(_, _ *storagev1.CSIDriver) { c.waker.Wake(anyNode{}) }))
	return synced, errors.Join(errs...)
}

// mark notes that a database has changed, and retries its waiting pods.
func (c *Cluster) mark(key group.Key) {
	c.dirtyMu.Lock()
	c.dirty.Insert(key)
	c.dirtyMu.Unlock()
	c.waker.Wake(key)
}

func (c *Cluster) keyOf(pod *v1.Pod) group.Key {
	if id, ok := c.Index.Identify(pod); ok {
		return id.Key
	}
	return group.Key{Namespace: pod.Namespace, Kind: kindPod, Name: pod.Name}
}

func (c *Cluster) podChanged(before, after *v1.Pod) {
	if after != nil && podutil.IsPodReady(after) && (before == nil || !podutil.IsPodReady(before)) {
		c.podReady(after)
	}
	if before != nil && after != nil && before.Spec.NodeName == after.Spec.NodeName &&
		before.Generation == after.Generation && before.DeletionTimestamp.Equal(after.DeletionTimestamp) &&
		maps.Equal(before.Labels, after.Labels) && maps.Equal(before.Annotations, after.Annotations) {
		return
	}
	c.mu.Lock()
	switch {
	case after == nil:
		c.podLeft(before, true)
	case after.Spec.NodeName != "" || after.DeletionTimestamp != nil:
		c.podLeft(after, after.DeletionTimestamp != nil)
	case before == nil:
		if _, ours := c.profiles[after.Spec.SchedulerName]; ours {
			if _, seen := c.arrivals[after.UID]; !seen {
				c.arrivals[after.UID] = time.Now()
			}
		}
	}
	c.mu.Unlock()
	for _, pod := range []*v1.Pod{before, after} {
		if pod != nil {
			c.mark(c.keyOf(pod))
		}
	}
}

// podLeft handles a pod that is no longer pending.
func (c *Cluster) podLeft(pod *v1.Pod, deleted bool) {
	delete(c.arrivals, pod.UID)
	c.waker.Forget(pod.UID)
	if r := c.reservations[pod.UID]; r != nil {
		c.settle(r)
	}
	if rec := c.records[c.keyOf(pod)]; rec != nil && deleted && pod.Spec.NodeName == "" &&
		c.starting(rec, c.resolve(rec.key, nil, c.Fleet())) {
		c.withdraw(rec, "pod "+pod.Name+" was deleted")
	}
}

func (c *Cluster) nodeChanged(before, after *v1.Node) {
	if before != nil && after != nil && !topology.Moved(before, after) {
		return
	}
	c.nodeChanges.Add(1)
	c.mu.RLock()
	if n := c.nodes[cmp.Or(before, after).Name]; n != nil {
		for _, s := range n.seats {
			c.mark(s.record.key)
		}
	}
	for key := range c.stranded {
		c.mark(key)
	}
	c.mu.RUnlock()
	c.waker.Wake(anyNode{})
}

func (c *Cluster) claimChanged(before, after *v1.PersistentVolumeClaim) {
	if after == nil {
		c.Ledger.ForgetClaim(before)
	} else {
		if before != nil && before.Spec.VolumeName == "" && !storage.Unplaced(before) && storage.Unplaced(after) {
			c.Ledger.ObserveFailure(after, before.Annotations[volume.AnnSelectedNode])
		}
		// The end of a reservation reads the store too, and an older version must not undo that.
		if current := c.Index.Claim(after.Namespace, after.Name); current != nil {
			c.Ledger.ObserveClaim(current)
		}
		c.markClaim(after)
	}
	if before != nil && (after == nil || !maps.Equal(before.Labels, after.Labels)) {
		c.markClaim(before)
	}
}

func (c *Cluster) markClaim(claim *v1.PersistentVolumeClaim) {
	for _, key := range c.Index.DatabasesOf(claim) {
		c.mark(key)
	}
	for _, pod := range c.Index.Mounting(claim) {
		c.mark(c.keyOf(pod))
	}
}

func (c *Cluster) volumeChanged(before, after *v1.PersistentVolume) {
	pv := after
	if after == nil {
		pv = before
		c.Ledger.ForgetVolume(before)
	} else {
		c.Ledger.ObserveVolume(before, after)
	}
	if ref := pv.Spec.ClaimRef; ref != nil {
		if claim := c.Index.Claim(ref.Namespace, ref.Name); claim != nil {
			c.markClaim(claim)
		}
	}
}

func (c *Cluster) setChanged(before, after *appsv1.StatefulSet) {
	if before != nil && after != nil && before.Generation == after.Generation {
		return
	}
	for _, set := range []*appsv1.StatefulSet{before, after} {
		if set == nil {
			continue
		}
		if id, ok := c.Index.IdentifySet(set, 0); ok {
			c.mark(id.Key)
		}
	}
}

func (c *Cluster) capacityChanged(before, after *storagev1.CSIStorageCapacity) {
	if after == nil {
		c.Ledger.ForgetCapacity(before)
	} else {
		c.Ledger.ObserveCapacity(after)
	}
}

// namespaceChanged handles a change of a policy, a PodGroup or an operator's resource.
func (c *Cluster) namespaceChanged(namespace string) {
	c.mu.RLock()
	for rec := range c.busy {
		if rec.key.Namespace == namespace {
			c.mark(rec.key) // A smaller size ends the seats of absent members.
		}
	}
	c.mu.RUnlock()
	c.waker.Wake(policiesIn(namespace))
}
