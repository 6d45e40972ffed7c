package placeholder

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/room"
)

// bootstrap is CloudNativePG's instance pg-1, whose Job has been promised the first node and has its volume there.
type bootstrap struct {
	*world
	job *v1.Pod
}

func instancePod(name string) *v1.Pod {
	pod := fixture.Pod(name, "2")
	pod.Labels = map[string]string{"cnpg.io/cluster": "pg", "cnpg.io/instanceName": "pg-1"}
	claim := &v1.PersistentVolumeClaimVolumeSource{ClaimName: "pg-1"}
	pod.Spec.Volumes = []v1.Volume{{Name: "data", VolumeSource: v1.VolumeSource{PersistentVolumeClaim: claim}}}
	return pod
}

func jobPod(name string) *v1.Pod {
	pod := instancePod(name)
	pod.Labels[batchv1.JobNameLabel] = "initdb"
	return pod
}

func (w *world) beginBootstrap() *bootstrap {
	b := &bootstrap{world: w, job: jobPod("initdb")}
	claim := &v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "pg-1"}}
	claim.Labels = instancePod("pg-1").Labels
	claim.Status.Phase = v1.ClaimBound
	w.Create(fixture.Bind(claim, w.nodes[0].Name), claim, b.job)
	promise := w.promise("pg-1", 0)
	promise.Pod = b.job.Name
	w.announce(b.job, room.Announcement{Promises: []room.Promise{promise}})
	controllertest.Advance(time.Second)
	return b
}

func (w *world) setPhase(pod *v1.Pod, phase v1.PodPhase) {
	w.EditStatus(pod, func() { pod.Status.Phase = phase })
}

func TestAMembersRoomIsKeptBeforeItsBootstrapPodEnds(t *testing.T) {
	inWorld(t, func(w *world) {
		first := w.startLeader()
		b := w.beginBootstrap()
		w.bind(b.job, 0)
		w.wantSeats("when the Job is bound", "initdb")
		w.setPhase(b.job, v1.PodRunning)
		w.wantSeats("when the Job runs", "initdb")
		kept := w.placeholders()[0].UID

		controllertest.Advance(3 * seatTimeout)
		first.Stop()
		w.startLeader()
		w.wantSeats("after a long clone and a restart", "initdb")
		w.setPhase(b.job, v1.PodSucceeded)
		controllertest.Advance(seatTimeout - time.Second)
		w.wantSeats("when the Job has ended", "initdb")
		if w.placeholders()[0].UID != kept {
			w.t.Error("the placeholder was made again, so the room was free meanwhile")
		}

		instance := instancePod("pg-1")
		w.Create(instance)
		w.bind(instance, 0)
		w.wantSeats("when the instance is bound")
	})
}

func TestTheSeatOfABootstrapPod(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(b *bootstrap)
		want   []string
	}{
		"it ends before it is seen to run": {change: func(b *bootstrap) { b.setPhase(b.job, v1.PodSucceeded) }, want: []string{"initdb"}},
		"no pod follows it": {
			change: func(b *bootstrap) {
				b.setPhase(b.job, v1.PodRunning)
				b.setPhase(b.job, v1.PodSucceeded)
				controllertest.Advance(seatTimeout)
			},
		},
		"it fails, and is tried again": {
			change: func(b *bootstrap) {
				b.setPhase(b.job, v1.PodRunning)
				b.setPhase(b.job, v1.PodFailed)
				controllertest.Advance(time.Second)
				retry := jobPod("retry")
				b.Create(retry)
				b.bind(retry, 0)
				b.wantSeats("when the second try is bound", "initdb")
				b.setPhase(retry, v1.PodRunning)
			},
			want: []string{"retry"},
		},
		"the quota has room for it only once": {
			change: func(b *bootstrap) {
				b.setPhase(b.job, v1.PodRunning)
				b.limit(v1.ResourceRequestsCPU, "9")
				controllertest.Advance(2 * groups.NamespaceDelay)
				b.wantSeats("while the Job runs")
				b.setPhase(b.job, v1.PodSucceeded)
				controllertest.Advance(2 * groups.NamespaceDelay)
			},
			want: []string{"initdb"},
		},
		"it runs beside the member's own pod": {
			change: func(b *bootstrap) {
				instance := instancePod("pg-1")
				b.Create(instance)
				b.bind(instance, 0)
				b.setPhase(instance, v1.PodRunning)
				b.setPhase(b.job, v1.PodRunning)
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.startLeader()
				b := w.beginBootstrap()
				w.bind(b.job, 0)

				tc.change(b)

				w.wantSeats("after the change", tc.want...)
			})
		})
	}
}
