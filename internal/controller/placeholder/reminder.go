package placeholder

import (
	"context"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"berth.dev/berth/internal/controller"
)

// touchedKey is the annotation that says when a placeholder was last touched.
const touchedKey = "berth.dev/touched"

const (
	// round is how often the reminder looks at the default scheduler's lease, while there are placeholders.
	round = time.Second
	// A lease that is not renewed for lateAfter has a holder that may be restarting. After abandonedAfter it tells nothing.
	lateAfter      = 4 * time.Second
	abandonedAfter = 2 * time.Minute
	// settling is how long after a takeover the touches go on. It allows for the two clocks to differ.
	settling = 5 * time.Second
)

// pace says how old a touch may get, and how many are made in one round.
type pace struct {
	interval time.Duration
	most     int
}

var (
	// A scheduler lists the pods before it takes the lease, so one that is touched in between never loses the room at all.
	paceOfRestart = pace{interval: round / 2, most: 200}
	// paceOfSilence is for a scheduler that shows no lease, as a hosted one.
	paceOfSilence = pace{interval: 5 * time.Second, most: 20}
	// paceOfCalm is for the standbys, whose restarts the lease does not show.
	paceOfCalm = pace{interval: 30 * time.Second, most: 20}
)

var (
	schedulerLease  = client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "kube-scheduler"}
	firstToRemember = version.MajorMinor(1, 37)
)

// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,resourceNames=kube-scheduler,verbs=get

// Reminder touches placeholders, so that a default scheduler that has restarted counts them again. Before Kubernetes 1.37,
// its queue records the nomination of a gated pod when the pod is updated in any way, but not when it is first listed.
type Reminder struct {
	controller.Dependencies
	// Server is the API server's version. The scheduler may be one minor version older, so a restart that its lease shows
	// is acted on in any case.
	Server *version.Version
}

var _ controller.Controller = (*Reminder)(nil)

// SetupWithManager makes the leader remind. It needs the indexes of a Reconciler in the same manager.
func (r *Reminder) SetupWithManager(_ context.Context, mgr manager.Manager) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		wait.UntilWithContext(ctx, r.remind, round)
		return nil
	}))
}

// remind touches the placeholders that are due, those that have waited longest first.
func (r *Reminder) remind(ctx context.Context) {
	placeholders, _ := r.Groups.Index.Pods.ByIndex(byTenant, metav1.NamespaceAll) // The index exists.
	if len(placeholders) == 0 {
		return
	}
	now := r.Clock.Now()
	p := r.paceAt(ctx, now)
	if p != paceOfRestart && r.Server.AtLeast(firstToRemember) {
		return
	}
	var due []*v1.Pod
	for _, obj := range placeholders {
		if pod := obj.(*v1.Pod); now.Sub(lastTouched(pod)) >= p.interval {
			due = append(due, pod)
		}
	}
	slices.SortFunc(due, func(a, b *v1.Pod) int { return lastTouched(a).Compare(lastTouched(b)) })
	for _, pod := range due[:min(len(due), p.most)] {
		r.touch(ctx, pod, now)
	}
}

func (r *Reminder) paceAt(ctx context.Context, now time.Time) pace {
	var lease coordinationv1.Lease
	err := r.Reader.Get(ctx, schedulerLease, &lease)
	if err != nil || lease.Spec.RenewTime == nil {
		return paceOfSilence
	}
	silence := now.Sub(lease.Spec.RenewTime.Time)
	isFree := ptr.Deref(lease.Spec.HolderIdentity, "") == ""
	isNewlyHeld := lease.Spec.AcquireTime != nil && now.Sub(lease.Spec.AcquireTime.Time) < settling
	switch {
	case silence > abandonedAfter:
		return paceOfSilence
	case silence > lateAfter || isFree || isNewlyHeld:
		return paceOfRestart
	}
	return paceOfCalm
}

func lastTouched(placeholder *v1.Pod) time.Time {
	touched, err := time.Parse(time.RFC3339Nano, placeholder.Annotations[touchedKey])
	if err != nil {
		return placeholder.CreationTimestamp.Time
	}
	return touched
}

func (r *Reminder) touch(ctx context.Context, placeholder *v1.Pod, now time.Time) {
	logger := klog.FromContext(ctx).WithValues("placeholder", klog.KObj(placeholder))
	logger.V(4).Info("Touching a placeholder", "reason", "the default scheduler may have restarted")
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, touchedKey, now.UTC().Format(time.RFC3339Nano))
	err := r.Client.Patch(ctx, placeholder.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
	if client.IgnoreNotFound(err) != nil && ctx.Err() == nil {
		logger.Error(err, "A placeholder cannot be touched")
	}
}
