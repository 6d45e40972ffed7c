package groups_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/verdict"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// onlyGroup judges a namespace that has one group.
func onlyGroup(t *testing.T, replica *controllertest.Replica, proposed *policy.Policy) *verdict.Group {
	t.Helper()
	judged, err := replica.Groups.Judge(t.Context(), shop, proposed)
	controllertest.Must(t, err)
	if len(judged.Groups) != 1 {
		t.Fatalf("there are %d groups, want 1", len(judged.Groups))
	}
	return judged.Groups[0]
}

func TestAVerdictFollowsTheNodesButAHeartbeatRebuildsNoFleet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := controllertest.NewCluster(t)
		nodes := fixture.Nodes("a", "b", "c", "c")
		cluster.CreateNodes(nodes)
		cluster.RunGroup(shop, "db", nodes[:3]...)
		replica := cluster.NewReplica("")
		replica.StartAsStandby()
		if got := onlyGroup(t, replica, nil).Verdict; got != verdict.Safe {
			t.Errorf("in three zones the group is %s, want Safe", got)
		}

		fleet := replica.Groups.Fleet()
		cluster.EditStatus(nodes[0], func() { nodes[0].Status.Conditions[0].Message = "still here" })
		if replica.Groups.Fleet() != fleet {
			t.Error("a heartbeat rebuilt the fleet")
		}

		cluster.Edit(nodes[2], func() { nodes[2].Labels[v1.LabelTopologyZone] = "a" })
		if got := onlyGroup(t, replica, nil).Verdict; got != verdict.AtRisk {
			t.Errorf("in two of three zones the group is %s, want AtRisk", got)
		}
	})
}

func TestAProposedPolicyStandsInForTheStoredOneOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := controllertest.NewCluster(t)
		nodes := fixture.Nodes("a", "b", "c")
		cluster.CreateNodes(nodes)
		cluster.RunGroup(shop, "db", nodes...)
		cluster.Create(controllertest.Policy(shop, "all", berth.Placement{Quorum: berth.QuorumAnyCopy}))
		replica := cluster.NewReplica("")
		replica.Start()

		proposed := policy.Compile(controllertest.Policy(shop, "all", berth.Placement{Quorum: berth.QuorumSharded}))
		if got := onlyGroup(t, replica, proposed).Quorum; got != berth.QuorumSharded {
			t.Errorf("under the proposed policy the quorum is %s, want Sharded", got)
		}
		if got := onlyGroup(t, replica, nil).Quorum; got != berth.QuorumAnyCopy {
			t.Errorf("afterwards the quorum is %s, want the stored AnyCopy", got)
		}
	})
}

func TestNothingIsJudgedWhilePoliciesMayBeUnseen(t *testing.T) {
	for name, tc := range map[string]struct {
		readErr error
		wantErr bool
	}{
		"they are forbidden":     {readErr: apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no role")), wantErr: true},
		"the server fails":       {readErr: apierrors.NewInternalError(errors.New("no storage")), wantErr: true},
		"their CRD is not there": {readErr: apierrors.NewNotFound(schema.GroupResource{}, ""), wantErr: false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cluster := controllertest.NewCluster(t)
				cluster.FailReads("placementpolicies", tc.readErr)
				replica := cluster.NewReplica("")
				replica.Start()

				_, err := replica.Groups.Judge(t.Context(), shop, nil)
				if (err != nil) != tc.wantErr {
					t.Errorf("the error is %v, want one: %t", err, tc.wantErr)
				}

				cluster.FailReads("placementpolicies", nil)
				controllertest.Advance(time.Minute)
				if _, err := replica.Groups.Judge(t.Context(), shop, nil); err != nil {
					t.Errorf("once they can be read, the error is %v", err)
				}
			})
		})
	}
}

func TestTheFirstVerdictWaitsForAnOperatorsResource(t *testing.T) {
	for name, tc := range map[string]struct {
		readErr      error
		wantUnlisted bool
	}{
		"that is not installed": {wantUnlisted: false},
		"that is forbidden":     {readErr: apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no role")), wantUnlisted: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cluster := controllertest.NewCluster(t)
				cluster.FailReads("clusters", tc.readErr)
				nodes := fixture.Nodes("a", "b", "c")
				cluster.CreateNodes(nodes)
				for _, pod := range controllertest.GroupPods(shop, "db", nodes...) {
					pod.Annotations = nil
					pod.Labels = map[string]string{"cnpg.io/cluster": "db", "cnpg.io/instanceName": pod.Name, "cnpg.io/podRole": "instance"}
					cluster.Create(pod)
				}
				replica := cluster.NewReplica("")
				replica.Start()

				g := onlyGroup(t, replica, nil)

				if got := replica.Groups.SizeUnlisted(g.Database); got != tc.wantUnlisted {
					t.Errorf("its size is unlisted: %t, want %t", got, tc.wantUnlisted)
				}
				if strings.Contains(g.Reason, "clusters.postgresql.cnpg.io") != tc.wantUnlisted {
					t.Errorf("the reason is %q, want it to name the resource: %t", g.Reason, tc.wantUnlisted)
				}
			})
		})
	}
}

func TestManyCallersJudgeWhileTheClusterChanges(t *testing.T) {
	const rounds = 20
	synctest.Test(t, func(t *testing.T) {
		cluster := controllertest.NewCluster(t)
		nodes := fixture.Nodes("a", "b", "c")
		cluster.CreateNodes(nodes)
		cluster.RunGroup(shop, "db", nodes...)
		replica := cluster.NewReplica("")
		replica.Start()

		// All goroutines wake at the same moments, and none of the changes alters the verdict.
		var all sync.WaitGroup
		repeat := func(step func(round int) error) {
			all.Go(func() {
				for round := range rounds {
					time.Sleep(time.Second)
					if err := step(round); err != nil {
						t.Error(err)
					}
				}
			})
		}
		repeat(func(round int) error {
			nodes[0].Labels["example.com/round"] = fmt.Sprint(round)
			return cluster.Client.Update(t.Context(), nodes[0])
		})
		repeat(func(round int) error {
			return cluster.Client.Create(t.Context(), controllertest.Policy(shop, fmt.Sprint("policy", round), berth.Placement{}))
		})
		for range 4 {
			repeat(func(int) error {
				judged, err := replica.Groups.Judge(t.Context(), shop, nil)
				if err == nil && judged.Groups[0].Verdict != verdict.Safe {
					return fmt.Errorf("the group is %s, want Safe", judged.Groups[0].Verdict)
				}
				return err
			})
		}
		all.Wait()
	})
}
