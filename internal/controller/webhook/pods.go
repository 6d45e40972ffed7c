package webhook

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// schedule hands a new member to Berth, if it is for the default scheduler and Berth's is running.
func (w *Webhooks) schedule(ctx context.Context, namespace string, pod *v1.Pod) (admission.Response, error) {
	// A pod that is being created may have neither of these yet.
	pod.Namespace = namespace
	pod.Name = cmp.Or(pod.Name, pod.GenerateName)
	logger := klog.FromContext(ctx).WithValues("pod", klog.KObj(pod))

	id, isMember := w.Groups.Index.Identify(pod)
	if !isMember {
		logger.V(4).Info("Leaving a pod to its scheduler", "reason", "it is in no group")
		return admission.Allowed(""), nil
	}
	if pod.Spec.NodeName != "" || pod.Spec.SchedulerName != v1.DefaultSchedulerName {
		logger.V(4).Info("Leaving a pod to its scheduler", "group", id.Key, "reason", "it names a node or a scheduler")
		return admission.Allowed(""), nil
	}
	if err := w.checkSchedulerRuns(ctx); err != nil {
		return admission.Response{}, err
	}

	scheduler := w.Groups.Settings.Configuration.Profiles[0].SchedulerName
	logger.V(2).Info("Handing a pod to Berth", "group", id.Key, "reason", "it is a member for the default scheduler")
	return admission.Patched("", jsonpatch.NewOperation("add", "/spec/schedulerName", scheduler)), nil
}

// +kubebuilder:rbac:roleName=webhooks,groups=coordination.k8s.io,resources=leases,resourceNames=berth,verbs=get,namespace=berth-system

// checkSchedulerRuns fails unless the scheduler's lease is held. A pod that named a scheduler that is down would stay Pending.
func (w *Webhooks) checkSchedulerRuns(ctx context.Context) error {
	election := w.Groups.Settings.Configuration.LeaderElection
	name := client.ObjectKey{Namespace: election.ResourceNamespace, Name: election.ResourceName}
	var lease coordinationv1.Lease
	if err := w.Reader.Get(ctx, name, &lease); err != nil {
		return fmt.Errorf("its scheduler may not be running: %w", err)
	}
	if !held(&lease.Spec, w.Clock.Now()) {
		return fmt.Errorf("its scheduler is not running: lease %s is stale", name)
	}
	return nil
}

// held reports whether a lease has a holder that has renewed it in time.
func held(lease *coordinationv1.LeaseSpec, now time.Time) bool {
	if ptr.Deref(lease.HolderIdentity, "") == "" || lease.RenewTime == nil {
		return false
	}
	duration := time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0)) * time.Second
	return now.Sub(lease.RenewTime.Time) < duration
}
