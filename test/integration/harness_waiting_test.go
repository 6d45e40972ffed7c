package integration

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"

	"berth.dev/berth/test/internal/observe"
)

const (
	pollInterval = 25 * time.Millisecond
	// patience is below the two minutes after which Berth stops charging for a volume, and the five after which
	// the scheduler retries any pod, so no test passes by either of those.
	patience = 100 * time.Second
)

// eventually waits until a condition holds. It gives up at once if Berth has died.
func (w *world) eventually(what string, holds func() bool) {
	w.t.Helper()
	err := wait.PollUntilContextTimeout(w.ctx, pollInterval, patience, true, func(context.Context) (bool, error) {
		if holds() {
			return true, nil
		}
		if w.berth != nil && !w.berth.Running() {
			return false, fmt.Errorf("berth-scheduler has exited:\n%s", w.berth.LogTail())
		}
		return false, nil
	})
	if err != nil {
		w.t.Fatalf("waiting until %s: %v", what, err)
	}
}

// podsOf returns the pods named prefix-something, or all the pods for an empty prefix, sorted by name.
func (w *world) podsOf(prefix string) []*corev1.Pod {
	pods, _ := w.pods.Pods(w.namespace).List(labels.Everything()) // A cache does not fail.
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return observe.Only(pods, func(pod *corev1.Pod) bool { return prefix == "" || strings.HasPrefix(pod.Name, prefix+"-") })
}

// awaitPodThat waits until a pod exists and meets a condition. what completes "pod NAME ..." in the message of a failure.
func (w *world) awaitPodThat(name, what string, holds func(*corev1.Pod) bool) (pod *corev1.Pod) {
	w.t.Helper()
	w.eventually("pod "+name+" "+what, func() bool {
		var err error
		pod, err = w.pods.Pods(w.namespace).Get(name)
		return err == nil && holds(pod)
	})
	return pod
}

// awaitPod waits until one pod is Ready.
func (w *world) awaitPod(name string) *corev1.Pod {
	w.t.Helper()
	return w.awaitPodThat(name, "is ready", observe.IsReady)
}

// awaitRunning waits until there are exactly count pods named prefix-something, all Ready.
func (w *world) awaitRunning(prefix string, count int) []*corev1.Pod {
	w.t.Helper()
	running, _ := w.awaitFirstOutcome(prefix, count, 0)
	return running
}

// awaitOutcome waits until, of the pods named prefix-something, so many are Ready and all the others were refused. It
// then shows that a later scheduling cycle refuses each of those again.
func (w *world) awaitOutcome(prefix string, wantRunning, wantWaiting int) (running, waiting []*corev1.Pod) {
	w.t.Helper()
	running, waiting = w.awaitFirstOutcome(prefix, wantRunning, wantWaiting)
	for i, pod := range waiting {
		waiting[i] = w.wantRefusedAgain(pod.Name)
	}
	return running, waiting
}

// awaitFirstOutcome is to awaitOutcome what awaitFirstRefusal is to awaitRefused.
func (w *world) awaitFirstOutcome(prefix string, wantRunning, wantWaiting int) (running, waiting []*corev1.Pod) {
	w.t.Helper()
	w.eventually(fmt.Sprintf("%d pods of %s run and %d wait", wantRunning, prefix, wantWaiting), func() bool {
		pods := w.podsOf(prefix)
		running = observe.Only(pods, observe.IsReady)
		waiting = observe.Only(pods, observe.IsRefused)
		return len(running) == wantRunning && len(waiting) == wantWaiting && len(pods) == wantRunning+wantWaiting
	})
	return running, waiting
}

// awaitWarning waits for a Warning event that contains all the phrases, on the object with this name or on one named
// name-something. An empty reason matches any.
func (w *world) awaitWarning(name, reason string, phrases ...string) {
	w.t.Helper()
	w.eventually(fmt.Sprintf("%s has a warning %s with %q", name, reason, phrases), func() bool {
		return slices.ContainsFunc(w.warnings(), func(event *corev1.Event) bool {
			onObject := strings.HasPrefix(event.InvolvedObject.Name+"-", name+"-")
			hasReason := reason == "" || event.Reason == reason
			return onObject && hasReason && containsAll(event.Message, phrases)
		})
	})
}

func (w *world) warnings() []*corev1.Event {
	events, _ := w.events.Events(w.namespace).List(labels.Everything()) // A cache does not fail.
	return observe.Only(events, func(event *corev1.Event) bool { return event.Type == corev1.EventTypeWarning })
}

// wantSpread checks how many of the pods are in each domain that has any, largest first.
func (w *world) wantSpread(pods []*corev1.Pod, domainOf level, want ...int) {
	w.t.Helper()
	spread := observe.SpreadOf(pods, func(pod *corev1.Pod) string { return domainOf(w.nodes[pod.Spec.NodeName]) })
	if !slices.Equal(want, spread.Shares()) {
		w.t.Errorf("pods are spread %v, want %v", spread, want)
	}
}

func (w *world) wantOn(pod *corev1.Pod, node string) {
	w.t.Helper()
	if got := w.nodeOf(pod); got != node {
		w.t.Errorf("pod %s is on %s, want %s", pod.Name, got, node)
	}
}

func containsAll(text string, phrases []string) bool {
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			return false
		}
	}
	return true
}

// awaitGone waits until a pod is gone. Its controller may have made another of the same name by then.
func (w *world) awaitGone(old *corev1.Pod) {
	w.t.Helper()
	w.eventually("pod "+old.Name+" is gone", func() bool {
		pod, err := w.pods.Pods(w.namespace).Get(old.Name)
		return err != nil || pod.UID != old.UID
	})
}
