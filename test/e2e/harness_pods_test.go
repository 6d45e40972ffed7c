package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/cli/audit"
	"berth.dev/berth/internal/model/verdict"
	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/lab"
	"berth.dev/berth/test/lab/image"
)

// pods returns those that a label selector matches, sorted by name.
func (s *site) pods(selector string) []*corev1.Pod {
	s.t.Helper()
	list, err := s.Client.CoreV1().Pods(s.namespace).List(s.ctx, metav1.ListOptions{LabelSelector: selector})
	s.must(err)
	pods := make([]*corev1.Pod, len(list.Items))
	for i := range list.Items {
		pods[i] = &list.Items[i]
	}
	return pods
}

// awaitReady waits until a selector matches exactly count pods, all ready.
func (s *site) awaitReady(selector string, count int) (pods []*corev1.Pod) {
	s.t.Helper()
	s.await(fmt.Sprintf("%d pods with %s are ready", count, selector), func() error {
		pods = s.pods(selector)
		return errors.Join(wantCount("pods", len(pods), count), wantCount("ready pods", len(observe.Only(pods, observe.IsReady)), count))
	})
	return pods
}

func (s *site) zoneOf(pod *corev1.Pod) string {
	return s.nodes[pod.Spec.NodeName].Labels[corev1.LabelTopologyZone]
}

// wantSpread checks how many of the pods are in each zone that has any, largest first.
func (s *site) wantSpread(pods []*corev1.Pod, want ...int) {
	s.t.Helper()
	spread := observe.SpreadOf(pods, s.zoneOf)
	if !slices.Equal(spread.Shares(), want) {
		s.t.Fatalf("%s and its siblings are spread %v, want %v", pods[0].Name, spread, want)
	}
}

// awaitLeader waits until a scheduler is renewing the lease, and returns its identity: its pod's name, an underscore and
// a part that each run chooses anew.
func (s *site) awaitLeader() (identity string) {
	s.t.Helper()
	s.await("a scheduler leads", func() error {
		lease, err := s.Client.CoordinationV1().Leases(lab.BerthNamespace).Get(s.ctx, "berth", metav1.GetOptions{})
		if err != nil {
			return err
		}
		identity = ptr.Deref(lease.Spec.HolderIdentity, "")
		if identity == "" || time.Since(lease.Spec.RenewTime.Time) > 5*time.Second {
			return fmt.Errorf("the lease is stale: %s", &lease.Spec)
		}
		return nil
	})
	return identity
}

// audit runs kubectl berth audit on the namespace, and returns the groups.
func (s *site) audit(flags ...string) []*verdict.Group {
	s.t.Helper()
	result, err := s.Plugin(s.ctx, append([]string{"audit", "--namespace=" + s.namespace, "--output=json"}, flags...)...)
	s.must(err)
	var report audit.Report
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		s.t.Fatalf("kubectl berth audit %s exited with %d: %v\n%s", strings.Join(flags, " "), result.Status, err, result.Stderr)
	}
	return report.Groups
}

// startExample creates the runbooks' StatefulSet db.
func (s *site) startExample(with values) {
	s.t.Helper()
	with["Image"] = image.Idle.Reference(*registry)
	s.apply("example.yaml", with)
}

// inZone returns the one pod that a selector matches in a zone.
func (s *site) inZone(selector, zone string) *corev1.Pod {
	s.t.Helper()
	pods := observe.Only(s.pods(selector), func(pod *corev1.Pod) bool { return observe.IsBound(pod) && s.zoneOf(pod) == zone })
	s.must(wantCount("pods with "+selector+" in zone "+zone, len(pods), 1))
	return pods[0]
}

// awaitRefused waits until a scheduler has refused one of the pods that a selector matches, and returns that.
func (s *site) awaitRefused(selector string) *corev1.Pod {
	s.t.Helper()
	var refused []*corev1.Pod
	s.await("a pod with "+selector+" is refused", func() error {
		refused = observe.Only(s.pods(selector), observe.IsRefused)
		return wantCount("such pods", len(refused), 1)
	})
	return refused[0]
}

// awaitScheduledBy waits until a selector matches so many pods, all ready and of one scheduler.
func (s *site) awaitScheduledBy(scheduler, selector string, count int) {
	s.t.Helper()
	s.await("every pod with "+selector+" runs under "+scheduler, func() error {
		pods := s.pods(selector)
		moved := observe.Only(pods, func(pod *corev1.Pod) bool { return observe.IsReady(pod) && pod.Spec.SchedulerName == scheduler })
		return errors.Join(wantCount("pods", len(pods), count), wantCount("such pods", len(moved), count))
	})
}

// awaitEvent waits for an event with a reason and a phrase, about an object whose name has a prefix.
func (s *site) awaitEvent(reason, prefix, phrase string) {
	s.t.Helper()
	s.await(fmt.Sprintf("%s has a %s event that says %q", prefix, reason, phrase), func() error {
		var messages []string
		for _, event := range s.events(reason) {
			if strings.HasPrefix(event.InvolvedObject.Name, prefix) && strings.Contains(event.Message, phrase) {
				return nil
			}
			messages = append(messages, event.InvolvedObject.Name+": "+event.Message)
		}
		return fmt.Errorf("there are only %q", messages)
	})
}
