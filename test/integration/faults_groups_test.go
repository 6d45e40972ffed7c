//go:build unix

package integration

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/test/internal/observe"
)

// The storm's groups: their ordinary changes, and the faults that their owners and neighbours cause.

// enoughGroups is the number from which a new group replaces an old one.
const enoughGroups = 6

// stormGroup is a StatefulSet that should run.
type stormGroup struct {
	name    string
	size    int
	options []option
	// confined is set for three members with zonal disks in one zone. They can change nodes, and must not share one.
	confined bool
	// checked is set once its layout has been. Until then it is not deleted.
	checked bool
	// hasShrunk is true if it has three members that were once five.
	hasShrunk bool
}

func (g *stormGroup) target() string { return "set " + g.name }

func inZone(zone string) option {
	return func(l *workload) { l.Spec.NodeSelector[corev1.LabelTopologyZone] = l.name(zone) }
}

func (s *storm) groupNames() []string { return slices.Sorted(maps.Keys(s.groups)) }

// anyGroup returns one whose StatefulSet exists.
func (s *storm) anyGroup() *stormGroup {
	if len(s.groups) == 0 {
		s.startGroup()
	}
	g := s.groups[anyOf(s.rng, s.groupNames())]
	s.repair(g.target())
	return g
}

func (s *storm) changeGroups() {
	switch s.rng.IntN(3) {
	case 0:
		s.startGroup()
	case 1:
		s.scaleGroup(s.anyGroup())
	default:
		s.restartGroup(s.anyGroup())
	}
}

func (s *storm) startGroup() {
	checked := observe.Only(s.groupNames(), func(name string) bool { return s.groups[name].checked })
	if len(s.groups) >= enoughGroups && len(checked) > 0 {
		s.deleteGroup(s.groups[anyOf(s.rng, checked)])
	}
	s.made++
	order := anyOf(s.rng, slices.Sorted(maps.Keys(podPolicies)))
	g := &stormGroup{name: fmt.Sprint("db", s.made), size: anyOf(s.rng, []int{3, 5}), options: []option{podPolicies[order]}}
	disks := anyOf(s.rng, []string{local, local, zonal, "confined"})
	switch disks {
	case local:
		// Every group would rather be on the small disks, so that they are fought over.
		g.options = append(g.options, volumes("6Gi", "3Gi"), preferring(observe.Only(s.live, isSmall)...))
	case zonal:
		g.options = append(g.options, class(zonal))
	default:
		g.size = 3
		g.confined = true
		g.options = append(g.options, class(zonal), inZone(anyOf(s.rng, stormZones)))
	}
	s.note("  start %s: %d, %s, %s", g.name, g.size, order, disks)
	s.groups[g.name] = g
	s.createSet(g)
}

// createSet makes one that never rolls its pods, so that a group that has settled stays so.
func (s *storm) createSet(g *stormGroup) {
	set := s.newStatefulSet(g.name, int32(g.size), g.options)
	set.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
	_, err := s.Client.AppsV1().StatefulSets(s.namespace).Create(s.ctx, set, metav1.CreateOptions{})
	s.must(err)
}

func (s *storm) deleteGroup(g *stormGroup) {
	s.repair(g.target())
	s.note("  delete %s", g.name)
	delete(s.groups, g.name)
	s.must(s.Client.AppsV1().StatefulSets(s.namespace).Delete(s.ctx, g.name, metav1.DeleteOptions{}))
}

func (s *storm) scaleGroup(g *stormGroup) {
	if g.confined {
		return
	}
	g.size = 3 + 5 - g.size
	g.hasShrunk = g.size == 3
	s.note("  scale %s to %d", g.name, g.size)
	s.scale(g.name, g.size)
}

func (s *storm) restartGroup(g *stormGroup) {
	s.note("  restart %s", g.name)
	s.deletePods(metav1.ListOptions{LabelSelector: "app=" + g.name})
}

func (s *storm) deletePods(which metav1.ListOptions) {
	s.must(s.Client.CoreV1().Pods(s.namespace).DeleteCollection(s.ctx, metav1.DeleteOptions{}, which))
}

// orphanSet is kubectl delete --cascade=orphan. The set is made again later.
func (s *storm) orphanSet() {
	g := s.anyGroup()
	s.damage(g.target(), s.aWhile(), func() func() {
		s.orphanPodsOf(g.name)
		return func() { s.createSet(g) }
	})
}

// changeRequests has a group's members return larger or smaller.
func (s *storm) changeRequests() {
	g := s.anyGroup()
	amount := anyOf(s.rng, []string{"50m", "200m", "300m"})
	s.note("  %s asks for %s", g.name, amount)
	g.options = append(g.options, cpu(amount))
	patch := fmt.Appendf(nil, `[{"op": "replace", "path": "/spec/template/spec/containers/0/resources/requests/cpu", "value": %q}]`, amount)
	_, err := s.Client.AppsV1().StatefulSets(s.namespace).Patch(s.ctx, g.name, types.JSONPatchType, patch, metav1.PatchOptions{})
	s.must(err)
	s.restartGroup(g)
}

// overgrowClaim grows the bound claims of a group beyond any pool. The driver tries for as long as they last.
func (s *storm) overgrowClaim() {
	g := s.anyGroup()
	s.note("  overgrow %s", g.name)
	patch := []byte(`{"spec": {"resources": {"requests": {"storage": "100Ti"}}}}`)
	for i := range g.size {
		_, err := s.Client.CoreV1().PersistentVolumeClaims(s.namespace).
			Patch(s.ctx, "data-"+ordinal(g.name, i), types.MergePatchType, patch, metav1.PatchOptions{})
		// Only a bound claim may grow.
		if !apierrors.IsInvalid(err) && !apierrors.IsForbidden(err) {
			s.must(unlessGone(err))
		}
	}
}

// startGuardedSet starts a set in one zone, right after a policy that says to survive the loss of one. If Berth overlooks
// the policy, the set runs.
func (s *storm) startGuardedSet() {
	s.made++
	name := fmt.Sprint("guarded", s.made)
	s.guarded.applyPolicy(name, "selector: {matchLabels: {app: "+name+"}}, start: All, "+surviveZone)
	s.guarded.statefulSet(name, 3, inZone(anyOf(s.rng, stormZones)))
	s.guardedSets = append(s.guardedSets, name)
}

// startHopelessSet has the hostile tenant ask for members that fit on no node.
func (s *storm) startHopelessSet() {
	s.made++
	name := fmt.Sprint(secret, s.made)
	s.damage("hopeless set", untilSettled, func() func() {
		s.hostile.statefulSet(name, 15, parallel, cpu("500"), volumes())
		return func() {
			s.must(s.Client.AppsV1().StatefulSets(s.hostile.namespace).Delete(s.ctx, name, metav1.DeleteOptions{}))
		}
	})
}

// declareThousands has the hostile tenant run one pod of a group of 2,000.
func (s *storm) declareThousands() {
	s.made++
	name := fmt.Sprint(secret, s.made)
	s.damage("group of thousands", untilSettled, func() func() {
		s.hostile.pod(name, memberOf(name, 2000), cpu("1"))
		return func() {
			s.must(unlessGone(s.Client.CoreV1().Pods(s.hostile.namespace).Delete(s.ctx, name, *metav1.NewDeleteOptions(0))))
		}
	})
}

// unlessGone drops the error of changing an object that is gone, or has been made again.
func unlessGone(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}
