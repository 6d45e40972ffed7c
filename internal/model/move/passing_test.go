package move_test

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/fixture"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestAnOverrideForAnOutagePausesOnlyAutomaticMoves(t *testing.T) {
	override := func(s *stage) {
		s.Policy(berth.Placement{Enforcement: berth.EnforcementPreferred})
		s.Policies[1].Name = "outage"
	}
	runChecks(t, []checkCase{
		{name: "automatic", change: all(override, automatic), want: "Paused"},
		{name: "automatic, for a lost member", change: all(override, automatic, lost(1)), want: "Paused"},
		{name: "asked for", change: override},
	})
}

func TestADatabaseHasOneMoveUnderWayAtATime(t *testing.T) {
	cases := []checkCase{
		{name: "a lost member passes a stalled move", change: all(otherMove("db-0", berth.MoveStalled), lost(1))},
		{name: "it passes no other", change: all(otherMove("db-0", berth.MoveRebuilding), lost(1)), want: "AnotherMove"},
		{
			name: "nor one that has passed the stalled one", want: "AnotherMove: db-2 is Releasing",
			change: all(otherMove("db-0", berth.MoveStalled), otherMove("db-2", berth.MoveReleasing), lost(1)),
		},
		{name: "the move itself", change: func(s *stage) { s.addMove("db-1", berth.MoveReleasing).Name = s.move.Name }},
		{name: "another of the same member", change: otherMove("db-1", berth.MoveReleasing), want: "AnotherMove"},
		{name: "one in another shard", members: 4, change: all(inShards(2), otherMove("db-0", berth.MoveReleasing)), want: "AnotherMove"},
		{name: "one of another database", change: func(s *stage) { s.addMove("web-0", berth.MoveReleasing).Status.Group = "web" }},
		{name: "one of another namespace", change: func(s *stage) { s.addMove("db-0", berth.MoveReleasing).Namespace = "other" }},
	}
	for _, phase := range []berth.MovePhase{berth.MoveReleasing, berth.MoveRebuilding, berth.MoveStalled, berth.MoveUndoing} {
		cases = append(cases, checkCase{name: string(phase), change: otherMove("db-0", phase), want: "AnotherMove: db-0 is " + string(phase)})
	}
	for _, phase := range []berth.MovePhase{berth.MoveWaiting, berth.MoveSucceeded, berth.MoveUndone, berth.MoveRefused} {
		cases = append(cases, checkCase{name: string(phase), change: otherMove("db-0", phase)})
	}
	runChecks(t, cases)
}

func TestMaintenanceOfAnyPartHoldsTheWholeDatabase(t *testing.T) {
	hold := func(object *metav1.ObjectMeta, why string) {
		metav1.SetMetaDataAnnotation(object, berth.AnnotationMaintenance, why)
	}
	onClaim := func(s *stage) { hold(&s.claims[2].ObjectMeta, "backup") }
	runChecks(t, []checkCase{
		{name: "a sibling's pod", change: func(s *stage) { hold(&s.pods[0].ObjectMeta, "vacuum") }, want: "Maintenance: vacuum"},
		{name: "its own pod, with no reason", change: func(s *stage) { hold(&s.pods[1].ObjectMeta, "") }, want: "Maintenance: pod db-1"},
		{name: "the set", change: func(s *stage) { hold(&s.set.ObjectMeta, "upgrade") }, want: "Maintenance: StatefulSet db"},
		{name: "a claim", change: onClaim, want: "Maintenance: claim data-db-2"},
		{name: "a claim, for a lost member", change: all(onClaim, lost(1)), want: "Maintenance"},
	})
}

func TestNoMemberMovesWhileItsDatabaseIsStoppedOrScaled(t *testing.T) {
	replicas := func(count int32) func(*stage) { return func(s *stage) { s.set.Spec.Replicas = &count } }
	deleted := func(s *stage) { s.set.DeletionTimestamp = new(metav1.NewTime(now)) }
	orphaning := func(s *stage) { s.set.Finalizers = []string{metav1.FinalizerOrphanDependents} }
	declared := func(s *stage) { s.declare("db", 3) }
	const stops = `size: {resource: clusters.v1.acme.io, members: '[{"count": 3, "stopped": true, "labels": {"acme.io/cluster": "db"}}]'}
`
	runChecks(t, []checkCase{
		{name: "stopping", change: all(recognised(stops, rebuilds), declared, noPod(1)), want: "Changing: db is stopped"},
		{name: "scaled down", members: 5, change: replicas(4), want: "Changing: db-4 is being scaled away"},
		{name: "scaled down, for a lost member", members: 5, change: all(replicas(4), lost(1)), want: "Changing"},
		{name: "scaled up", change: replicas(4), want: "Unsettled: db-3"},
		{name: "deleted", change: deleted, want: "CannotRebuild"},
		{name: "deleted without its pods", change: all(deleted, orphaning), want: "Changing: StatefulSet db is being deleted"},
	})
}

func TestNoMemberMovesWhileASiblingAwaitsARollout(t *testing.T) {
	// outdated gives the set a new revision, which all pods have but one.
	outdated := func(old int) func(*stage) {
		return func(s *stage) {
			s.set.Status.UpdateRevision = "new"
			for _, pod := range s.pods {
				pod.Labels[appsv1.StatefulSetRevisionLabel] = "new"
			}
			s.pods[old].Labels[appsv1.StatefulSetRevisionLabel] = "old"
		}
	}
	partition := func(at int32) func(*stage) {
		return func(s *stage) {
			s.set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: &at}
		}
	}
	onDelete := func(s *stage) { s.set.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType }
	edited := func(s *stage) { s.set.Generation++ }
	fromOne := func(s *stage) {
		s.set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 1}
		s.set.Spec.Replicas = new(int32(3))
		all(noPod(0), noClaim(0))(s)
	}
	runChecks(t, []checkCase{
		{name: "a sibling is outdated", change: outdated(0), want: "Changing: has yet to replace db-0"},
		{name: "only the member is", change: outdated(1)},
		{name: "the member is lost", change: all(outdated(0), lost(1))},
		{name: "a sibling has no pod", change: all(outdated(0), noPod(0)), want: "Unsettled"},
		{name: "the set replaces no pod by itself", change: all(outdated(0), onDelete)},
		{name: "the sibling is below the partition", change: all(outdated(2), partition(3))},
		{name: "it is at the partition", change: all(outdated(2), partition(2)), want: "Changing"},
		{name: "the partition counts from the first ordinal", members: 4, change: all(outdated(2), fromOne, partition(2))},
		{name: "the set's controller has not seen an edit", change: all(outdated(1), edited), want: "Changing"},
		{name: "the set has no status, as in a file", change: edited},
	})
}

func TestNoMemberMovesWhileItsOperatorIsAtOtherWork(t *testing.T) {
	upgrading := all(operated(knowsBusy), reports("doing", "upgrading"))
	declared := func(s *stage) { s.declare("db", 3) }
	releasing := func(s *stage) { s.move.Status.Phase = berth.MoveReleasing }
	runChecks(t, []checkCase{
		{name: "at rest", change: operated(knowsBusy)},
		{name: "upgrading", change: upgrading, want: "Changing: Cluster resource-0 is not at rest: upgrading"},
		{
			name: "by the second of two resources", want: "Changing: resource-1",
			change: all(operated(knowsBusy), func(s *stage) { s.declare("db", 0) }, reports("doing", "upgrading")),
		},
		{name: "its status cannot be read", change: all(operated(knowsBusy), reports("doing", nil)), want: "Incomplete: cannot be read"},
		{name: "it has just stopped the member", change: all(upgrading, downFor(1, settle-time.Second)), want: "Changing"},
		{name: "it is deleting the member's pod", change: all(upgrading, down(1), terminating(1)), want: "Changing: upgrading"},
		{
			name: "it is deleting a pod of its StatefulSet", want: "Changing: upgrading",
			change: all(recognised(sized, knowsBusy), declared, reports("doing", "upgrading"), down(1), terminating(1)),
		},
		{name: "it has deleted that", change: all(upgrading, noPod(1)), want: "Changing"},
		{name: "it has just made that again", change: all(upgrading, pending(1, time.Second)), want: "Changing"},
		{name: "the move has begun, and the member still serves", change: all(upgrading, releasing), want: "Changing"},
		{name: "the move has evicted the member", change: all(upgrading, releasing, noPod(1))},
		{name: "the member is broken", change: all(upgrading, downFor(1, settle))},
		{name: "it has long had no node", change: all(upgrading, pending(1, settle))},
		{name: "it is lost", change: all(upgrading, lost(1))},
	})
}

func TestAMemberIsNotRebuiltWhileAnotherPodHoldsItsClaim(t *testing.T) {
	// backup adds a pod on a node, or on none, that mounts a member's claim.
	backup := func(i int, node string) func(*stage) {
		return func(s *stage) {
			pod := fixture.Pod("backup", "1")
			pod.Spec.Volumes = s.pods[i].Spec.Volumes
			pod.Spec.NodeName = node
			s.Pods = append(s.Pods, pod)
		}
	}
	finished := func(s *stage) { s.Pods[len(s.Pods)-1].Status.Phase = v1.PodSucceeded }
	renamed := func(s *stage) { s.pods[1].Name = "db-1-x7k" }
	// outlived adds the member's pod of the move's name, which has ended.
	outlived := func(s *stage) {
		old := s.pods[1].DeepCopy()
		old.Name = "db-1"
		old.Status = v1.PodStatus{Phase: v1.PodFailed}
		s.Pods = append(s.Pods, old)
	}
	runChecks(t, []checkCase{
		{name: "a backup runs", change: backup(1, "n0001"), want: "InUse: pod backup"},
		{name: "it has finished", change: all(backup(1, "n0001"), finished), want: "InUse"},
		{name: "it has no node", change: backup(1, "")},
		{name: "it is a sibling's", change: backup(0, "n0000")},
		{name: "the claim is not to be deleted", change: all(backup(1, "n0001"), zonal(1))},
		{name: "the member's own pod has another name by now", change: all(operated(rebuilds), renamed)},
		{name: "its earlier pod is still listed", change: all(operated(rebuilds), renamed, outlived)},
	})
}

func TestAPodOnANodeThatIsDownIsWaitedFor(t *testing.T) {
	runChecks(t, []checkCase{
		{name: "the node is down", change: nodeDown(1), want: "NodeDown: n0001"},
		{name: "its volume could follow", change: all(nodeDown(1), zonal(1)), want: "NodeDown"},
		{name: "somebody has removed the pod", change: all(nodeDown(1), noPod(1))},
		{name: "the node is deleted, and the pod is still listed", change: noNode(1)},
		{name: "the node is cordoned", change: func(s *stage) { s.nodes[1].Spec.Unschedulable = true }},
	})
}

func TestTheLostMembersOfAnOrderedSetAreReplacedLowestFirst(t *testing.T) {
	parallel := func(s *stage) { s.set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement }
	// twoSets adds the set early to the group. Its one member has a lower ordinal than db-1, and is lost.
	twoSets := func(s *stage) {
		s.set.Spec.Template.Labels[berth.LabelGroup] = "db"
		for _, pod := range s.pods {
			pod.Labels[berth.LabelGroup] = "db"
		}
		s.Labelled("early", "app=db,"+berth.LabelGroup+"=db", len(s.pods))
		noNode(len(s.pods))(s)
	}
	runChecks(t, []checkCase{
		{name: "an earlier one is lost", members: 5, change: all(lost(0), lost(1)), want: "EarlierMember: db-0 is lost too"},
		{name: "a later one is", members: 5, change: all(lost(1), lost(2))},
		{name: "an earlier one is only down", members: 5, change: all(down(0), lost(1))},
		{name: "the set is parallel", members: 5, change: all(parallel, lost(0), lost(1))},
		{name: "there is no set", members: 5, change: all(grouped, lost(0), lost(1))},
		{name: "the earlier one is of another set", members: 4, change: all(twoSets, lost(1))},
	})
}
