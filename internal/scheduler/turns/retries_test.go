package turns

import (
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
)

func podOfPriority(name string, priority int32) *v1.Pod {
	pod := podNamed(name)
	pod.Spec.Priority = &priority
	return pod
}

func TestARestlessPodOfHighPriorityHasOneRetryInEachRound(t *testing.T) {
	now := time.Now()
	r := newRetries()
	restless := podOfPriority("restless", 1000)
	r.join(podOfPriority("first", 0))
	r.join(podOfPriority("second", 0))

	var called []string
	for range 4 {
		r.join(restless)
		pod, _ := r.call(now, true, always)
		called = append(called, pod.Name)
		if r.mustQueue(pod, now) {
			t.Fatalf("%s was called, and must queue again", pod.Name)
		}
	}
	if want := []string{"restless", "first", "second", "restless"}; !slices.Equal(called, want) {
		t.Errorf("called %v, want %v", called, want)
	}
}

func TestARetryKeepsItsCallWhileTheLineGoesOn(t *testing.T) {
	now := time.Now()
	r := newRetries()
	for _, name := range []string{"first", "second", "third"} {
		r.join(podNamed(name))
	}
	first, _ := r.call(now, true, always)
	second, _ := r.call(now.Add(patience), true, always)
	if second == nil || r.mustQueue(first, now.Add(patience)) {
		t.Errorf("the line has called %v next, and the first pod must queue again; want a second pod, and the first to pass", second)
	}
}

func TestAPodThatHasHadACycleIsNotCalled(t *testing.T) {
	r := newRetries()
	planned := podNamed("planned")
	r.join(planned)
	r.join(podNamed("other"))
	r.leave(planned)
	if pod, _ := r.call(time.Now(), true, always); pod.Name != "other" {
		t.Errorf("called %s, want other", pod.Name)
	}
}

func TestRetriesInIdleTimeEarnNoLongRest(t *testing.T) {
	const cycle = 10 * time.Millisecond
	now := time.Now()
	r := newRetries()
	for range 1000 {
		r.charge(now, now.Add(cycle))
		now = now.Add(cycle)
	}
	if rest, want := r.rest(now), (price-1)*cycle; rest != want {
		t.Errorf("the line rests for %s, want %s, as after one cycle", rest, want)
	}
}
