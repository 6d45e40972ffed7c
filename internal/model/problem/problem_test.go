package problem

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

type noClasses struct{}

func (noClasses) Class(string) *storagev1.StorageClass  { return nil }
func (noClasses) DefaultClass() *storagev1.StorageClass { return nil }

// third poses the third of three voters. The first has its pod on node 0, and the second only its volume, on node 1.
func third(zones []string, survive string, nodeSelector map[string]string) (*Problem, *survival.Ranking) {
	pod := fixture.Pod("db-2", "1")
	pod.Spec.NodeSelector = nodeSelector
	pin := group.Pin{Claim: &v1.PersistentVolumeClaim{}, Nodes: topology.SetOf(1), Node: fixture.NodeName(1)}
	db := &group.Database{Key: group.Key{Name: "db"}, Members: []*group.Member{
		{Name: "db-0", Groups: 1, Node: fixture.NodeName(0)},
		{Name: "db-1", Groups: 1, Pin: pin},
		{Name: "db-2", Groups: 1, Pod: pod},
	}}
	db.Subject = db.Members[2]
	effective := policy.Effective{Levels: topology.DefaultLevels(), Survive: survive}
	p := New(db, effective, topology.NewFleet(fixture.Nodes(zones...)), noClasses{})
	return p, survival.New(p.Survival).Rank(p.Subject)
}

func TestWhereAMemberNeedsRoom(t *testing.T) {
	t.Parallel()
	for cluster, c := range map[string]struct {
		zones        []string
		survive      string
		nodeSelector map[string]string
		want         refusal.Room
	}{
		"a third zone": {
			zones: []string{"a", "b", "c", "a"},
			want:  refusal.Room{Where: refusal.InDomains, Places: []string{"zone c"}},
		},
		"one zone": {
			zones: []string{"a", "a", "a"},
			want:  refusal.Room{Where: refusal.OnNodes, Places: []string{"node n0002"}},
		},
		"two zones, under survive": {
			zones:   []string{"a", "b", "b"},
			survive: v1.LabelTopologyZone,
			want:    refusal.Room{Where: refusal.InNewDomain, Survive: v1.LabelTopologyZone},
		},
		"no node that it selects": {
			zones:        []string{"a", "b", "c"},
			nodeSelector: map[string]string{"disk": "nvme"},
			want:         refusal.Room{Where: refusal.NoneEligible},
		},
	} {
		p, ranking := third(c.zones, c.survive, c.nodeSelector)
		if diff := cmp.Diff(c.want, p.Room(ranking)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", cluster, diff)
		}
	}
}

func TestEachFullDomainIsNamedOnceWithItsOccupants(t *testing.T) {
	t.Parallel()
	p, ranking := third([]string{"a", "b", "c", "a", "b"}, "", nil)
	full := func(domain, member string, by refusal.Presence) refusal.Cap {
		share := refusal.Share{Occupants: []refusal.Occupant{{Name: member, By: by}}, Size: 3, Noun: "members"}
		return refusal.Cap{Domain: domain, Level: "zone", Share: share, Needed: 2}
	}
	want := []refusal.Cap{full("zone a", "db-0", refusal.ByPod), full("zone b", "db-1", refusal.ByVolume)}
	if diff := cmp.Diff(want, p.Caps(ranking, Capped(ranking).All())); diff != "" {
		t.Errorf("caps (-want +got):\n%s", diff)
	}
}

func TestAWarningIsOnlyForALossThatIsNotSurvived(t *testing.T) {
	t.Parallel()
	p, _ := third([]string{"a", "b", "c", "a"}, "", nil)
	if got := p.Warning(2); got != "" {
		t.Errorf("in the third zone: %q", got)
	}
	const want = "Group db will not survive the loss of zone a: zone a holds 2 of 3 members (db-0 and db-2)"
	if got := p.Warning(3); !strings.HasPrefix(got, want) {
		t.Errorf("beside a sibling: %q, want %q", got, want)
	}
}

func TestAMemberThatWasPlacedWithoutTheCapsIsToldWhichItBreaks(t *testing.T) {
	t.Parallel()
	p, _ := third([]string{"a", "b", "c", "a"}, "", nil)
	p.Survival.Groups[0] = berth.QuorumAnyCopy
	p.Survival.Preferred = true
	if got := p.Excess(2); got != "" {
		t.Errorf("in the third zone: %q", got)
	}
	const want = "zone a already held 1 of 3 members (db-0); once another zone can take it, replace db-2"
	if got := p.Excess(3); !strings.HasSuffix(got, want) {
		t.Errorf("beside a sibling: %q, want %q", got, want)
	}
}
