package postgres

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/postgres/instance"
	"berth.dev/berth/internal/postgres/patroni"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

var (
	now      = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	raising  = map[string]patroni.Change{"max_connections": {Old: "100", New: "200"}}
	lowering = map[string]patroni.Change{"max_connections": {Old: "100", New: "50"}}
)

// viewOf returns a database that has run, with an instance for each description. The words of one are primary, old, down, gone,
// restarting, lagging, cordoned, raising and lowering. The instances are in the zones a, b and c in turn.
func viewOf(instances int, descriptions ...string) *view {
	v := &view{cluster: &berth.PostgresCluster{ObjectMeta: metav1.ObjectMeta{Name: "db"}}, size: len(descriptions)}
	v.cluster.Spec = berth.PostgresClusterSpec{Version: "16", Instances: int32(instances), StorageGB: 10}
	v.set = appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{UID: "set"}, Status: appsv1.StatefulSetStatus{UpdateRevision: "new"}}
	v.set.Spec.Replicas = new(int32(v.size))
	identityOf(v.cluster, "7").noteOn(&v.internalSecret.ObjectMeta)

	var voters []string
	for ordinal := range berth.MaxInstances {
		m := &member{name: instance.PodName("db", ordinal), ordinal: ordinal}
		v.all = append(v.all, m)
		if ordinal >= len(descriptions) || descriptions[ordinal] == "gone" {
			continue
		}
		is := func(word string) bool { return slices.Contains(strings.Fields(descriptions[ordinal]), word) }
		m.pod = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{appsv1.StatefulSetRevisionLabel: "new"}}}
		m.node = &corev1.Node{Spec: corev1.NodeSpec{Unschedulable: is("cordoned")}}
		m.node.Labels = map[string]string{corev1.LabelTopologyZone: string(rune('a' + ordinal%3))}
		if is("old") {
			m.pod.Labels[appsv1.StatefulSetRevisionLabel] = "old"
		}
		if is("down") {
			m.pod.Status.Phase = corev1.PodPending
		}
		if is("down") || is("restarting") {
			continue
		}
		m.pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
		m.pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: containerName, State: running}}
		m.status = patroni.Status{State: patroni.StateRunning, Role: patroni.RoleReplica, Replication: patroni.StateStreaming}
		switch {
		case is("primary"):
			m.status = patroni.Status{State: patroni.StateRunning, Role: patroni.RolePrimary}
			metav1.SetMetaDataAnnotation(&v.leader.ObjectMeta, patroni.KeyLeader, m.name)
			metav1.SetMetaDataAnnotation(&v.sync.ObjectMeta, patroni.KeyLeader, m.name)
		case !is("lagging"):
			voters = append(voters, m.name)
		}
		if is("raising") {
			m.status.Pending = raising
		}
		if is("lowering") {
			m.status.Pending = lowering
		}
	}
	metav1.SetMetaDataAnnotation(&v.sync.ObjectMeta, "sync_standby", strings.Join(voters, ","))
	return v
}

func (s step) String() string {
	name := [...]string{"none", "await", "replace", "restart", "promote", "remove"}[s.action]
	if s.member == nil {
		return name
	}
	return fmt.Sprint(name, " ", s.member.ordinal)
}

func TestWhichInstanceIsInterruptedNext(t *testing.T) {
	for name, tc := range map[string]struct {
		view *view
		want string
	}{
		"settled":                            {viewOf(3, "primary", "", ""), "none"},
		"one is down":                        {viewOf(3, "primary", "down", ""), "none"},
		"standbys first":                     {viewOf(3, "old", "old", "old primary"), "replace 1"},
		"then a switchover":                  {viewOf(3, "", "", "old primary"), "promote 0"},
		"not while one is away":              {viewOf(3, "old primary", "old", "gone"), "await"},
		"nor while one does not count":       {viewOf(3, "old primary", "old", "lagging"), "await"},
		"nor without a primary":              {viewOf(3, "old", "old", "old"), "await"},
		"nor where it might not come back":   {viewOf(3, "old primary", "", "old cordoned"), "await"},
		"a bad template is mended":           {viewOf(3, "primary", "lagging", "old down"), "replace 2"},
		"also while another is down":         {viewOf(3, "primary", "down", "old down"), "replace 2"},
		"and where all have it":              {viewOf(3, "old down", "old down", "old down"), "replace 0"},
		"though one cannot start on the new": {viewOf(3, "down", "old down", "old down"), "replace 1"},
		"and where it runs, and is no use":   {viewOf(3, "primary", "", "old lagging"), "replace 2"},
		"a suspect one does not spread":      {viewOf(3, "old primary", "old down", "down"), "await"},
		"a restart is no reason to try one":  {viewOf(3, "old primary", "old restarting", "old"), "await"},
		"the only one":                       {viewOf(1, "old primary"), "replace 0"},
		"a cordon":                           {viewOf(3, "primary cordoned", "cordoned", ""), "promote 2"},
		"a cordon while one is down":         {viewOf(3, "primary cordoned", "down", ""), "promote 2"},
		"a cordon with nowhere to go":        {viewOf(2, "primary cordoned", "lagging"), "none"},
		"a raised limit":                     {viewOf(3, "raising primary", "raising", ""), "restart 1"},
		"a raised limit on the primary":      {viewOf(3, "raising primary", "", ""), "promote 1"},
		"a lowered one":                      {viewOf(3, "lowering primary", "lowering", "lowering"), "restart 0"},
		"a lowered one on the standbys":      {viewOf(3, "primary", "lowering", "lowering"), "restart 2"},
		"fewer":                              {viewOf(3, "primary", "", "", "", ""), "remove 4"},
		"fewer, of which the last is broken": {viewOf(3, "primary", "", "", "down"), "remove 3"},
		"fewer, while one that stays is":     {viewOf(3, "primary", "down", "", ""), "await"},
		"fewer, from under the primary":      {viewOf(2, "old", "", "primary", ""), "promote 1"},
	} {
		if got := tc.view.nextStep(now).String(); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestTheNextInstanceIsRemovedOnceTheLastIsNoVoter(t *testing.T) {
	for last, want := range map[string]string{"": "await", "lagging": "remove 3"} {
		v := viewOf(1, "primary", "lagging", "lagging", "lagging", last)
		v.size = 4
		if got := v.nextStep(now).String(); got != want {
			t.Errorf("after one that is %q: got %s, want %s", last, got, want)
		}
	}
}

func TestARestartIsAskedForOnce(t *testing.T) {
	v := viewOf(2, "primary", "raising")
	metav1.SetMetaDataAnnotation(&v.all[1].pod.ObjectMeta, instance.AnnotationRestart, restartRequest(v.all[1], now))
	for after, want := range map[time.Duration]string{time.Minute: "await 1", restartPatience: "restart 1"} {
		if got := v.nextStep(now.Add(after)).String(); got != want {
			t.Errorf("after %s: got %s, want %s", after, got, want)
		}
	}
}

// Each step is played to its end, as Kubernetes and Patroni would. A standby keeps a higher limit for as long as its primary has it.
func TestEveryChangeEndsAndNeverStopsAPrimaryThatHasAStandby(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		size := 1 + random.IntN(berth.MaxInstances)
		instances, primary := 1+random.IntN(size), random.IntN(size)
		pending := []string{"", "raising", "lowering"}[random.IntN(3)]
		isOld, isPending := map[int]bool{}, map[int]bool{}
		for i := range size {
			isOld[i] = random.IntN(2) == 0
			isPending[i] = pending != ""
		}
		began := fmt.Sprint(size, instances, primary, pending, maps.Clone(isOld))

		for steps := 0; ; steps++ {
			var descriptions []string
			for i := range size {
				words := map[string]bool{"primary": i == primary, "old": isOld[i], pending: isPending[i]}
				maps.DeleteFunc(words, func(_ string, holds bool) bool { return !holds })
				descriptions = append(descriptions, strings.Join(slices.Sorted(maps.Keys(words)), " "))
			}
			next := viewOf(instances, descriptions...).nextStep(now)
			if next.action == none {
				if size != instances || strings.Join(descriptions, "") != "primary" {
					t.Fatalf("from %s it has ended at %q", began, descriptions)
				}
				break
			}
			if next.action == await || steps > 3*berth.MaxInstances {
				t.Fatalf("from %s it does not get past %q", began, descriptions)
			}

			i := next.member.ordinal
			mustBeFirst := next.action == restartServer && pending == "lowering"
			if i == primary && size > 1 && !mustBeFirst {
				t.Fatalf("from %s it stops the primary of %q: %s", began, descriptions, next)
			}
			keepsLimit := pending == "lowering" && isPending[primary] && (i != primary || next.action == replacePod)
			switch next.action {
			case promote:
				isPending[primary] = isPending[primary] && pending == "lowering"
				primary = i
			case remove:
				size--
			default:
				isOld[i] = isOld[i] && next.action == restartServer
				isPending[i] = isPending[i] && keepsLimit
			}
		}
	}
}
