package policystatus

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/fixture"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const shop = fixture.Namespace

var withBudgets = berth.Placement{DisruptionBudget: new(true)}

// world has one node in each of the zones a, b and c, and a second in a.
type world struct {
	*controllertest.Cluster
	t *testing.T
	// spread and crowded are nodes on which a group is Safe, and AtRisk.
	spread  []*v1.Node
	crowded []*v1.Node
}

func inWorld(t *testing.T, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		nodes := fixture.Nodes("c", "b", "a", "a")
		w := &world{Cluster: controllertest.NewCluster(t), t: t, spread: nodes[:3], crowded: nodes[1:]}
		w.CreateNodes(nodes)
		test(w)
	})
}

func (w *world) startLeader(placementArgs string) *controllertest.Replica {
	replica := w.NewReplica(placementArgs)
	replica.Start(&Reconciler{Dependencies: replica.Dependencies})
	settle()
	return replica
}

// settle outlasts the delays of a change and of the passes that follow from the controller's own writes.
func settle() { controllertest.Advance(10 * time.Second) }

func (w *world) createPolicy(name string, placement berth.Placement) *berth.PlacementPolicy {
	p := controllertest.Policy(shop, name, placement)
	w.Create(p)
	return p
}

func (w *world) wantCondition(p *berth.PlacementPolicy, kind string, status metav1.ConditionStatus, reason string) *metav1.Condition {
	w.t.Helper()
	w.Read(p)
	if p.Status == nil {
		w.t.Fatalf("policy %s has no status", p.Name)
	}
	c := meta.FindStatusCondition(p.Status.Conditions, kind)
	if c == nil || c.Status != status || c.Reason != reason || c.ObservedGeneration != p.Generation {
		w.t.Fatalf("policy %s has the condition %+v, want %s=%s for %s at generation %d", p.Name, c, kind, status, reason, p.Generation)
	}
	return c
}

// wantBudgets checks the minimums of all the budgets in the namespace, and returns them.
func (w *world) wantBudgets(when string, want ...int) []policyv1.PodDisruptionBudget {
	w.t.Helper()
	var list policyv1.PodDisruptionBudgetList
	controllertest.Must(w.t, w.Client.List(w.t.Context(), &list, client.InNamespace(shop)))
	var got []int
	for _, budget := range list.Items {
		got = append(got, budget.Spec.MinAvailable.IntValue())
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("%s, the budgets ask for %v, want %v", when, got, want)
	}
	return list.Items
}

func TestStatusAndTheMetricCountVerdictsAndFollowChanges(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.createPolicy("all", berth.Placement{})
		w.RunGroup(shop, "good", w.spread...)
		bad := w.RunGroup(shop, "bad", w.crowded...)
		w.RunGroup("other", "good", w.spread...)
		replica := w.startLeader("")

		c := w.wantCondition(p, berth.ConditionSatisfied, metav1.ConditionFalse, "AtRisk")
		if p.Status.Groups != 2 || p.Status.Safe != 1 || p.Status.AtRisk != 1 || !strings.HasPrefix(c.Message, "Group bad: ") {
			w.t.Errorf("the status is %+v, want one group Safe and group bad AtRisk", p.Status)
		}
		wantMetric := func(safe, atRisk float64) {
			w.t.Helper()
			gotSafe := replica.Gauge("berth_groups", schedulerBerth, "Safe")
			gotAtRisk := replica.Gauge("berth_groups", schedulerBerth, "AtRisk")
			if gotSafe != safe || gotAtRisk != atRisk {
				w.t.Errorf("the metric has %v Safe and %v AtRisk, want %v and %v", gotSafe, gotAtRisk, safe, atRisk)
			}
		}
		wantMetric(2, 1)

		for _, pod := range bad {
			w.Delete(pod)
		}
		settle()
		w.wantCondition(p, berth.ConditionSatisfied, metav1.ConditionTrue, "Safe")
		wantMetric(2, 0)
	})
}

func TestAConditionKeepsItsTimeUntilItsStatusChanges(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.createPolicy("all", berth.Placement{})
		w.RunGroup(shop, "first", w.spread...)
		w.startLeader("")
		began := w.wantCondition(p, berth.ConditionActive, metav1.ConditionTrue, "Governing").LastTransitionTime

		changed := time.Now()
		w.RunGroup(shop, "second", w.crowded...)
		settle()

		active := w.wantCondition(p, berth.ConditionActive, metav1.ConditionTrue, "Governing")
		satisfied := w.wantCondition(p, berth.ConditionSatisfied, metav1.ConditionFalse, "AtRisk")
		if !active.LastTransitionTime.Equal(&began) || satisfied.LastTransitionTime.Time.Before(changed) {
			w.t.Errorf("Active dates from %s and Satisfied from %s, want %s and after %s",
				active.LastTransitionTime, satisfied.LastTransitionTime, began, changed)
		}
	})
}

func TestAPolicyThatGovernsNothingSaysWhy(t *testing.T) {
	selecting := func(key, value string) *berth.Selector {
		return &berth.Selector{MatchLabels: map[string]berth.LabelValue{key: berth.LabelValue(value)}}
	}
	for name, tc := range map[string]struct {
		selector    *berth.Selector
		enforcement berth.Enforcement
		wantStatus  metav1.ConditionStatus
		wantReason  string
	}{
		"an older one wins":        {wantStatus: metav1.ConditionFalse, wantReason: "Shadowed"},
		"it selects no member":     {selector: selecting("app", "none"), wantStatus: metav1.ConditionFalse, wantReason: "NoMatch"},
		"its selector is not one":  {selector: selecting("not a key", "x"), wantStatus: metav1.ConditionFalse, wantReason: "InvalidSelector"},
		"it only softens the rule": {enforcement: berth.EnforcementPreferred, wantStatus: metav1.ConditionTrue, wantReason: "Overriding"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.RunGroup(shop, "db", w.spread...)
				w.createPolicy("older", berth.Placement{})
				w.startLeader("")

				p := controllertest.Policy(shop, "newer", berth.Placement{Enforcement: tc.enforcement})
				p.Spec.Selector = tc.selector
				w.Create(p)
				settle()

				w.wantCondition(p, berth.ConditionActive, tc.wantStatus, tc.wantReason)
				w.wantCondition(p, berth.ConditionSatisfied, metav1.ConditionUnknown, "NoGroups")
			})
		})
	}
}

func TestAMessageNamesOnlyTheFirstFindings(t *testing.T) {
	long := strings.Repeat("x", 2*longestFinding)
	got := condition(metav1.ConditionFalse, "AtRisk", long, "b", "c", "d", "e", "f", "g").Message
	want := long[:longestFinding] + ". b. c. d. e. and 2 more"
	if got != want {
		t.Errorf("the message is %q, want %q", got, want)
	}
}

func TestABudgetComesAndGoesWithThePolicysWish(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.createPolicy("all", withBudgets)
		w.RunGroup(shop, "db", w.spread...)
		w.startLeader("")

		budget := w.wantBudgets("while the policy asks", 2)[0]
		if !metav1.IsControlledBy(&budget, p) {
			w.t.Errorf("its owners are %+v, want the policy", budget.OwnerReferences)
		}
		w.wantCondition(p, berth.ConditionDisruptionBudgets, metav1.ConditionTrue, "Kept")

		w.Edit(p, func() { p.Spec.DisruptionBudget = new(false) })
		settle()

		w.wantBudgets("once it does not")
		w.Read(p)
		if c := meta.FindStatusCondition(p.Status.Conditions, berth.ConditionDisruptionBudgets); c != nil {
			w.t.Errorf("the policy still has the condition %+v", c)
		}
		for _, reason := range []string{eventBudgetCreated, eventBudgetDeleted} {
			events := w.Events(reason)
			if len(events) != 1 || events[0].Regarding.UID != p.UID || events[0].Related.Name != budget.Name {
				w.t.Errorf("the events for %s are %+v, want one about the policy and its budget", reason, events)
			}
		}
	})
}

func TestAChangeToABudgetIsUndoneOnlyAfterADelay(t *testing.T) {
	inWorld(t, func(w *world) {
		w.createPolicy("all", withBudgets)
		w.RunGroup(shop, "db", w.spread...)
		w.startLeader("")

		budget := &w.wantBudgets("at first", 2)[0]
		w.Edit(budget, func() { budget.Spec.MinAvailable = new(intstr.FromInt(0)) })
		w.wantBudgets("straight after an edit", 0)
		controllertest.Advance(groups.NamespaceDelay)

		for range 5 {
			w.Delete(&w.wantBudgets("after the delay", 2)[0])
			w.wantBudgets("straight after a deletion")
			controllertest.Advance(groups.NamespaceDelay)
		}
		if events := w.Events(eventBudgetCreated); len(events) != 1 {
			w.t.Errorf("the fight left %d events, want 1", len(events))
		}
	})
}

func TestABudgetMakesWayForTheUsersOwn(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.createPolicy("all", withBudgets)
		w.RunGroup(shop, "db", w.spread...)
		w.startLeader("")

		w.Create(&policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: shop, Name: "theirs"},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}, MinAvailable: new(intstr.FromInt(1))},
		})
		settle()

		w.wantBudgets("beside the user's", 1)
		w.wantCondition(p, berth.ConditionDisruptionBudgets, metav1.ConditionFalse, "CoveredByAnother")
	})
}

func TestARefusedBudgetIsReportedAndHoldsUpNoOther(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.createPolicy("all", withBudgets)
		w.RunGroup(shop, "first", w.spread...)
		w.RunGroup(shop, "second", w.spread...)
		w.FailWrites(func(object client.Object) error {
			if strings.Contains(object.GetName(), "first") {
				return errors.New("exceeded quota")
			}
			return nil
		})
		w.startLeader("")

		w.wantBudgets("while one is refused", 2)
		w.wantCondition(p, berth.ConditionDisruptionBudgets, metav1.ConditionFalse, reasonRefused)
		events := w.Events(eventBudgetRefused)
		if len(events) != 1 || !strings.Contains(events[0].Note, "exceeded quota") {
			w.t.Errorf("the events are %+v, want one with the server's reason", events)
		}

		w.FailWrites(nil)
		controllertest.Advance(longestBackoff)
		w.wantBudgets("once it is not", 2, 2)
		w.wantCondition(p, berth.ConditionDisruptionBudgets, metav1.ConditionTrue, "Kept")
	})
}

func TestAConflictIsTriedAgainSoonAndIsNotReported(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.createPolicy("all", withBudgets)
		w.RunGroup(shop, "db", w.spread...)
		w.FailWrites(func(client.Object) error {
			return apierrors.NewConflict(schema.GroupResource{}, "", errors.New("changed"))
		})
		w.startLeader("")
		controllertest.Advance(time.Minute)

		w.FailWrites(nil)
		controllertest.Advance(groups.NamespaceDelay)

		w.wantCondition(p, berth.ConditionDisruptionBudgets, metav1.ConditionTrue, "Kept")
		if events := w.Events(eventBudgetRefused); len(events) > 0 {
			w.t.Errorf("the tenant is warned: %+v", events)
		}
	})
}

func TestTheDefaultPolicyCoversOnlyBerthsPodsAndLogsARefusalOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.RunGroup(shop, "ours", w.spread...)
		w.RunGroup(shop, "single", w.spread[0])
		for _, pod := range controllertest.GroupPods(shop, "theirs", w.spread...) {
			pod.Spec.SchedulerName = v1.DefaultSchedulerName
			w.Create(pod)
		}
		replica := w.startLeader("defaultPolicy: {disruptionBudget: true}")
		w.Create(fixture.Pod("unrelated", "1"))
		settle()

		budget := w.wantBudgets("under the default policy", 2)[0]
		if got := budget.Spec.Selector.MatchLabels[berth.LabelGroup]; got != "ours" {
			w.t.Errorf("the budget is for group %s, want ours", got)
		}
		if said := strings.Count(replica.Log(), "Group single has none"); said != 1 {
			w.t.Errorf("the log says %d times why a group has no budget, want once", said)
		}
	})
}

func TestAStandbyNeitherWritesNorCounts(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.createPolicy("all", withBudgets)
		replica := w.NewReplica("")
		replica.StartAsStandby(&Reconciler{Dependencies: replica.Dependencies})
		w.RunGroup(shop, "db", w.spread...)
		settle()
		if writes, safe := w.Writes(), replica.Gauge("berth_groups", schedulerBerth, "Safe"); len(writes) > 0 || safe != -1 {
			w.t.Errorf("the standby wrote %v and counts %v groups, want no write and no metric", writes, safe)
		}

		replica.Lead()

		w.wantCondition(p, berth.ConditionDisruptionBudgets, metav1.ConditionTrue, "Kept")
		if got := replica.Gauge("berth_groups", schedulerOther, "AtRisk"); got != 0 {
			w.t.Errorf("a series without groups is %v, want 0", got)
		}
	})
}

func TestManyNamespacesAreReconciledAtOnceAndThenLeftAlone(t *testing.T) {
	const namespaces = 12
	inWorld(t, func(w *world) {
		for i := range namespaces {
			namespace := fmt.Sprint("tenant", i)
			w.Create(controllertest.Policy(namespace, "all", withBudgets))
			w.RunGroup(namespace, "db", w.spread...)
		}
		first := w.startLeader("")
		if got := first.Gauge("berth_groups", schedulerBerth, "Safe"); got != namespaces {
			w.t.Errorf("%v groups are Safe, want %d", got, namespaces)
		}
		if got := len(w.Writes()); got != 2*namespaces {
			w.t.Errorf("it made %d writes, want a budget and a status for each namespace", got)
		}

		// A restart has everything reconciled, and so does a change of a node.
		first.Stop()
		w.startLeader("")
		w.Edit(w.spread[0], func() { w.spread[0].Labels["example.com/unused"] = "x" })
		settle()

		if got := len(w.Writes()); got != 2*namespaces {
			w.t.Errorf("it wrote on a settled cluster: %v", w.Writes()[2*namespaces:])
		}
	})
}
