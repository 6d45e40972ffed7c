package group_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func ready(pod *v1.Pod) *v1.Pod {
	pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}
	return pod
}

func ofAJob(pod *v1.Pod) *v1.Pod {
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: "job", Controller: new(true)}}
	return pod
}

func unfilled(claim *v1.PersistentVolumeClaim) {
	claim.Annotations["cnpg.io/pvcStatus"] = "initializing"
}

func TestOnlyAMemberThatRunsOnItsDataIsACopy(t *testing.T) {
	const crunchy = " postgres-operator.crunchydata.com/"
	const byLabel = inGroup + asMember + "db-2"
	for name, tc := range map[string]struct {
		// sibling has the labels of another member of the group.
		sibling                        string
		build                          func(*store)
		wantBootstrapping, wantServing bool
	}{
		"an instance": {sibling: cnpg("db-1"), wantServing: true, build: func(s *store) { ready(s.pod("db-2", cnpg("db-2"))) }},
		"a join Job": {sibling: cnpg("db-1"), wantBootstrapping: true, build: func(s *store) {
			ready(ofAJob(s.pod("db-2-join", cnpg("db-2"), "db-2")))
		}},
		"a pod that its operator marks": {sibling: cnpg("db-1"), wantBootstrapping: true, build: func(s *store) {
			ready(s.pod("db-2-join", cnpg("db-2")+" cnpg.io/jobRole=join"))
		}},
		"a Job in a group by label": {sibling: inGroup, wantBootstrapping: true, build: func(s *store) {
			ready(ofAJob(s.pod("restore", byLabel, "db-2")))
		}},
		"an operator's pod in a group by label": {sibling: inGroup, wantBootstrapping: true, build: func(s *store) {
			ready(s.pod("db-2-join", byLabel+" "+cnpg("db-2")+" cnpg.io/jobRole=join"))
		}},
		"Crunchy's restore": {
			sibling: crunchy + "cluster=db" + crunchy + "data=postgres" + crunchy + "instance=db-1", wantBootstrapping: true,
			build: func(s *store) {
				ready(s.pod("restore", crunchy+"cluster=db"+crunchy+"pgbackrest-restore="+crunchy+"startup-instance=db-2"))
			},
		},
		"the claim of a failed Job": {sibling: cnpg("db-1"), wantBootstrapping: true, build: func(s *store) {
			unfilled(s.data("db-2", cnpg("db-2"), "n0001"))
			ofAJob(s.pod("db-2-join", cnpg("db-2"), "db-2")).Status.Phase = v1.PodFailed
		}},
		"a filled claim": {sibling: cnpg("db-1"), build: func(s *store) {
			s.data("db-2", cnpg("db-2"), "n0001").Annotations["cnpg.io/pvcStatus"] = "ready"
		}},
		"an instance that fills its own claim": {sibling: cnpg("db-1"), wantBootstrapping: true, build: func(s *store) {
			unfilled(s.data("db-2", cnpg("db-2"), "n0001"))
			s.pod("db-2", cnpg("db-2"), "db-2")
		}},
		"a ready instance whose claim is marked late": {sibling: cnpg("db-1"), wantServing: true, build: func(s *store) {
			unfilled(s.data("db-2", cnpg("db-2"), "n0001"))
			ready(s.pod("db-2", cnpg("db-2"), "db-2"))
		}},
		"an instance with a later Job on its claim": {sibling: inGroup, wantServing: true, build: func(s *store) {
			s.data("data", "", "n0001")
			ready(s.pod("db-2", byLabel, "data"))
			ready(ofAJob(s.pod("db-2-backup", byLabel, "data")))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t)
			tc.build(s)
			m := s.resolve(s.pod("db-1", tc.sibling)).Member("db-2")
			if m.Bootstrapping != tc.wantBootstrapping || m.Serving() != tc.wantServing {
				t.Errorf("bootstrapping is %t and serving %t, want %t and %t", m.Bootstrapping, m.Serving(), tc.wantBootstrapping, tc.wantServing)
			}
		})
	}
}

func TestAScaleDownDropsUnfilledClaimsBeforeACopy(t *testing.T) {
	s := newStore(t)
	s.declare(instances(2))
	unfilled(s.data("db-2", cnpg("db-2"), "n0001"))
	s.data("db-3", cnpg("db-3"), "n0002")
	got := describe(s.resolve(s.pod("db-1", cnpg("db-1"))))
	if want := "db-1* db-3@n0002"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
