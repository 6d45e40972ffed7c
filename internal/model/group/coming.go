package group

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// BuildPatience is how long a database that is being built may make no progress. A clone can take longer, but has a pod that runs.
const BuildPatience = 10 * time.Minute

// Coming returns the members that are on no node only because the database is still being built. Nobody has to act on them.
func (x *Index) Coming(db *Database, now time.Time) []*Member {
	if x.hasStalled(db, now) {
		return nil
	}
	hasCopy := slices.ContainsFunc(db.Members, func(m *Member) bool { return m.HasData() && !m.Bootstrapping })
	var coming, unmade []*Member
	isBuilding := false
	for _, m := range db.Members {
		switch {
		case m.Lost:
		case m.Pod == nil && db.Key.Kind == KindClaims:
			coming = append(coming, m) // Its StatefulSet is still to be made.
		case m.Pod == nil && len(m.Claims) == 0:
			unmade = append(unmade, m)
		case m.Node != "":
			isBuilding = isBuilding || m.Bootstrapping || x.hasJustBootstrapped(db, m)
		case hasCopy && x.isRefused(m.Pod):
			// It is not on its way, and the copies that there are lack it.
		case m.Bootstrapping && !x.hasFailedToBootstrap(db, m), x.hasJustBootstrapped(db, m):
			coming = append(coming, m)
			isBuilding = true
		}
	}
	for _, m := range unmade {
		if isBuilding || db.awaitsItsTurn(m) {
			coming = append(coming, m)
		}
	}
	return coming
}

// hasStalled reports whether no pod fills a member's volumes, and the latest of a database's claims and pods to be made or to end
// was long ago. Objects without times, as in a manifest, have not stalled.
func (x *Index) hasStalled(db *Database, now time.Time) bool {
	var times []time.Time
	for _, m := range db.Members {
		if m.Bootstrapping && m.Node != "" {
			return false
		}
		if m.Pod != nil {
			times = append(times, m.Pod.CreationTimestamp.Time)
		}
		for _, claim := range m.Claims {
			times = append(times, claim.CreationTimestamp.Time)
			times = append(times, endsOf(x.Mounting(claim))...)
		}
	}
	if len(times) == 0 {
		return false
	}
	latest := slices.MaxFunc(times, time.Time.Compare)
	return !latest.IsZero() && now.Sub(latest) > BuildPatience
}

// endsOf returns when those of the pods that have succeeded ceased to be ready.
func endsOf(pods []*v1.Pod) []time.Time {
	var ends []time.Time
	for _, pod := range pods {
		ready := podutil.GetPodReadyCondition(pod.Status)
		if pod.Status.Phase == v1.PodSucceeded && ready != nil {
			ends = append(ends, ready.LastTransitionTime.Time)
		}
	}
	return ends
}

// hasJustBootstrapped reports whether a member's finished Job is still there. That tells only of an operator that builds one
// member at a time, and removes its Jobs when all are done.
func (x *Index) hasJustBootstrapped(db *Database, m *Member) bool {
	return db.OneAtATime() && x.hasBootstrapPod(db, m, v1.PodSucceeded)
}

func (x *Index) hasFailedToBootstrap(db *Database, m *Member) bool {
	return m.Pod == nil && x.hasBootstrapPod(db, m, v1.PodFailed) && !x.hasBootstrapPod(db, m, v1.PodSucceeded)
}

// hasBootstrapPod reports whether a bootstrap pod in a phase mounts one of a member's claims.
func (x *Index) hasBootstrapPod(db *Database, m *Member, phase v1.PodPhase) bool {
	matches := func(pod *v1.Pod) bool { return pod.Status.Phase == phase && x.Bootstraps(db, pod) }
	return slices.ContainsFunc(m.Claims, func(claim *v1.PersistentVolumeClaim) bool { return slices.ContainsFunc(x.Mounting(claim), matches) })
}

// isRefused reports whether a scheduler has found no node for a pod, which may be nil. One that came before its claims is
// refused for a moment, and does not count.
func (x *Index) isRefused(pod *v1.Pod) bool {
	if pod == nil {
		return false
	}
	_, hasItsClaims := x.ClaimsOf(pod)
	return hasItsClaims && slices.ContainsFunc(pod.Status.Conditions, func(c v1.PodCondition) bool {
		return c.Type == v1.PodScheduled && c.Reason == v1.PodReasonUnschedulable
	})
}

// awaitsItsTurn reports whether a member that has never had its claims comes after one that is starting on its node.
func (d *Database) awaitsItsTurn(unmade *Member) bool {
	if unmade.set == nil || len(unmade.set.Spec.VolumeClaimTemplates) == 0 {
		return false
	}
	return slices.ContainsFunc(d.Members, func(m *Member) bool { return m.precedes(unmade) && m.isStarting() })
}

// isStarting reports whether a member's pod is on its node, is not ready, and has not crashed.
func (m *Member) isStarting() bool {
	if !live(m.Pod) || m.Node == "" || m.Serving() {
		return false
	}
	statuses := slices.Concat(m.Pod.Status.InitContainerStatuses, m.Pod.Status.ContainerStatuses)
	return !slices.ContainsFunc(statuses, func(status v1.ContainerStatus) bool { return status.RestartCount > 0 })
}
