package e2e

import (
	"context"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/lab"
)

// needThreeZones returns the zones' names.
func (s *site) needThreeZones() []string {
	s.t.Helper()
	zones := slices.Sorted(maps.Keys(s.zones))
	if len(zones) != 3 || zones[0] == "" {
		s.t.Skipf("This needs nodes in exactly three zones, as test/e2e/kind.yaml has them. The cluster's zones are %q.", zones)
	}
	return zones
}

func (s *site) needOwnLab(what string) {
	s.t.Helper()
	if ownLab == nil {
		s.t.Skipf("This %s, which the tests can do only in a lab of their own.", what)
	}
}

// cut cuts a zone off until heal is called, or the test ends.
func (s *site) cut(zone string) (heal func()) {
	s.t.Helper()
	heal = func() { s.must(ownLab.Heal(context.WithoutCancel(s.ctx), zone)) }
	s.t.Cleanup(heal)
	s.must(ownLab.Cut(s.ctx, zone))
	return heal
}

// drain empties a node, which stays cordoned until uncordon is called, or the test ends.
func (s *site) drain(node string) (uncordon func()) {
	s.t.Helper()
	uncordon = func() {
		_, err := s.Kubectl(context.WithoutCancel(s.ctx), "uncordon", node)
		s.must(err)
	}
	s.t.Cleanup(uncordon)
	s.kubectl("drain", node, "--ignore-daemonsets", "--delete-emptydir-data", "--timeout="+patience.String())
	return uncordon
}

// leaderKiller finds the scheduler that leads, so that no time is lost in killing it.
func (s *site) leaderKiller() (identity string, kill func()) {
	s.t.Helper()
	identity = s.awaitLeader()
	name, _, _ := strings.Cut(identity, "_")
	pods := s.Client.CoreV1().Pods(lab.BerthNamespace)
	pod, err := pods.Get(s.ctx, name, metav1.GetOptions{})
	s.must(err)
	if ownLab == nil {
		s.t.Log("The API has no way to send SIGKILL, so the leader will be deleted by force, and may get to give up its lease.")
		return identity, func() { s.must(pods.Delete(s.ctx, name, *metav1.NewDeleteOptions(0))) }
	}
	return identity, func() {
		s.must(ownLab.KillContainer(s.ctx, pod.Spec.NodeName, pod.Status.ContainerStatuses[0].ContainerID))
	}
}
