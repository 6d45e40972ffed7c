package integration

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/sandbox/kubelet"
)

// runMovable runs the set db with a member in each of three zones that have two nodes, and returns db-1's pod and claim.
func (w *world) runMovable(options ...option) (*corev1.Pod, *corev1.PersistentVolumeClaim) {
	w.t.Helper()
	w.addZones(zones{"a": 2, "b": 2, "c": 2})
	w.statefulSet("db", 3, options...)
	return w.awaitRunning("db", 3)[1], w.getClaim("data-db-1")
}

func (w *world) wantUntouched(pod *corev1.Pod, claim *corev1.PersistentVolumeClaim) {
	w.t.Helper()
	now, err := w.Client.CoreV1().Pods(w.namespace).Get(w.ctx, pod.Name, metav1.GetOptions{})
	w.must(err)
	if now.UID != pod.UID || now.DeletionTimestamp != nil {
		w.t.Errorf("pod %s has been evicted", pod.Name)
	}
	if now := w.getClaim(claim.Name); now.UID != claim.UID || now.DeletionTimestamp != nil || now.Annotations["berth.dev/moving"] != "" {
		w.t.Errorf("claim %s has been marked or deleted: %+v", claim.Name, now.ObjectMeta)
	}
	w.wantReclaimPolicy(claim.Spec.VolumeName, corev1.PersistentVolumeReclaimDelete)
}

func (w *world) wantReclaimPolicy(volume string, want corev1.PersistentVolumeReclaimPolicy) {
	w.t.Helper()
	if got := w.readVolume(volume).Spec.PersistentVolumeReclaimPolicy; got != want {
		w.t.Errorf("volume %s has the reclaim policy %s, want %s", volume, got, want)
	}
}

// holdNewPodsUnready keeps the later pods of a set from becoming ready, and leaves those that run as they are.
func (w *world) holdNewPodsUnready(set string, hold bool) {
	w.t.Helper()
	value := "null"
	if hold {
		value = `"` + kubelet.HoldUnready + `"`
	}
	patch := fmt.Appendf(nil, `{"spec": {"updateStrategy": {"type": "OnDelete", "rollingUpdate": null},
		"template": {"metadata": {"annotations": {%q: %s}}}}}`, kubelet.HoldAnnotation, value)
	_, err := w.Client.AppsV1().StatefulSets(w.namespace).Patch(w.ctx, set, types.MergePatchType, patch, metav1.PatchOptions{})
	w.must(err)
}

func TestAMoveRebuildsAMemberOnceAndKeepsItsVolume(t *testing.T) {
	w := newMovingWorld(t)
	old, claim := w.runMovable(volumes("1Gi", "2Gi"))
	w.askToMove("once", "pod: db-1")
	w.awaitMovePhase("once", berth.MoveWaiting, "NotAllowed")
	w.wantUntouched(old, claim)

	w.consentTo("db", "allow: OnRequest, settle: 1s")
	done := w.awaitMovePhase("once", berth.MoveSucceeded, "")
	pods := w.awaitRunning("db", 3)
	w.wantSpread(pods, byZone, 1, 1, 1)
	if from, to := done.Status.From, done.Status.To; from != old.Spec.NodeName || to != pods[1].Spec.NodeName || from == to {
		t.Errorf("the move went from %s to %s, and the member from %s to %s", from, to, old.Spec.NodeName, pods[1].Spec.NodeName)
	}
	for _, gone := range done.Status.Claims {
		w.wantReclaimPolicy(gone.Volume, corev1.PersistentVolumeReclaimRetain)
	}

	// As a GitOps tool would.
	w.deleteMemberMove("once")
	w.askToMove("once", "pod: db-1")
	w.awaitMovePhase("once", berth.MoveRefused, "AlreadyDone")
	w.wantUntouched(pods[1], w.getClaim("data-db-1"))

	w.consentTo("db", "allow: OnRequest, settle: 1s, keepOldVolume: 0s")
	w.eventually("the old volume is deleted", func() bool {
		_, err := w.Client.CoreV1().PersistentVolumes().Get(w.ctx, claim.Spec.VolumeName, metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
}

func TestAMoveThatABudgetForbidsTouchesNothing(t *testing.T) {
	w := newMovingWorld(t)
	pod, claim := w.runMovable()
	w.consentTo("db", "allow: OnRequest, settle: 0s")
	budget := func(name string, minAvailable int) {
		w.must(w.Apply(w.ctx, w.namespace, fmt.Appendf(nil, `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s},
  spec: {minAvailable: %d, selector: {matchLabels: {app: db}}}}`, name, minAvailable)))
	}
	awaitBudget := func(phrase string) {
		w.eventually("the move waits for "+phrase, func() bool {
			held := w.awaitMovePhase("held", berth.MoveWaiting, "Budget")
			return strings.Contains(progressOf(&held).Message, phrase)
		})
		w.wantUntouched(pod, claim)
	}
	budget("all", 3)
	w.askToMove("held", "pod: db-1")
	awaitBudget("needs 3 healthy pods")
	budget("second", 1)
	awaitBudget("more than one PodDisruptionBudget")

	w.runKubectl("delete", "pdb", "all", "-n", w.namespace)
	w.awaitMovePhase("held", berth.MoveSucceeded, "")
}

func TestAMemberWhoseVolumeCanFollowIsOnlyEvicted(t *testing.T) {
	w := newMovingWorld(t)
	old, claim := w.runMovable(class(zonal))
	w.consentTo("db", "allow: OnRequest, settle: 0s")
	w.askToMove("evicts", "pod: db-1")
	done := w.awaitMovePhase("evicts", berth.MoveSucceeded, "")
	pod := w.awaitPod("db-1")
	if done.Status.Method != berth.MethodEvict || pod.Spec.NodeName == old.Spec.NodeName {
		t.Errorf("the method is %s, and the member is on %s and was on %s", done.Status.Method, pod.Spec.NodeName, old.Spec.NodeName)
	}
	w.wantUntouched(pod, claim)
}

func TestAStalledMoveIsUndone(t *testing.T) {
	for name, order := range podPolicies {
		t.Run(name, func(t *testing.T) {
			w := newMovingWorld(t)
			old, claim := w.runMovable(order, volumes("1Gi", "2Gi"))
			w.consentTo("db", "allow: OnRequest, settle: 0s, stallAfter: 1s")
			w.holdNewPodsUnready("db", true)
			w.askToMove("stalls", "pod: db-1")
			w.awaitMovePhase("stalls", berth.MoveStalled, "")
			w.awaitPodThat("db-1", "runs on new volumes", func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
			newVolume := w.getClaim("data-db-1").Spec.VolumeName
			w.askToMove("next", "pod: db-2")
			w.awaitMovePhase("next", berth.MoveWaiting, "AnotherMove")
			w.deleteMemberMove("next")
			if stalled := w.controllerMetric(`berth_moves{phase="Stalled"}`); stalled < 1 {
				t.Errorf("the metric counts %v stalled moves", stalled)
			}

			w.holdNewPodsUnready("db", false)
			w.cordon(w.nodeOf(old)) // As after an evacuation.
			w.askToUndo("stalls")
			w.awaitMovePhase("stalls", berth.MoveUndone, "")
			w.wantOn(w.awaitPod("db-1"), w.nodeOf(old))
			if got := w.getClaim("data-db-1").Spec.VolumeName; got != claim.Spec.VolumeName {
				t.Errorf("the claim has volume %s, want %s", got, claim.Spec.VolumeName)
			}
			w.wantReclaimPolicy(newVolume, corev1.PersistentVolumeReclaimRetain)
			w.eventually("the old volume has its reclaim policy back", func() bool {
				return w.readVolume(claim.Spec.VolumeName).Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
			})
		})
	}
}

func TestALostMemberIsReplacedUnasked(t *testing.T) {
	w := newMovingWorld(t)
	old, _ := w.runMovable()
	w.consentTo("db", "allow: ReplaceLost, settle: 0s, lostAfter: 1s")
	w.removeNode(w.nodeOf(old))
	w.forceDeletePod("db-1")
	done := w.awaitMovePhase("", berth.MoveSucceeded, "")
	w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
	if cause := done.Labels["berth.dev/cause"]; cause != "Lost" {
		t.Errorf("the cause is %q", cause)
	}
}

func TestALayoutIsRepairedAndANodeLeftUnasked(t *testing.T) {
	w := newMovingWorld(t)
	w.addZones(zones{"a": 2, "b": 2})
	w.statefulSet("db", 3)
	w.wantSpread(w.awaitRunning("db", 3), byZone, 2, 1)
	w.consentTo("db", "allow: Automatic, settle: 0s, readyMeansCaughtUp: true")
	w.addZones(zones{"c": 2})
	repair := w.awaitMovePhase("", berth.MoveSucceeded, "")
	w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)

	w.updateNode(w.short(repair.Status.To), func(n *corev1.Node) { n.Labels["berth.dev/evacuate"] = "true" })
	w.awaitPodThat(repair.Spec.Pod, "has left its node", func(pod *corev1.Pod) bool {
		return pod.Spec.NodeName != "" && pod.Spec.NodeName != repair.Status.To
	})
	w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
}

func TestTheAPIServerGuardsMoves(t *testing.T) {
	w := newMovingWorld(t)
	wantRefusal := func(err error, phrase string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want an error with %q", err, phrase)
		}
	}
	wantRefusal(w.applyCustom(policyKind, "all", "", "moves: {allow: OnRequest}"), "needs a spec.selector")
	wantRefusal(w.applyCustom(policyKind, "all", "", "selector: {}, moves: {allow: Automatic}"), "needs a spec.selector")
	wantRefusal(w.applyCustom(policyKind, "all", "", "moves: {settle: 2 minutes}"), "must be a duration")
	w.applyPolicy("all", "moves: {allow: Never}")
	wantRefusal(w.applyCustom(memberMoveKind, "m", "", "pod: pod/db-0"), "must be the name of a pod")
	w.askToMove("m", "pod: db-0")
	wantRefusal(w.applyCustom(memberMoveKind, "m", "", "pod: db-1"), "cannot be changed")
	w.awaitMovePhase("m", berth.MoveRefused, "NoSuchMember")

	for role, want := range map[string]string{"view": "yes no no", "edit": "yes yes no", "admin": "yes yes no"} {
		w.runKubectl("create", "rolebinding", role, "--clusterrole", role, "--user", role, "-n", w.namespace)
		w.eventually("the role "+role+" may list, create and write the status: "+want, func() bool {
			var answers []string
			for _, question := range []string{"list membermoves", "create membermoves", "update membermoves --subresource status"} {
				_, err := w.Kubectl(w.ctx, strings.Fields("auth can-i "+question+" --as "+role+" -n "+w.namespace)...)
				answers = append(answers, map[bool]string{true: "yes", false: "no"}[err == nil])
			}
			return strings.Join(answers, " ") == want
		})
	}
}
