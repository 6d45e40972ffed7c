package ledger

import (
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/fixture/agents"
	"berth.dev/berth/internal/model/measured"
	"berth.dev/berth/internal/model/storage"
)

// newMeasuredBench has a class of local-path, whose driver publishes nothing, and a ready agent on the first node.
func newMeasuredBench(t *testing.T) (*bench, *v1.Pod) {
	t.Helper()
	b := newBench(t)
	b.tracked = false
	b.class.Provisioner = "rancher.io/local-path"
	agent := agents.Pod(b.nodes[0].Name)
	b.ObserveAgent(nil, agent)
	return b, agent
}

func (b *bench) measure(class string, gibibytes int64, sharesWith ...string) *storagev1.CSIStorageCapacity {
	object := agents.Figure(b.nodes[0].Name, measured.Figure{Class: class, Promisable: gibibytes * gi, SharesWith: sharesWith})
	b.ObserveCapacity(object)
	return object
}

func (b *bench) isUnmeasured(request *Request, node int) bool {
	_, shortfall := b.Fit(request, b.nodes[node])
	return shortfall != nil && shortfall.Obstacle == storage.Unmeasured
}

func (b *bench) takes(request *Request, node int) bool {
	fit, _ := b.Fit(request, b.nodes[node])
	return fit != nil
}

func TestAClassIsCheckedWhileAnyAgentPublishesIt(t *testing.T) {
	b, _ := newMeasuredBench(t)
	object := b.measure(className, 10)
	b.wantFree(0, 10, "on the agent's node")
	if !b.isUnmeasured(requestOf(1), 1) {
		t.Error("a node without an agent is not refused")
	}
	b.freed = nil
	b.ForgetCapacity(object)
	if !b.takes(requestOf(100), 1) || !slices.Contains(b.freed, anySize) {
		t.Errorf("with the last figure gone the class is still checked, or nobody was woken: %v", b.freed)
	}
}

func TestAFigureCountsOnlyWhileItsAgentVouches(t *testing.T) {
	for name, change := range map[string]func(*v1.Pod){
		"is not ready":            func(pod *v1.Pod) { pod.Status.Conditions = nil },
		"is being deleted":        func(pod *v1.Pod) { pod.DeletionTimestamp = new(metav1.Now()) },
		"is on another node":      func(pod *v1.Pod) { pod.Spec.NodeName = "other" },
		"is in another namespace": func(pod *v1.Pod) { pod.Namespace = "tenant" },
		"has lost its labels":     func(pod *v1.Pod) { pod.Labels = nil },
	} {
		b, agent := newMeasuredBench(t)
		b.measure(className, 10)
		changed := agent.DeepCopy()
		change(changed)
		b.ObserveAgent(agent, changed)
		if !b.isUnmeasured(requestOf(1), 0) {
			t.Errorf("the figure counts though the agent %s", name)
		}
		b.freed = nil
		b.ObserveAgent(changed, agent)
		if !b.takes(requestOf(1), 0) || len(b.freed) == 0 {
			t.Errorf("once it no longer %s, the figure does not count, or nobody was woken", name)
		}
	}
}

func TestAnAgentsSuccessorVouchesWithoutAGap(t *testing.T) {
	b, old := newMeasuredBench(t)
	b.measure(className, 10)
	next := old.DeepCopy()
	next.UID = "next"
	b.ObserveAgent(nil, next)
	b.ObserveAgent(old, nil)
	b.wantFree(0, 10, "after a rollout")
}

func TestAMemberWithDataWaitsOnlyForANewDiskThatIsKnownNotToFit(t *testing.T) {
	for _, agentIsDead := range []bool{false, true} {
		b, agent := newMeasuredBench(t)
		b.measure(className, 2)
		if agentIsDead {
			b.ObserveAgent(agent, nil)
		}
		member := func(gibibytes int64, dataOn int, owner string) *Request {
			r := &Request{Claims: requestOf(gibibytes).Claims, Pinned: true, DataOn: b.nodes[dataOn].Name}
			r.Claims[0].OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: owner, Controller: new(true)}}
			return r
		}
		for name, tc := range map[string]struct {
			request *Request
			node    int
			want    bool
		}{
			"a volume that fits":                  {request: member(2, 0, "StatefulSet"), want: true},
			"one that does not":                   {request: member(3, 0, "StatefulSet")},
			"one on a node without a figure":      {request: member(3, 1, "StatefulSet"), node: 1, want: true},
			"the same, if it may go elsewhere":    {request: member(3, 0, "StatefulSet"), node: 1},
			"scratch, where there is no figure":   {request: member(3, 0, "Pod"), node: 1, want: true},
			"scratch, beside its data":            {request: member(3, 0, "Pod"), want: true},
			"scratch, on a node without its data": {request: member(3, 1, "Pod")},
		} {
			if b.takes(tc.request, tc.node) != tc.want || b.NeedsFreeSpace(tc.request, tc.request.Claims[0]) {
				t.Errorf("%s: want that it fits to be %t, with a dead agent: %t", name, tc.want, agentIsDead)
			}
		}
	}
}

func TestAClaimThatIsBeingProvisionedCountsThoughItNoLongerFits(t *testing.T) {
	b, _ := newMeasuredBench(t)
	b.measure(className, 60)
	b.selectNode(claimOf("large", 55), 0)
	b.measure(className, 50)
	b.wantFree(0, 0, "after others have written")
}

func TestOthersWritesAreNotTakenForANewVolume(t *testing.T) {
	b, _ := newMeasuredBench(t)
	b.measure(className, 100)
	claim := claimOf("large", 60)
	b.selectNode(claim, 0)
	b.measure(className, 70)
	b.provision(claim, 0)
	b.wantFree(0, 10, "before the agent has seen the volume")
}

func TestClassesShareAsTheAgentFinds(t *testing.T) {
	for _, shared := range []bool{true, false} {
		b, _ := newMeasuredBench(t)
		logs := b.class.DeepCopy()
		logs.Name = "logs"
		if shared {
			logs.Provisioner = "openebs.io/local" // Either way, the provisioners alone would say the opposite.
		}
		b.otherClasses = map[string]*storagev1.StorageClass{logs.Name: logs}
		b.measure(className, 10)
		b.measure(logs.Name, 10)
		if shared {
			b.measure(logs.Name, 10, className)
		}
		both := requestOf(6, 6)
		both.Claims[1].Spec.StorageClassName = &logs.Name
		if b.takes(both, 0) == shared {
			t.Errorf("that the classes share is %t, and so is that 12Gi fit", shared)
		}
	}
}

func TestADirectoryCountsFromItsFirstSightUntilTheFigureFalls(t *testing.T) {
	for _, figureIsSeenFirst := range []bool{true, false} {
		b, _ := newMeasuredBench(t)
		if figureIsSeenFirst {
			b.measure(className, 10)
		}
		pv := b.volumeOn("pv", 0, 4)
		pv.Annotations = map[string]string{"pv.kubernetes.io/provisioned-by": b.class.Provisioner}
		pv.Spec.HostPath = &v1.HostPathVolumeSource{}
		pv.Spec.ClaimRef = &v1.ObjectReference{Namespace: "ns", Name: "unseen", UID: "unseen"}
		b.ObserveVolume(nil, pv)
		b.measure(className, 10)
		b.wantFree(0, 6, "before the agent has seen the volume")
		b.ObserveCapacity(agents.Figure(b.nodes[0].Name, measured.Figure{Class: className, Promisable: 6 * gi, Claimed: 4 * gi}))
		b.wantFree(0, 6, "afterwards")
	}
}

func TestAFollowerThatCannotFitTakesNothing(t *testing.T) {
	b, _ := newMeasuredBench(t)
	b.measure(className, 60)
	b.Imply("db", []Follower{{Claim: claimOf("mistyped", 10_000), Site: b.nodes[0].Labels}})
	b.wantFree(0, 60, "beside a claim that no provisioner has been given")
}

func TestADeadAgentsLastFigureIsPromisedOnlyOnce(t *testing.T) {
	b, agent := newMeasuredBench(t)
	b.measure(className, 60)
	b.ObserveAgent(agent, nil)
	claim := claimOf("added", 50)
	b.selectNode(claim, 0)
	b.provision(claim, 0)
	b.pass(time.Hour)
	if b.takes(&Request{Claims: requestOf(50).Claims, Pinned: true, DataOn: b.nodes[0].Name}, 0) {
		t.Error("a second volume of 50Gi fits in 60Gi")
	}
	b.ObserveCapacity(agents.Figure(b.nodes[0].Name, measured.Figure{Class: className, Promisable: 10 * gi, Claimed: 50 * gi}))
	b.ObserveAgent(nil, agent)
	b.wantFree(0, 10, "once the agent is back")
}

func TestGrowthThatTheAgentCountsIsNotChargedAgain(t *testing.T) {
	b, _ := newMeasuredBench(t)
	claim := claimOf("data", 10)
	b.provision(claim, 0)
	b.pass(time.Hour)
	b.measure(className, 100)
	claim.Spec.Resources.Requests = size(40)
	b.ObserveClaim(claim)
	b.measure(className, 70)
	b.wantFree(0, 70, "after the claim has grown")
}
