package moving

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/scheduler/state/moves"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const writeTimeout = 10 * time.Second

// status is the part of a move's status that the scheduler writes.
type status struct {
	To         string
	Conditions []metav1.Condition

	before *berth.MemberMoveStatus
	now    time.Time
}

func statusOf(m *berth.MemberMove, now time.Time) *status {
	return &status{To: m.Status.To, Conditions: slices.Clone(m.Status.Conditions), before: &m.Status, now: now}
}

// set keeps the time of a condition that was there before with the same status.
func (st *status) set(conditionType string, value metav1.ConditionStatus, reason, message string) {
	condition := metav1.Condition{Type: conditionType, Status: value, Reason: reason, Message: message}
	condition.LastTransitionTime = metav1.NewTime(st.now)
	meta.SetStatusCondition(&st.Conditions, condition)
}

// setAsOnPod sets a message to the controller. As on a pod, its time is when it last changed.
func (st *status) setAsOnPod(message v1.PodCondition) {
	conditionType := string(message.Type)
	st.remove(conditionType)
	if earlier := meta.FindStatusCondition(st.before.Conditions, conditionType); earlier != nil && earlier.Message == message.Message {
		st.Conditions = append(st.Conditions, *earlier)
		return
	}
	st.set(conditionType, metav1.ConditionTrue, message.Reason, message.Message)
}

func (st *status) remove(conditionType string) {
	meta.RemoveStatusCondition(&st.Conditions, conditionType)
}

func (st *status) removeMessages() {
	st.remove(moves.ConditionPromised)
	st.remove(moves.ConditionWanted)
}

// differs ignores the order of the conditions.
func (st *status) differs() bool {
	isNew := func(c metav1.Condition) bool {
		return !equality.Semantic.DeepEqual(&c, meta.FindStatusCondition(st.before.Conditions, c.Type))
	}
	return st.To != st.before.To || len(st.Conditions) != len(st.before.Conditions) || slices.ContainsFunc(st.Conditions, isNew)
}

// WriteFn sets a move's status.to and its conditions, and fails unless the move is still at the given version.
type WriteFn func(ctx context.Context, m *berth.MemberMove, to string, conditions []metav1.Condition) error

func (mv *mover) writeIfChanged(ctx context.Context, m *berth.MemberMove, next *status) error {
	if !next.differs() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if err := mv.write(ctx, m, next.To, next.Conditions); err != nil {
		return err
	}
	klog.FromContext(ctx).V(3).Info("Answered a move", "move", klog.KObj(m), "node", next.To, "conditions", next.Conditions)
	return nil
}

// Writer returns a WriteFn on the scheduler's own connection, whose transport lets no write through without a live lease. It has a
// rate limit of its own, so that no binding waits behind it.
func Writer(handle fwk.Handle) (WriteFn, error) {
	shared, _ := handle.ClientSet().CoreV1().RESTClient().(*rest.RESTClient)
	if shared == nil {
		return nil, errors.New("the scheduler's client has no connection on which to answer moves")
	}
	server := rest.CopyConfig(handle.KubeConfig())
	server.RateLimiter = nil
	client, err := dynamic.NewForConfigAndClient(server, shared.Client)
	if err != nil {
		return nil, fmt.Errorf("making a client for MemberMoves: %w", err)
	}
	return func(ctx context.Context, m *berth.MemberMove, to string, conditions []metav1.Condition) error {
		fields := map[string]any{"to": nil, "conditions": conditions}
		if to != "" {
			fields["to"] = to
		}
		patch, _ := json.Marshal(map[string]any{ // Its fields always encode.
			"metadata": map[string]any{"uid": m.UID, "resourceVersion": m.ResourceVersion},
			"status":   fields,
		})
		resource := client.Resource(moves.Resource).Namespace(m.Namespace)
		_, err := resource.Patch(ctx, m.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
		return err
	}, nil
}
