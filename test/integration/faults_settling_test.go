//go:build unix

package integration

import (
	"context"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"berth.dev/berth/test/internal/observe"
)

// What must hold after a round. Pods and claims are read from the API server, because the caches may still be recovering.

// The default allows for the clients' back-off after a restart of the API server, and is still below the scheduler's own
// five-minute retry.
var recovery = flag.Duration("recovery", 4*time.Minute, "how long TestFaults waits for a round to settle")

// stormGroupName matches the name of a stormGroup, also within that of a pod or a claim.
var stormGroupName = regexp.MustCompile(`\bdb\d+\b`)

// settle waits until every group runs, and then until Berth holds nothing. It checks what happened on the way.
func (s *storm) settle() {
	s.note("settle")
	var running map[string][]*corev1.Pod
	s.awaitNothing(func() (amiss string) {
		running, amiss = s.runningGroups()
		return amiss
	})
	s.wantSafeLayouts(running)
	s.wantGuardedSetsHeld()
	s.repairIf(func(string, damage) bool { return true })
	s.awaitNothing(s.leftOver)
	s.wantNoOverbooking()
	s.wantNoReturnRefused()
	s.wantTenantsApart()
}

// awaitNothing waits until a function names nothing that is amiss.
func (s *storm) awaitNothing(find func() string) {
	var amiss string
	err := wait.PollUntilContextTimeout(s.ctx, 250*time.Millisecond, *recovery, true, func(context.Context) (bool, error) {
		s.revive()
		amiss = find()
		return amiss == "", nil
	})
	if err != nil {
		s.t.Fatalf("%v: %s", err, amiss)
	}
}

func (s *storm) listPods(in *world) []corev1.Pod {
	list, err := s.Client.CoreV1().Pods(in.namespace).List(s.ctx, metav1.ListOptions{})
	s.must(err)
	return list.Items
}

func (s *storm) listClaims(in *world) []corev1.PersistentVolumeClaim {
	list, err := s.Client.CoreV1().PersistentVolumeClaims(in.namespace).List(s.ctx, metav1.ListOptions{})
	s.must(err)
	return list.Items
}

// runningGroups returns the pods of each group, or says which does not run whole. A volume that its member cannot use
// shows here, as a pod that never runs.
func (s *storm) runningGroups() (bySet map[string][]*corev1.Pod, amiss string) {
	pods := s.listPods(s.world)
	if cleared := s.clearAway(pods); cleared != "" {
		return nil, cleared + " is still being cleared away"
	}
	bySet = map[string][]*corev1.Pod{}
	for _, pod := range pods {
		if !observe.IsReady(&pod) || pod.DeletionTimestamp != nil {
			return nil, "pod " + pod.Name + " does not run: " + observe.WhyWaiting(&pod)
		}
		set := pod.Labels["app"]
		bySet[set] = append(bySet[set], &pod)
	}
	for name, g := range s.groups {
		if len(bySet[name]) != g.size {
			// No pod waits, so this cannot make up for a wake-up that Berth has missed.
			s.touchSet(name)
			return nil, fmt.Sprintf("set %s has %d pods of %d", name, len(bySet[name]), g.size)
		}
	}
	return bySet, ""
}

// clearAway does what an operator would: it deletes the claims and pods of deleted sets, and of members whose disk is
// lost. It returns one of those members, or "".
func (s *storm) clearAway(pods []corev1.Pod) (member string) {
	gone := func(node string) bool { return node != "" && !slices.Contains(s.live, s.short(node)) }
	memberOf := func(claim *corev1.PersistentVolumeClaim) string { return strings.SplitN(claim.Name, "-", 2)[1] }
	claims := s.listClaims(s.world)
	lost := map[string]bool{}
	for _, claim := range claims {
		diskIsLost := *claim.Spec.StorageClassName == s.name(local) && gone(selectedNode(&claim))
		if diskIsLost || s.groups[claim.Labels["app"]] == nil || claim.DeletionTimestamp != nil {
			member = memberOf(&claim)
			lost[member] = true
		}
	}
	for _, claim := range claims {
		isUnwanted := hasOrAwaitsVolume(&claim) || s.groups[claim.Labels["app"]] == nil
		if lost[memberOf(&claim)] && claim.DeletionTimestamp == nil && isUnwanted {
			s.must(unlessGone(s.Client.CoreV1().PersistentVolumeClaims(s.namespace).
				Delete(s.ctx, claim.Name, *metav1.NewPreconditionDeleteOptions(string(claim.UID)))))
		}
	}
	for _, pod := range pods {
		if lost[pod.Name] || gone(pod.Spec.NodeName) || s.groups[pod.Labels["app"]] == nil {
			member = pod.Name
			s.must(unlessGone(s.Client.CoreV1().Pods(s.namespace).Delete(s.ctx, pod.Name, *metav1.NewDeleteOptions(0))))
		}
	}
	return member
}

func (s *storm) wantSafeLayouts(running map[string][]*corev1.Pod) {
	for name, g := range s.groups {
		g.checked = true
		domainOf := byZone
		if g.confined {
			domainOf = byNode
		}
		want := map[int][]int{3: {1, 1, 1}, 5: {2, 2, 1}}[g.size]
		spread := observe.SpreadOf(running[name], func(pod *corev1.Pod) string { return domainOf(s.nodes[pod.Spec.NodeName]) })
		// Five members start without a zone that is out, and the one that waits for it need not be among the first three.
		isBestEffort := g.hasShrunk && slices.Equal(spread.Shares(), []int{2, 1})
		if !slices.Equal(want, spread.Shares()) && !isBestEffort {
			s.t.Errorf("set %s is spread %v, want %v", name, spread, want)
		}
	}
}

// wantGuardedSetsHeld checks that their policies have kept this round's guarded sets from any volume, and deletes the sets.
func (s *storm) wantGuardedSetsHeld() {
	for _, name := range s.guardedSets {
		s.guarded.awaitPodThat(ordinal(name, 0), "has been tried", func(pod *corev1.Pod) bool {
			return pod.Spec.NodeName != "" || observe.IsRefused(pod)
		})
		s.must(s.Client.AppsV1().StatefulSets(s.guarded.namespace).Delete(s.ctx, name, metav1.DeleteOptions{}))
	}
	s.guardedSets = nil
	for _, claim := range s.listClaims(s.guarded) {
		if hasOrAwaitsVolume(&claim) {
			s.t.Errorf("claim %s has a volume on %s, against its policy", claim.Name, selectedNode(&claim))
		}
	}
}

// leftOver names something that a replica still holds, or returns "".
func (s *storm) leftOver() string {
	for _, replica := range s.replicas {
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

// wantNoOverbooking counts the failed provisionings that are Berth's fault. The storm causes the others.
func (s *storm) wantNoOverbooking() {
	for _, class := range []string{local, zonal} {
		if n := s.CSI.Overbookings(s.name(class)); n > 0 {
			s.t.Errorf("%d %s volumes were sent to a pool without room", n, class)
		}
	}
}

func (s *storm) wantNoReturnRefused() {
	for _, event := range s.warnings() {
		// Berth names the claim of a member with data. Only stock filters may then have refused it.
		returning := strings.Contains(event.Message, "has its volume on node")
		byBerth := strings.Contains(event.Message, "of the group") || strings.Contains(event.Message, "as a seat")
		if returning && byBerth {
			s.t.Errorf("Berth refused the returning member %s: %s", event.InvolvedObject.Name, event.Message)
		}
	}
}

func (s *storm) wantTenantsApart() {
	s.wantNoSecret()
	s.guarded.wantNoSecret()
	for _, event := range slices.Concat(s.hostile.warnings(), s.guarded.warnings()) {
		if stormGroupName.MatchString(event.Message) {
			s.t.Errorf("an event in namespace %s names a neighbour's group: %s", event.Namespace, event.Message)
		}
	}
}
