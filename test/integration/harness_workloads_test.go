package integration

import (
	"fmt"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
)

// The tests spell out Berth's public names, so that a change to one of them fails here.
const (
	groupLabel        = "berth.dev/group"
	membersAnnotation = "berth.dev/members"
	placementDegraded = "PlacementDegraded"
)

// workload is what a StatefulSet or a single pod is made from.
type workload struct {
	*world
	corev1.PodTemplateSpec
	policy appsv1.PodManagementPolicyType
	class  string
	// sizes has an entry for each claim. The claims of pod p are data-p, data2-p and so on.
	sizes []string
}

// newWorkload applies options to a small pod that is kept to the world's nodes.
func (w *world) newWorkload(options []option) *workload {
	l := &workload{world: w, class: local}
	l.Spec = corev1.PodSpec{
		SchedulerName:                w.scheduler,
		NodeSelector:                 map[string]string{worldKey: w.id},
		Tolerations:                  []corev1.Toleration{{Key: worldKey, Value: w.id}},
		AutomountServiceAccountToken: new(false),
		Containers: []corev1.Container{{
			Name:  "main",
			Image: "registry.invalid/database",
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU:    resource.MustParse("100m"),
				corev1.ResourceMemory: resource.MustParse("128Mi"),
			}},
		}},
	}
	for _, apply := range options {
		apply(l)
	}
	return l
}

func volumeName(index int) string {
	if index == 0 {
		return "data"
	}
	return fmt.Sprint("data", index+1)
}

// statefulSet creates a set. By default it is OrderedReady, and each member has one local volume of 1Gi.
func (w *world) statefulSet(name string, replicas int32, options ...option) {
	w.t.Helper()
	set := w.newStatefulSet(name, replicas, options)
	_, err := w.Client.AppsV1().StatefulSets(w.namespace).Create(w.ctx, set, metav1.CreateOptions{})
	w.must(err)
}

func (w *world) newStatefulSet(name string, replicas int32, options []option) *appsv1.StatefulSet {
	w.t.Helper()
	l := w.newWorkload(append([]option{volumes("1Gi"), labelled("app", name)}, options...))
	set := &appsv1.StatefulSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "StatefulSet"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: appsv1.StatefulSetSpec{
			Replicas:            &replicas,
			PodManagementPolicy: l.policy,
			Selector:            &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}},
			Template:            l.PodTemplateSpec,
		},
	}
	for i, size := range l.sizes {
		set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: volumeName(i)},
			Spec:       w.claimSpec(l.class, size),
		})
	}
	return set
}

func (w *world) scale(set string, replicas int) {
	w.t.Helper()
	_, err := w.Client.AppsV1().StatefulSets(w.namespace).Patch(w.ctx, set, types.MergePatchType,
		fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas), metav1.PatchOptions{})
	w.must(err)
}

// touchSet has a StatefulSet's controller look at it again. Each failure doubles its back-off, up to 1000 seconds, as does
// each event while its caches are stale after a restart of the API server.
func (w *world) touchSet(set string) {
	w.t.Helper()
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"touched": %q}}}`, time.Now().Format(time.RFC3339))
	_, err := w.Client.AppsV1().StatefulSets(w.namespace).Patch(w.ctx, set, types.MergePatchType, patch, metav1.PatchOptions{})
	w.must(err)
}

// pod creates a pod that no controller owns, after its claims. By default it has no volume and is in no group.
func (w *world) pod(name string, options ...option) {
	w.t.Helper()
	l := w.newWorkload(options)
	pod := &corev1.Pod{ObjectMeta: l.ObjectMeta, Spec: l.Spec}
	pod.Name = name
	for i, size := range l.sizes {
		claim := volumeName(i) + "-" + name
		w.createClaim(&corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: claim},
			Spec:       w.claimSpec(l.class, size),
		})
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: volumeName(i), VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
		}})
	}
	_, err := w.Client.CoreV1().Pods(w.namespace).Create(w.ctx, pod, metav1.CreateOptions{})
	w.must(err)
}

// numberedPods creates the pods prefix-0, prefix-1 and so on.
func (w *world) numberedPods(prefix string, count int, options ...option) {
	w.t.Helper()
	for i := range count {
		w.pod(ordinal(prefix, i), options...)
	}
}

func ordinal(prefix string, i int) string { return prefix + "-" + strconv.Itoa(i) }

// updatePod waits until a pod exists, applies options to it, and returns it as the API server has stored it.
func (w *world) updatePod(name string, options ...option) (updated *corev1.Pod) {
	w.t.Helper()
	w.awaitPodThat(name, "exists", exists)
	pods := w.Client.CoreV1().Pods(w.namespace)
	w.must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		pod, err := pods.Get(w.ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		l := &workload{world: w, PodTemplateSpec: corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}}
		for _, apply := range options {
			apply(l)
		}
		pod.ObjectMeta = l.ObjectMeta
		pod.Spec = l.Spec
		updated, err = pods.Update(w.ctx, pod, metav1.UpdateOptions{})
		return err
	}))
	return updated
}

func exists(*corev1.Pod) bool { return true }

// ungate lets a gated pod reach the scheduler. Until then its preferences can still be changed.
func (w *world) ungate(name string, options ...option) {
	w.t.Helper()
	w.updatePod(name, append(options, func(l *workload) { l.Spec.SchedulingGates = nil })...)
}

// ungateAll lets the first pods of a gated set reach the scheduler.
func (w *world) ungateAll(set string, count int) {
	w.t.Helper()
	for i := range count {
		w.ungate(ordinal(set, i))
	}
}

// deletePod deletes a pod and waits until it is gone. Its controller may have made a new one by then.
func (w *world) deletePod(name string) {
	w.t.Helper()
	w.deletePodWith(name, metav1.DeleteOptions{})
}

// forceDeletePod is deletePod for a pod whose kubelet is gone.
func (w *world) forceDeletePod(name string) {
	w.t.Helper()
	w.deletePodWith(name, *metav1.NewDeleteOptions(0))
}

func (w *world) deletePodWith(name string, options metav1.DeleteOptions) {
	w.t.Helper()
	old := w.awaitPodThat(name, "exists", exists)
	w.must(w.Client.CoreV1().Pods(w.namespace).Delete(w.ctx, name, options))
	w.awaitGone(old)
}
