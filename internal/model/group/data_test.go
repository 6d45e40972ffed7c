package group_test

import (
	"maps"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/group"
)

func TestWhichMembersHaveData(t *testing.T) {
	type setup func(*store, *v1.PersistentVolumeClaim)
	const podCreated = 100
	pending := func(*store, *v1.PersistentVolumeClaim) {}
	selected := func(node string) setup {
		return func(_ *store, c *v1.PersistentVolumeClaim) { c.Annotations[volume.AnnSelectedNode] = node }
	}
	on := func(node string) setup {
		return func(s *store, c *v1.PersistentVolumeClaim) { s.bind(c, v1.LabelHostname, node) }
	}
	premade := func(s *store, c *v1.PersistentVolumeClaim) { s.bind(c, "") }
	provisioned := func(at int64) setup {
		return func(s *store, c *v1.PersistentVolumeClaim) {
			s.bind(c, "")
			pv := s.pending[len(s.pending)-1].(*v1.PersistentVolume)
			pv.CreationTimestamp = metav1.Unix(at, 0)
			metav1.SetMetaDataAnnotation(&pv.ObjectMeta, volume.AnnDynamicallyProvisioned, "example.com")
		}
	}
	for name, c := range map[string]struct {
		data, wal []setup
		want      bool
	}{
		"no volume":                            {data: []setup{pending}},
		"being provisioned":                    {data: []setup{selected("n0000")}, want: true},
		"asked for on a node that is gone":     {data: []setup{selected("gone")}},
		"on a node that is gone":               {data: []setup{on("gone")}, want: true},
		"one volume, and one asked in vain":    {data: []setup{selected("gone")}, wal: []setup{on("n0000")}, want: true},
		"everywhere, made for a pod":           {data: []setup{provisioned(podCreated), selected("gone")}, want: true},
		"everywhere, older than the pod":       {data: []setup{provisioned(podCreated - 1)}, want: true},
		"everywhere, made while the pod waits": {data: []setup{provisioned(podCreated)}},
		"everywhere, made by hand":             {data: []setup{premade}, want: true},
		"everywhere, beside a claim to come":   {data: []setup{premade}, wal: []setup{pending}},
	} {
		s := newStore(t)
		for claimName, setups := range map[string][]setup{"data": c.data, "wal": c.wal} {
			if len(setups) == 0 {
				continue
			}
			claim := s.claim(claimName, "")
			for _, prepare := range setups {
				prepare(s, claim)
			}
		}
		pod := s.pod("p", inGroup, "data", "wal")
		pod.CreationTimestamp = metav1.Unix(podCreated, 0)
		if got := s.resolve(pod).Subject.HasData(); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}

func TestAClaimThatAPodDoesNotMountCannotKeepItFromItsData(t *testing.T) {
	play(t, []scene{
		{"it has a volume", "one*@n0000", func(s *store) *v1.Pod {
			s.data("data", "", "n0000")
			s.data("old", inGroup+asMember+"one", "n0002")
			return s.pod("p", inGroup+asMember+"one", "data")
		}},
		{"it has none yet", "one*@n0002", func(s *store) *v1.Pod {
			s.claim("data", "")
			s.data("wal", inGroup+asMember+"one", "n0002")
			return s.pod("p", inGroup+asMember+"one", "data")
		}},
	})
}

func TestALeavingMemberIsACopyAndHoldsNoDomain(t *testing.T) {
	for _, size := range []string{"", "3"} {
		s := newStore(t)
		set := s.set("db", "", 3)
		set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 2}
		for _, ordinal := range []string{"1", "2", "5"} {
			s.podOf(set, ordinal)
		}
		db := s.resolve(withSize(s.podOf(set, "3"), size))
		if got := describe(db); got != "db-1 db-2 db-3* db-4 db-5" {
			t.Errorf("with size %q: the members are %q", size, got)
		}
		db.Members = db.Counted()
		if got := describe(db); got != "db-2 db-3* db-4" {
			t.Errorf("with size %q: %q count", size, got)
		}
	}
}

func TestAVacancyIsOnlyInTheGroupsOfItsMember(t *testing.T) {
	s := newStore(t)
	voters := s.set("a", kafkaPool("a")+" strimzi.io/controller-role=true", 2)
	s.set("b", broker("b"), 2)
	s.claim("data-a-0", "").Annotations[retiring] = "true"
	db := s.resolve(s.podOf(voters, "1"))

	counted := db.Counted()
	want := make([]map[int]int, len(counted))
	want[slices.IndexFunc(counted, func(m *group.Member) bool { return m.Name == "a-1" })] = map[int]int{0: 1}
	if got := db.Vacancies(counted); !slices.EqualFunc(got, want, maps.Equal) {
		t.Errorf("in %q: got %v, want %v", describe(db), got, want)
	}
}
