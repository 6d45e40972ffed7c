package group_test

import (
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// controlled gives an object a controller, which is written "apiVersion Kind name".
func controlled[T metav1.Object](object T, owner string) T {
	parts := strings.Fields(owner)
	object.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: parts[0], Kind: parts[1], Name: parts[2], Controller: new(true)}})
	return object
}

func (s *store) job(name, labels string, claims ...string) *v1.Pod {
	pod := controlled(s.pod(name, labels, claims...), "batch/v1 Job "+name)
	pod.Spec.RestartPolicy = v1.RestartPolicyNever
	return pod
}

func (s *store) sharedClaim(name string) {
	s.claim(name, "").Spec.AccessModes = []v1.PersistentVolumeAccessMode{v1.ReadWriteMany}
}

const ofStore = "example.com/v1 Store db"

func TestWhatIsInferredOfAPod(t *testing.T) {
	tests := map[string]struct {
		build func(*store) *v1.Pod
		// want is the database and the member, or "warned" or "silent" for a pod that has none.
		want string
	}{
		"an unknown controller's pod with a claim": {want: "Owner store/db db-x7", build: func(s *store) *v1.Pod {
			return controlled(s.pod("db-x7", "", "disk"), ofStore)
		}},
		"its components are apart": {want: "Owner store/db/meta db-x7", build: func(s *store) *v1.Pod {
			return controlled(s.pod("db-x7", "app.kubernetes.io/component=meta", "disk"), ofStore)
		}},
		"its front end has no claim": {want: "silent", build: func(s *store) *v1.Pod {
			return controlled(s.pod("web", ""), ofStore)
		}},
		"its front ends share a claim": {want: "warned", build: func(s *store) *v1.Pod {
			s.sharedClaim("uploads")
			return controlled(s.pod("web-1", "", "uploads"), ofStore)
		}},
		"a shareable claim that is named for the pod is its own": {want: "Owner store/db db-1", build: func(s *store) *v1.Pod {
			s.sharedClaim("data-db-1")
			return controlled(s.pod("db-1", "", "data-db-1"), ofStore)
		}},
		"a workflow's step": {want: "warned", build: func(s *store) *v1.Pod {
			pod := controlled(s.pod("step", "", "workspace"), "example.com/v1 Workflow build")
			pod.Spec.RestartPolicy = v1.RestartPolicyNever
			return pod
		}},
		"a server that its operator restarts": {want: "Owner store/db/agent db-x7", build: func(s *store) *v1.Pod {
			pod := controlled(s.pod("db-x7", "", "disk"), ofStore)
			pod.Spec.RestartPolicy = v1.RestartPolicyNever
			pod.Spec.Containers = []v1.Container{{Image: "agent:1", LivenessProbe: &v1.Probe{}}}
			return pod
		}},
		"a backup of a volume that no set explains": {want: "warned", build: func(s *store) *v1.Pod {
			s.data("data-db-0", "", "n0000")
			pod := s.job("backup", "", "data-db-0")
			pod.CreationTimestamp = metav1.NewTime(time.Unix(1, 0))
			return pod
		}},
		"a dump with a set's group label": {want: "warned", build: func(s *store) *v1.Pod {
			s.set("db", inGroup, 3)
			return s.job("dump", inGroup, "backups")
		}},
		"a Job with a set's group label that fills its claim": {want: "Label db db-1", build: func(s *store) *v1.Pod {
			s.set("db", inGroup, 3)
			return s.job("init", inGroup, "data-db-1")
		}},
		"a Deployment's pod": {want: "warned", build: func(s *store) *v1.Pod {
			return controlled(s.pod("wiki", "", "data-wiki-0"), "apps/v1 ReplicaSet wiki-5f")
		}},
		"a bare pod": {want: "warned", build: func(s *store) *v1.Pod {
			s.claim("data-db-0", "")
			return s.pod("db-0", "", "data-db-0")
		}},
		"a known operator's repository": {want: "warned", build: func(s *store) *v1.Pod {
			return controlled(s.pod("repo", "postgres-operator.crunchydata.com/cluster=db", "repo1"), ofStore)
		}},
		"a Job that fills a set still to come": {want: "Claims data-db data-db-1", build: func(s *store) *v1.Pod {
			s.claim("data-db-0", "")
			return s.job("init", "", "wal-db-1", "data-db-1", "backup")
		}},
		"a Job whose claims are numbered by build": {want: "warned", build: func(s *store) *v1.Pod {
			s.claim("build-cache-1234", "")
			return s.job("build", "", "build-cache-1234")
		}},
		"a Job that copies one member's claim to another's": {want: "warned", build: func(s *store) *v1.Pod {
			s.claim("data-db-0", "")
			return s.job("copy", "", "data-db-0", "data-db-1")
		}},
		"a Job that fills a set's claim": {want: "StatefulSet db db-3", build: func(s *store) *v1.Pod {
			s.set("db", "", 3)
			s.claim("data-db-3", "")
			return s.job("init", "", "data-db-3")
		}},
		"a backup of a set's volume": {want: "silent", build: func(s *store) *v1.Pod {
			s.set("db", "", 3)
			s.data("data-db-0", "", "n0000")
			pod := s.job("backup", "", "data-db-0")
			pod.CreationTimestamp = metav1.NewTime(time.Unix(1, 0))
			return pod
		}},
		"a hook Job with the group label": {want: "silent", build: func(s *store) *v1.Pod { return s.job("migrate", inGroup) }},
		"a hook Job with an operator's labels": {want: "silent", build: func(s *store) *v1.Pod {
			return s.job("migrate", mongo("mongod"))
		}},
		"a chart's test pod": {want: "silent", build: func(s *store) *v1.Pod {
			pod := s.pod("test", inGroup)
			pod.Annotations["helm.sh/hook"] = "test"
			return pod
		}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := newStore(t)
			pod := test.build(s)
			s.flush()
			got := "silent"
			if id, isMember := s.Identify(pod); isMember {
				got = id.Key.Kind + " " + id.Key.Name + " " + id.Member
			}
			if s.Ungrouped(pod) != "" {
				got = "warned"
			}
			if got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestTheMembersOfAnInferredDatabase(t *testing.T) {
	play(t, []scene{
		{name: "the pods of one controller", want: "db-a@n0000 db-b*", build: func(s *store) *v1.Pod {
			s.data("a", "", "n0000")
			controlled(s.pod("db-a", "", "a"), ofStore)
			controlled(s.pod("other", "", "c"), "example.com/v1 Store other")
			s.sharedClaim("uploads")
			controlled(s.pod("web", "", "uploads"), ofStore)
			return controlled(s.pod("db-b", "", "b"), ofStore)
		}},
		{name: "claims that earlier Jobs have filled", want: "data-db-0@n0000 data-db-1* data-db-2", build: func(s *store) *v1.Pod {
			s.data("data-db-0", "", "n0000")
			s.claim("data-db-1", "")
			s.claim("data-db-2", "")
			s.data("data-db2-0", "", "n0001")
			s.data("data-db-7", "", "n0001")
			s.pod("stranger", "", "data-db-7")
			return s.job("init-1", "", "data-db-1")
		}},
		{name: "Jobs that fill the claims of a set that is to grow", want: "db-0@n0000 db-1@n0002 db-2*", build: func(s *store) *v1.Pod {
			s.set("db", "", 1)
			s.data("data-db-0", "", "n0000")
			s.data("data-db-1", "", "n0002")
			s.job("init-1", "", "data-db-1")
			s.claim("data-db-2", "")
			return s.job("init-2", "", "data-db-2")
		}},
		{name: "a hook beside a set", want: "db-0* db-1 db-2", build: func(s *store) *v1.Pod {
			s.job("migrate", inGroup)
			return s.podOf(s.set("db", inGroup, 3), "0")
		}},
	})
}

func TestClaimsStandForASetOnlyUntilItComes(t *testing.T) {
	s := newStore(t)
	s.data("data-db-0", "", "n0000")
	db := s.resolve(s.job("init", "", "data-db-0"))
	if !db.Subject.Bootstrapping {
		t.Error("the Job counts as a copy")
	}

	set := s.set("db", "", 1)
	s.flush()
	if got := describe(s.Resolve(db.Key, nil, s.fleet)); got != "" {
		t.Errorf("the claims still have the members %q", got)
	}
	if got := s.DatabasesOfSet(set); len(got) != 2 || got[0] != db.Key {
		t.Errorf("the set concerns %v, want %v and its own", got, db.Key)
	}
}

func TestAFinishedJobLeavesNoDatabase(t *testing.T) {
	s := newStore(t)
	s.data("data-db-0", "", "n0000")
	s.job("init", "", "data-db-0").Status.Phase = v1.PodSucceeded
	s.flush()
	for _, key := range s.Keys() {
		if got := describe(s.Resolve(key, nil, s.fleet)); got != "" {
			t.Errorf("%s has the members %q", key, got)
		}
	}
}
