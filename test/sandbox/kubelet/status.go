package kubelet

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// waiting returns a copy of the pod that has been admitted, and whose containers wait for their volumes.
func waiting(pod *corev1.Pod) *corev1.Pod {
	pod = started(pod, corev1.PodPending)
	state := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}}
	setContainers(pod, state, state, false)
	return pod
}

// running returns a copy of the pod whose containers have started.
func running(pod *corev1.Pod, ready bool) *corev1.Pod {
	pod = started(pod, corev1.PodRunning)
	setCondition(pod, corev1.PodInitialized, true)
	state := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: *pod.Status.StartTime}}
	setContainers(pod, completed(), state, ready)
	return pod
}

// finished returns a copy of the pod whose containers have exited.
func finished(pod *corev1.Pod, phase corev1.PodPhase) *corev1.Pod {
	pod = started(pod, phase)
	state := completed()
	if phase == corev1.PodFailed {
		state.Terminated.Reason = "Error"
		state.Terminated.ExitCode = 143 // Ended by SIGTERM.
	}
	setContainers(pod, completed(), state, false)
	return pod
}

// rejected returns a copy of the pod that failed admission.
func rejected(pod *corev1.Pod, why *refusal) *corev1.Pod {
	pod = started(pod, corev1.PodFailed)
	pod.Status.Reason = why.reason
	pod.Status.Message = "Pod was rejected: " + why.message
	return pod
}

// started returns a copy of the pod in a phase. Every pod that a kubelet has seen has a start time, even one that it rejected.
func started(pod *corev1.Pod, phase corev1.PodPhase) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Status.Phase = phase
	if pod.Status.StartTime == nil {
		pod.Status.StartTime = new(metav1.Now())
	}
	return pod
}

func completed() corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", FinishedAt: metav1.Now()}}
}

// setContainers gives the init containers one state, and the others, sidecars among them, another.
func setContainers(pod *corev1.Pod, initState, state corev1.ContainerState, ready bool) {
	setCondition(pod, corev1.ContainersReady, ready)
	setCondition(pod, corev1.PodReady, ready)
	before := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	pod.Status.InitContainerStatuses = nil
	pod.Status.ContainerStatuses = nil
	for _, container := range pod.Spec.InitContainers {
		status := containerStatus(container, before, initState, initState.Terminated != nil)
		if podutil.IsRestartableInitContainer(&container) {
			status = containerStatus(container, before, state, ready)
		}
		pod.Status.InitContainerStatuses = append(pod.Status.InitContainerStatuses, status)
	}
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, containerStatus(container, before, state, ready))
	}
}

// containerStatus reports the requests with which the container was admitted. No resize is ever granted.
func containerStatus(
	container corev1.Container, before []corev1.ContainerStatus, state corev1.ContainerState, ready bool,
) corev1.ContainerStatus {
	allocated := container.Resources.Requests
	if earlier, found := podutil.GetContainerStatus(before, container.Name); found {
		allocated = earlier.AllocatedResources
	}
	return corev1.ContainerStatus{
		Name:               container.Name,
		Image:              container.Image,
		State:              state,
		Ready:              ready,
		Started:            new(state.Running != nil),
		AllocatedResources: allocated,
		Resources:          &corev1.ResourceRequirements{Requests: allocated},
	}
}

func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, holds bool) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if holds {
		condition.Status = corev1.ConditionTrue
	}
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		pod.Status.Conditions = append(pod.Status.Conditions, condition)
	} else if pod.Status.Conditions[i].Status != condition.Status {
		pod.Status.Conditions[i] = condition
	}
}
