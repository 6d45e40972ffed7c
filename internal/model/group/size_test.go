package group_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/model/survival"
)

// The groups of Strimzi's recogniser.
const (
	controllers survival.Groups = 1 << iota
	brokers
)

func sized(pod *v1.Pod, size string) *v1.Pod {
	pod.Annotations[members] = size
	return pod
}

func instances(count int) recognise.Declared { return recognise.Declared{Groups: 1, Count: count} }

func TestAGroupIsBroughtToItsDeclaredSize(t *testing.T) {
	play(t, []scene{
		{"the pod's own annotation first", "p* q ?", func(s *store) *v1.Pod {
			sized(s.pod("q", inGroup), "5")
			return sized(s.pod("p", inGroup), "3")
		}},
		{"else the largest that is well formed", "p* q r s ?", func(s *store) *v1.Pod {
			sized(s.pod("q", inGroup), "5")
			sized(s.pod("r", inGroup), "2")
			sized(s.pod("s", inGroup), "99999")
			return s.pod("p", inGroup)
		}},
		{"never less than the members known", "c@n0000 p* q", func(s *store) *v1.Pod {
			s.data("c", inGroup, "n0000")
			s.pod("q", inGroup)
			return sized(s.pod("p", inGroup), "1")
		}},
		{"an annotation before replicas", "db-0* db-1", func(s *store) *v1.Pod {
			return sized(s.podOf(s.set("db", "", 4), "0"), "2")
		}},
		{"an annotation before the resource", "db-1* ?", func(s *store) *v1.Pod {
			s.declare(instances(5))
			return sized(s.pod("db-1", cnpg("db-1")), "2")
		}},
		{"the resource's entries are summed", "db-1* ? ?", func(s *store) *v1.Pod {
			s.declare(instances(2), instances(1))
			return s.pod("db-1", cnpg("db-1"))
		}},
		{"the resource before replicas", "rs0-0* rs0-1 ? ?", func(s *store) *v1.Pod {
			s.declare(recognise.Declared{Groups: 3, Count: 3}, recognise.Declared{Groups: 1, Count: 1})
			return s.podOf(s.set("rs0", mongo("mongod"), 2), "0")
		}},
		{"a replacement takes a lost member's place", "db-2@n0000 db-3*", func(s *store) *v1.Pod {
			s.declare(instances(2))
			s.data("db-1", cnpg("db-1"), "gone")
			s.data("db-2", cnpg("db-2"), "n0000")
			return s.pod("db-3", cnpg("db-3"))
		}},
		{"claims of a shrunk pool and a deleted one", "db-a-0@n0000 db-a-1*", func(s *store) *v1.Pod {
			s.declare(recognise.Declared{Pool: "a", Groups: brokers, Count: 2})
			s.data("data-db-a-0", kafkaPool("a"), "n0000")
			s.data("data-db-a-2", kafkaPool("a"), "n0001")
			s.data("data-db-old-3", kafkaPool("old"), "n0002")
			return s.pod("db-a-1", broker("a"))
		}},
		{"a pool whose roles are changing", "db-a-0 db-a-1*", func(s *store) *v1.Pod {
			s.declare(recognise.Declared{Pool: "a", Groups: controllers | brokers, Count: 2})
			s.pod("db-a-0", broker("a"))
			return s.pod("db-a-1", broker("a"))
		}},
		{"a PodGroup", "p* ? ?", func(s *store) *v1.Pod {
			s.Gang = func(*v1.Pod) int { return 3 }
			return s.pod("p", inGroup)
		}},
		{"replicas before a PodGroup", "db-0*", func(s *store) *v1.Pod {
			s.Gang = func(*v1.Pod) int { return 3 }
			return s.podOf(s.set("db", "", 1), "0")
		}},
	})
}

func TestMembersWithoutPodsGetTheGroupsOfTheirPool(t *testing.T) {
	s := newStore(t)
	s.declare(recognise.Declared{Pool: "a", Groups: brokers, Count: 1},
		recognise.Declared{Pool: "c", Groups: controllers, Count: 2})
	s.claim("data-db-c-1", kafkaPool("c"))
	var got []survival.Groups
	for _, m := range s.resolve(s.pod("db-a-0", broker("a"))).Members {
		got = append(got, m.Groups)
	}
	if want := []survival.Groups{brokers, controllers, controllers}; !slices.Equal(got, want) {
		t.Errorf("got groups %v, want %v", got, want)
	}
}

func TestOnlyADeclaredSizeIsCalledDeclared(t *testing.T) {
	s := newStore(t)
	if s.resolve(s.pod("p", inGroup)).Declared {
		t.Error("a lone pod declares a size")
	}
	if !s.resolve(sized(s.pod("q", inGroup), "2")).Declared || !s.resolve(s.podOf(s.set("db", "", 1), "0")).Declared {
		t.Error("an annotation or a StatefulSet declares no size")
	}
}

func TestAGroupOverTheLimitIsRefused(t *testing.T) {
	for name, build := range map[string]func(*store, int32) *v1.Pod{
		"replicas": func(s *store, size int32) *v1.Pod { return s.podOf(s.set("db", "", size), "0") },
		"two sets": func(s *store, size int32) *v1.Pod {
			s.set("big", inGroup, size-1)
			return s.podOf(s.set("db", inGroup, 1), "0")
		},
		"resource": func(s *store, size int32) *v1.Pod {
			s.declare(instances(int(size)-1), instances(1))
			return s.pod("db-1", cnpg("db-1"))
		},
	} {
		for _, size := range []int32{group.MaxMembers, group.MaxMembers + 1, math.MaxInt32} {
			t.Run(fmt.Sprint(name, "/", size), func(t *testing.T) {
				s := newStore(t)
				switch db := s.resolve(build(s, size)); {
				case db.Subject == nil:
					t.Error("the pod has no member")
				case size == group.MaxMembers && (db.Err != nil || len(db.Members) != group.MaxMembers):
					t.Errorf("got %d members and error %v, want all", len(db.Members), db.Err)
				case size > group.MaxMembers && (db.Err == nil || !strings.Contains(db.Err.Error(), "at most 2000")):
					t.Errorf("got error %v, want the limit", db.Err)
				}
			})
		}
	}
}
