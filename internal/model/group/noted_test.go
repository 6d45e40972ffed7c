package group_test

import (
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/model/group"
)

// noted adds the claim data-<member>, with its volume on a node, and with a note that names the labelled group db.
func (s *store) noted(member, node string, changes ...func(*group.Note)) *v1.PersistentVolumeClaim {
	claim := s.data("data-"+member, "", node)
	claim.UID = types.UID(claim.Name)
	note := group.Note{Claim: claim.UID, Kind: group.KindLabel, Name: "db", Member: member, Groups: 1}
	for _, change := range changes {
		change(&note)
	}
	claim.Annotations[group.NoteKey] = note.String()
	return claim
}

func ofSet(start, replicas int) func(*group.Note) {
	return func(note *group.Note) {
		note.Kind = group.KindStatefulSet
		note.Set = group.SetNote{Name: "db", Start: start, Replicas: replicas}
	}
}

// orphan adds a pod that the StatefulSet db has left behind.
func (s *store) orphan(ordinal int) *v1.Pod {
	name := fmt.Sprint("db-", ordinal)
	return s.pod(name, appsv1.StatefulSetPodNameLabel+"="+name, "data-"+name)
}

func withSize(pod *v1.Pod, size string) *v1.Pod {
	pod.Annotations[members] = size
	return pod
}

func TestANoteKeepsAMemberWhosePodIsAway(t *testing.T) {
	play(t, []scene{
		{"no size", "a@n0000 p*", func(s *store) *v1.Pod {
			s.noted("a", "n0000")
			return s.pod("p", inGroup)
		}},
		{"a declared size", "a@n0000 p* ?", func(s *store) *v1.Pod {
			s.noted("a", "n0000")
			return withSize(s.pod("p", inGroup), "3")
		}},
		{"a terminating pod", "a@n0000 p*", func(s *store) *v1.Pod {
			s.noted("a", "n0000")
			s.pod("a", inGroup, "data-a").DeletionTimestamp = &metav1.Time{}
			return s.pod("p", inGroup)
		}},
		{"a backup on the claim", "a@n0000 p*", func(s *store) *v1.Pod {
			s.noted("a", "n0000")
			s.pod("backup", "", "data-a").Spec.RestartPolicy = v1.RestartPolicyNever
			return s.pod("p", inGroup)
		}},
		{"claims that name only the group", "a@n0000 p*", func(s *store) *v1.Pod {
			s.noted("a", "n0000").Labels = meta("", inGroup).Labels
			s.noted("wal", "n0000", func(note *group.Note) { note.Member = "a" }).Labels = meta("", inGroup).Labels
			return s.pod("p", inGroup)
		}},
		{"a claim that a set's pod template names", "p* one-0@n0000", func(s *store) *v1.Pod {
			s.noted("one", "n0000", func(note *group.Note) { note.Member, note.Set.Name = "one-0", "one" })
			s.set("one", inGroup, 1).Spec.Template.Spec = s.pod("template", "", "data-one").Spec
			s.pending = s.pending[:len(s.pending)-1]
			return s.pod("p", inGroup)
		}},
	})
}

func TestWhatIsLiveOverrulesANote(t *testing.T) {
	for name, change := range map[string]func(*store, *v1.PersistentVolumeClaim){
		"a restored copy":      func(_ *store, c *v1.PersistentVolumeClaim) { c.UID = "restored" },
		"a damaged note":       func(_ *store, c *v1.PersistentVolumeClaim) { c.Annotations[group.NoteKey] = "{" },
		"another namespace":    func(_ *store, c *v1.PersistentVolumeClaim) { c.Namespace = "other" },
		"another label":        func(_ *store, c *v1.PersistentVolumeClaim) { c.Labels = meta("", "berth.dev/group=new").Labels },
		"another group's pod":  func(s *store, c *v1.PersistentVolumeClaim) { s.pod("a", "berth.dev/group=new", c.Name) },
		"a stranger's pod":     func(s *store, c *v1.PersistentVolumeClaim) { s.pod("web", "", c.Name) },
		"a smaller size":       func(s *store, _ *v1.PersistentVolumeClaim) { withSize(s.pending[0].(*v1.Pod), "1") },
		"a volume not yet had": func(_ *store, c *v1.PersistentVolumeClaim) { c.Spec.VolumeName = "" },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t)
			subject := s.pod("p", inGroup)
			change(s, s.noted("a", "n0000"))
			if got := describe(s.resolve(subject)); got != "p*" {
				t.Errorf("got %q, want only the subject", got)
			}
		})
	}
	play(t, []scene{
		{"the member has new claims", "a*@n0002", func(s *store) *v1.Pod {
			s.noted("a", "n0000")
			s.data("new", "", "n0002")
			return s.pod("a", inGroup, "new")
		}},
		{"a set has scaled down", "db-0*", func(s *store) *v1.Pod {
			s.noted("db-1", "n0000", ofSet(0, 2))
			return s.podOf(s.set("db", "", 1), "0")
		}},
	})
}

func TestAForgedNoteThatNoPodCouldMatchIsIgnored(t *testing.T) {
	for name, forge := range map[string]func(*group.Note){
		"no groups":         func(note *group.Note) { note.Groups = 0 },
		"a second group":    func(note *group.Note) { note.Groups = 2 },
		"an unknown kind":   func(note *group.Note) { note.Kind = "other/Label" },
		"an unnamed member": func(note *group.Note) { note.Member = "#/1/0" },
		"an absurd size":    ofSet(0, group.MaxMembers+1),
	} {
		s := newStore(t)
		if _, found := s.NoteOn(s.noted("a", "n0000", forge)); found {
			t.Errorf("a note with %s is believed", name)
		}
	}
}

func TestAtRestOnlyADeclaredSizeMakesANotedClaimAMember(t *testing.T) {
	for size, want := range map[string]string{"": "p", "1": "p", "2": "a@n0000 p"} {
		s := newStore(t)
		claim := s.noted("a", "n0000")
		withSize(s.pod("p", inGroup), size).Spec.NodeName = "n0001"
		s.flush()
		if got := describe(s.Resolve(s.Keys()[0], nil, s.fleet)); got != want {
			t.Errorf("with size %q: got %q, want %q", size, got, want)
		}
		if idle := slices.Contains(s.IdleNotes(s.fleet), claim); idle != (want == "p") {
			t.Errorf("with size %q: idle = %t", size, idle)
		}
	}
}

func TestNotesAloneMakeNoDatabase(t *testing.T) {
	s := newStore(t)
	s.noted("a", "n0000")
	s.flush()
	if keys := s.Keys(); len(keys) > 0 {
		t.Errorf("got %v", keys)
	}
}

func TestTheLatestTerminatingPodOwnsALabelledClaim(t *testing.T) {
	for range 20 {
		s := newStore(t)
		s.data("c", inGroup, "n0000")
		for i, name := range []string{"z", "latest"} {
			pod := s.pod(name, inGroup, "c")
			pod.CreationTimestamp = metav1.Unix(int64(i), 0)
			pod.DeletionTimestamp = &metav1.Time{}
		}
		s.pod("stranger", "", "c")
		if got := describe(s.resolve(s.pod("p", inGroup))); got != "latest@n0000 p*" {
			t.Fatalf("got %q", got)
		}
	}
}

func TestOrphansAreStillTheirSetsMembers(t *testing.T) {
	play(t, []scene{
		{"the noted size, without a claim that was retained", "db-0@n0000 db-1* db-2", func(s *store) *v1.Pod {
			s.noted("db-0", "n0000", ofSet(0, 3))
			s.noted("db-3", "n0001", ofSet(0, 5))
			s.orphan(0)
			return s.orphan(1)
		}},
		{"one that is away, and the smaller of two sizes", "db-4@n0000 db-5@n0001 db-6@n0002 db-7*", func(s *store) *v1.Pod {
			s.noted("db-4", "n0000", ofSet(4, 6))
			s.noted("db-5", "n0001", ofSet(4, 4))
			s.data("data-db-6", "", "n0002")
			s.orphan(4)
			s.orphan(5)
			return s.orphan(7)
		}},
		{"no notes", "db-1@n0000 db-2*", func(s *store) *v1.Pod {
			s.data("data-db-1", "", "n0000")
			s.claim("data-db-2", "")
			return s.orphan(2)
		}},
		{"a set that is being orphaned", "db-0 db-1* db-2", func(s *store) *v1.Pod {
			set := s.set("db", "", 3)
			set.DeletionTimestamp = &metav1.Time{}
			set.Finalizers = []string{metav1.FinalizerOrphanDependents}
			return s.orphan(1)
		}},
		{"a set that is created again, smaller", "db-0@n0000 db-1*", func(s *store) *v1.Pod {
			s.noted("db-0", "n0000", ofSet(0, 3))
			s.set("db", "", 2)
			s.orphan(0)
			return s.orphan(1)
		}},
	})

	s := newStore(t)
	copied := s.orphan(1)
	copied.Name = "debug-1"
	if id, isMember := s.Identify(copied); isMember {
		t.Errorf("a pod with an orphan's labels is %v", id)
	}
}
