package placeholder

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/group"
)

const (
	ownNamespace = "berth-system"
	seatTimeout  = 10 * time.Minute
	// slowToStop is a finalizer that keeps a deleted pod terminating.
	slowToStop = "example.com/slow-to-stop"
)

// world has the StatefulSet db, whose three members run with 2 CPUs and a local volume, each on a node of its own.
type world struct {
	*controllertest.Cluster
	t     *testing.T
	nodes []*v1.Node
	set   *appsv1.StatefulSet
	pods  []*v1.Pod
	// moves is the flag of the replicas that are made next.
	moves bool
}

func inWorld(t *testing.T, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{Cluster: controllertest.NewCluster(t), t: t, nodes: fixture.Nodes("a", "b", "c")}
		w.CreateNodes(w.nodes)
		w.set, w.pods = w.runSet("db")
		test(w)
	})
}

func (w *world) runSet(name string) (*appsv1.StatefulSet, []*v1.Pod) {
	set := fixture.StatefulSet(name, 3, "2", "1Gi")
	set.Status.ObservedGeneration = 1
	w.Create(set)
	var pods []*v1.Pod
	for i, node := range w.nodes {
		pod, claims := fixture.Member(set, i)
		pod.Labels[appsv1.StatefulSetPodNameLabel] = pod.Name
		pod.Spec.NodeName = node.Name
		pod.Status.Phase = v1.PodRunning
		claims[0].Status.Phase = v1.ClaimBound
		w.Create(fixture.Bind(claims[0], node.Name), claims[0], pod)
		pods = append(pods, pod)
	}
	return set, pods
}

func (w *world) newReplica() (*controllertest.Replica, *Reconciler) {
	replica := w.NewReplica("seatTimeout: " + seatTimeout.String())
	return replica, &Reconciler{Dependencies: replica.Dependencies, Home: controller.Home{Namespace: ownNamespace}, Moves: w.moves}
}

func (w *world) startLeader() *controllertest.Replica {
	replica, r := w.newReplica()
	replica.Start(r)
	return replica
}

// nextPod returns a new, pending pod for db-0.
func (w *world) nextPod() *v1.Pod {
	pod, _ := fixture.Member(w.set, 0)
	return pod
}

func (w *world) placeholders() []v1.Pod {
	var list v1.PodList
	controllertest.Must(w.t, w.Client.List(w.t.Context(), &list, client.InNamespace(ownNamespace)))
	return list.Items
}

// wantSeats checks for which pods there is a nominated placeholder, and that there is no other.
func (w *world) wantSeats(when string, want ...string) {
	w.t.Helper()
	var got []string
	for _, placeholder := range w.placeholders() {
		s := seatOf(&placeholder)
		got = append(got, s.Pod)
		if placeholder.Status.NominatedNodeName != s.Node {
			w.t.Errorf("%s, the placeholder of %s is nominated to %q, want %s", when, s.Pod, placeholder.Status.NominatedNodeName, s.Node)
		}
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		w.t.Fatalf("%s, there are placeholders for %v, want %v", when, got, want)
	}
}

func TestAMemberThatLeavesGetsAPlaceholderOfItsSizeAtOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		replica := w.startLeader()
		w.wantSeats("while all members run")

		w.Delete(w.pods[0])

		w.wantSeats("after the deletion", "db-0")
		placeholder := w.placeholders()[0]
		cpu := placeholder.Spec.Containers[0].Resources.Requests.Cpu()
		if cpu.String() != "2" || placeholder.Status.NominatedNodeName != w.nodes[0].Name {
			w.t.Errorf("it keeps %s CPUs on %s, want 2 on the member's node", cpu, placeholder.Status.NominatedNodeName)
		}
		if got := replica.Gauge("berth_placeholders"); got != 1 {
			w.t.Errorf("berth_placeholders is %v, want 1", got)
		}
		events := w.Events(eventSeatKept)
		if len(events) != 1 || events[0].Regarding.UID != w.pods[0].UID || events[0].Regarding.Namespace != fixture.Namespace {
			w.t.Errorf("the events are %+v, want one about the pod that left", events)
		}
	})
}

func TestAPlaceholderGoesWhenItsMemberDoesNotNeedIt(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(w *world)
		want   ending
	}{
		"it is bound": {
			change: func(w *world) {
				pod := w.nextPod()
				pod.Spec.NodeName = w.nodes[0].Name
				w.Create(pod)
			},
			want: endingBound,
		},
		"it runs": {
			change: func(w *world) {
				pod := w.nextPod()
				pod.Spec.NodeName = w.nodes[0].Name
				pod.Status.Phase = v1.PodRunning
				w.Create(pod)
			},
			want: endingSuperseded,
		},
		"it comes back for the default scheduler": {
			change: func(w *world) {
				pod := w.nextPod()
				pod.Spec.SchedulerName = v1.DefaultSchedulerName
				w.Create(pod)
			},
			want: endingOtherScheduler,
		},
		"it loses its claim": {
			change: func(w *world) {
				_, claims := fixture.Member(w.set, 0)
				w.Delete(claims[0])
			},
			want: endingNotPinned,
		},
		"it is scaled away": {
			change: func(w *world) { w.Edit(w.set, func() { w.set.Spec.Replicas = new(int32(0)) }) },
			want:   endingNoMember,
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				replica := w.startLeader()
				w.Delete(w.pods[0])
				w.wantSeats("while the member is away", "db-0")

				tc.change(w)

				w.wantSeats("after the change")
				if !strings.Contains(replica.Log(), string(tc.want)) {
					w.t.Errorf("the log does not give the reason %q", tc.want)
				}
				if events := w.Events(eventSeatExpired); len(events) > 0 {
					w.t.Errorf("the tenant is warned: %+v", events)
				}
			})
		})
	}
}

func TestASeatExpires(t *testing.T) {
	for name, tc := range map[string]struct {
		// leave makes db-0 leave, and returns how much longer its seat must last.
		leave func(w *world) time.Duration
	}{
		"after the timeout": {leave: func(w *world) time.Duration {
			w.Delete(w.pods[0])
			return seatTimeout
		}},
		"even if its pod never ends": {leave: func(w *world) time.Duration {
			w.Edit(w.pods[0], func() { w.pods[0].Finalizers = []string{slowToStop} })
			w.Delete(w.pods[0])
			return seatTimeout
		}},
		"a whole timeout after a slow shutdown": {leave: func(w *world) time.Duration {
			w.Edit(w.pods[0], func() { w.pods[0].Finalizers = []string{slowToStop} })
			w.Delete(w.pods[0])
			controllertest.Advance(8 * time.Minute)
			w.Edit(w.pods[0], func() { w.pods[0].Finalizers = nil })
			return seatTimeout
		}},
		"but not while its node is cordoned": {leave: func(w *world) time.Duration {
			w.Delete(w.pods[0])
			controllertest.Advance(4 * time.Minute)
			w.Edit(w.nodes[0], func() { w.nodes[0].Spec.Unschedulable = true })
			controllertest.Advance(time.Hour)
			w.Edit(w.nodes[0], func() { w.nodes[0].Spec.Unschedulable = false })
			return seatTimeout - 4*time.Minute
		}},
		"but not while its member waits with a pod that is as large": {leave: func(w *world) time.Duration {
			w.Delete(w.pods[0])
			pod := w.nextPod()
			w.Create(pod)
			controllertest.Advance(time.Hour)
			w.Delete(pod)
			return seatTimeout
		}},
		"though its member waits with a pod that is larger than the node": {leave: func(w *world) time.Duration {
			w.Delete(w.pods[0])
			pod := w.nextPod()
			pod.Spec.Containers[0].Resources.Requests[v1.ResourceCPU] = resource.MustParse("500")
			w.Create(pod)
			return seatTimeout
		}},
		"though its member waits for other nodes": {leave: func(w *world) time.Duration {
			w.Delete(w.pods[0])
			pod := w.nextPod()
			pod.Spec.NodeSelector = map[string]string{"pool": "other"}
			w.Create(pod)
			return seatTimeout
		}},
		"though its member waits with a smaller pod": {leave: func(w *world) time.Duration {
			w.Delete(w.pods[0])
			pod := w.nextPod()
			pod.Spec.Containers = fixture.Pod("", "1").Spec.Containers
			w.Create(pod)
			return seatTimeout
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.startLeader()
				remaining := tc.leave(w)

				controllertest.Advance(remaining - time.Second)
				w.wantSeats("a second before the end", "db-0")
				controllertest.Advance(2 * time.Second)
				w.wantSeats("a second after the end")
				if events := w.Events(eventSeatExpired); len(events) != 1 {
					w.t.Errorf("the events are %+v, want one", events)
				}
			})
		})
	}
}

func TestAStandbyWritesNothingButKnowsWhoLeftBeforeItTookOver(t *testing.T) {
	inWorld(t, func(w *world) {
		replica, r := w.newReplica()
		replica.StartAsStandby(r)
		// With two members away, neither seat could be inferred.
		w.Delete(w.pods[0])
		w.Delete(w.pods[1])
		controllertest.Advance(time.Minute)
		if writes := w.Writes(); len(writes) > 0 {
			w.t.Errorf("the standby wrote: %v", writes)
		}

		replica.Lead()

		w.wantSeats("after taking over", "db-0", "db-1")
	})
}

func TestAMemberThatLeftWhileNoReplicaRanGetsAPlaceholder(t *testing.T) {
	inWorld(t, func(w *world) {
		w.Delete(w.pods[0])
		w.startLeader()
		w.wantSeats("after the start", "db-0")
	})
}

func TestANewLeaderGoesOnWithThePlaceholdersThatItFinds(t *testing.T) {
	inWorld(t, func(w *world) {
		first := w.startLeader()
		w.Delete(w.pods[0])
		first.Stop()
		controllertest.Advance(seatTimeout / 2)
		writes := len(w.Writes())

		w.startLeader()

		if more := w.Writes()[writes:]; len(more) > 0 {
			w.t.Errorf("the new leader wrote: %v", more)
		}
		controllertest.Advance(seatTimeout / 2)
		w.wantSeats("when the first leader's time is up")
	})
}

func TestALaterPodEndsASeatBeforeItsOwnDepartureIsNoted(t *testing.T) {
	inWorld(t, func(w *world) {
		// On a standby, nothing reconciles but this test.
		replica, r := w.newReplica()
		replica.StartAsStandby(r)
		w.Delete(w.pods[0])
		key := group.Key{Namespace: fixture.Namespace, Kind: group.KindStatefulSet, Name: "db"}
		if len(r.memory.of(key)) != 1 {
			w.t.Fatal("the first pod's departure is not noted")
		}
		// The index has a later pod, which ran and is terminating. No handler has heard of it.
		later := w.nextPod()
		later.UID = "later"
		later.DeletionTimestamp = new(metav1.Now())
		later.Spec.NodeName = w.nodes[0].Name
		later.Status.Phase = v1.PodRunning
		controllertest.Must(w.t, r.Groups.Index.Pods.Add(later))

		_, err := r.Reconcile(w.t.Context(), key)

		controllertest.Must(w.t, err)
		w.wantSeats("with a later pod in the index")
		if remembered := r.memory.of(key); len(remembered) > 0 {
			w.t.Errorf("the departure of pod %s is still remembered", remembered[0].UID)
		}
	})
}

func TestAPlaceholderThatIsTamperedWithIsPutRight(t *testing.T) {
	for name, tamper := range map[string]func(w *world, placeholder *v1.Pod){
		"deleted": func(w *world, placeholder *v1.Pod) { w.Delete(placeholder) },
		"its nomination cleared": func(w *world, placeholder *v1.Pod) {
			w.EditStatus(placeholder, func() { placeholder.Status.NominatedNodeName = "" })
		},
		"its annotation damaged": func(w *world, placeholder *v1.Pod) {
			w.Edit(placeholder, func() { placeholder.Annotations[seatKey] = "{" })
			// The damaged one is nobody's. The member's next change brings its seat back.
			w.Create(w.nextPod())
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.startLeader()
				w.Delete(w.pods[0])
				tamper(w, &w.placeholders()[0])
				w.wantSeats("afterwards", "db-0")
			})
		})
	}
}

func TestAFightOverAPlaceholderIsSlowAndLeavesOneEvent(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startLeader()
		w.Delete(w.pods[0])
		made := 0
		for made < 100 && len(w.placeholders()) > 0 {
			made++
			w.Delete(&w.placeholders()[0])
		}
		// It may be fewer, since a pass that finds the cache behind repeats a write, and that counts too.
		if made < 2 || made > ownWrites+sharedWrites {
			w.t.Errorf("it was made %d times at once, want 2 to %d", made, ownWrites+sharedWrites)
		}

		w.Delete(w.pods[1])
		w.wantSeats("while the first seat waits", "db-1")
		controllertest.Advance(writeInterval)
		w.wantSeats("a second later", "db-0", "db-1")
		if events := w.Events(eventSeatKept); len(events) != 2 {
			w.t.Errorf("there are %d events, want one for each seat", len(events))
		}
	})
}

func TestARefusedPlaceholderIsReportedAndTriedAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startLeader()
		w.FailWrites(func(client.Object) error { return errors.New("exceeded the quota of " + ownNamespace) })
		w.Delete(w.pods[0])
		controllertest.Advance(time.Second)

		events := w.Events(eventSeatNotKept)
		if len(events) != 1 || strings.Contains(events[0].Note, ownNamespace) {
			w.t.Errorf("the events are %+v, want one that says nothing of Berth's namespace", events)
		}
		w.FailWrites(nil)
		controllertest.Advance(time.Minute)
		w.wantSeats("once writes succeed", "db-0")
	})
}

func TestADrainDuringATakeoverLosesNoSeat(t *testing.T) {
	inWorld(t, func(w *world) {
		var leaving []*v1.Pod
		var want []string
		for i := range 20 {
			_, pods := w.runSet(fmt.Sprintf("db%02d", i))
			leaving = append(leaving, pods[0])
			want = append(want, pods[0].Name)
		}
		replica, r := w.newReplica()
		replica.StartAsStandby(r)

		// The pods leave at the moment at which the controller starts its source and its workers.
		var drain sync.WaitGroup
		for _, pod := range leaving {
			drain.Go(func() {
				<-replica.Manager.Elected()
				if err := w.Client.Delete(w.t.Context(), pod); err != nil {
					w.t.Error(err)
				}
			})
		}
		replica.Lead()
		drain.Wait()

		w.wantSeats("after the drain", want...)
	})
}
