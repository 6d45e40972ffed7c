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
