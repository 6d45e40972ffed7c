package move_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func allows(consent berth.Consent) func(*stage) {
	return func(s *stage) { s.policy.Moves.Allow = consent }
}

func TestAMoveNeedsTheConsentOfItsKind(t *testing.T) {
	runChecks(t, []checkCase{
		{name: "no policy", change: func(s *stage) { s.Policies = nil }, want: "NotAllowed: spec.moves.allow: OnRequest"},
		{name: "Never", change: allows(berth.AllowNever), want: "NotAllowed: spec.moves.allow: OnRequest"},
		{name: "Never, for a lost member", change: all(allows(berth.AllowNever), lost(1)), want: "NotAllowed"},
		{name: "a policy that selects only the others", change: func(s *stage) { s.pods[1].Labels["app"] = "odd" }, want: "NotAllowed"},
		{name: "asked for", change: allows(berth.AllowOnRequest)},
		{name: "asked for a lost member", change: all(allows(berth.AllowOnRequest), lost(1))},
		{name: "unasked, with OnRequest", change: all(allows(berth.AllowOnRequest), automatic, lost(1)), want: "NotAllowed: ReplaceLost"},
		{name: "unasked, for a lost member", change: all(allows(berth.AllowReplaceLost), automatic, lost(1))},
		{name: "unasked, with ReplaceLost", change: all(allows(berth.AllowReplaceLost), automatic), want: "NotAllowed: Automatic"},
		{
			name:   "unasked, for a member whose node is only down",
			change: all(allows(berth.AllowReplaceLost), automatic, nodeDown(1), noPod(1)), want: "NotAllowed: Automatic",
		},
		{name: "unasked, with Automatic", change: automatic},
	})
}

func TestNoMemberMovesWhileItsQuorumCannotBeTold(t *testing.T) {
	undeclared := func(s *stage) {
		for i, pod := range s.pods {
			pod.Annotations = nil
			s.claims[i].Annotations = nil
		}
	}
	noResource := func(s *stage) { s.Others = nil }
	runChecks(t, []checkCase{
		{name: "a size in an annotation", change: grouped},
		{name: "no size", change: all(grouped, undeclared), want: "Incomplete: its size"},
		{name: "a volume is not seen yet", change: func(s *stage) { s.Volumes = s.Volumes[1:] }, want: "Incomplete: cannot be told"},
		{
			name: "another policy is broken", want: "Incomplete: a valid spec",
			change: func(s *stage) { s.Shape(berth.Shape{Needed: -1}) },
		},
		{name: "an operator's resource", change: operated(rebuilds)},
		{name: "an operator without resources", change: recognised(unsized, rebuilds)},
		{name: "the resource with the size is missing", change: recognised(sized, rebuilds), want: "Incomplete: no object of clusters.acme.io"},
		{name: "the one that tells of upgrades is missing", change: recognised(onlyNeeds, knowsBusy), want: "Incomplete: no object of"},
		{name: "both it and a set are missing", change: all(operated(rebuilds), noResource), want: "Incomplete"},
		{
			name: "it declares another database", want: "Incomplete: no object of",
			change: all(recognised(sized, rebuilds), func(s *stage) { s.declare("other", 3) }),
		},
		{
			name: "it is in another namespace", want: "Incomplete: no object of",
			change: all(recognised(sized, rebuilds), func(s *stage) { s.declare("db", 3).SetNamespace("other") }),
		},
		{
			name: "it is of another kind", want: "Incomplete: no object of",
			change: all(recognised(sized, rebuilds), func(s *stage) { s.declare("db", 3).SetKind("Backup") }),
		},
		{name: "a resource beside a database of no operator", change: func(s *stage) { s.declare("db", 3) }},
	})
}

func TestOnlyAMemberWhoseNextPodIsBerthsMoves(t *testing.T) {
	template := func(scheduler string) func(*stage) {
		return func(s *stage) { s.set.Spec.Template.Spec.SchedulerName = scheduler }
	}
	pod := func(scheduler string) func(*stage) {
		return func(s *stage) { s.pods[1].Spec.SchedulerName = scheduler }
	}
	handsOver := func(s *stage) { s.around.HandsOver = true }
	runChecks(t, []checkCase{
		{name: "the template is the default scheduler's", change: template(v1.DefaultSchedulerName), want: "OtherScheduler"},
		{name: "only the present pod is", change: pod(v1.DefaultSchedulerName)},
		{
			name: "that pod waits for a node", want: "OtherScheduler: and delete it",
			change: all(pod(v1.DefaultSchedulerName), func(s *stage) { s.pods[1].Spec.NodeName = "" }),
		},
		{name: "that pod has no template", change: all(grouped, pod(v1.DefaultSchedulerName)), want: "OtherScheduler"},
		{name: "the webhook hands it over", change: all(template(v1.DefaultSchedulerName), handsOver)},
		{name: "it hands over one that names none", change: all(template(""), handsOver)},
		{name: "it leaves a third scheduler's alone", change: all(template("volcano"), handsOver), want: "OtherScheduler"},
		{name: "a member without a pod is like its siblings", change: all(grouped, noPod(1))},
	})
}

func TestAMemberThatCannotBeSparedDoesNotMove(t *testing.T) {
	first := func(s *stage) { s.move.Spec.Pod = "db-0" }
	needs := func(count int32) func(*stage) { return func(s *stage) { s.policy.Needed = count } }
	runChecks(t, []checkCase{
		{name: "the only member", members: 1, change: first, want: "OnlyCopy: no other copy than db-0"},
		{name: "the only member, lost", members: 1, change: all(first, lost(0)), want: "OnlyCopy"},
		{name: "the only member of its shard", change: inShards(2), want: "OnlyCopy: shard 1"},
		{name: "another shard has only one", change: all(inShards(2), first)},
		{name: "a part of the only copy", members: 2, change: inCopies, want: "OnlyCopy"},
		{name: "one of two that need a majority", members: 2, change: all(), want: "NoneToSpare: needs 2 of its 2 members"},
		{name: "one of two that need any copy", members: 2, change: quorum(berth.QuorumAnyCopy)},
		{name: "a part of one of two copies", members: 4, change: inCopies, want: "NoneToSpare: needs 2 of its 2 copies"},
		{name: "all are needed for a write", change: needs(3), want: "NoneToSpare"},
		{name: "more are needed than there are", change: needs(4), want: "NoneToSpare"},
	})
}

func TestAMemberThatWouldNotBeRefilledIsNotRebuilt(t *testing.T) {
	const exceptArbiters = rebuilds + ", except: arbiter, why: an arbiter is special"
	arbiter := func(i int) func(*stage) { return func(s *stage) { s.pods[i].Labels["arbiter"] = "true" } }
	ownerless := func(s *stage) { s.pods[1].OwnerReferences = nil }
	bindsAtOnce := func(s *stage) { s.Classes[0].VolumeBindingMode = new(storagev1.VolumeBindingImmediate) }
	byHand := func(s *stage) { s.mount(1, "by-hand") }
	regrouped := func(s *stage) {
		s.set.Spec.Template.Labels[berth.LabelGroup] = "db"
		for _, pod := range s.pods {
			pod.Labels[berth.LabelGroup] = "db"
		}
	}
	runChecks(t, []checkCase{
		{name: "its class binds at once", change: bindsAtOnce, want: "CannotRebuild: WaitForFirstConsumer"},
		{name: "such a member, only to be evicted", change: all(bindsAtOnce, zonal(1))},
		{name: "it has no class", change: func(s *stage) { s.claims[1].Spec.StorageClassName = nil }, want: "CannotRebuild: no storage class"},
		{name: "a pod without an owner", change: all(grouped, ownerless), want: "CannotRebuild: has no owner"},
		{name: "such a pod, only to be evicted", change: all(grouped, ownerless, zonal(1)), want: "CannotRebuild: has no owner"},
		{name: "an orphan that its set will adopt", change: all(regrouped, ownerless)},
		{name: "the operator does not refill", change: operated(unsupported), want: "CannotRebuild: it must be added by hand"},
		{name: "nor a lost member", change: all(operated(unsupported), lost(1)), want: "CannotRebuild"},
		{name: "nor the last, of which a claim is left", change: all(operated(unsupported), selectAll, noPods), want: "CannotRebuild"},
		{name: "nor one with a group label", change: all(recognised(unsized, unsupported), regrouped), want: "CannotRebuild"},
		{name: "nor one that has no claims", change: all(recognised(unsized, unsupported), diskless), want: "CannotRebuild"},
		{name: "but a volume can follow", change: all(operated(unsupported), zonal(1))},
		{name: "the recogniser does not say", change: operated(""), want: "CannotRebuild: does not say how"},
		{name: "the member is an exception", change: all(operated(exceptArbiters), arbiter(1)), want: "CannotRebuild: an arbiter"},
		{name: "another member is", change: all(operated(exceptArbiters), arbiter(0))},
		{name: "a claim beside the set's", change: byHand, want: "CannotRebuild: claim by-hand comes from no template"},
		{name: "a claim beside the operator's", change: all(operated(rebuilds), byHand), want: "CannotRebuild: claim by-hand"},
		{name: "an ephemeral one", change: scratch(1)},
		{
			name:   "one that the operator adds to a set's",
			change: all(recognised(unsized, rebuilds), func(s *stage) { s.mount(1, "log").Labels = s.claims[1].Labels }),
		},
	})
}

// selectAll has the policy select, and the webhook hand over, a member of which no labels are known.
func selectAll(s *stage) {
	s.policy.Selector = &berth.Selector{MatchExpressions: []berth.Requirement{{Key: "web", Operator: metav1.LabelSelectorOpDoesNotExist}}}
	s.around.HandsOver = true
}

func noPods(s *stage) { s.Pods = nil }

func readyMeansCaughtUp(value *bool) func(*stage) {
	return func(s *stage) { s.policy.Moves.ReadyMeansCaughtUp = value }
}

func TestNoCopyIsGivenUpUnlessReadyIsKnownToMeanRefilled(t *testing.T) {
	unsaid := readyMeansCaughtUp(nil)
	denied := readyMeansCaughtUp(new(false))
	tooSoon := operated(rebuilds + ", readyTooSoon: true")
	runChecks(t, []checkCase{
		{name: "assumed for a move that is asked for", change: unsaid},
		{name: "not assumed for an automatic one", change: all(unsaid, automatic), want: "CaughtUpUnknown"},
		{name: "denied", change: denied, want: "CaughtUpUnknown: nothing shows"},
		{name: "denied, for data that is in no claim", change: all(denied, diskless), want: "CaughtUpUnknown"},
		{name: "the volume follows", change: all(denied, zonal(1))},
		{name: "the member is lost", change: all(denied, lost(1))},
		{name: "the recogniser has a sign", change: all(denied, operated(knowsLag))},
		{name: "it knows that ready is too soon", change: all(unsaid, tooSoon), want: "CaughtUpUnknown: is ready before it has all the data"},
		{name: "the policy overrules that", change: tooSoon},
	})
}

func TestAPlanCanTellWhetherReadyIsOnlyAssumedToMeanRefilled(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*stage)
		want   bool
	}{
		"nobody says":         {change: readyMeansCaughtUp(nil), want: true},
		"the policy says":     {change: readyMeansCaughtUp(new(true))},
		"the recogniser says": {change: all(readyMeansCaughtUp(nil), operated(knowsLag))},
	} {
		s := newStage(t, 3)
		c.change(s)
		scene, member := s.member()
		if got := scene.AssumesCaughtUp(member); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}

func TestAnObstacleThatLastsIsNamedBeforeOneThatPasses(t *testing.T) {
	s := newStage(t, 3)
	all(operated(rebuilds), primary(1), down(0), otherMove("db-2", berth.MoveRebuilding), allows(berth.AllowNever))(s)
	for _, step := range []struct {
		want  move.Reason
		lasts bool
		mend  func(*stage)
	}{
		{want: move.NotAllowed, lasts: true, mend: allows(berth.AllowOnRequest)},
		{want: move.AnotherMove, mend: func(s *stage) { s.around.Moves = nil }},
		{want: move.Unsettled, mend: readyFor(0, 2*settle)},
		{want: move.Primary, mend: func(s *stage) { delete(s.pods[1].Labels, acmeRole) }},
	} {
		got := s.check()
		if got == nil || got.Reason != step.want || got.Lasts() != step.lasts {
			t.Fatalf("got %+v, want %s", got, step.want)
		}
		step.mend(s)
	}
	wantObstacle(t, s.check(), "")
}
