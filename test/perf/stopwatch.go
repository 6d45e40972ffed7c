package main

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"

	"berth.dev/berth/internal/kube/watch"
	"berth.dev/berth/test/perf/report"
)

// stopwatch follows the measured pods and their claims. It is safe for concurrent use.
type stopwatch struct {
	mu      sync.Mutex
	created int
	// podBound and volumeBound have when a pod got its node, and when its claim got its volume. Both are by the claim's name,
	// or by the pod's if it has none.
	podBound, volumeBound map[string]time.Time
}

// startStopwatch returns once it has seen what the measured namespace has already, none of which it counts.
func startStopwatch(ctx context.Context, client kubernetes.Interface) (*stopwatch, error) {
	s := &stopwatch{podBound: map[string]time.Time{}, volumeBound: map[string]time.Time{}}
	factory := informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithNamespace(measuredNamespace))
	_, podErr := factory.Core().V1().Pods().Informer().AddEventHandler(watch.Handler(s.podChanged))
	_, claimErr := factory.Core().V1().PersistentVolumeClaims().Informer().AddEventHandler(watch.Handler(s.claimChanged))
	factory.StartWithContext(ctx)
	return s, errors.Join(podErr, claimErr, factory.WaitForCacheSyncWithContext(ctx).AsError())
}

func (s *stopwatch) podChanged(before, after *corev1.Pod) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case after == nil || after.Labels[siblingLabel] != "":
	case before == nil:
		s.created++
	case before.Spec.NodeName == "" && after.Spec.NodeName != "":
		s.podBound[keyOf(after)] = time.Now()
	}
}

func keyOf(pod *corev1.Pod) string {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			return volume.PersistentVolumeClaim.ClaimName
		}
	}
	return pod.Name
}

func (s *stopwatch) claimChanged(before, after *corev1.PersistentVolumeClaim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if before != nil && after != nil && before.Spec.VolumeName == "" && after.Spec.VolumeName != "" {
		s.volumeBound[after.Name] = time.Now()
	}
}

func (s *stopwatch) createdPods() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.created
}

func (s *stopwatch) boundPods() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.podBound)
}

// volumeToPod returns the times from a new volume being bound to its pod being bound.
func (s *stopwatch) volumeToPod() report.Latency {
	s.mu.Lock()
	defer s.mu.Unlock()
	var seconds []float64
	for name, volumeBound := range s.volumeBound {
		if podBound, isBound := s.podBound[name]; isBound {
			seconds = append(seconds, max(podBound.Sub(volumeBound), 0).Seconds())
		}
	}
	return report.Latency{P50: percentile(seconds, 50), P99: percentile(seconds, 99)}
}

// percentile returns the least value that so many percent of all are no greater than, or 0 if there are none.
func percentile(values []float64, percent float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[int(math.Ceil(percent/100*float64(len(values))))-1]
}
