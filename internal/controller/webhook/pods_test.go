package webhook

import (
	"fmt"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/controller/controllertest"
)

// memberWith returns a member that mounts a claim in each of the phases. With no phase, the claim does not exist.
func (w *world) memberWith(phases ...v1.PersistentVolumeClaimPhase) *v1.Pod {
	pod := newMember()
	for i, phase := range phases {
		name := fmt.Sprint("data", i)
		source := v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{Name: name, VolumeSource: source})
		if phase != "" {
			w.Create(&v1.PersistentVolumeClaim{
				ObjectMeta: metav1.ObjectMeta{Namespace: shop, Name: name},
				Status:     v1.PersistentVolumeClaimStatus{Phase: phase},
			})
		}
	}
	return pod
}

func (w *world) giveUpLease() {
	w.Edit(w.lease, func() { w.lease.Spec.HolderIdentity = new("") })
}

func TestOnlyAMemberWithItsVolumesFallsBackAndOnlyWhileTheSchedulerIsDown(t *testing.T) {
	schedulers := map[string]struct {
		change func(w *world)
		down   bool
	}{
		"it runs":               {change: func(*world) {}},
		"it is handing over":    {change: (*world).giveUpLease},
		"its lease has run out": {change: func(*world) { controllertest.Advance(15 * time.Second) }, down: true},
		"nobody took its lease": {
			change: func(w *world) {
				w.giveUpLease()
				controllertest.Advance(handover)
			},
			down: true,
		},
		"it has no lease":          {change: func(w *world) { w.Delete(w.lease) }, down: true},
		"its lease cannot be read": {change: func(w *world) { w.webhooks.Reader = silentReader{} }, down: true},
	}
	members := map[string]struct {
		phases  []v1.PersistentVolumeClaimPhase
		hasData bool
	}{
		"no claim":             {},
		"a new claim":          {phases: []v1.PersistentVolumeClaimPhase{v1.ClaimPending}},
		"one of two is new":    {phases: []v1.PersistentVolumeClaimPhase{v1.ClaimBound, v1.ClaimPending}},
		"one of two is unseen": {phases: []v1.PersistentVolumeClaimPhase{v1.ClaimBound, ""}},
		"all are bound":        {phases: []v1.PersistentVolumeClaimPhase{v1.ClaimBound, v1.ClaimBound}, hasData: true},
	}
	for state, scheduler := range schedulers {
		for claims, member := range members {
			t.Run(state+"/"+claims, func(t *testing.T) {
				inWorld(t, func(w *world) {
					pod := w.memberWith(member.phases...)
					scheduler.change(w)

					patch, warnings := w.review("/schedule-pods", shop, pod)

					if !scheduler.down || !member.hasData {
						w.wantHandedToBerth(patch, warnings)
						return
					}
					w.wantFallback(patch, warnings)
				})
			})
		}
	}
}

func (w *world) wantHandedToBerth(patch, warnings string) {
	w.t.Helper()
	if patch != handedToBerth {
		w.t.Errorf("the patch is %q, want %q", patch, handedToBerth)
	}
	w.wantWarning(warnings, "")
}

func (w *world) wantFallback(patch, warnings string) {
	w.t.Helper()
	if !strings.Contains(patch, v1.DefaultSchedulerName) || !strings.Contains(patch, fallback) {
		w.t.Errorf("the patch is %q, want a fallback to the default scheduler", patch)
	}
	w.wantWarning(warnings, "is not running")
	if strings.Contains(warnings, ownNamespace) {
		w.t.Errorf("the warning names Berth's namespace: %s", warnings)
	}
}

func TestAMemberThatThePolicyHandedOverFallsBackButOneThatNamedBerthDoesNot(t *testing.T) {
	inWorld(t, func(w *world) {
		pod := w.memberWith(v1.ClaimBound)
		pod.Spec.SchedulerName = "berth"
		w.Delete(w.lease)
		if patch, _ := w.review("/schedule-pods", shop, pod); patch != "" {
			w.t.Errorf("the patch of a pod that named Berth is %q", patch)
		}

		pod.Annotations = map[string]string{admissionKey: handedOver}
		w.wantFallback(w.review("/schedule-pods", shop, pod))
	})
}
