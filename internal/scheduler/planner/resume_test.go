package planner_test

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/storage/volume"
	clocktesting "k8s.io/utils/clock/testing"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
)

// firstMember is what an earlier scheduler has left of an ordered set of three. Its objects are a day old at first.
type firstMember struct {
	pod    *v1.Pod
	claim  *v1.PersistentVolumeClaim
	volume *v1.PersistentVolume
}

func ago(d time.Duration) metav1.Time { return metav1.NewTime(time.Now().Add(-d)) }

func restartAfter(t *testing.T, edit func(*firstMember)) *rig.Rig {
	t.Helper()
	set := fixture.StatefulSet("db", 3, "3", "6Gi")
	pod, claims := fixture.Member(set, 0)
	m := &firstMember{pod: pod, claim: claims[0], volume: fixture.Bind(claims[0], fixture.NodeName(0))}
	pod.Spec.NodeName = fixture.NodeName(0)
	pod.UID = "pod"
	m.claim.UID = "claim"
	for _, object := range []metav1.Object{m.pod, m.claim, m.volume} {
		object.SetCreationTimestamp(ago(24 * time.Hour))
	}
	edit(m)

	objects := []runtime.Object{set, m.claim}
	if m.pod != nil {
		objects = append(objects, m.pod)
	}
	if m.volume != nil {
		objects = append(objects, m.volume)
	}
	return rig.Start(t, rig.Config{Nodes: nodesPerZone(1), Disk: "10Gi", Objects: objects})
}

func TestAfterARestartAGroupThatHasJustStartedGetsItsSeatsBeforeAnyRival(t *testing.T) {
	t.Parallel()
	recently := ago(time.Minute)
	for name, c := range map[string]struct {
		edit  func(*firstMember)
		seats int
	}{
		"a new volume":      {edit: func(m *firstMember) { m.volume.CreationTimestamp = recently }, seats: 2},
		"a pre-made volume": {edit: func(m *firstMember) { m.volume.Status.LastPhaseTransitionTime = &recently }, seats: 2},
		"a volume that is being made": {seats: 2, edit: func(m *firstMember) {
			m.volume = nil
			m.pod.Spec.NodeName = ""
			m.claim.Spec.VolumeName = ""
			m.claim.Annotations = map[string]string{volume.AnnSelectedNode: fixture.NodeName(0)}
			fields := metav1.NewFieldsV1(`{"f:metadata":{"f:annotations":{"f:` + volume.AnnSelectedNode + `":{}}}}`)
			m.claim.ManagedFields = []metav1.ManagedFieldsEntry{{Time: &recently, FieldsV1: fields}}
		}},
		"a first member that is away": {seats: 2, edit: func(m *firstMember) {
			m.volume.CreationTimestamp = recently
			m.pod = nil
		}},
		"a start before seatTimeout": {edit: func(m *firstMember) { m.volume.CreationTimestamp = ago(11 * time.Minute) }},
		"a new pod on an old volume": {edit: func(m *firstMember) { m.pod.CreationTimestamp = recently }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := restartAfter(t, c.edit)
			attempt := r.Try(r.Add(fixture.Pod("rival", "3")))
			if placed := attempt.Node != ""; placed != (c.seats == 0) {
				t.Errorf("the rival got node %q", attempt.Node)
			}
			wantPlannedSeats(t, r, c.seats)
		})
	}
}

func TestSeatsThatArePlannedAgainGetOnlyTheTimeThatIsLeft(t *testing.T) {
	t.Parallel()
	r := restartAfter(t, func(m *firstMember) { m.volume.CreationTimestamp = ago(8 * time.Minute) })
	r.Try(r.Add(fixture.Pod("rival", "3")))
	clock := r.State.Clock.(*clocktesting.FakePassiveClock)
	r.State.Promises.Tick()
	for _, left := range []int{2, 0} {
		clock.SetTime(clock.Now().Add(90 * time.Second))
		r.State.Promises.Tick()
		wantPlannedSeats(t, r, left)
	}
}
