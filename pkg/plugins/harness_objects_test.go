package plugins_test

import (
	"fmt"
	"strconv"
	"sync/atomic"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/fixture"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	namespace = "shop"
	class     = "local"
	driver    = "local.test"
	// A node has 4 CPUs and a pool of 10Gi, so it holds one member.
	memberCPU  = "3"
	memberDisk = 6 << 30
	poolSize   = 10 << 30
)

var podsResource = v1.SchemeGroupVersion.WithResource("pods")

// newAPIServer adds what the scheduler relies on and the fake lacks: UIDs and resource versions. The scheduler ignores an
// update of a pod that leaves its version as it was.
func newAPIServer() *fake.Clientset {
	client := fake.NewSimpleClientset()
	client.PrependReactor("*", "*", clienttesting.ObjectReaction(&versioningTracker{ObjectTracker: client.Tracker()}))
	return client
}

// versioningTracker gives an object a UID when it is created, and a new resource version with each write.
type versioningTracker struct {
	clienttesting.ObjectTracker
	version atomic.Int64
}

func (t *versioningTracker) stamped(obj runtime.Object) runtime.Object {
	object := obj.(metav1.Object)
	object.SetResourceVersion(strconv.FormatInt(t.version.Add(1), 10))
	if object.GetUID() == "" {
		object.SetUID(uuid.NewUUID())
	}
	return obj
}

func (t *versioningTracker) Create(gvr schema.GroupVersionResource, obj runtime.Object, ns string, opts ...metav1.CreateOptions) error {
	return t.ObjectTracker.Create(gvr, t.stamped(obj), ns, opts...)
}

func (t *versioningTracker) Update(gvr schema.GroupVersionResource, obj runtime.Object, ns string, opts ...metav1.UpdateOptions) error {
	return t.ObjectTracker.Update(gvr, t.stamped(obj), ns, opts...)
}

func (t *versioningTracker) Patch(gvr schema.GroupVersionResource, obj runtime.Object, ns string, opts ...metav1.PatchOptions) error {
	return t.ObjectTracker.Patch(gvr, t.stamped(obj), ns, opts...)
}

// serveBinding binds a pod, unless the hook for Bind refuses.
func (r *rig) serveBinding(action clienttesting.Action) (bool, runtime.Object, error) {
	binding, ok := action.(clienttesting.CreateAction).GetObject().(*v1.Binding)
	if !ok {
		return false, nil, nil
	}
	stored, err := r.client.Tracker().Get(podsResource, namespace, binding.Name)
	if err != nil {
		return true, nil, err
	}
	pod := stored.(*v1.Pod)
	if status := r.hooks.run(bind, pod); !status.IsSuccess() {
		return true, nil, status.AsError()
	}
	pod.Spec.NodeName = binding.Target.Name
	return true, binding, r.client.Tracker().Update(podsResource, pod, namespace)
}

func created[T any](_ T, err error) error { return err }

func (r *rig) addNodes(zones []string) {
	r.t.Helper()
	ctx, storage, options := r.t.Context(), r.client.StorageV1(), metav1.CreateOptions{}
	r.must(created(storage.CSIDrivers().Create(ctx, &storagev1.CSIDriver{
		ObjectMeta: metav1.ObjectMeta{Name: driver}, Spec: storagev1.CSIDriverSpec{StorageCapacity: new(true)},
	}, options)))
	r.must(created(storage.StorageClasses().Create(ctx, &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: class}, Provisioner: driver,
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}, options)))
	for _, node := range fixture.Nodes(zones...) {
		r.must(created(r.client.CoreV1().Nodes().Create(ctx, node, options)))
		r.must(created(storage.CSIStorageCapacities(namespace).Create(ctx, &storagev1.CSIStorageCapacity{
			ObjectMeta: metav1.ObjectMeta{Name: node.Name}, StorageClassName: class,
			NodeTopology: &metav1.LabelSelector{MatchLabels: map[string]string{v1.LabelHostname: node.Name}},
			Capacity:     resource.NewQuantity(poolSize, resource.BinarySI),
		}, options)))
	}
}

// provision binds each claim that gets a selected node to a new volume there. It never publishes a new capacity.
func (r *rig) provision() {
	r.t.Helper()
	ctx, core := r.t.Context(), r.client.CoreV1()
	claims, err := core.PersistentVolumeClaims(namespace).Watch(ctx, metav1.ListOptions{})
	r.must(err)
	done := make(chan struct{})
	r.t.Cleanup(func() {
		claims.Stop()
		<-done
	})
	go func() {
		defer close(done)
		for event := range claims.ResultChan() {
			claim := event.Object.(*v1.PersistentVolumeClaim).DeepCopy()
			if claim.Spec.VolumeName != "" || claim.Annotations[volume.AnnSelectedNode] == "" {
				continue
			}
			pv, err := core.PersistentVolumes().Create(ctx, volumeFor(claim), metav1.CreateOptions{})
			if err == nil {
				claim.Spec.VolumeName, claim.Annotations[volume.AnnBindCompleted] = pv.Name, "yes"
				claim.Status = v1.PersistentVolumeClaimStatus{Phase: v1.ClaimBound, Capacity: pv.Spec.Capacity}
				_, err = core.PersistentVolumeClaims(namespace).Update(ctx, claim, metav1.UpdateOptions{})
			}
			if err != nil {
				r.t.Errorf("provisioning claim %s: %v", claim.Name, err)
			}
		}
	}()
}

func volumeFor(claim *v1.PersistentVolumeClaim) *v1.PersistentVolume {
	return &v1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name: claim.Name, Annotations: map[string]string{volume.AnnDynamicallyProvisioned: driver},
			CreationTimestamp: metav1.Now(),
		},
		Spec: v1.PersistentVolumeSpec{
			StorageClassName: class, Capacity: claim.Spec.Resources.Requests,
			ClaimRef: &v1.ObjectReference{Namespace: namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: v1.PersistentVolumeSource{
				CSI: &v1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: claim.Name},
			},
			NodeAffinity: &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{
				MatchExpressions: []v1.NodeSelectorRequirement{{
					Key: v1.LabelHostname, Operator: v1.NodeSelectorOpIn,
					Values: []string{claim.Annotations[volume.AnnSelectedNode]},
				}},
			}}}},
		},
	}
}

func newPod(name, cpu string) *v1.Pod {
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: v1.PodSpec{SchedulerName: berth.SchedulerName, Containers: []v1.Container{{
			Name:      "main",
			Resources: v1.ResourceRequirements{Requests: v1.ResourceList{v1.ResourceCPU: resource.MustParse(cpu)}},
		}}},
	}
}

func (r *rig) create(pod *v1.Pod) {
	r.t.Helper()
	r.must(created(r.client.CoreV1().Pods(namespace).Create(r.t.Context(), pod, metav1.CreateOptions{})))
}

func (r *rig) delete(name string) {
	r.t.Helper()
	r.must(r.client.CoreV1().Pods(namespace).Delete(r.t.Context(), name, metav1.DeleteOptions{}))
}

func (r *rig) touch(names ...string) {
	r.t.Helper()
	for _, name := range names {
		r.must(created(r.client.CoreV1().Pods(namespace).Patch(r.t.Context(), name, types.MergePatchType,
			fmt.Appendf(nil, `{"metadata": {"resourceVersion": %q, "labels": {"touched": %[1]q}}}`, uuid.NewUUID()),
			metav1.PatchOptions{})))
	}
}

// addGroup creates members of the group db, and returns when the scheduler has seen them all. None is tried before
// then, and from then on the hook that was set decides.
func (r *rig) addGroup(size int, names ...string) {
	r.t.Helper()
	hook := r.hooks.hook
	r.hooks.holdBack(names...)
	for _, name := range names {
		meta := metav1.ObjectMeta{
			Namespace: namespace, Name: name,
			Labels:      map[string]string{berth.LabelGroup: "db", berth.LabelMember: name},
			Annotations: map[string]string{berth.AnnotationMembers: strconv.Itoa(size)},
		}
		r.must(created(r.client.CoreV1().PersistentVolumeClaims(namespace).Create(r.t.Context(),
			&v1.PersistentVolumeClaim{ObjectMeta: meta, Spec: v1.PersistentVolumeClaimSpec{
				StorageClassName: new(class),
				Resources: v1.VolumeResourceRequirements{
					Requests: v1.ResourceList{v1.ResourceStorage: *resource.NewQuantity(memberDisk, resource.BinarySI)},
				},
			}}, metav1.CreateOptions{})))
		pod := newPod(name, memberCPU)
		pod.ObjectMeta = meta
		pod.Spec.Volumes = []v1.Volume{{Name: "data", VolumeSource: v1.VolumeSource{
			PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: name},
		}}}
		r.create(pod)
		r.eventually("the scheduler sees "+name, func() bool {
			return r.state.Objects.Pod(namespace, name) != nil && r.state.Objects.Claim(namespace, name) != nil
		})
	}
	r.hooks.set(hook)
	r.touch(names...)
}

// fill binds a pod that takes a node's CPU, as another scheduler would, and waits until Berth can see it.
func (r *rig) fill(node string) {
	r.t.Helper()
	pod := newPod("filler-"+node, "4")
	pod.Spec.SchedulerName = v1.DefaultSchedulerName
	pod.Spec.NodeName = node
	r.create(pod)
	r.eventually("the scheduler sees "+pod.Name, func() bool { return r.state.Objects.Pod(namespace, pod.Name) != nil })
}

// volumes returns the node of each claim that has asked for a volume.
func (r *rig) volumes() map[string]string {
	r.t.Helper()
	claims, err := r.client.CoreV1().PersistentVolumeClaims(namespace).List(r.t.Context(), metav1.ListOptions{})
	r.must(err)
	nodes := map[string]string{}
	for _, claim := range claims.Items {
		if node := claim.Annotations[volume.AnnSelectedNode]; node != "" {
			nodes[claim.Name] = node
		}
	}
	return nodes
}

func (r *rig) wantNoVolume() {
	r.t.Helper()
	if volumes := r.volumes(); len(volumes) > 0 {
		r.t.Errorf("claims have asked for volumes on %v, want none", volumes)
	}
}

// addWithData creates the one member of a group, whose claim has a volume already: on a node, or for "" within reach of all.
func (r *rig) addWithData(name, node string) {
	r.t.Helper()
	claim := &v1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Annotations: map[string]string{volume.AnnSelectedNode: node}},
		Spec: v1.PersistentVolumeClaimSpec{
			StorageClassName: new(class),
			Resources:        v1.VolumeResourceRequirements{Requests: v1.ResourceList{v1.ResourceStorage: resource.MustParse("1Gi")}},
		},
	}
	if node == "" {
		pv := volumeFor(claim)
		pv.Spec.NodeAffinity = nil
		r.must(created(r.client.CoreV1().PersistentVolumes().Create(r.t.Context(), pv, metav1.CreateOptions{})))
		claim.Spec.VolumeName = pv.Name
		claim.Annotations = map[string]string{volume.AnnBindCompleted: "yes"}
	}
	r.must(created(r.client.CoreV1().PersistentVolumeClaims(namespace).Create(r.t.Context(), claim, metav1.CreateOptions{})))
	r.eventually("the scheduler sees the volume of "+name, func() bool {
		seen := r.state.Objects.Claim(namespace, name)
		return seen != nil && r.state.Objects.Volume(seen.Spec.VolumeName) != nil
	})

	pod := newPod(name, "100m")
	pod.Labels = map[string]string{berth.LabelGroup: name}
	pod.Spec.Volumes = []v1.Volume{{Name: "data", VolumeSource: v1.VolumeSource{
		PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: name},
	}}}
	r.create(pod)
}
