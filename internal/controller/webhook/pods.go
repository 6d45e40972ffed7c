package webhook

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// schedule hands a new member to Berth.
func (w *Webhooks) schedule(ctx context.Context, namespace string, pod *v1.Pod) (admission.Response, error) {
	pod.Namespace, pod.Name = namespace, cmp.Or(pod.Name, pod.GenerateName)
	if _, member := w.Model.Index.Identify(pod); !member || pod.Spec.NodeName != "" || pod.Spec.SchedulerName != v1.DefaultSchedulerName {
		return admission.Allowed(""), nil
	}
	configuration := w.Model.Settings.Configuration
	name := client.ObjectKey{Namespace: configuration.LeaderElection.ResourceNamespace, Name: configuration.LeaderElection.ResourceName}
	var lease coordinationv1.Lease
	if err := w.Reader.Get(ctx, name, &lease); err != nil {
		return admission.Response{}, fmt.Errorf("its scheduler may not be running: %w", err)
	}
	if !held(&lease.Spec, time.Now()) {
		return admission.Response{}, fmt.Errorf("its scheduler is not running: lease %s is stale", name)
	}
	return admission.Patched("", jsonpatch.NewOperation("add", "/spec/schedulerName", configuration.Profiles[0].SchedulerName)), nil
}

func held(lease *coordinationv1.LeaseSpec, now time.Time) bool {
	return ptr.Deref(lease.HolderIdentity, "") != "" && lease.RenewTime != nil &&
		now.Sub(lease.RenewTime.Time) < time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0))*time.Second
}
