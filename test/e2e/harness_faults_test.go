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
		s.must(ownLab.SignalContainer(s.ctx, pod.Spec.NodeName, pod.Status.ContainerStatuses[0].ContainerID, "SIGKILL"))
	}
}

// cordon closes nodes to new pods until uncordon is called, or the test ends.
func (s *site) cordon(nodes ...string) (uncordon func()) {
	s.t.Helper()
	uncordon = func() {
		_, err := s.Kubectl(context.WithoutCancel(s.ctx), append([]string{"uncordon"}, nodes...)...)
		s.must(err)
	}
	s.t.Cleanup(uncordon)
	s.kubectl(append([]string{"cordon"}, nodes...)...)
	return uncordon
}

// smallestZone returns the one of three zones that has the fewest nodes.
func (s *site) smallestZone() string {
	s.t.Helper()
	return slices.MinFunc(s.needThreeZones(), func(a, b string) int { return len(s.zones[a]) - len(s.zones[b]) })
}

// stopBerth stops one of Berth's programs, until start is called or the test ends.
func (s *site) stopBerth(program string) (start func()) {
	s.t.Helper()
	namespace, deployment := "--namespace="+lab.BerthNamespace, "deployment/berth-"+program
	replicas := s.kubectl("get", deployment, namespace, "--output=jsonpath={.spec.replicas}")
	start = func() {
		_, err := s.Kubectl(context.WithoutCancel(s.ctx), "scale", deployment, namespace, "--replicas="+replicas)
		s.must(err)
	}
	s.t.Cleanup(start)
	s.kubectl("scale", deployment, namespace, "--replicas=0")
	itsPods := metav1.ListOptions{LabelSelector: "app.kubernetes.io/component=" + program}
	s.await("the "+program+" has stopped", func() error {
		pods, err := s.Client.CoreV1().Pods(lab.BerthNamespace).List(s.ctx, itsPods)
		if err != nil {
			return err
		}
		return wantCount("pods", len(pods.Items), 0)
	})
	return start
}

// reinstallBerthAfterwards is for a test that removes Berth, or a part of it.
func (s *site) reinstallBerthAfterwards() {
	s.t.Cleanup(func() { s.must(lab.InstallBerth(context.WithoutCancel(s.ctx), s.Admin, *registry)) })
}
