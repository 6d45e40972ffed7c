package integration

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/sandbox"
)

var (
	faultCount = flag.Int("faults", 10, "how many faults TestFaults injects")
	faultSeed  = flag.Uint64("seed", 1, "the seed of TestFaults")
)

const (
	faultsPerRound = 5
	maxGroups      = 6
	// recovery allows for the clients' back-off after a restart of the API server, and is still below the scheduler's own
	// five-minute retry.
	recovery = 4 * time.Minute
)

// storm changes groups while things break.
type storm struct {
	*world
	*replicas
	rng *rand.Rand
	// sizes has the size of each set that should exist.
	sizes   map[string]int
	live    []string
	made    int
	repairs []func()
	counts  map[string]int
}

// TestFaults works in rounds. In each, every kind of fault strikes once, in random order, right after some changes to
// the groups. Then the faults are repaired, and everything must settle safely.
func TestFaults(t *testing.T) {
	w := newPrivateWorld(t, sandbox.Options{})
	s := &storm{
		world: w, replicas: startReplicas(w), rng: rand.New(rand.NewPCG(*faultSeed, 0)),
		sizes: map[string]int{}, counts: map[string]int{},
	}
	for _, zone := range []string{"a", "b", "c"} {
		for i := range 5 {
			s.addNode(zone, i < 2)
		}
	}
	faults := []struct {
		name   string
		strike func()
	}{
		{"leader killed", s.killLeader}, {"API server restarted", s.restartAPIServer},
		{"provisioning failed", s.failProvisioning}, {"binding failed", s.failBinding}, {"node removed", s.replaceNode},
	}
	for done := 0; done < *faultCount; done += faultsPerRound {
		for _, i := range s.rng.Perm(len(faults)) {
			for range 1 + s.rng.IntN(2) {
				s.changeGroups()
			}
			faults[i].strike()
			s.counts[faults[i].name]++
			s.revive()
		}
		for _, repair := range s.repairs {
			repair()
		}
		s.repairs = nil
		s.settle()
		if t.Failed() {
			t.Fatalf("seed %d failed after %d faults", *faultSeed, done+faultsPerRound)
		}
	}
	t.Logf("seed %d: %v", *faultSeed, s.counts)
}

// addNode adds a node whose capacity is published late. A small one has room for one member.
func (s *storm) addNode(zone string, small bool) {
	s.made++
	name, disk := fmt.Sprint(zone, s.made), "2000Gi"
	if small {
		name, disk = name+"-small", "10Gi"
	}
	s.addLocalPool(local, name, disk, publishedAfter(2*time.Second))
	s.addNodes(node{name: name, zone: zone, disk: noDisk})
	s.live = append(s.live, name)
}

func isSmall(node string) bool { return strings.HasSuffix(node, "-small") }

func (s *storm) anySet() string {
	return slices.Sorted(maps.Keys(s.sizes))[s.rng.IntN(len(s.sizes))]
}

func (s *storm) changeGroups() {
	action := s.rng.IntN(4)
	// Half of the actions create a group, or delete one if there are enough.
	changesCount := action <= 1
	creates := changesCount && len(s.sizes) < maxGroups
	switch {
	case creates || len(s.sizes) == 0:
		s.made++
		name := fmt.Sprint("db", s.made)
		s.sizes[name] = 3 + 2*s.rng.IntN(2)
		// Every group would rather be on the small disks, so that they are fought over.
		s.statefulSet(name, int32(s.sizes[name]), []option{orderedReady, parallel}[s.rng.IntN(2)],
			volumes("6Gi", "3Gi"), preferring(observe.Only(s.live, isSmall)...))
		s.counts["groups created"]++
	case changesCount:
		name := s.anySet()
		delete(s.sizes, name)
		s.must(s.Client.AppsV1().StatefulSets(s.namespace).Delete(s.ctx, name, metav1.DeleteOptions{}))
		s.counts["groups deleted"]++
	case action == 2:
		name := s.anySet()
		s.sizes[name] = 3 + 5 - s.sizes[name]
		s.scale(name, s.sizes[name])
		s.counts["groups scaled"]++
	default:
		s.must(s.Client.CoreV1().Pods(s.namespace).DeleteCollection(s.ctx, metav1.DeleteOptions{},
			metav1.ListOptions{LabelSelector: "app=" + s.anySet()}))
		s.counts["groups restarted"]++
	}
}

func (s *storm) restartAPIServer() { s.must(s.APIServer.Restart(s.ctx)) }

func (s *storm) failProvisioning() {
	s.repairs = append(s.repairs, s.CSI.FailNode(s.name(s.live[s.rng.IntN(len(s.live))])))
}

func (s *storm) failBinding() {
	s.changeGroups()
	if len(s.sizes) == 0 {
		s.changeGroups()
	}
	pod := ordinal(s.anySet(), s.rng.IntN(3))
	s.repairs = append(s.repairs, s.denyBinding(pod))
	s.must(unlessGone(s.Client.CoreV1().Pods(s.namespace).Delete(s.ctx, pod, metav1.DeleteOptions{})))
}

// replaceNode loses a node with its disk, and adds an empty one to its zone.
func (s *storm) replaceNode() {
	i := s.rng.IntN(len(s.live))
	name := s.live[i]
	s.live = slices.Delete(s.live, i, i+1)
	s.addNode(name[:1], isSmall(name))
	s.removeNode(name)
}

// clearAway does what an operator would: it deletes the claims of deleted sets, and the claims and pods of members
// whose node is gone.
func (s *storm) clearAway(pods []corev1.Pod) {
	gone := func(node string) bool { return node != "" && !slices.Contains(s.live, s.short(node)) }
	claims, err := s.Client.CoreV1().PersistentVolumeClaims(s.namespace).List(s.ctx, metav1.ListOptions{})
	s.must(err)
	memberOf := func(claim *corev1.PersistentVolumeClaim) string { return strings.SplitN(claim.Name, "-", 2)[1] }
	lost := map[string]bool{}
	for _, claim := range claims.Items {
		if gone(selectedNode(&claim)) || s.sizes[claim.Labels["app"]] == 0 || claim.DeletionTimestamp != nil {
			lost[memberOf(&claim)] = true
		}
	}
	for _, claim := range claims.Items {
		if lost[memberOf(&claim)] && claim.DeletionTimestamp == nil && hasOrAwaitsVolume(&claim) {
			s.must(unlessGone(s.Client.CoreV1().PersistentVolumeClaims(s.namespace).
				Delete(s.ctx, claim.Name, *metav1.NewPreconditionDeleteOptions(string(claim.UID)))))
		}
	}
	for _, pod := range pods {
		if lost[pod.Name] || gone(pod.Spec.NodeName) {
			s.must(unlessGone(s.Client.CoreV1().Pods(s.namespace).Delete(s.ctx, pod.Name, *metav1.NewDeleteOptions(0))))
		}
	}
}

// settle waits until every group runs and Berth holds nothing, and checks what happened on the way. It reads from the
// API server, because the caches may still be recovering.
func (s *storm) settle() {
	var bySet map[string][]*corev1.Pod
	var unsettled string
	err := wait.PollUntilContextTimeout(s.ctx, 250*time.Millisecond, recovery, true, func(context.Context) (bool, error) {
		s.revive()
		list, err := s.Client.CoreV1().Pods(s.namespace).List(s.ctx, metav1.ListOptions{})
		s.must(err)
		s.clearAway(list.Items)
		bySet = map[string][]*corev1.Pod{}
		for _, pod := range list.Items {
			set := pod.Labels["app"]
			if s.sizes[set] == 0 {
				continue
			}
			if !observe.IsReady(&pod) || !slices.Contains(s.live, s.nodeOf(&pod)) {
				unsettled = "pod " + pod.Name + " does not run: " + observe.WhyWaiting(&pod)
				return false, nil
			}
			bySet[set] = append(bySet[set], &pod)
		}
		for set, size := range s.sizes {
			if len(bySet[set]) != size {
				unsettled = fmt.Sprintf("set %s has %d pods of %d", set, len(bySet[set]), size)
				s.promptController(set)
				return false, nil
			}
		}
		unsettled = s.leftOver()
		return unsettled == "", nil
	})
	if err != nil {
		s.t.Errorf("%v: %s", err, unsettled)
		return
	}
	for set, pods := range bySet {
		s.wantSpread(pods, byZone, map[int][]int{3: {1, 1, 1}, 5: {2, 2, 1}}[s.sizes[set]]...)
	}
	if n := s.CSI.Overbookings(s.name(local)); n > 0 {
		s.t.Errorf("%d volumes were sent to a pool without room", n)
	}
	for _, event := range s.warnings() {
		// Berth names the claim of a member with data. Only stock filters may then have refused it.
		returning := strings.Contains(event.Message, "has its volume on node")
		byBerth := strings.Contains(event.Message, "of the group") || strings.Contains(event.Message, "as a seat")
		if returning && byBerth {
			s.t.Errorf("Berth refused the returning member %s: %s", event.InvolvedObject.Name, event.Message)
		}
	}
}

// promptController has the StatefulSet controller look at a set again. While its caches are stale after a restart of the
// API server, each event doubles its back-off, up to 1000 seconds. Call this only while no pod waits, so that it cannot
// make up for a wake-up that Berth has missed.
func (s *storm) promptController(set string) {
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"prompted": %q}}}`, time.Now().Format(time.RFC3339))
	_, err := s.Client.AppsV1().StatefulSets(s.namespace).Patch(s.ctx, set, types.MergePatchType, patch, metav1.PatchOptions{})
	s.must(err)
}

// leftOver names something that a replica still holds, or returns "".
func (s *storm) leftOver() string {
	for _, replica := range s.all {
		metrics, err := replica.Metrics(s.ctx)
		if err != nil {
			return err.Error()
		}
		for _, series := range []string{
			"berth_reservations", "berth_permit_waiting_pods", `berth_seats{kind="planned"}`, `berth_seats{kind="absent"}`,
		} {
			if !strings.Contains(metrics, "\n"+series+" 0\n") {
				return series + " is not 0"
			}
		}
	}
	return ""
}

// unlessGone drops the error of deleting an object that is gone, or has been made again.
func unlessGone(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}
