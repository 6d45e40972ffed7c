package noderequest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/model/demand"
)

// standIns returns those in the cache, by name.
func (r *Reconciler) standIns() map[string]*v1.Pod {
	byName := map[string]*v1.Pod{}
	for _, pod := range r.pods(partStandIn) {
		byName[pod.Name] = pod
	}
	return byName
}

// ignoreOutdated drops the errors that mean that the cache is behind. The event that it has yet to get brings another pass.
func ignoreOutdated(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// removeUnwanted deletes the stand-ins that should not be there, or not as they are, and takes them out of existing.
func (r *Reconciler) removeUnwanted(ctx context.Context, databases []*database, existing map[string]*v1.Pod) error {
	bases := map[string]string{}
	for _, db := range databases {
		for _, s := range db.standIns {
			bases[s.name()] = r.basis(s)
		}
	}
	var errs []error
	for name, pod := range existing {
		basis, isWanted := bases[name]
		if isWanted && basis == pod.Annotations[basisKey] {
			continue
		}
		err := r.Client.Delete(ctx, pod.DeepCopy(), client.Preconditions{UID: &pod.UID})
		if err != nil {
			errs = append(errs, ignoreOutdated(err))
			continue
		}
		delete(existing, name)
		reason := "its member no longer waits for it"
		if isWanted {
			reason = "the request has changed"
		}
		klog.FromContext(ctx).Info("Deleted a stand-in", "pod", klog.KObj(pod), "member", pod.Annotations[memberKey], "reason", reason)
	}
	return errors.Join(errs...)
}

// makeStandIns creates those that a database lacks. No autoscaler heeds them until showStandIns.
func (r *Reconciler) makeStandIns(ctx context.Context, db *database, existing map[string]*v1.Pod) error {
	var errs []error
	for _, s := range db.standIns {
		if pod := existing[s.name()]; pod != nil {
			s.pod = pod
			continue
		}
		pod := r.newPod(s)
		err := r.Client.Create(ctx, pod)
		switch {
		case err == nil:
			s.pod = pod
			klog.FromContext(ctx).Info("Made a stand-in", "pod", klog.KObj(pod), "group", db.key, "member", s.Member,
				"autoscaler", s.autoscaler, "where", s.selector().Where())
		case !apierrors.IsAlreadyExists(err):
			// After any other error it is tried again, and its member stays hidden meanwhile.
			s.isRefused = apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
			errs = append(errs, fmt.Errorf("making the stand-in of member %s of %s: %w", s.Member, db.key, err))
		}
	}
	if len(db.standIns) > 0 && !slices.ContainsFunc(db.standIns, func(s *standIn) bool { return !s.isRefused }) {
		db.obstacle = &notMade
	}
	return errors.Join(errs...)
}

// notMade leaves the error out. It is about Berth's namespace, which the tenant can neither see nor mend.
var notMade = demand.Answer{State: demand.Failed, Message: "No stand-in can be made; the log of Berth's controller says why"}

// showStandIns says of each of a database's stand-ins whether it is unschedulable, which is what an autoscaler acts on. No
// scheduler would, since they are gated.
//
// One whose request is outdated is not, whatever mayShow says. A sibling may have taken the node that was bought for it, and
// it would be bought another in the zone that the sibling has just filled.
func (r *Reconciler) showStandIns(ctx context.Context, db *database, mayShow bool) error {
	if len(db.standIns) == 0 {
		return nil
	}
	placed := demand.CountPlaced(r.Groups.Database(db.key))
	var errs []error
	for _, s := range db.standIns {
		// A start's request also lists siblings, which are not hidden until they have been refused themselves.
		isHidden := s.Absent || s.move != nil || slices.ContainsFunc(db.asking, func(w *waiter) bool { return w.hasPod(s.Pod) })
		if s.pod != nil {
			errs = append(errs, r.show(ctx, s.pod, mayShow && isHidden && placed <= s.request.Placed))
		}
	}
	return errors.Join(errs...)
}

func (r *Reconciler) show(ctx context.Context, old *v1.Pod, isShown bool) error {
	_, scheduled := podutil.GetPodCondition(&old.Status, v1.PodScheduled)
	wasShown := scheduled != nil && scheduled.Reason == v1.PodReasonUnschedulable
	if isShown == wasShown {
		return nil
	}
	condition := &v1.PodCondition{
		Type:    v1.PodScheduled,
		Status:  v1.ConditionFalse,
		Reason:  v1.PodReasonSchedulingGated,
		Message: "It asks for a node for a member of a database that Berth places, and never runs.",
	}
	if isShown {
		condition.Reason = v1.PodReasonUnschedulable
	}
	pod := old.DeepCopy()
	podutil.UpdatePodCondition(&pod.Status, condition)
	return ignoreOutdated(r.Client.Status().Patch(ctx, pod, client.StrategicMergeFrom(old)))
}
