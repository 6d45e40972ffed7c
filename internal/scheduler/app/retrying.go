package app

import (
	"context"
	"errors"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	resourcehelper "k8s.io/component-helpers/resource"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/features"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// retrying wraps the handler that gives a pod back to the queue, so that one that is sent back from its node is not lost.
//
// A pod that has waited at Permit is given back on a goroutine of its own. Upstream first queues it, and then marks its
// cycle as done. If the scheduler pops it in between, the queue takes it for a duplicate and discards it. Only an update of
// the pod would bring it back, and none comes if the report of the rejection fails or says nothing new. Berth sends pods
// back whenever it withdraws a plan, and the next plan would wait for the lost one.
//
// So the queue is not told which plugin rejected the pod. It then treats it like one whose binding has failed: the pod
// cannot be popped until its back-off ends or it is woken, and both take the lock that is held until the cycle is done.
func retrying(handle scheduler.FailureHandlerFn) scheduler.FailureHandlerFn {
	return func(
		ctx context.Context, profile framework.Framework, info *framework.QueuedPodInfo,
		status *fwk.Status, nominating *fwk.NominatingInfo, start time.Time,
	) {
		rejection, isRejection := errors.AsType[*framework.FitError](status.AsError())
		if isRejection && isSentBack(info.Pod) {
			anonymous := *rejection
			// The queue adds to these sets, so they must not be nil.
			anonymous.Diagnosis.UnschedulablePlugins = sets.New[string]()
			anonymous.Diagnosis.PendingPlugins = sets.New[string]()
			status = fwk.NewStatus(status.Code()).WithError(&anonymous)
		}
		handle(ctx, profile, info, status, nominating, start)
	}
}

// isSentBack reports whether a rejected pod had been given a node in its cycle, and goes back to the queue alone.
func isSentBack(pod *v1.Pod) bool {
	// A pod that waits to be resized in place has always had its node.
	if pod.Spec.NodeName == "" || resourcehelper.IsPodResizeDeferred(pod) {
		return false
	}
	// For a pod of a native gang, upstream takes the two steps in the safe order.
	return pod.Spec.SchedulingGroup == nil || !utilfeature.DefaultFeatureGate.Enabled(features.GenericWorkload)
}
