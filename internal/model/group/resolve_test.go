package group_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAStatefulSetsOrdinalsAreItsMembers(t *testing.T) {
	play(t, []scene{
		{"members without pods, by ordinal", "db-9* db-10 db-11", func(s *store) *v1.Pod {
			set := s.set("db", "", 3)
			set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 9}
			return s.podOf(set, "9")
		}},
		{"an absent member's claim", "db-0@n0001 db-1*", func(s *store) *v1.Pod {
			s.data("data-db-0", "", "n0001")
			s.data("data-other-0", "", "n0002")
			return s.podOf(s.set("db", "", 2), "1")
		}},
		{"claims that a scale-down left", "db-0 db-1*", func(s *store) *v1.Pod {
			s.data("data-db-2", "", "n0000")
			s.data("data-db-3", inGroup, "n0001")
			return s.podOf(s.set("db", inGroup, 2), "1")
		}},
		{"a scale-down under way", "db-0* db-1", func(s *store) *v1.Pod {
			set := s.set("db", "", 1)
			s.podOf(set, "1")
			s.podOf(set, "2").DeletionTimestamp = &metav1.Time{}
			return s.podOf(set, "0")
		}},
		{"a set that is being deleted", "db-1*", func(s *store) *v1.Pod {
			set := s.set("db", "", 3)
			set.DeletionTimestamp = &metav1.Time{}
			return s.podOf(set, "1")
		}},
		{"two sets under one label", "east-0* west-0 east-1", func(s *store) *v1.Pod {
			s.set("west", inGroup, 1)
			s.set("other", "", 1)
			return s.podOf(s.set("east", inGroup, 2), "0")
		}},
		{"a member label in the template", "db-0 db-1*", func(s *store) *v1.Pod {
			set := s.set("db", asMember+"one", 2)
			s.podOf(set, "0")
			return s.podOf(set, "1")
		}},
	})
}

func TestLabelledPodsAndClaimsFormAGroup(t *testing.T) {
	play(t, []scene{
		{"another namespace", "p*", func(s *store) *v1.Pod {
			s.pod("q", inGroup).Namespace = "other"
			s.claim("c", inGroup).Namespace = "other"
			return s.pod("p", inGroup)
		}},
		{"claims that no pod mounts", "alone@n0002 one@n0000 p*", func(s *store) *v1.Pod {
			s.data("one-data", inGroup+asMember+"one", "n0000")
			s.claim("one-wal", inGroup+asMember+"one")
			s.data("alone", inGroup, "n0002")
			return s.pod("p", inGroup)
		}},
		{"a mounted claim is its pod's", "p*@n0000", func(s *store) *v1.Pod {
			s.data("c", inGroup+asMember+"other", "n0000")
			return s.pod("p", inGroup, "c")
		}},
		{"a claim that a stranger mounts", "p*", func(s *store) *v1.Pod {
			s.data("c", inGroup, "n0000")
			s.pod("backup", "", "c")
			return s.pod("p", inGroup)
		}},
		{"two pods on one claim", "one*@n0000", func(s *store) *v1.Pod {
			s.data("c", "", "n0000")
			s.pod("job", inGroup+asMember+"one", "c")
			return s.pod("p", inGroup+asMember+"one", "c")
		}},
		{"one label on different data", "one@n0000 p*", func(s *store) *v1.Pod {
			s.data("c", "", "n0000")
			s.claim("d", "")
			s.pod("first", inGroup+asMember+"one", "c")
			return s.pod("p", inGroup+asMember+"one", "d")
		}},
		{"finished pods", "p*", func(s *store) *v1.Pod {
			s.pod("done", inGroup).Status.Phase = v1.PodSucceeded
			s.pod("failed", inGroup).Status.Phase = v1.PodFailed
			return s.pod("p", inGroup)
		}},
	})
}

func TestAKnownOperatorsObjectsFormItsGroups(t *testing.T) {
	play(t, []scene{
		{"a pooler", "db-1*", func(s *store) *v1.Pod {
			s.pod("pooler", "cnpg.io/cluster=db")
			return s.pod("db-1", cnpg("db-1"))
		}},
		{"a Job's pod before its claim", "db-1@n0000 db-2*", func(s *store) *v1.Pod {
			s.data("db-1", cnpg("db-1"), "n0000")
			return s.pod("db-2-join-x", cnpg("db-2"), "db-2")
		}},
		{"a finished Job's claim", "db-1@n0000 db-2*", func(s *store) *v1.Pod {
			s.data("db-1", cnpg("db-1"), "n0000")
			s.pod("db-1-initdb-x", cnpg("db-1"), "db-1").Status.Phase = v1.PodSucceeded
			return s.pod("db-2", cnpg("db-2"))
		}},
		{"every claim of a terminating pod", "db-1@n0001 db-2*", func(s *store) *v1.Pod {
			s.bind(s.claim("db-1", cnpg("db-1")), v1.LabelTopologyZone, "a")
			s.bind(s.claim("db-1-wal", cnpg("db-1")), v1.LabelHostname, "n0001", "n0002")
			s.pod("db-1", cnpg("db-1"), "db-1", "db-1-wal").DeletionTimestamp = &metav1.Time{}
			return s.pod("db-2", cnpg("db-2"))
		}},
		{"claims found by name", "db-a-0@n0000 db-a-1*", func(s *store) *v1.Pod {
			s.data("data-0-db-a-0", kafkaPool("a"), "n0000")
			s.claim("data-1-db-a-0", kafkaPool("a"))
			return s.pod("db-a-1", broker("a"))
		}},
		{"the sets of one replica set", "arbiter-0 rs0-0* rs0-1", func(s *store) *v1.Pod {
			s.set("arbiter", mongo("arbiter"), 1)
			s.set("search", mongo("search"), 2)
			return s.podOf(s.set("rs0", mongo("mongod"), 2), "0")
		}},
	})
}

func TestAMemberWhoseDataIsGoneOrGoingIsLost(t *testing.T) {
	for name, lose := range map[string]func(*store, *v1.Pod, *v1.PersistentVolumeClaim){
		"claim being deleted": func(_ *store, _ *v1.Pod, c *v1.PersistentVolumeClaim) {
			c.DeletionTimestamp = &metav1.Time{}
		},
		"volume deleted": func(_ *store, _ *v1.Pod, c *v1.PersistentVolumeClaim) { c.Status.Phase = v1.ClaimLost },
		"node gone":      func(s *store, _ *v1.Pod, c *v1.PersistentVolumeClaim) { s.bind(c, v1.LabelHostname, "gone") },
		"claim retiring": func(_ *store, _ *v1.Pod, c *v1.PersistentVolumeClaim) { c.Annotations[retiring] = "true" },
		"pod retiring":   func(_ *store, p *v1.Pod, _ *v1.PersistentVolumeClaim) { p.Annotations[retiring] = "true" },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t)
			set := s.set("db", "", 3)
			lost, other := s.podOf(set, "0"), s.podOf(set, "1")
			other.Annotations[retiring] = "false"
			lose(s, lost, s.claim("data-db-0", ""))

			if db := s.resolve(other); describe(db) != "db-0! db-1* db-2" || len(db.Counted()) != 2 {
				t.Errorf("another member sees %q and counts %d, want db-0 lost and 2", describe(db), len(db.Counted()))
			}
			if got := len(s.resolve(lost).Counted()); got != 3 {
				t.Errorf("the lost member counts %d, want 3", got)
			}
		})
	}
}
