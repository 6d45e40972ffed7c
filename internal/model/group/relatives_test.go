package group_test

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
)

func release(name, instance string) string {
	return "app.kubernetes.io/name=" + name + " app.kubernetes.io/instance=" + instance
}

func running(set *appsv1.StatefulSet, image string) *appsv1.StatefulSet {
	set.Spec.Template.Spec.Containers = []v1.Container{{Image: image}}
	return set
}

func TestRelatives(t *testing.T) {
	tests := map[string]struct {
		build func(*store) *v1.Pod
		want  string
	}{
		"the sets of one release": {want: "read", build: func(s *store) *v1.Pod {
			s.set("read", release("store", "orders"), 2)
			s.set("of-another-release", release("store", "billing"), 1)
			s.set("of-a-subchart", release("cache", "orders"), 1)
			s.set("front-end", release("store", "orders"), 2).Spec.VolumeClaimTemplates = nil
			s.set("labelled", inGroup+release("store", "orders"), 1)
			return s.podOf(s.set("primary", release("store", "orders"), 1), "0")
		}},
		"by Helm's older labels": {want: "read", build: func(s *store) *v1.Pod {
			s.set("read", "app=store release=orders", 2)
			s.set("other", "app=store release=billing", 1)
			return s.podOf(s.set("primary", "app=store release=orders", 1), "0")
		}},
		"the sets of one owner that run one program": {want: "b", build: func(s *store) *v1.Pod {
			running(controlled(s.set("b", "", 1), ofStore), "mirror.example:5000/store@sha256:00")
			running(controlled(s.set("cache", "", 1), ofStore), "cache:1")
			running(controlled(s.set("other", "", 1), "example.com/v1 Store other"), "store:1")
			return s.podOf(running(controlled(s.set("a", "", 1), ofStore), "store:1"), "0")
		}},
		"a resource for each member": {want: "b", build: func(s *store) *v1.Pod {
			controlled(s.set("b", release("store", "b")+" example.com/cluster=db", 1), "example.com/v1 Member b")
			controlled(s.set("x", release("store", "x")+" example.com/cluster=other", 1), "example.com/v1 Member x")
			return s.podOf(controlled(s.set("a", release("store", "a")+" example.com/cluster=db", 1), "example.com/v1 Member a"), "0")
		}},
		"too many to be one database": {build: func(s *store) *v1.Pod {
			for i := range 100 {
				s.set(fmt.Sprint("tenant", i), "app=store", 1)
			}
			return s.podOf(s.set("a", "app=store", 1), "0")
		}},
		"sets of one name that were written by hand": {want: "b c", build: func(s *store) *v1.Pod {
			s.set("b", "app=store member=b", 1)
			s.set("c", "app=store member=c", 2)
			running(s.set("cache", "app=store", 1), "cache")
			return s.podOf(s.set("a", "app=store member=a", 1), "0")
		}},
		"a controller for each member": {want: "member/b", build: func(s *store) *v1.Pod {
			controlled(s.pod("b", release("store", "orders"), "b"), "example.com/v1 Member b")
			return controlled(s.pod("a", release("store", "orders"), "a"), "example.com/v1 Member a")
		}},
		"a group that says who it is": {build: func(s *store) *v1.Pod {
			s.set("read", release("store", "orders"), 2)
			return s.podOf(s.set("primary", inGroup+release("store", "orders"), 1), "0")
		}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := newStore(t)
			var names []string
			for _, key := range s.Relatives(s.resolve(test.build(s))) {
				names = append(names, key.Name)
			}
			if got := strings.Join(names, " "); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
