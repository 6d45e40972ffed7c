package objects

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/recognise"
)

// cacheOf returns a cache whose informers never run, with some pods in its store.
func cacheOf(t *testing.T, pods ...*v1.Pod) *Cache {
	t.Helper()
	c, err := NewCache(informers.NewSharedInformerFactory(fake.NewSimpleClientset(), 0))
	if err != nil {
		t.Fatal(err)
	}
	c.Recognisers, err = recognise.New(field.NewPath("recognisers"), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, pod := range pods {
		if err := c.Pods.Add(pod); err != nil {
			t.Fatal(err)
		}
	}
	return c
}

func podOn(name, node string, priority int32) *v1.Pod {
	pod := fixture.Pod(name, "1")
	pod.UID = types.UID(name)
	pod.Spec.NodeName = node
	pod.Spec.Priority = &priority
	return pod
}

func TestOnlyBoundPodsAreIndexedByNode(t *testing.T) {
	t.Parallel()
	here := podOn("here", "n1", 0)
	c := cacheOf(t, here, podOn("there", "n2", 0), podOn("pending", "", 0))
	if got := c.PodsOn("n1"); len(got) != 1 || got[0] != here {
		t.Errorf("n1 has %v, want only the pod that is bound to it", got)
	}
	if got := c.PodsOn(""); len(got) > 0 {
		t.Errorf("no node has %v", got)
	}
}

func TestWhetherAnyBoundPodHasALowerPriority(t *testing.T) {
	t.Parallel()
	lowest := podOn("lowest", "n1", -5)
	c := cacheOf(t, lowest, podOn("high", "n1", 100), podOn("pending", "", -10))
	for priority, want := range map[int32]bool{-6: false, -5: false, -4: true, 1000: true} {
		if got := c.AnyBoundBelow(priority); got != want {
			t.Errorf("below %d: got %t, want %t", priority, got, want)
		}
	}

	if err := c.Pods.Delete(lowest); err != nil {
		t.Fatal(err)
	}
	if c.AnyBoundBelow(100) {
		t.Error("the priority of a deleted pod still counts")
	}
}

func TestAPodIsKnownByItsUIDAndNotItsName(t *testing.T) {
	t.Parallel()
	pod := podOn("db-0", "", 0)
	successor := podOn("db-0", "", 0)
	successor.UID = "successor"
	for name, test := range map[string]struct {
		stored                 *v1.Pod
		wantFound, wantPending bool
	}{
		"still pending": {stored: pod, wantFound: true, wantPending: true},
		"bound since":   {stored: podOn("db-0", "n1", 0), wantFound: true},
		"replaced":      {stored: successor},
		"gone":          {stored: podOn("other", "", 0)},
	} {
		c := cacheOf(t, test.stored)
		found := c.Latest(pod) != nil
		if pending := c.IsPending(pod); found != test.wantFound || pending != test.wantPending {
			t.Errorf("%s: found = %t and pending = %t, want %t and %t", name, found, pending, test.wantFound, test.wantPending)
		}
	}
}

func TestMembersShareAKeyAndOtherPodsHaveTheirOwn(t *testing.T) {
	t.Parallel()
	c := cacheOf(t)
	set := fixture.StatefulSet("db", 2, "1")
	first, _ := fixture.Member(set, 0)
	second, _ := fixture.Member(set, 1)
	if key := c.KeyOf(first); key != c.KeyOf(second) || !IsDatabase(key) {
		t.Errorf("the members have the keys %v and %v, want that of one database", key, c.KeyOf(second))
	}
	lone := c.KeyOf(fixture.Pod("db", "1"))
	if IsDatabase(lone) || lone == c.KeyOf(first) || lone == c.KeyOf(fixture.Pod("web", "1")) {
		t.Errorf("a pod that is named like the database has the key %v, want one of its own", lone)
	}
}
