package refusal

import (
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/model/storage"
)

const gibibyte = 1 << 30

var (
	tooLittleDisk = Storage{Shortfall: storage.Shortfall{
		Obstacle: storage.NoRoom, Class: "local", Claims: []string{"data"}, Needed: 10 * gibibyte, Available: 4 * gibibyte,
	}}
	fullZone = Cap{
		Domain: "zone a", Level: "zone", Needed: 2,
		Share: Share{Occupants: []Occupant{{Name: "db-0", By: ByVolume}}, Size: 3, Noun: "members"},
	}
	inZoneC = Room{Where: InDomains, Places: []string{"zone c"}}
)

// messages has an example of each refusal, with the text of its event.
var messages = []struct {
	refusal Refusal
	want    string
}{
	{InvalidInput{Problem: "label x is empty", Remedy: "remove it"}, "label x is empty; remove it"},
	{SeatsInUse{Group: "db", Wanted: 2, Held: 8, Timeout: 10 * time.Minute},
		"group db needs 2 seat(s) for members that have no pod yet, and other groups of its namespace keep 8, which is the " +
			"namespace's share of the free room. It starts when their members have come, or their seats expire after 10m0s; " +
			"to start without those seats, set start: Any in the group's PlacementPolicy"},
	{PlanNotFound{Best: CannotStart{Group: "db", Size: 9, Need: 9}},
		"group db needs room for 9 of its 9 members to start, and has it for 0, so it creates no volume. " +
			"Berth reached its search limit, so a better plan may exist; give the members fewer different sizes"},
	{SchedulingGated{Gates: []string{"quota"}},
		"no scheduler looks at it while it has the scheduling gate quota; have whoever set the gate remove it from spec.schedulingGates"},
	{NoNodes{}, "the cluster has no nodes; add one"},
	{PoliciesUnread{Namespace: "shop"}, "waiting to see the latest PlacementPolicies of namespace shop; " +
		"the pod is placed once they can be read, and if that takes long, the scheduler's log says why"},
	{PoliciesForbidden{}, "Berth is forbidden to read PlacementPolicies, so it is unknown what the group must survive; " +
		"let the scheduler's ServiceAccount list and watch placementpolicies.berth.dev in all namespaces"},
	{SizeUnread{Resource: "dbs.acme.io", Forbidden: true}, "Berth is forbidden to read dbs.acme.io, so the size of the group is unknown; " +
		"let the scheduler's ServiceAccount list and watch dbs.acme.io in all namespaces, " +
		"or give the size in the pods' annotation berth.dev/members"},
	{SizeUnreadable{Resource: "dbs.acme.io", Name: "db", Problem: "no such key"}, "the size of the group is unknown, because dbs.acme.io db " +
		"cannot be read (no such key); correct that object, or give the size in the pods' annotation berth.dev/members"},
	{WatchBehind{Resource: "pods", Namespace: "shop"}, "waiting to see the latest pods of namespace shop; " +
		"the pod is placed once they can be read, and if that takes long, the scheduler's log says why"},
	{TermsChanged{}, "its policy or the size of its group changed after its node was chosen, so it is scheduled again"},
	{DataNodesRefuse{Claim: "data", Nodes: 2},
		"claim data has its volume where 2 nodes can reach it, and none can take the pod"},
	{NoNodeAtData{Claim: "data"}, "no node that reaches the volume of claim data can take it"},
	{OwnRules{Claim: "data", Fields: []string{"topologySpreadConstraints"}},
		"The pod's own topologySpreadConstraints keeps it from the volume of claim data. " +
			"Berth counts members by their volumes and needs no such rule; remove it, or make it a preference"},
	{Replanning{Group: "db"}, "group db is about to be planned again"},
	{ChoiceOutdated{}, "Its node changed while it was being chosen; it will be tried again."},
	{NoNodeFits{Room: &inZoneC, Capped: true}, "no node that keeps its group within its caps can take it"},
	{NoRoom{Member: "db-1", Tally: Tally{"Insufficient cpu": 2}, Room: inZoneC}, "No room for db-1 (2 Insufficient cpu)"},
	{SetUnseen{Set: "db"}, "StatefulSet db is deleted or not visible yet, so the size of the group is unknown"},
	{VolumeUnseen{Claim: "data", Member: "db-0"}, "the volume of claim data is not visible yet, so the place of member db-0 is unknown"},
	{OrdinalUnwanted{Pod: "db-3"}, "the StatefulSet of pod db-3 does not ask for that ordinal, as far as Berth has seen; " +
		"the pod is placed once it does"},
	{SiteUnknown{Member: "db-2", Node: "n1", Level: "zone", Claim: "data"},
		"member db-2 has its volume on node n1, which no longer exists, and Berth cannot tell which zone to leave to it; " +
			"bring the node back, or give db-2 up with kubectl annotate pvc data berth.dev/retiring=true"},
	{ClaimUnseen{}, "a claim of the pod has only just been created"},
	{ClaimUnusable{Fault: ClassMissing, Claim: "data", Class: "fast"},
		"claim data names the storage class fast, which does not exist"},
	{SharedClaimPending{Claim: "backup"}, "claim backup, which the members share, is being provisioned; if that lasts, see its events"},
	{Upstream{Message: "one thing; and another"}, "one thing; and another"},
	{DataNodeGone{Claim: "data", Node: "n1"}, "claim data has its volume on node n1, which no longer exists"},
	{DataUnreachable{Claim: "data"}, "the volume of claim data is out of the pod's reach"},
	{DataNodeRefuses{Claim: "data", Node: "n1", By: Filter{Rule: RuleCordon}}, "claim data has its volume on node n1, which is cordoned"},
	{NeedsRoom{Member: "db-2", Room: inZoneC}, "for db-2, add room in zone c"},
	{Caps{Caps: []Cap{{MissingLabel: "rack", Policy: "strict"}, {}, fullZone}, Room: inZoneC},
		"zone a already holds 1 of 3 members (db-0, by its volume), and a second would lose quorum with that zone; " +
			"other nodes are the only safe places for members still to come; " +
			"PlacementPolicy strict says to survive rack, and refuses nodes without that label; add room in zone c"},
	{tooLittleDisk, "claim data of class local: 10Gi needed, 4Gi at best"},
	{Resource{Name: v1.ResourceCPU, Requested: 2000, Used: 3000, Capacity: 4000, Promised: resource.MustParse("3"), Holders: []string{"db-0"}},
		"2 cpu needed, 1 free (after 3 promised to db-0)"},
	{Seat{Node: "n1", Timeout: time.Minute}, "node n1 keeps room for a member of a database in another namespace, " +
		"until that is placed, is scaled away or has been missing for 1m0s"},
	{Filter{Plugin: "Quota", Message: "node(s) were over budget"}, "were over budget (Quota)"},
	{QuorumSpared{Spared: Databases{Own: []string{"shop/db"}}}, "preemption: it would take shop/db below its quorum"},
	{OutOfPreemptions{Rounds: 5}, "preemption: stopped after 5 rounds, because the room was taken each time, " +
		"probably by the default scheduler; add room, or taint the database nodes"},
	{CannotStart{Group: "db", Size: 3, Need: 3, Fit: 2, Gang: true, LeftOut: []string{"db-2"}},
		"group db needs room for 3 of its 3 members to start, and has it for 2, so it creates no volume. " +
			"That leaves out db-2 for now, after a failed attempt"},
	{PlanWithdrawn{Group: "db", Cause: NodeLost, Node: &NodeChanged{Node: "n1"}},
		"group db let go of its places, and will be planned again: node n1 no longer exists"},
	{PermitTimeout{Plugin: "BerthPlacement", Waited: time.Second}, "rejected due to timeout after waiting 1s at plugin BerthPlacement"},
	{NodeChanged{Node: "n1", Resource: v1.ResourceCPU}, "node n1 no longer has the cpu that was reserved: another scheduler has used it"},
	{
		refusal: AwaitsNode{Member: "db-1", Zones: []string{"b", "c"}, Cause: "Karpenter's NodePool general can add one"},
		want:    "db-1 waits for a node in zone b or c, because Karpenter's NodePool general can add one",
	},
	{
		refusal: KeepsCaps{Member: "db-1", Until: time.Date(2026, 1, 1, 12, 30, 0, 0, time.UTC)},
		want:    "db-1 could run only beside another member, and waits for a place of its own until 12:30:00 UTC",
	},
	{
		refusal: ClaimMarked{Namespace: "shop", Claim: "data-db-2", Move: "m", Annotation: "berth.dev/moving"},
		want: "MemberMove m is about to delete claim data-db-2, so no pod that mounts it is placed; if berth-controller does not run " +
			"with --moves, lift that: kubectl annotate pvc -n shop data-db-2 berth.dev/moving-",
	},
	{
		refusal: Steered{Move: "m", From: "a1", To: "pool=new", Obstacle: &NoRoom{Member: "db-2", Tally: Tally{SummaryNoDisk: 2}}},
		want: "No room for db-2 (2 node(s) did not have enough free storage). MemberMove m allows only a node with pool=new " +
			"other than a1 that is not being evacuated, and on which the group survives no less",
	},
	{Steered{Move: "m"}, "MemberMove m allows only a node that is not being evacuated"},
}

func TestEachRefusalsMessage(t *testing.T) {
	t.Parallel()
	for _, c := range messages {
		if got := c.refusal.Words().Message; got != c.want {
			t.Errorf("%T:\n got %q\nwant %q", c.refusal, got, c.want)
		}
	}
}

func TestEveryReasonHasAnExample(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile("refusal.go")
	if err != nil {
		t.Fatal(err)
	}
	var declared, shown []string
	for _, match := range regexp.MustCompile(`Reason = "(\w+)"`).FindAllSubmatch(source, -1) {
		declared = append(declared, string(match[1]))
	}
	for _, c := range messages {
		shown = append(shown, string(c.refusal.Reason()))
	}
	slices.Sort(declared)
	slices.Sort(shown)
	if diff := cmp.Diff(declared, slices.Compact(shown)); diff != "" {
		t.Errorf("reasons (-declared +in the table):\n%s", diff)
	}
}

func TestAGroupThatCannotStartLeavesItsFixesToTheAdvice(t *testing.T) {
	t.Parallel()
	why := CannotStart{
		Group: "db", Size: 3, Need: 2, Fit: 1,
		Obstacle:        &NoRoom{Member: "db-1", Tally: Tally{SummaryNoDisk: 2}, Storage: &tooLittleDisk, Room: inZoneC},
		TriedPreemption: true,
		Spared:          Databases{Foreign: true},
	}
	const (
		count      = "group db needs room for 2 of its 3 members to start, and has it for 1, so it creates no volume"
		obstacle   = "No room for db-1 (2 node(s) did not have enough free storage): claim data of class local: 10Gi needed, 4Gi at best"
		preemption = "Preemption would not make enough room without taking a database in another namespace below its quorum"
	)
	want := fact(count + ". " + obstacle + ". " + preemption)
	if diff := cmp.Diff(want, why.Words()); diff != "" {
		t.Errorf("words (-want +got):\n%s", diff)
	}
	brief := why.Brief()
	if brief.Fact != count+". "+preemption {
		t.Errorf("in brief it is %+v", brief)
	}
}

func TestOnlyTheReadersOwnDatabasesAreNamed(t *testing.T) {
	t.Parallel()
	orders := types.NamespacedName{Namespace: "shop", Name: "orders"}
	carts := types.NamespacedName{Namespace: "shop", Name: "carts"}
	payroll := types.NamespacedName{Namespace: "staff", Name: "payroll"}
	namesake := types.NamespacedName{Namespace: "rival", Name: "orders"}
	for name, c := range map[string]struct {
		databases []types.NamespacedName
		want      string
	}{
		"none":             {},
		"its own":          {databases: []types.NamespacedName{orders, carts}, want: "shop/carts or shop/orders"},
		"several others":   {databases: []types.NamespacedName{payroll, namesake}, want: foreignDatabase},
		"its own and more": {databases: []types.NamespacedName{payroll, orders}, want: "shop/orders or " + foreignDatabase},
	} {
		seen := DatabasesSeenFrom("shop", c.databases)
		if got := seen.String(); got != c.want || seen.Any() != (c.want != "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
