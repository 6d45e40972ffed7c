package main

import (
	"context"
	"sync"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
)

const (
	name = "Floor"
	// noteKey stands for the notes that Berth writes on a new claim and on its volume.
	noteKey = "perf.berth.dev/note"
)

type plugin struct {
	handle  fwk.Handle
	claims  corelisters.PersistentVolumeClaimLister
	volumes corelisters.PersistentVolumeLister
	// placed counts the pods so far. Only the scheduling goroutine uses it.
	placed int
	// awaited has a channel for each claim that is being provisioned, by UID. It is closed once the claim is bound.
	awaited sync.Map
}

func newPlugin(_ context.Context, _ runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	factory := handle.SharedInformerFactory()
	core, storage := factory.Core().V1(), factory.Storage().V1()
	// Asking for an informer is what has it started.
	core.Namespaces().Informer()
	factory.Apps().V1().StatefulSets().Informer()
	factory.Policy().V1().PodDisruptionBudgets().Informer()
	storage.CSIDrivers().Informer()
	storage.CSINodes().Informer()
	storage.CSIStorageCapacities().Informer()
	storage.StorageClasses().Informer()
	storage.VolumeAttachments().Informer()

	pl := &plugin{handle: handle, claims: core.PersistentVolumeClaims().Lister(), volumes: core.PersistentVolumes().Lister()}
	_, err := core.PersistentVolumeClaims().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: pl.claimChanged})
	return pl, err
}

func (*plugin) Name() string { return name }

func (pl *plugin) claimChanged(_, after any) {
	claim := after.(*v1.PersistentVolumeClaim)
	if claim.Status.Phase != v1.ClaimBound {
		return
	}
	if bound, isAwaited := pl.awaited.LoadAndDelete(claim.UID); isAwaited {
		close(bound.(chan struct{}))
	}
}

// claimOf returns nil for a pod without a claim. The benchmark's have at most one.
func (pl *plugin) claimOf(pod *v1.Pod) (*v1.PersistentVolumeClaim, error) {
	for _, mounted := range pod.Spec.Volumes {
		if mounted.PersistentVolumeClaim != nil {
			return pl.claims.PersistentVolumeClaims(pod.Namespace).Get(mounted.PersistentVolumeClaim.ClaimName)
		}
	}
	return nil, nil //nolint:nilnil // There is none.
}

// PreFilter names the node of the pod's volume, or else the next one.
func (pl *plugin) PreFilter(_ context.Context, _ fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	claim, err := pl.claimOf(pod)
	if err != nil {
		return nil, fwk.AsStatus(err)
	}
	if claim != nil && claim.Spec.VolumeName != "" {
		return &fwk.PreFilterResult{NodeNames: sets.New(claim.Annotations[volume.AnnSelectedNode])}, nil
	}
	pl.placed++
	return &fwk.PreFilterResult{NodeNames: sets.New(nodes[pl.placed%len(nodes)].Node().Name)}, nil
}

func (*plugin) PreFilterExtensions() fwk.PreFilterExtensions { return nil }

// PreBindPreFlight has the scheduler nominate a pod that waits for a volume, as it does under Berth.
func (pl *plugin) PreBindPreFlight(_ context.Context, _ fwk.CycleState, pod *v1.Pod, _ string) (*fwk.PreBindPreFlightResult, *fwk.Status) {
	claim, err := pl.claimOf(pod)
	if err == nil && (claim == nil || claim.Spec.VolumeName != "") {
		return nil, fwk.NewStatus(fwk.Skip)
	}
	return &fwk.PreBindPreFlightResult{}, fwk.AsStatus(err)
}

// PreBind asks for a new claim's volume, and waits for it.
func (pl *plugin) PreBind(ctx context.Context, _ fwk.CycleState, pod *v1.Pod, node string) *fwk.Status {
	claim, err := pl.claimOf(pod)
	if err != nil || claim == nil || claim.Spec.VolumeName != "" {
		return fwk.AsStatus(err)
	}
	bound := make(chan struct{})
	pl.awaited.Store(claim.UID, bound)
	if err := pl.annotateClaim(ctx, claim, volume.AnnSelectedNode, node); err != nil {
		return fwk.AsStatus(err)
	}
	select {
	case <-bound:
		return nil
	case <-ctx.Done():
		return fwk.AsStatus(ctx.Err())
	}
}

// PostBind writes the notes that are missing.
func (pl *plugin) PostBind(ctx context.Context, _ fwk.CycleState, pod *v1.Pod, _ string) {
	claim, err := pl.claimOf(pod)
	if err == nil && claim != nil {
		err = pl.note(ctx, claim, pod.UID)
	}
	if err != nil {
		klog.FromContext(ctx).Error(err, "Could not write a note", "pod", klog.KObj(pod))
	}
}

func (pl *plugin) note(ctx context.Context, claim *v1.PersistentVolumeClaim, pod types.UID) error {
	if claim.Annotations[noteKey] != "" {
		return nil
	}
	if err := pl.annotateClaim(ctx, claim, noteKey, string(pod)); err != nil {
		return err
	}
	pv, err := pl.volumes.Get(claim.Spec.VolumeName)
	if err != nil {
		return err
	}
	pv = pv.DeepCopy()
	metav1.SetMetaDataAnnotation(&pv.ObjectMeta, noteKey, string(pod))
	_, err = pl.handle.ClientSet().CoreV1().PersistentVolumes().Update(ctx, pv, metav1.UpdateOptions{})
	return err
}

func (pl *plugin) annotateClaim(ctx context.Context, claim *v1.PersistentVolumeClaim, key, value string) error {
	claim = claim.DeepCopy()
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, key, value)
	_, err := pl.handle.ClientSet().CoreV1().PersistentVolumeClaims(claim.Namespace).Update(ctx, claim, metav1.UpdateOptions{})
	return err
}
