package kubelet

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func isFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// running returns a copy of the pod whose containers have started.
func running(pod *corev1.Pod, ready bool) *corev1.Pod {
	pod = pod.DeepCopy()
	if pod.Status.StartTime == nil {
		pod.Status.StartTime = new(metav1.Now())
	}
	pod.Status.Phase = corev1.PodRunning
	setCondition(pod, corev1.PodInitialized, true)
	setContainers(pod, corev1.ContainerState{
		Running: &corev1.ContainerStateRunning{StartedAt: *pod.Status.StartTime},
	}, ready)
	return pod
}

// finished returns a copy of the pod whose containers have exited.
func finished(pod *corev1.Pod, phase corev1.PodPhase) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Status.Phase = phase
	exit := &corev1.ContainerStateTerminated{Reason: "Completed", FinishedAt: metav1.Now()}
	if phase == corev1.PodFailed {
		exit.Reason, exit.ExitCode = "Error", 143 // Ended by SIGTERM.
	}
	setContainers(pod, corev1.ContainerState{Terminated: exit}, false)
	return pod
}

// rejected returns a copy of the pod that failed admission, with a reason such as OutOfcpu.
func rejected(pod *corev1.Pod, lack *shortage) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Status.Phase = corev1.PodFailed
	pod.Status.Reason = "OutOf" + string(lack.resource)
	pod.Status.Message = fmt.Sprintf("Pod was rejected: it requests %s %s, and the node has %s of which %s is used",
		&lack.requested, lack.resource, &lack.capacity, &lack.used)
	return pod
}

func setContainers(pod *corev1.Pod, state corev1.ContainerState, ready bool) {
	setCondition(pod, corev1.ContainersReady, ready)
	setCondition(pod, corev1.PodReady, ready)
	pod.Status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name:    container.Name,
			Image:   container.Image,
			State:   state,
			Ready:   ready,
			Started: new(state.Running != nil),
		})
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
