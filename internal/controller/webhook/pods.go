package webhook

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// The annotation by which the webhook and the chart's admission policy tell each other what they have done.
const (
	admissionKey = "berth.dev/admission"
	// handedOver is the policy's: the pod named the default scheduler, and now names Berth.
	handedOver = "handed-over"
	// fallback is the webhook's: the pod is meant to go to the default scheduler.
	fallback = "fallback"
)

// handover is how long a lease that was given up is expected to take a new holder, as it does in every upgrade. A member that
// went to the default scheduler meanwhile would lose its placeholder, and could lose its room.
const handover = 10 * time.Second

// schedule hands a member that is for the default scheduler to Berth. While Berth's scheduler is down, one that has its
// volumes stays with the default scheduler. Any other waits for Berth, since its volumes would stay where they are put.
func (w *Webhooks) schedule(ctx context.Context, namespace string, pod *v1.Pod) (admission.Response, error) {
	// A pod that is being created may have neither of these yet.
	pod.Namespace = namespace
	pod.Name = cmp.Or(pod.Name, pod.GenerateName)
	logger := klog.FromContext(ctx).WithValues("pod", klog.KObj(pod))

	// The pod's claims may not have been seen yet, and the chart's admission policy never sees them.
	key, mayBeMember := w.Groups.Index.CandidateKey(pod)
	if !mayBeMember {
		logger.V(4).Info("Leaving a pod to its scheduler", "reason", "it is in no group")
		return admission.Allowed(""), nil
	}
	wasHandedOver := pod.Annotations[admissionKey] == handedOver && w.Groups.Settings.Serves(pod.Spec.SchedulerName)
	askedForDefault := pod.Spec.SchedulerName == v1.DefaultSchedulerName || wasHandedOver
	if pod.Spec.NodeName != "" || !askedForDefault {
		logger.V(4).Info("Leaving a pod to its scheduler", "group", key, "reason", "it names a node or a scheduler")
		return admission.Allowed(""), nil
	}
	if w.hasItsVolumes(pod) && w.schedulerIsDown(ctx) {
		logger.Info("Leaving a pod to the default scheduler", "group", key, "reason", "it has its volumes, and Berth's is down")
		return fallBack(pod), nil
	}

	scheduler := w.Groups.Settings.Configuration.Profiles[0].SchedulerName
	logger.V(2).Info("Handing a pod to Berth", "group", key, "reason", "it is a member for the default scheduler")
	return admission.Patched("", setScheduler(scheduler)), nil
}

func setScheduler(name string) jsonpatch.Operation {
	return jsonpatch.NewOperation("add", "/spec/schedulerName", name)
}

func fallBack(pod *v1.Pod) admission.Response {
	annotations := map[string]string{}
	maps.Copy(annotations, pod.Annotations)
	annotations[admissionKey] = fallback
	annotate := jsonpatch.NewOperation("add", "/metadata/annotations", annotations)
	return admission.Patched("", setScheduler(v1.DefaultSchedulerName), annotate).
		WithWarnings("Berth's scheduler is not running, so the default scheduler takes this member back to its volumes")
}

// hasItsVolumes reports whether a pod has claims, and no volume is left for its scheduler to place.
func (w *Webhooks) hasItsVolumes(pod *v1.Pod) bool {
	claims, complete := w.Groups.Index.ClaimsOf(pod)
	lacksVolume := func(claim *v1.PersistentVolumeClaim) bool {
		return claim.Status.Phase != v1.ClaimBound || claim.DeletionTimestamp != nil
	}
	return complete && len(claims) > 0 && !slices.ContainsFunc(claims, lacksVolume)
}

// +kubebuilder:rbac:roleName=webhooks,groups=coordination.k8s.io,resources=leases,resourceNames=berth,verbs=get,namespace=berth-system

// schedulerIsDown goes by the scheduler's lease. If that cannot be read, either scheduler is safe for a member that has its
// volumes, and only the default one is sure to run.
func (w *Webhooks) schedulerIsDown(ctx context.Context) bool {
	election := w.Groups.Settings.Configuration.LeaderElection
	var lease coordinationv1.Lease
	err := w.Reader.Get(ctx, client.ObjectKey{Namespace: election.ResourceNamespace, Name: election.ResourceName}, &lease)
	if err != nil && !apierrors.IsNotFound(err) {
		klog.FromContext(ctx).Error(err, "The scheduler's lease cannot be read")
	}
	return err != nil || hasLapsed(&lease.Spec, w.Clock.Now())
}

// hasLapsed reports whether a lease has not been renewed in time, or has been given up and not taken.
func hasLapsed(lease *coordinationv1.LeaseSpec, now time.Time) bool {
	if lease.RenewTime == nil {
		return true
	}
	duration := time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0)) * time.Second
	if ptr.Deref(lease.HolderIdentity, "") == "" {
		duration = handover
	}
	return now.Sub(lease.RenewTime.Time) >= duration
}
