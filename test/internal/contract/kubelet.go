package contract

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// Kubelet checks the node's kubelet.
func Kubelet(t *testing.T, subject Subject) {
	t.Helper()
	for name, run := range map[string]func(check){
		"it reports what it has given each container": reportsAllocations,
		"it rejects what a scheduler should have":     rejectsMisplacedPods,
		"it admits a pod before its claim is bound":   waitsForClaims,
		"a finished pod is not ready":                 finishesPods,
		"a deleted pod ends before it goes":           endsDeletedPods,
	} {
		t.Run(name, func(t *testing.T) { run(check{Subject: subject, t: t}) })
	}
}

func cpu(amount string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}}
}

func reportsAllocations(c check) {
	c.addPod("sized", func(pod *corev1.PodSpec) {
		pod.InitContainers = []corev1.Container{{Name: "init", Image: c.Image, Args: []string{"-done"}, Resources: cpu("20m")}}
		pod.Containers[0].Resources = cpu("10m")
	})
	status := c.awaitPod("sized", corev1.PodRunning).Status
	if len(status.InitContainerStatuses) != 1 || len(status.ContainerStatuses) != 1 {
		c.t.Fatalf("the containers' statuses are %v and %v, want one of each", status.InitContainerStatuses, status.ContainerStatuses)
	}
	first := status.InitContainerStatuses[0]
	main := status.ContainerStatuses[0]
	if first.State.Terminated == nil || first.AllocatedResources.Cpu().String() != "20m" {
		c.t.Errorf("the init container is %v, want it ended, with 20m", &first)
	}
	if main.State.Running == nil || main.AllocatedResources.Cpu().String() != "10m" {
		c.t.Errorf("the container is %v, want it running, with 10m", &main)
	}
}

func rejectsMisplacedPods(c check) {
	takePort := func(pod *corev1.PodSpec) {
		pod.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 8080, HostPort: 28080}}
	}
	c.addPod("port", takePort)
	c.awaitPod("port", corev1.PodRunning)
	for _, test := range []struct {
		pod, wantReason string
		adjust          func(*corev1.PodSpec)
	}{
		{pod: "large", wantReason: "OutOfcpu", adjust: func(pod *corev1.PodSpec) { pod.Containers[0].Resources = cpu("10000") }},
		{pod: "choosy", wantReason: "NodeAffinity", adjust: func(pod *corev1.PodSpec) { pod.NodeSelector = map[string]string{"no": "such"} }},
		{pod: "same-port", wantReason: "NodePorts", adjust: takePort},
	} {
		c.addPod(test.pod, test.adjust)
		if got := c.awaitPod(test.pod, corev1.PodFailed).Status.Reason; got != test.wantReason {
			c.t.Fatalf("pod %s failed with %q, want %q", test.pod, got, test.wantReason)
		}
		c.awaitEvent(test.pod, test.wantReason)
	}
}

func waitsForClaims(c check) {
	c.addPod("early", mounting("late"))
	containers := c.awaitPod("early", corev1.PodPending).Status.ContainerStatuses
	if containers[0].State.Waiting == nil {
		c.t.Errorf("the container is %v, want it waiting", containers[0].State)
	}
}

func finishesPods(c check) {
	c.addPod("job", func(pod *corev1.PodSpec) {
		pod.RestartPolicy = corev1.RestartPolicyNever
		pod.Containers[0].Args = []string{"-done"}
	})
	if podutil.IsPodReady(c.awaitPod("job", corev1.PodSucceeded)) {
		c.t.Error("the pod has succeeded, and is still ready")
	}
}

func endsDeletedPods(c check) {
	c.addPod("leaving", func(*corev1.PodSpec) {})
	pod := c.awaitPod("leaving", corev1.PodRunning)
	pods := c.Client.CoreV1().Pods(c.Namespace)
	options := metav1.SingleObject(pod.ObjectMeta)
	options.TimeoutSeconds = new(int64(patience.Seconds()))
	changes, err := pods.Watch(c.t.Context(), options)
	c.must(err)
	defer changes.Stop()

	c.must(pods.Delete(c.t.Context(), pod.Name, metav1.DeleteOptions{}))
	for change := range changes.ResultChan() {
		if change.Type != watch.Deleted {
			continue
		}
		if last := change.Object.(*corev1.Pod); !podutil.IsPodTerminal(last) {
			c.t.Errorf("the pod went while it was %s", last.Status.Phase)
		}
		return
	}
	c.t.Error("the pod never went")
}
