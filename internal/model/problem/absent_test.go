package problem

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// absence is a database db on the nodes of some zones. Its members are made as a StatefulSet would make them.
type absence struct {
	group.Index
	t      *testing.T
	fleet  *topology.Fleet
	policy policy.Effective
	// set is nil for a database of labelled pods.
	set *appsv1.StatefulSet
}

// goneNode takes the place of the number of a node that no longer exists.
const goneNode = 99

func newAbsence(t *testing.T, zones ...string) *absence {
	t.Helper()
	store := func() cache.Indexer { return cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{}) }
	a := &absence{
		Index:  group.Index{Pods: store(), Claims: store(), Volumes: store(), StatefulSets: store()},
		t:      t,
		fleet:  topology.NewFleet(fixture.Nodes(zones...)),
		policy: policy.Effective{Levels: topology.DefaultLevels()},
	}
	a.must(a.AddIndexers())
	return a
}

func (a *absence) must(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

func (a *absence) statefulSet(start, replicas int32) {
	a.set = fixture.StatefulSet("db", replicas, "1", "1Gi")
	a.set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: start}
	a.must(a.StatefulSets.Add(a.set))
}

func (a *absence) member(ordinal int) (*v1.Pod, *v1.PersistentVolumeClaim) {
	pod, claims := fixture.Member(cmp.Or(a.set, fixture.StatefulSet("db", 1, "1", "1Gi")), ordinal)
	if a.set == nil {
		pod.OwnerReferences = nil
		pod.Labels = map[string]string{berth.LabelGroup: "db"}
	}
	return pod, claims[0]
}

// data adds the noted claim of an ordinal, and its volume on a node.
func (a *absence) data(ordinal, node int) (*v1.PersistentVolumeClaim, *v1.PersistentVolume) {
	pod, claim := a.member(ordinal)
	claim.UID = types.UID(claim.Name)
	claim.Labels = nil
	note := group.Note{Claim: claim.UID, Kind: group.KindLabel, Name: "db", Member: pod.Name, Groups: 1}
	claim.Annotations = map[string]string{group.NoteKey: note.String()}
	claim.Spec.VolumeName = claim.Name
	claim.Status.Phase = v1.ClaimBound
	pv := &v1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: claim.Name}}
	pv.Spec.NodeAffinity = &v1.VolumeNodeAffinity{Required: fixture.OnNodes(fixture.NodeName(node))}
	a.must(a.Claims.Add(claim))
	a.must(a.Volumes.Add(pv))
	return claim, pv
}

func (a *absence) runs(ordinal, node int) *v1.Pod {
	a.data(ordinal, node)
	pod, _ := a.member(ordinal)
	pod.Spec.NodeName = fixture.NodeName(node)
	a.must(a.Pods.Add(pod))
	return pod
}

// gone adds the claim of an ordinal whose node, which was in the given zone, no longer exists.
func (a *absence) gone(ordinal int, zone string) *v1.PersistentVolumeClaim {
	claim, pv := a.data(ordinal, goneNode)
	pv.Annotations = map[string]string{group.SiteKey: group.Site{v1.LabelTopologyZone: zone}.String()}
	return claim
}

// place returns the nodes that a new pod of an ordinal may take and those that are best, or else why it waits.
func (a *absence) place(ordinal int) string {
	pod, _ := a.member(ordinal)
	id, _ := a.Identify(pod)
	p := New(a.Resolve(id.Key, pod, a.fleet), a.policy, a.fleet, noClasses{})
	if p.Doubt != nil {
		return string(p.Doubt.Reason())
	}
	var allowed, best []int
	bestRank := ^uint64(0)
	for node, rank := range survival.New(p.Survival).Rank(p.Subject).Allowed() {
		allowed = append(allowed, node)
		if rank < bestRank {
			bestRank = rank
			best = nil
		}
		if rank == bestRank {
			best = append(best, node)
		}
	}
	slices.Sort(allowed)
	slices.Sort(best)
	return fmt.Sprint(allowed, " best ", best)
}

func TestWhereAMemberGoesBesideAbsentOnes(t *testing.T) {
	t.Parallel()
	abc := []string{"a", "b", "c"}
	for name, c := range map[string]struct {
		zones   []string
		subject int
		want    string
		build   func(*absence)
	}{
		"a rebuilt member leaves a gone node's zone alone": {zones: abc, subject: 1, want: "[1] best [1]", build: func(a *absence) {
			a.statefulSet(0, 3)
			a.runs(0, 0)
			a.gone(2, "c")
		}},
		"so does the highest ordinal": {zones: abc, subject: 2, want: "[2] best [2]", build: func(a *absence) {
			a.statefulSet(0, 3)
			a.gone(0, "a")
			a.runs(1, 1)
		}},
		"and one of five": {zones: slices.Repeat(abc, 2), subject: 4, want: "[1 2 4 5] best [4 5]", build: func(a *absence) {
			a.statefulSet(0, 5)
			a.runs(0, 0)
			a.runs(1, 1)
			a.runs(2, 2)
			a.gone(3, "a")
		}},
		"its zone has no other node": {zones: []string{"a", "b", "a"}, subject: 1, want: "[1] best [1]", build: func(a *absence) {
			a.statefulSet(0, 3)
			a.runs(0, 0)
			a.gone(2, "c")
		}},
		"one zone, and a host too few": {zones: []string{"a", "a"}, subject: 1, want: "[1] best [1]", build: func(a *absence) {
			a.statefulSet(0, 3)
			a.runs(0, 0)
			a.gone(2, "a")
		}},
		"a replacement takes the zone": {zones: slices.Repeat(abc, 2), subject: 3, want: "[2 5] best [2 5]", build: func(a *absence) {
			a.statefulSet(0, 4)
			a.runs(0, 0)
			a.runs(1, 1)
			a.gone(2, "c")
		}},
		"a member that is given up holds nothing": {zones: abc, subject: 1, want: "[1 2] best [1 2]", build: func(a *absence) {
			a.statefulSet(0, 3)
			a.runs(0, 0)
			a.gone(2, "c").Annotations[berth.AnnotationRetiring] = "true"
		}},
		"nor does one that a declared size replaces": {
			zones: []string{"a", "b", "c", "d"}, subject: 3, want: "[2 3] best [2 3]", build: func(a *absence) {
				a.runs(0, 0).Annotations = map[string]string{berth.AnnotationMembers: "3"}
				a.runs(1, 1)
				a.runs(2, goneNode)
			},
		},
		"nothing says where the node was": {zones: abc, subject: 1, want: "SiteUnknown", build: func(a *absence) {
			a.statefulSet(0, 3)
			a.runs(0, 0)
			a.data(2, goneNode)
		}},
		"its pod says": {zones: abc, subject: 1, want: "[1] best [1]", build: func(a *absence) {
			a.statefulSet(0, 3)
			a.runs(0, 0)
			a.runs(2, goneNode).Labels = map[string]string{v1.LabelTopologyZone: "c"}
		}},
		"nothing says, and there is no choice": {zones: abc[:2], subject: 1, want: "[1] best [1]", build: func(a *absence) {
			a.statefulSet(0, 3)
			a.runs(0, 0)
			a.data(2, goneNode)
		}},
		"nothing says, under Preferred": {zones: abc, subject: 1, want: "[0 1 2] best [1 2]", build: func(a *absence) {
			a.policy.Preferred = true
			a.statefulSet(0, 3)
			a.runs(0, 0)
			a.data(2, goneNode)
		}},
		"a noted member is away": {zones: []string{"", "", ""}, subject: 2, want: "[2] best [2]", build: func(a *absence) {
			a.data(0, 0)
			a.runs(1, 1)
		}},
		"a noted member is replaced": {zones: slices.Repeat(abc, 2), subject: 3, want: "[2 5] best [5]", build: func(a *absence) {
			a.runs(0, 0)
			a.runs(1, 1)
			a.data(2, 2)
		}},
		"the first ordinal is leaving": {zones: slices.Repeat(abc, 2), subject: 3, want: "[0 3] best [0 3]", build: func(a *absence) {
			a.statefulSet(1, 3)
			a.runs(0, 0)
			a.runs(1, 1)
			a.runs(2, 2)
		}},
		"a scale-down is under way": {zones: slices.Repeat(abc, 2), subject: 2, want: "[2 5] best [2 5]", build: func(a *absence) {
			a.statefulSet(0, 3)
			a.runs(0, 0)
			a.runs(1, 1)
			a.runs(3, 2)
			a.runs(4, 5)
		}},
		"a retained claim breaks a tie of nodes": {zones: []string{"", "", ""}, subject: 1, want: "[1 2] best [2]", build: func(a *absence) {
			a.statefulSet(0, 2)
			a.runs(0, 0)
			a.data(2, 1)
		}},
		"the next ordinals' claims weigh most": {zones: slices.Repeat(abc, 2), subject: 1, want: "[1 2 4 5] best [4]", build: func(a *absence) {
			a.statefulSet(0, 2)
			a.runs(0, 0)
			a.data(2, 2)
			a.data(3, 3)
			a.data(4, 1)
		}},
		"a retained claim costs no spread": {zones: []string{"a", "b", "a"}, subject: 1, want: "[1] best [1]", build: func(a *absence) {
			a.statefulSet(0, 2)
			a.runs(0, 0)
			a.data(2, 1)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newAbsence(t, c.zones...)
			c.build(a)
			if got := a.place(c.subject); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
