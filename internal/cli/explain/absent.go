package explain

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/simulate"
	"berth.dev/berth/internal/source/snapshot"
	"berth.dev/berth/internal/text"
)

// Named explains the pod of a name. If there is none it explains the member of that name: by its pod of another name, such as a
// bootstrap Job's, or else by its claims.
func Named(ctx context.Context, cluster *snapshot.Snapshot, profiles simulate.Profiles, namespace, name string) (*Explanation, error) {
	pod, noPod := findPod(cluster, namespace, name)
	if noPod == nil {
		return Pod(ctx, cluster, profiles, pod)
	}
	if cluster.Lacks(snapshot.Pods, namespace) {
		return nil, noPod
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sim, err := simulate.Start(ctx, cluster, profiles)
	if err != nil {
		return nil, err
	}
	db, member := findMember(sim, namespace, name)
	if member == nil {
		return nil, noPod
	}
	if member.Pod == nil {
		return explainAbsent(sim, profiles, db, member), nil
	}

	pod, err = findPod(cluster, namespace, member.Pod.Name)
	if err != nil {
		return nil, err
	}
	e, err := Pod(ctx, cluster, profiles, pod)
	if err != nil {
		return nil, err
	}
	e.Notes = slices.Insert(e.Notes, 0, fmt.Sprintf("there is no pod %s; pod %s stands for that member", name, pod.Name))
	return e, nil
}

// findMember takes a member's own name, or the one that its pod would have.
func findMember(sim *simulate.Simulation, namespace, name string) (*group.Database, *group.Member) {
	for _, key := range sim.Cluster.Keys() {
		if key.Namespace != namespace {
			continue
		}
		db := sim.Cluster.Resolve(key, nil, sim.Cluster.Fleet())
		for _, member := range db.Members {
			exists := member.Pod != nil || len(member.Claims) > 0
			if exists && (member.Name == name || member.PodName() == name) {
				return db, member
			}
		}
	}
	return nil, nil
}

// explainAbsent answers for a member that has only claims. No cycle is run, since nothing says what its pod will ask for.
func explainAbsent(sim *simulate.Simulation, profiles simulate.Profiles, db *group.Database, member *group.Member) *Explanation {
	fleet := sim.Cluster.Fleet()
	e := &Explanation{
		Namespace: db.Key.Namespace,
		Name:      member.PodName(),
		Absent:    true,
		Held:      heldBy(member.Pin, fleet, ""),
		Missing:   Missing(sim.Snapshot),
	}
	e.Why, e.Fix = whyAbsent(sim, db, member)
	if member.Pin.Gone != "" {
		e.Held = fmt.Sprintf("claim %s names node %s, which was not found", member.Pin.Claim.Name, member.Pin.Gone)
	}
	inService := func(node int) bool { return topology.InService(fleet.Node(node)) }
	if member.Pin.Nodes.Len() > 0 && member.Pin.Nodes.Where(inService).Len() == 0 {
		e.Notes = append(e.Notes, "every node that reaches its data is down or cordoned, so its pod would stay Pending")
	}

	member.Pod = standIn(profiles, db, member)
	db.Subject = member
	p := problem.New(db, sim.State.Profiles.Policy(db, member.Pod), fleet, sim.Cluster)
	e.Membership = describe(sim, p, survival.New(p.Survival))
	e.Membership.Primary = claimsMarkPrimary(sim.Cluster, member.Claims)
	return e
}

// standIn returns a pod by which to find an absent member's policy and eligible nodes.
func standIn(profiles simulate.Profiles, db *group.Database, member *group.Member) *v1.Pod {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: db.Key.Namespace, Labels: member.Claims[0].Labels}}
	if model := db.Models([]*group.Member{member})[0]; model.Pod != nil {
		pod = model.Pod.DeepCopy()
	}
	pod.Spec.SchedulerName = profiles.For(pod.Spec.SchedulerName)
	return pod
}

// whyAbsent says why a member has no pod, and what to do about it.
func whyAbsent(sim *simulate.Simulation, db *group.Database, member *group.Member) (why string, fix []string) {
	var blockers []string
	for _, blocker := range db.Blockers(member) {
		blockers = append(blockers, blocker.Pod.Name)
	}
	switch {
	case db.Stopped:
		return "it has no pod, because its database is stopped", nil
	case len(blockers) > 0:
		return "it has no pod, and gets none before a node is found for " + text.List(blockers, "and"),
			[]string{fmt.Sprintf("see kubectl berth explain %s -n %s", blockers[0], db.Key.Namespace)}
	case slices.Contains(sim.Cluster.Coming(db, sim.State.Clock.Now()), member):
		return "it has no pod yet, because its database is still being built", nil
	default:
		return "it has claims and no pod, so no scheduler has been asked to place it",
			[]string{"see what its StatefulSet or operator says: kubectl events -n " + db.Key.Namespace}
	}
}
