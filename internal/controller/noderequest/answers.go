package noderequest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/klog/v2"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/text"
)

// writesPerPass bounds the pods of one namespace that a pass writes on, so that it cannot hold up the others. The events of
// those writes bring the next pass.
const writesPerPass = 64

// writeBudget counts a pass's writes by namespace.
type writeBudget map[string]int

// answer writes on each waiter of a database what has become of its request. It reports whether the stand-ins may be shown.
func (r *Reconciler) answer(ctx context.Context, db *database, budget writeBudget) (mayShow bool, err error) {
	mayShow = true
	var errs []error
	for _, w := range db.waiters {
		answer := r.answerPod
		if w.move != nil {
			answer = r.answerMove
		}
		allows, err := answer(ctx, db, w, budget)
		errs = append(errs, err)
		w.isUnanswered = err != nil
		mayShow = mayShow && allows
	}
	return mayShow, errors.Join(errs...)
}

// answerPod also hides or shows the pod. No stand-in may be shown while a pod that is to be hidden is not.
func (r *Reconciler) answerPod(ctx context.Context, db *database, w *waiter, budget writeBudget) (mayShow bool, err error) {
	answer := r.answerTo(db, w)
	pod := w.pod.DeepCopy()
	r.setAnswer(pod, answer)
	pod.Status.NominatedNodeName = ""
	if answer.Hides() {
		pod.Status.NominatedNodeName = demand.Hidden
	}

	isWritten, err := r.writeStatus(ctx, w.pod, pod, budget)
	if isWritten {
		r.tell(ctx, db, w, answer)
	}
	wasHidden := w.pod.Status.NominatedNodeName == demand.Hidden
	return !answer.Hides() || wasHidden || isWritten, err
}

func (r *Reconciler) answerTo(db *database, w *waiter) demand.Answer {
	answer := demand.Answer{State: db.stateOf(w), Since: w.since}
	switch {
	case w.phase.State == demand.GaveUp:
		remedy := "delete the pod"
		if w.move != nil {
			remedy = "create the MemberMove anew"
		}
		answer.Message = fmt.Sprintf("No node that it can use has come in %d attempts, and no more will be asked for. "+
			"Check the autoscaler's limits and the disks of its nodes, and then %s to ask again", demand.Attempts, remedy)
	case w.phase.State == demand.Unmet:
		answer.Message = fmt.Sprintf("No node that it can use has come within %s. One is asked for again at %s. "+
			"Check the autoscaler's limits and the disks of its nodes", r.Limits.Timeout, text.TimeOfDay(w.phase.Ends))
	case db.obstacleOf(w) != nil:
		answer.Message = db.obstacleOf(w).Message
	case answer.State == demand.Deferred:
		answer.Message = "A node is asked for once other members of its group have got theirs"
	default:
		answer.Message = db.describe(w)
	}
	if w.isNew && answer.State != demand.Asked {
		answer.Since = time.Time{} // Its clock starts when a node is asked for.
	}
	return answer
}

// describe says what has been asked for on behalf of a waiter: its own node, or else one that its group needs.
func (db *database) describe(w *waiter) string {
	if len(db.standIns) == 0 {
		return "The scheduler is about to say anew where a node is needed"
	}
	own := db.standInOf(w)
	s := cmp.Or(own, db.standIns[0])
	asked := s.autoscaler.Title() + " has been asked for a node"
	if where := s.selector().Where(); where != "" {
		asked += " " + where
	}
	if own == nil {
		asked += ", for member " + s.Member + " of its group"
	}
	return asked
}

// conclude tidies up after a pod that does not wait for a new node, or no longer does.
func (r *Reconciler) conclude(ctx context.Context, old *v1.Pod, budget writeBudget) error {
	isBound := old.Spec.NodeName != ""
	// A pod that is on its way to a node may yet be sent back, and then goes on with its request and its clock.
	if old.DeletionTimestamp != nil || (demand.IsUnderWay(old) && !isBound) {
		return nil
	}
	answer := demand.AnswerOn(old)
	request, _ := demand.RequestOn(old)
	wasAskedFor := !answer.Since.IsZero()
	returns := slices.ContainsFunc(request.Wants, func(want demand.Want) bool { return want.Returns && want.Pod == old.Name })

	pod := old.DeepCopy()
	if pod.Status.NominatedNodeName == demand.Hidden {
		pod.Status.NominatedNodeName = ""
	}
	removeCondition(pod, demand.ConditionWanted)
	switch {
	case wasAskedFor && !isBound:
		r.setAnswer(pod, withdrawn(answer))
	case wasAskedFor && returns:
		r.setAnswer(pod, demand.Answer{State: demand.Returned, Since: answer.Since, Message: "It had to ask for a node in order to run"})
	default:
		removeCondition(pod, demand.ConditionRequested)
	}
	isWritten, err := r.writeStatus(ctx, old, pod, budget)
	if isWritten && isBound && answer.State == demand.Asked {
		r.metrics.attempts.WithLabelValues(outcomeMet).Inc()
	}
	return err
}

// withdrawn returns the answer that only keeps the clock of the last one.
func withdrawn(last demand.Answer) demand.Answer {
	return demand.Answer{State: demand.Withdrawn, Since: last.Since, Message: "No node is asked for at present"}
}

// dated gives an answer the time of the last change, which it keeps while the state stays.
func (r *Reconciler) dated(answer, last demand.Answer) demand.Answer {
	answer.Changed = r.Clock.Now()
	if last.State == answer.State {
		answer.Changed = last.Changed
	}
	return answer
}

func (r *Reconciler) setAnswer(pod *v1.Pod, answer demand.Answer) {
	answer = r.dated(answer, demand.AnswerOn(pod))
	i, _ := podutil.GetPodCondition(&pod.Status, demand.ConditionRequested)
	if i < 0 {
		pod.Status.Conditions = append(pod.Status.Conditions, answer.Condition())
	} else {
		pod.Status.Conditions[i] = answer.Condition()
	}
}

func removeCondition(pod *v1.Pod, kind v1.PodConditionType) {
	pod.Status.Conditions = slices.DeleteFunc(pod.Status.Conditions, func(c v1.PodCondition) bool { return c.Type == kind })
}

// writeStatus writes a changed status, unless the pod has changed meanwhile: the scheduler may have given it a real node.
func (r *Reconciler) writeStatus(ctx context.Context, old, pod *v1.Pod, budget writeBudget) (isWritten bool, err error) {
	if equality.Semantic.DeepEqual(old.Status, pod.Status) || budget[pod.Namespace] >= writesPerPass {
		return false, nil
	}
	budget[pod.Namespace]++
	answer := demand.AnswerOn(pod)
	klog.FromContext(ctx).V(2).Info("Answering a request for a node", "pod", klog.KObj(pod), "state", answer.State, "reason", answer.Message)
	err = r.Client.Status().Patch(ctx, pod, client.StrategicMergeFrom(old, client.MergeFromWithOptimisticLock{}))
	if ignoreOutdated(err) != nil {
		return false, fmt.Errorf("answering pod %s: %w", klog.KObj(old), err)
	}
	return err == nil, nil
}
