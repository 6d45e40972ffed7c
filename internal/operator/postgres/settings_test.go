package postgres

import (
	"net/url"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/model/drivers"
	"berth.dev/berth/internal/postgres/instance"
	"berth.dev/berth/internal/postgres/patroni"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestWhenCommitsWaitWhateverHappens(t *testing.T) {
	for name, tc := range map[string]struct {
		view   *view
		stored *instance.Settings
		want   bool
	}{
		"two":                          {view: viewOf(2, "primary", ""), stored: &instance.Settings{Strict: true}},
		"three, applied again":         {view: viewOf(3, "gone", "gone", "gone"), want: true},
		"three without standbys":       {view: viewOf(3, "primary", "down", "down"), stored: &instance.Settings{Strict: true}, want: true},
		"one that grows":               {view: viewOf(3, "primary", "down", "down"), stored: &instance.Settings{}},
		"with a standby beside it":     {view: viewOf(4, "primary", "down", "down", ""), stored: &instance.Settings{}},
		"with a standby in other zone": {view: viewOf(4, "primary", "", "down", "down"), stored: &instance.Settings{}, want: true},
	} {
		tc.view.stored = tc.stored
		if got := tc.view.wantedSettings().Strict; got != tc.want {
			t.Errorf("%s: strict is %t", name, got)
		}
	}
}

// Patroni promotes only if more standbys are left than could have been passed over by a commit.
func TestAnEvenLayoutHasEachCommitInTwoZonesAndFailsOverWithoutAnyZone(t *testing.T) {
	for size := fewestForStrict; size <= berth.MaxInstances; size++ {
		v := viewOf(size, make([]string, size)...)
		count := synchronousCount(size, v.zones())
		fullest := (size + 2) / 3
		if count < fullest || size-fullest < size-count || count != synchronousCount(size, nil) {
			t.Errorf("%d instances, of which a zone has %d, wait for %d", size, fullest, count)
		}
	}
	if got := synchronousCount(5, map[string]string{"0": "a", "1": "a", "2": "a", "3": "b", "4": "c"}); got != 3 {
		t.Errorf("3+1+1 waits for %d", got)
	}
}

func TestAStandbyThatIsFarBehindIsPromotedOnlyByTheQuorumOfAll(t *testing.T) {
	asynchronous := viewOf(3, "primary", "", "")
	asynchronous.cluster.Spec.Replication = berth.ReplicationAsynchronous
	for name, tc := range map[string]struct {
		view *view
		want int64
	}{
		"all are voters":       {viewOf(3, "primary", "", ""), 10 * gibibyte},
		"one has been dropped": {viewOf(3, "primary", "", "down"), mebibyte},
		"there is no quorum":   {asynchronous, mebibyte},
	} {
		if got := tc.view.failoverLag(); got != tc.want {
			t.Errorf("%s: it may be %d bytes behind", name, got)
		}
	}
}

func TestADatabaseIsHealthyOnceItCanFailOverWithoutAZone(t *testing.T) {
	for votes, want := range map[string]bool{"1": true, "2": false} {
		v := viewOf(4, "primary", "", "", "")
		v.sync.Annotations["quorum"] = votes
		if got := v.health(); got.holds != want {
			t.Errorf("with %s votes needed: %+v", votes, got)
		}
	}
}

func TestWhoIsAskedWhenTheRecordOfVotersIsLost(t *testing.T) {
	for name, tc := range map[string]struct {
		leader   string
		withData []int
		hasNoSet bool
		want     []string
	}{
		"it is not lost":                   {leader: "db-0", withData: []int{0, 1, 2}},
		"those with data":                  {withData: []int{1, 2}, want: []string{"db-1", "db-2"}},
		"not one that was scaled away":     {withData: []int{0, 1, 3}, want: []string{"db-0", "db-1"}},
		"unless that is not known":         {withData: []int{0, 3}, hasNoSet: true, want: []string{"db-0", "db-3"}},
		"one alone has never had a record": {withData: []int{0}},
		"a claim has been deleted since":   {leader: patroni.UnknownLeader, withData: []int{2}, want: []string{"db-2"}},
	} {
		v := viewOf(3, "down", "down", "down")
		v.sync.Annotations[patroni.KeyLeader] = tc.leader
		if tc.hasNoSet {
			v.set = appsv1.StatefulSet{}
		}
		for _, ordinal := range tc.withData {
			v.all[ordinal].claim = &corev1.PersistentVolumeClaim{}
			v.identity().noteOn(&v.all[ordinal].claim.ObjectMeta)
		}
		if diff := cmp.Diff(tc.want, v.votersToRestore()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAClusterThatIsAppliedAgainWithFewerStartsThoseThatHaveTheLastCommits(t *testing.T) {
	v := viewOf(1, "lagging", "lagging", "primary", "lagging")
	v.set = appsv1.StatefulSet{}
	for _, m := range v.all {
		m.pod = nil
	}
	if got := v.currentSize(); got != 3 {
		t.Errorf("the size is %d", got)
	}
}

func TestSettingsFollowTheResourcesUnlessTheyAreSet(t *testing.T) {
	for spec, want := range map[string]string{
		"{}": "{shared_buffers: 256MB, effective_cache_size: 768MB, work_mem: 2MB, max_connections: '100'}",
		"resources: {limits: {memory: 256Mi}}": "{shared_buffers: 64MB, work_mem: 2MB, max_connections: '25', " +
			"max_parallel_workers_per_gather: '0'}",
		"resources: {requests: {memory: 64Gi, cpu: 16}, limits: {memory: 1Ti}}": "{shared_buffers: 16384MB, work_mem: 32MB, " +
			"maintenance_work_mem: 2048MB, max_connections: '500', max_worker_processes: '16', max_parallel_workers_per_gather: '4'}",
		"parameters: {max_connections: 32, wal_level: logical}": "{work_mem: 8MB, max_connections: '32', wal_level: logical}",
	} {
		parsed := parse[berth.PostgresClusterSpec](t, spec)
		ofPod, shared := podTuning(parsed), sharedTuning(parsed, 10*gibibyte)
		for name, value := range parse[map[string]string](t, want) {
			if got := ofPod[name] + shared[name]; got != value {
				t.Errorf("%s: %s is %q, want %q", spec, name, got, value)
			}
		}
	}
}

func TestNamesStayTextInTheURI(t *testing.T) {
	const name, password = `a/b?c=d#e @:%$(X) "ü';--`, "p@ss:/ %\n"
	cluster := &berth.PostgresCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db"}}
	cluster.Spec = berth.PostgresClusterSpec{Database: name, Owner: name}
	uri, err := url.Parse(connectionOf(cluster, password)["uri"])
	if err != nil {
		t.Fatal(err)
	}
	gotPassword, _ := uri.User.Password()
	got := []string{uri.User.Username(), gotPassword, uri.Host, uri.Path, uri.RawQuery}
	if diff := cmp.Diff([]string{name, password, "db-rw.shop.svc:5432", "/" + name, "sslmode=require"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestWhetherAGrowthFits(t *testing.T) {
	pools := parse[[]storagev1.CSIStorageCapacity](t, `
- {storageClassName: c, nodeTopology: {matchLabels: {zone: a}}, capacity: 10Gi}
- {storageClassName: c, nodeTopology: {matchLabels: {zone: b}}, maximumVolumeSize: 5Gi}`)
	in := func(zone string, gibibytes int64) demand {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"zone": zone}}}
		return demand{claim: "data", bytes: gibibytes * gibibyte, node: node}
	}
	for name, tc := range map[string]struct {
		wanted, inFlight []demand
		isThin, want     bool
	}{
		"exactly":                    {wanted: []demand{in("a", 10), in("b", 5)}, want: true},
		"all but one":                {wanted: []demand{in("a", 6), in("b", 6)}},
		"each, and not both":         {wanted: []demand{in("a", 6), in("a", 6)}},
		"each, in a thin pool":       {wanted: []demand{in("a", 6), in("a", 6)}, isThin: true, want: true},
		"but for what is in flight":  {wanted: []demand{in("a", 6)}, inFlight: []demand{in("a", 5)}},
		"with that in another pool":  {wanted: []demand{in("a", 6)}, inFlight: []demand{in("b", 5), {bytes: gibibyte << 10}}, want: true},
		"where nothing is published": {wanted: []demand{in("c", 1)}},
		"on a node that has gone":    {wanted: []demand{{bytes: 1}}},
	} {
		meaning := drivers.Sum
		if tc.isThin {
			meaning = drivers.Each
		}
		if err := checkRoom(pools, tc.wanted, tc.inFlight, meaning); (err == nil) != tc.want {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
