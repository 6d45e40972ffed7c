package turns_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	clocktesting "k8s.io/utils/clock/testing"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/scheduler/turns"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// cycleTime is what every cycle costs on the test's clock. A namespace's credit lasts for 27 of them.
const (
	cycleTime     = 10 * time.Millisecond
	withinCredit  = 27
	otherTenant   = "neighbour"
	highPriority  = int32(1000)
	hopelessCount = 200
)

// scene is a real scheduler that takes turns. The test runs its cycles one by one, and they alone move its clock.
type scene struct {
	*rig.Rig
	t     *testing.T
	clock *clocktesting.FakeClock
	// tried has the pod of each cycle so far, and told those that the failure handler has reported.
	tried []string
	mu    sync.Mutex
	told  []string
	// inFilter, if set, is called for each node that gets past the stock filters.
	inFilter func()
}

func (*scene) Name() string { return "Scene" }

func (s *scene) Filter(context.Context, fwk.CycleState, *v1.Pod, fwk.NodeInfo) *fwk.Status {
	if s.inFilter != nil {
		s.inFilter()
	}
	return nil
}

func newScene(t *testing.T, objects ...runtime.Object) *scene {
	t.Helper()
	t.Parallel()
	s := &scene{t: t, clock: clocktesting.NewFakeClock(time.Now())}
	nodes := fixture.Nodes(slices.Repeat([]string{"a", "b", "c"}, 4)...)
	s.Rig = rig.Start(t, rig.Config{Nodes: nodes, Disk: "100Gi", Objects: objects, Extra: rig.Plugin(s)})

	report := s.Scheduler.FailureHandler
	s.Scheduler.FailureHandler = func(
		ctx context.Context, profile framework.Framework, info *framework.QueuedPodInfo,
		status *fwk.Status, nominating *fwk.NominatingInfo, start time.Time,
	) {
		s.mu.Lock()
		s.told = append(s.told, info.Pod.Name)
		s.mu.Unlock()
		report(ctx, profile, info, status, nominating, start)
	}
	turns.Install(s.Context(), s.Scheduler, s.State, s.clock)
	next := s.Scheduler.NextEntity
	s.Scheduler.NextEntity = func(logger klog.Logger) (framework.QueuedEntityInfo, error) {
		entity, err := next(logger)
		if entity != nil {
			s.tried = append(s.tried, entity.GetName())
			s.clock.Step(cycleTime)
		}
		return entity, err
	}
	return s
}

func (s *scene) enqueue(pod *v1.Pod, claims ...*v1.PersistentVolumeClaim) *v1.Pod {
	s.Scheduler.SchedulingQueue.Add(s.Context(), s.Add(pod, claims...))
	return pod
}

// enqueueHopeless queues pods that fit nowhere and outrank all others, in the group that groupOf gives each.
func (s *scene) enqueueHopeless(groupOf func(i int) string) (pods []*v1.Pod) {
	for i := range hopelessCount {
		pod := fixture.Pod(fmt.Sprint("hopeless-", i), "100")
		pod.Labels = map[string]string{berth.LabelGroup: groupOf(i)}
		pod.Spec.Priority = new(highPriority)
		pods = append(pods, s.enqueue(pod))
	}
	return pods
}

// enqueueReturning queues a member whose volume is being made on the first node.
func (s *scene) enqueueReturning(namespace string) {
	set := fixture.StatefulSet("returning", 1, "100m", "1Gi")
	set.Namespace = namespace
	pod, claims := fixture.Member(set, 0)
	claims[0].Annotations = map[string]string{"volume.kubernetes.io/selected-node": fixture.NodeName(0)}
	s.enqueue(pod, claims...)
}

// cyclesBefore runs cycles until a pod has had one, and returns how many others came first.
func (s *scene) cyclesBefore(name string) int {
	from := len(s.tried)
	for !slices.Contains(s.tried[from:], name) {
		s.Scheduler.ScheduleOne(s.Context())
	}
	return len(s.tried) - from - 1
}

// letTimePass moves the clock whenever the scheduler is idle, until the test ends. A pod that is never called closes the queue.
func (s *scene) letTimePass() {
	queue := s.Scheduler.SchedulingQueue
	ctx, cancel := context.WithTimeout(s.t.Context(), wait.ForeverTestTimeout)
	go func() {
		defer cancel()
		wait.UntilWithContext(ctx, func(context.Context) {
			if len(queue.InFlightPods())+len(queue.PodsInActiveQ()) == 0 {
				s.clock.Step(10 * cycleTime)
			}
		}, time.Millisecond)
		queue.Close()
	}()
}

// runUntil runs cycles, with time passing, until a condition holds.
func (s *scene) runUntil(what string, holds func() bool) {
	s.t.Helper()
	s.letTimePass()
	for !holds() {
		before := len(s.tried)
		s.Scheduler.ScheduleOne(s.Context())
		if len(s.tried) == before {
			s.t.Fatalf("no pod is left to try before %s; %d cycles have run", what, before)
		}
	}
}

func oneGroup(int) string     { return "hopeless" }
func manyGroups(i int) string { return fmt.Sprint("hopeless", i) }

func TestHopelessPodsOfAnyPriorityHoldUpOthersOnlyForTheirCredit(t *testing.T) {
	for name, groupOf := range map[string]func(int) string{"one group": oneGroup, "many groups": manyGroups} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.enqueueHopeless(groupOf)
			s.enqueueReturning(fixture.Namespace)
			stranger := fixture.Pod("stranger", "1")
			stranger.Namespace = otherTenant
			s.enqueue(stranger)

			if ahead := s.cyclesBefore("returning-0"); ahead > withinCredit {
				t.Errorf("%d cycles came before the returning member, want at most %d", ahead, withinCredit)
			}
			if ahead := s.cyclesBefore("stranger"); ahead > 1 {
				t.Errorf("%d more cycles came before the pod of another namespace, want at most 1", ahead)
			}
		})
	}
}

func TestAPodThatIsWokenInALoopDoesNotKeepTheScheduler(t *testing.T) {
	s := newScene(t)
	restless := fixture.Pod("restless", "100")
	restless.Spec.Priority = new(highPriority)
	s.enqueue(restless)
	s.enqueueReturning(otherTenant)
	for !slices.Contains(s.tried, "returning-0") {
		if len(s.tried) > withinCredit {
			t.Fatalf("the returning member is not among the first %d cycles", len(s.tried))
		}
		s.Scheduler.ScheduleOne(s.Context())
		s.State.Activate(restless)
	}
}

// refuseInManyNamespaces has hopeless pods refused once, and then wakes them all. None has a namespace that rests.
func (s *scene) refuseInManyNamespaces() (names []string) {
	var pods []*v1.Pod
	for i := range hopelessCount {
		pod := fixture.Pod(fmt.Sprint("hopeless-", i), "100")
		pod.Namespace = fmt.Sprint(otherTenant, i)
		pod.Spec.Priority = new(highPriority + int32(i))
		pods = append(pods, s.enqueue(pod))
		names = append(names, pod.Name)
		s.cyclesBefore(pod.Name)
	}
	s.State.Activate(pods...)
	s.tried = nil
	return names
}

func TestTheRetriesOfManyNamespacesHoldUpANewPodOnlyForOneCredit(t *testing.T) {
	s := newScene(t)
	s.refuseInManyNamespaces()
	s.enqueue(fixture.Pod("newcomer", "1"))

	if ahead := s.cyclesBefore("newcomer"); ahead > withinCredit+1 {
		t.Errorf("%d cycles came before the new pod, want at most %d", ahead, withinCredit+1)
	}
}

func TestRetriesThatHoldUpNobodyDoNotRestAndKeepTheOrderOfPriority(t *testing.T) {
	s := newScene(t)
	byPriority := s.refuseInManyNamespaces()
	slices.Reverse(byPriority)

	// Only cycles move the clock, so a line that rested would stand still until the queue is closed.
	giveUp := time.AfterFunc(wait.ForeverTestTimeout, s.Scheduler.SchedulingQueue.Close)
	defer giveUp.Stop()
	for range hopelessCount {
		s.Scheduler.ScheduleOne(s.Context())
	}
	if !slices.Equal(s.tried, byPriority) {
		t.Errorf("the pods were tried in the order %v, want %v", s.tried, byPriority)
	}
}

func TestEveryPodThatIsSetAsideHasItsCycleAndAnotherGroupDoesNotWaitForThemAll(t *testing.T) {
	s := newScene(t)
	s.enqueueHopeless(oneGroup)
	s.enqueue(fixture.Pod("newcomer", "100"))
	s.runUntil("all have had a cycle", func() bool { return len(slices.Compact(slices.Sorted(slices.Values(s.tried)))) > hopelessCount })

	if ahead := slices.Index(s.tried, "newcomer"); ahead > 2*withinCredit {
		t.Errorf("%d cycles came before the namespace's other pod", ahead)
	}
	info, _ := s.Scheduler.SchedulingQueue.GetPod("newcomer", fixture.Namespace, nil)
	if info.Attempts != 1 || info.UnschedulableCount != 1 {
		t.Errorf("the queue counts %d attempts and %d refusals of a pod that has had one of each", info.Attempts, info.UnschedulableCount)
	}
}

func TestALongPlanGivesWayAndIsFinishedAllTheSame(t *testing.T) {
	set := fixture.StatefulSet("large", 12, "3", "1Gi")
	set.Spec.Template.Spec.Priority = new(highPriority)
	s := newScene(t, set)
	first, claims := fixture.Member(set, 0)
	s.enqueue(first, claims...)

	// A stranger waits behind the plan from its start, and another comes each time that one has been served.
	filterRuns := 0
	strangers := 0
	s.inFilter = func() {
		if s.tried[len(s.tried)-1] != first.Name {
			return
		}
		filterRuns++
		s.clock.Step(cycleTime)
		if len(s.Scheduler.SchedulingQueue.PodsInActiveQ()) == 0 {
			stranger := fixture.Pod(fmt.Sprint("stranger-", strangers), "100")
			stranger.Namespace = fmt.Sprint(otherTenant, strangers)
			strangers++
			s.enqueue(stranger)
		}
	}
	s.Scheduler.ScheduleOne(s.Context())
	if seats := s.State.Promises.Count().PlannedSeats; filterRuns > 12 || seats > 0 || len(s.told) > 0 {
		t.Fatalf("the plan has run %d filters, kept %d seats and reported %v; want it broken off after one member", filterRuns, seats, s.told)
	}

	s.runUntil("the group is planned", func() bool { return s.State.Promises.Count().PlannedSeats > 0 })
	if strangers < 3 {
		t.Errorf("the plan has given way to %d pods, want several", strangers-1)
	}
}

func TestANamespaceThatComesToRestDoesNotStallTheRetriesOfOthers(t *testing.T) {
	s := newScene(t)
	s.refuseInManyNamespaces()
	crowd := make([]*v1.Pod, hopelessCount)
	for i := range crowd {
		crowd[i] = fixture.Pod(fmt.Sprint("crowd-", i), "100")
	}
	last := fixture.Pod("last", "100")
	last.Namespace = otherTenant
	for _, pod := range append(crowd, last) {
		pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodScheduled, Reason: v1.PodReasonUnschedulable}}
		s.enqueue(pod)
	}

	// Only cycles move the clock, so a line that waited for a pod would stand still until the queue is closed.
	giveUp := time.AfterFunc(wait.ForeverTestTimeout, s.Scheduler.SchedulingQueue.Close)
	defer giveUp.Stop()
	for range 2*hopelessCount + 1 {
		if slices.Contains(s.tried, last.Name) {
			return
		}
		s.Scheduler.ScheduleOne(s.Context())
	}
	t.Errorf("the last pod has had no cycle among %d", len(s.tried))
}
