package contract

import (
	"context"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

const (
	pollInterval = 100 * time.Millisecond
	patience     = 100 * time.Second
)

// Subject is one node, and a namespace for the checks' objects.
type Subject struct {
	Client          kubernetes.Interface
	Namespace, Node string
	// Class has an empty pool of 10Gi on the node, and no other with any room.
	Class string
	// Image runs until it is stopped, or with the argument -done succeeds at once.
	Image string
}

// check is one test of a subject.
type check struct {
	Subject
	t *testing.T
}

func (c check) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c check) await(what string, holds func(context.Context) (bool, error)) {
	c.t.Helper()
	if err := wait.PollUntilContextTimeout(c.t.Context(), pollInterval, patience, true, holds); err != nil {
		c.t.Fatalf("waiting until %s: %v", what, err)
	}
}

// addPod creates a pod on the node, as if a scheduler had bound it.
func (c check) addPod(name string, adjust func(*corev1.PodSpec)) {
	c.t.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.PodSpec{NodeName: c.Node, Containers: []corev1.Container{{Name: "main", Image: c.Image}}},
	}
	adjust(&pod.Spec)
	_, err := c.Client.CoreV1().Pods(c.Namespace).Create(c.t.Context(), pod, metav1.CreateOptions{})
	c.must(err)
}

func mounting(claim string) func(*corev1.PodSpec) {
	return func(pod *corev1.PodSpec) {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
		pod.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}
		pod.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	}
}

// awaitPod waits until the kubelet has reported a pod in a phase.
func (c check) awaitPod(name string, phase corev1.PodPhase) (pod *corev1.Pod) {
	c.t.Helper()
	c.await("pod "+name+" is "+string(phase), func(ctx context.Context) (done bool, err error) {
		pod, err = c.Client.CoreV1().Pods(c.Namespace).Get(ctx, name, metav1.GetOptions{})
		return err == nil && pod.Status.Phase == phase && pod.Status.StartTime != nil, err
	})
	return pod
}

func (c check) awaitEvent(object, reason string) {
	c.t.Helper()
	c.await(object+" has the event "+reason, func(ctx context.Context) (bool, error) {
		events, err := c.Client.CoreV1().Events(c.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "reason=" + reason})
		return err == nil && slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return e.InvolvedObject.Name == object }), err
	})
}
