package evictions

import (
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	clocktesting "k8s.io/utils/clock/testing"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state/profiles"
	"berth.dev/berth/internal/scheduler/state/promises"
	"berth.dev/berth/internal/source/objects"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// rig is Evictions beside one StatefulSet whose members are all ready.
type rig struct {
	*Evictions
	clock     *clocktesting.FakeClock
	members   []*v1.Pod
	preemptor *v1.Pod
}

func newRig(t *testing.T, quorum berth.Quorum, size int) *rig {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cache, err := objects.NewCache(informers.NewSharedInformerFactory(fake.NewSimpleClientset(), 0))
	must(err)
	args := &berthconfig.BerthPlacementArgs{DefaultPolicy: berth.Placement{Quorum: quorum}}
	args.SetDefaults()
	served := profiles.New()
	must(served.Add("berth", args))

	r := &rig{clock: clocktesting.NewFakeClock(time.Now()), preemptor: fixture.Pod("urgent", "1")}
	r.Evictions = New(Config{
		Objects:  cache,
		Profiles: served,
		Promises: promises.New(promises.Config{Objects: cache}),
		Waker:    requeue.New(t.Context(), func(*v1.Pod) {}),
		Clock:    r.clock,
	})
	set := fixture.StatefulSet("db", int32(size), "1", "1Gi")
	must(cache.StatefulSets.Add(set))
	for i := range size {
		pod, claims := fixture.Member(set, i)
		must(cache.Claims.Add(claims[0]))
		pod.UID = types.UID(pod.Name)
		pod.Spec.NodeName = fixture.NodeName(i)
		pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}
		must(cache.Pods.Add(pod))
		r.members = append(r.members, pod)
	}
	return r
}

// mayEvict counts how many of the pods one budget allows.
func (r *rig) mayEvict(pods []*v1.Pod) int {
	budget := r.NewGuard(r.preemptor).Budget()
	count := 0
	for _, pod := range pods {
		if budget.Take(pod) {
			count++
		}
	}
	return count
}

func TestHowManyMembersAGroupSpares(t *testing.T) {
	t.Parallel()
	for group, c := range map[string]struct {
		quorum        berth.Quorum
		size, unready int
		want          int
	}{
		"a single member":                {quorum: berth.QuorumMajority, size: 1, want: 1},
		"two voters":                     {quorum: berth.QuorumMajority, size: 2},
		"three voters":                   {quorum: berth.QuorumMajority, size: 3, want: 1},
		"three voters, one of them down": {quorum: berth.QuorumMajority, size: 3, unready: 1},
		"five voters":                    {quorum: berth.QuorumMajority, size: 5, want: 2},
		"three copies":                   {quorum: berth.QuorumAnyCopy, size: 3, want: 2},
		"five brokers":                   {quorum: berth.QuorumSharded, size: 5, want: 1},
		"five brokers, one of them down": {quorum: berth.QuorumSharded, size: 5, unready: 1},
	} {
		t.Run(group, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, c.quorum, c.size)
			for _, pod := range r.members[:c.unready] {
				pod.Status.Conditions = nil
			}
			if got := r.mayEvict(r.members[c.unready:]); got != c.want {
				t.Errorf("%d ready members may go, want %d", got, c.want)
			}
		})
	}
}

func TestAShapeSaysHowManyMembersAGroupSpares(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		shape berth.Shape
		want  int
	}{
		"none":               {want: 5},
		"four are needed":    {shape: berth.Shape{Needed: 4}, want: 2},
		"pairs":              {shape: berth.Shape{Shards: &berth.Shards{Count: 3}}, want: 1},
		"pairs that need 2":  {shape: berth.Shape{Shards: &berth.Shards{Count: 3}, Needed: 2}},
		"copies":             {shape: berth.Shape{Copies: &berth.Copies{Label: "copy"}}, want: 1},
		"copies, all needed": {shape: berth.Shape{Copies: &berth.Copies{Label: "copy"}, Needed: 3}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, berth.QuorumAnyCopy, 6)
			for i, pod := range r.members {
				pod.Labels["copy"] = fmt.Sprint(i % 3)
			}
			shaping := policy.Compile(&berth.PlacementPolicy{Spec: berth.PlacementPolicySpec{Shape: c.shape}})
			r.objects.Policies = func(string) []*policy.Policy { return []*policy.Policy{shaping} }
			if got := r.mayEvict(r.members); got != c.want {
				t.Errorf("%d members may go, want %d", got, c.want)
			}
		})
	}
}

func TestAMemberThatIsDownProtectsNoQuorum(t *testing.T) {
	t.Parallel()
	r := newRig(t, berth.QuorumMajority, 3)
	r.members[0].Status.Conditions = nil
	r.members[1].Status.Conditions = nil
	if down, up := r.mayEvict(r.members[:2]), r.mayEvict(r.members[2:]); down != 2 || up != 0 {
		t.Errorf("%d members that are down and %d that are up may go, want 2 and 0", down, up)
	}
}

func TestOnlyAGroupWithDataIsSpared(t *testing.T) {
	t.Parallel()
	hostPath := v1.Volume{VolumeSource: v1.VolumeSource{HostPath: &v1.HostPathVolumeSource{Path: "/data"}}}
	emptyDir := v1.Volume{VolumeSource: v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}}}
	for storage, c := range map[string]struct {
		volumes []v1.Volume
		mounts  []v1.VolumeMount
		want    int
	}{
		"a hostPath that is only read":    {volumes: []v1.Volume{hostPath}, mounts: []v1.VolumeMount{{ReadOnly: true}}, want: 3},
		"a hostPath that is also written": {volumes: []v1.Volume{hostPath}, mounts: []v1.VolumeMount{{ReadOnly: true}, {}}, want: 1},
		"none":                            {want: 3},
		"an emptyDir":                     {volumes: []v1.Volume{emptyDir}, want: 3},
		"a hostPath":                      {volumes: []v1.Volume{hostPath}, want: 1},
	} {
		r := newRig(t, berth.QuorumMajority, 3)
		if err := r.objects.Claims.Replace(nil, ""); err != nil {
			t.Fatal(err)
		}
		for _, pod := range r.members {
			pod.Spec.Volumes = c.volumes
			pod.Spec.Containers[0].VolumeMounts = c.mounts
		}
		if got := r.mayEvict(r.members); got != c.want {
			t.Errorf("with %s for storage, %d members may go, want %d", storage, got, c.want)
		}
	}
}

func TestAVictimCountsAsDownBeforeItIsSeenToBe(t *testing.T) {
	t.Parallel()
	r := newRig(t, berth.QuorumMajority, 3)
	r.Record(fixture.Pod("earlier", "1"), r.members[:1])
	if got := r.mayEvict(r.members[1:]); got != 0 {
		t.Errorf("%d more may go", got)
	}

	// The eviction has evidently failed.
	r.clock.Step(doomedTime)
	r.Expire()
	if got := r.mayEvict(r.members[1:]); got != 1 {
		t.Errorf("%d may go, want 1", got)
	}
}

func TestASparedDatabaseIsNamedOnlyInItsOwnNamespace(t *testing.T) {
	t.Parallel()
	r := newRig(t, berth.QuorumMajority, 2)
	for namespace, want := range map[string]string{fixture.Namespace: "shop/db", "rival": "a database in another namespace"} {
		r.preemptor.Namespace = namespace
		guard := r.NewGuard(r.preemptor)
		guard.Budget().Take(r.members[0])
		if got := guard.Spared().String(); got != want {
			t.Errorf("in %s it is %q, want %q", namespace, got, want)
		}
	}
}

func TestAPodThatPreemptsInVainIsStoppedUntilItHasRun(t *testing.T) {
	t.Parallel()
	r := newRig(t, berth.QuorumMajority, 1)
	for round := range MaxRounds {
		if r.Barred(r.preemptor) {
			t.Fatalf("it is barred after %d rounds", round)
		}
		victim := fixture.Pod(fmt.Sprint("victim-", round), "1")
		victim.UID = types.UID(victim.Name)
		// Choosing the same victim again is no new round.
		r.Record(r.preemptor, []*v1.Pod{victim})
		r.Record(r.preemptor, []*v1.Pod{victim})
	}
	if !r.Barred(r.preemptor) {
		t.Error("it may go on for ever")
	}
	r.PodReady(r.preemptor)
	if r.Barred(r.preemptor) {
		t.Error("it is barred although it has run")
	}
}
