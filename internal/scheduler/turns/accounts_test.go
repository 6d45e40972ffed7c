package turns

import (
	"fmt"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/fixture"
)

var epoch = time.Unix(0, 0)

func podNamed(name string) *v1.Pod {
	pod := fixture.Pod(name, "1")
	pod.UID = types.UID(name)
	return pod
}

func always(*v1.Pod) bool { return true }

func TestALineServesItsLanesInTurnAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	as := accounts{byNamespace: map[string]*account{}}
	for _, name := range []string{"a0", "a1", "a2", "a0", "b0", "c0", "b1"} {
		as.join(podNamed(name), name[0])
	}
	isPending := func(pod *v1.Pod) bool { return pod.Name != "c0" }

	// Only a0 comes when it is called, and uses up its lane's time. The line goes on without the others.
	var called []string
	for now := epoch; len(as.byNamespace) > 0; {
		pod, again := as.call(fixture.Namespace, now, isPending)
		if pod != nil {
			called = append(called, pod.Name)
		}
		if pod != nil && pod.Name == "a0" {
			as.charge(fixture.Namespace, now, now.Add(laneTime))
		}
		now = now.Add(again)
	}
	if want := []string{"a0", "b0", "b1", "a1", "a2"}; !slices.Equal(called, want) || as.lines != 0 {
		t.Errorf("it has called %v and counts %d lines, want %v and none", called, as.lines, want)
	}
}

func TestCostlyCyclesGetAQuarterOfTheTime(t *testing.T) {
	t.Parallel()
	const cycles = 1000
	as := accounts{byNamespace: map[string]*account{}}
	for i := range cycles {
		as.join(podNamed(fmt.Sprint("db-", i)), "db")
	}
	now := epoch
	for as.lines > 0 {
		pod, again := as.call(fixture.Namespace, now, always)
		if pod == nil {
			now = now.Add(again)
			continue
		}
		if as.mustQueue(pod, now) {
			t.Fatalf("%s was called, and must queue again", pod.Name)
		}
		as.charge(fixture.Namespace, now, now.Add(10*time.Millisecond))
		now = now.Add(10 * time.Millisecond)
	}
	if took := now.Sub(epoch); took < 39*time.Second || took > 40*time.Second {
		t.Errorf("10s of cycles took %v, want 40s less the credit", took)
	}
}

func TestOneStalledCycleDoesNotCloseANamespaceForLong(t *testing.T) {
	t.Parallel()
	as := accounts{byNamespace: map[string]*account{}}
	ended := epoch.Add(time.Hour)
	as.charge(fixture.Namespace, epoch, ended)
	if !as.takesTurns(fixture.Namespace, ended) || as.takesTurns(fixture.Namespace, ended.Add(longestRest)) {
		t.Errorf("it rests for %v, want %v", as.byNamespace[fixture.Namespace].rest(ended), longestRest)
	}
}

func TestALineDoesNotWaitForAPodThatHasHadItsCycle(t *testing.T) {
	t.Parallel()
	as := accounts{byNamespace: map[string]*account{}}
	as.join(podNamed("planned"), "a")
	as.join(podNamed("next"), "b")
	as.leave(podNamed("planned"))
	if pod, _ := as.call(fixture.Namespace, epoch, always); pod == nil || pod.Name != "next" {
		t.Errorf("it has called %v", pod)
	}
}
