package announce

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/utils/clock"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/room"
	"berth.dev/berth/internal/scheduler/state/promises"
	"berth.dev/berth/internal/source/objects"
)

const ownNamespace = "berth-system"

// world has a live controller that makes no placeholders, and an ordered set whose first member is reserved on the node n0.
// Each other member has a planned seat on a node of its own.
type world struct {
	*Announcer
	t        *testing.T
	api      *fake.Clientset
	csiNodes cache.Store
	subject  promises.Subject
	claim    *v1.PersistentVolumeClaim
	cycle    *framework.CycleState
	// withdrawn ends the reservation and the seats.
	withdrawn bool
}

func inWorld(t *testing.T, size int32, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		set := fixture.StatefulSet("db", size, "2", "1Gi")
		pod, claims := fixture.Member(set, 0)
		claims[0].Spec.StorageClassName = new(fixture.LocalClass)
		classes, _, _ := fixture.LocalDisks(nil, "1Gi")
		lease := &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: ownNamespace, Name: room.ControllerLease},
			Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(15))},
		}
		w := &world{t: t, api: fake.NewSimpleClientset(pod, lease), claim: claims[0], cycle: framework.NewCycleState()}
		factory := informers.NewSharedInformerFactory(w.api, 0)
		stores, err := objects.NewCache(factory)
		w.must(err)
		w.must(stores.StatefulSets.Add(set))
		w.must(stores.Pods.Add(pod))
		w.must(stores.Claims.Add(w.claim))
		w.must(factory.Storage().V1().StorageClasses().Informer().GetStore().Add(classes[0]))
		w.csiNodes = factory.Storage().V1().CSINodes().Informer().GetStore()
		w.subject = promises.Subject{Pod: pod, Key: stores.KeyOf(pod), Member: pod.Name}
		w.Announcer = &Announcer{
			client:    w.api,
			objects:   stores,
			view:      w.planned,
			clock:     clock.RealClock{},
			namespace: func() string { return ownNamespace },
		}
		test(w)
	})
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) planned(key group.Key) *promises.View {
	view := &promises.View{Database: w.objects.Resolve(key, nil, w.objects.Fleet()), Planned: map[string]promises.PlannedSeat{}}
	if w.withdrawn {
		return view
	}
	view.Members[0].Node = "n0"
	for i, member := range view.Members[1:] {
		view.Planned[member.Name] = promises.PlannedSeat{Node: fmt.Sprint("n", i+1)}
	}
	return view
}

// announce returns how long that took, on the bubble's clock.
func (w *world) announce() time.Duration {
	began := time.Now()
	w.Announce(w.t.Context(), w.cycle, w.subject, "n0")
	return time.Since(began)
}

func (w *world) stored() room.Announcement {
	pod, err := w.api.CoreV1().Pods(fixture.Namespace).Get(w.t.Context(), "db-0", metav1.GetOptions{})
	w.must(err)
	announcement, _ := room.AnnouncedOn(pod)
	return announcement
}

func TestAMemberWaitsUntilItsWholePlanHasPlaceholders(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		go func() {
			time.Sleep(time.Second)
			for _, promise := range w.stored().Promises {
				w.must(w.objects.Pods.Add(&v1.Pod{
					ObjectMeta: metav1.ObjectMeta{Namespace: ownNamespace, Name: room.PlaceholderName(promise.ID(w.subject.Key.String()))},
					Status:     v1.PodStatus{NominatedNodeName: promise.Node},
				}))
				time.Sleep(time.Second)
			}
		}()

		took := w.announce()

		if took.Truncate(time.Second) != 3*time.Second {
			t.Errorf("it waited %s, want until the third placeholder was made", took)
		}
		var got []string
		for _, promise := range w.stored().Promises {
			got = append(got, fmt.Sprint(promise.Member, " ", promise.Node, " ", promise.Requests.Cpu()))
		}
		if want := []string{"db-0 n0 2", "db-1 n1 2", "db-2 n2 2"}; !slices.Equal(got, want) {
			t.Errorf("it announced %q, want %q", got, want)
		}
		time.Sleep(time.Second) // The bubble's controller ends.
	})
}

func TestAnAnnouncementAndItsWaitAreBounded(t *testing.T) {
	inWorld(t, group.MaxMembers, func(w *world) {
		if took := w.announce(); took != patience {
			t.Errorf("it waited %s for placeholders that never came, want %s", took, patience)
		}
		if got := w.stored().Promises; len(got) != room.MostPromises || got[0].Member != "db-0" {
			t.Errorf("it announced %v, want %d members with its own first", got, room.MostPromises)
		}
	})
}

func TestNothingIsWrittenOrAwaitedWithoutNeed(t *testing.T) {
	for name, tc := range map[string]struct {
		change    func(w *world)
		wantReads int
	}{
		"the pod is no member": {change: func(w *world) { w.subject.Member = "" }},
		"it has its volume":    {change: func(w *world) { w.claim.Spec.VolumeName = "pv" }},
		"its driver has no topology": {change: func(w *world) {
			drivers := []storagev1.CSINodeDriver{{Name: w.objects.ClassOf(w.claim).Provisioner}}
			w.must(w.csiNodes.Add(&storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: "n0"}, Spec: storagev1.CSINodeSpec{Drivers: drivers}}))
		}},
		"there is no controller": {change: func(w *world) { w.namespace = func() string { return "empty" } }, wantReads: 1},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 3, func(w *world) {
				tc.change(w)

				took := w.announce() + w.announce()
				w.withdrawn = true
				w.Retract(t.Context(), w.cycle, w.subject)

				if calls := w.api.Actions(); took > 0 || len(calls) != tc.wantReads {
					t.Errorf("it took %s and made the calls %v, want no time and %d reads", took, calls, tc.wantReads)
				}
			})
		})
	}
}

func TestADeadControllerIsNotAwaitedButItsSuccessorIsTold(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		time.Sleep(15 * time.Second)
		if took := w.announce(); took > 0 {
			t.Errorf("the member waited for %v", took)
		}
		if promised := w.stored().Promises; len(promised) != 3 {
			t.Errorf("announced are %v, want three members", promised)
		}
	})
}

func TestOnlyThePromisesThatHaveEndedAreRetracted(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		w.announce()
		w.Retract(t.Context(), w.cycle, w.subject)
		if got := w.stored(); got.Ended {
			t.Errorf("while all hold, it retracted %v", got.Promises)
		}

		w.withdrawn = true
		w.Retract(t.Context(), w.cycle, w.subject)
		if got := w.stored(); !got.Ended || len(got.Promises) != 3 {
			t.Errorf("after a withdrawal, the announcement is %+v, want three that have ended", got)
		}
	})
}
