//go:build unix

package integration

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/sandbox"
)

// The faults of Berth's replicas, and of what they hear from the API server.

// readsOf starts the target of each fault that keeps a replica from becoming ready.
const readsOf = "reads of "

// startReplicas starts two that share a short lease, and reach the API server through the proxy.
func (s *storm) startReplicas() {
	for range 2 {
		replica, err := s.StartBerth(s.ctx, sandbox.BerthOptions{LeaderElect: true, Flags: []string{
			s.api.flag, "--leader-elect-lease-duration=4s", "--leader-elect-renew-deadline=3s", "--leader-elect-retry-period=250ms",
		}})
		s.must(err)
		s.replicas = append(s.replicas, replica)
	}
}

// revive restarts the replicas that have exited, as their kubelet would.
func (s *storm) revive() {
	if s.deposed != nil {
		s.eventually("the old leader exits", func() bool { return !s.deposed.Running() })
		s.deposed = nil
	}
	for _, replica := range s.replicas {
		if replica.Running() {
			continue
		}
		if log := replica.LogTail(); strings.Contains(log, "\ngoroutine ") {
			s.t.Errorf("a replica has crashed:\n%s", log)
		}
		s.repairIf(func(target string, _ damage) bool { return strings.HasPrefix(target, readsOf) })
		s.note("  restart a replica")
		s.must(replica.Restart(s.ctx))
	}
}

func (s *storm) isLeading(replica *sandbox.Scheduler) bool {
	metrics, err := replica.Metrics(s.ctx)
	return err == nil && leads(metrics)
}

func (s *storm) awaitRoles() (leader, standby *sandbox.Scheduler) {
	i := -1
	s.eventually("a replica leads", func() bool {
		s.revive()
		i = slices.IndexFunc(s.replicas, s.isLeading)
		return i >= 0
	})
	return s.replicas[i], s.replicas[1-i]
}

func (s *storm) killLeader() {
	leader, _ := s.awaitRoles()
	s.startGroup()
	leader.Kill()
}

// pauseLeader stops the leader in the middle of a group's start, and lets it go on once the standby is at work.
func (s *storm) pauseLeader() {
	leader, standby := s.awaitRoles()
	s.startGroup()
	resume := s.pause(leader)
	s.eventually("the standby leads", func() bool { return s.isLeading(standby) || !standby.Running() })
	s.startGroup()
	resume()
	if standby.Running() {
		s.deposed = leader
	}
}

func (s *storm) restartAPIServer() { s.must(s.APIServer.Restart(s.ctx)) }

func (s *storm) failBinding() {
	pod := ordinal(s.anyGroup().name, s.rng.IntN(3))
	s.damage("binding of "+pod, s.aWhile(), func() func() { return s.denyBinding(pod) })
	s.must(unlessGone(s.Client.CoreV1().Pods(s.namespace).Delete(s.ctx, pod, metav1.DeleteOptions{})))
}

// lagging holds back the watch of a resource from both replicas.
func lagging(resource string) func(*storm) {
	return func(s *storm) {
		s.damage(readsOf+resource, s.aWhile(), func() func() { return s.api.delayWatch(resource) })
	}
}

func (s *storm) lagPolicies() {
	lagging(policyKind.plural)(s)
	s.startGuardedSet()
}

func (s *storm) forbidPolicies() {
	s.damage(readsOf+policyKind.group, s.aWhile(), func() func() { return s.revoke(policyKind.group) })
	s.startGuardedSet()
}
