// Package supply owns the answer to "which nodes can ever have a volume of this storage class?".
//
// A zone whose nodes have never had the class's driver cannot take a member, however long that waits. But a node that has
// just joined has no driver yet either, and nor has one whose driver is restarting. So a node is ruled out only when there
// is no trace of the class on it, and it has had time to show one.
//
// The package uses no API client and no clock.
package supply

import (
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/measured"
	"berth.dev/berth/internal/model/topology"
)

// Grace is the time that a new node, or a new driver, gets to show itself.
const Grace = 2 * time.Minute

// Traces are where a class may have left a sign of itself.
type Traces struct {
	// Registered reports whether a driver is in a node's CSINode, or was lately.
	Registered func(node, driver string) bool
	// Driver returns a CSIDriver, or nil.
	Driver func(name string) *storagev1.CSIDriver
	// Capacities and Volumes return those of all classes. They are called only if some node lacks the driver.
	Capacities func() []*storagev1.CSIStorageCapacity
	Volumes    func() []*v1.PersistentVolume
	// Forgetful is true if Registered knows only of this moment. A node that is restarting may then have had the driver.
	Forgetful bool
}

// search narrows down the nodes without a trace of one class.
type search struct {
	fleet *topology.Fleet
	class *storagev1.StorageClass
	// bare are the nodes on which none has been found so far.
	bare map[int]bool
	// firstTrace is when the oldest capacity object or volume was made. It is nil while there is none.
	firstTrace *metav1.Time
}

// Unserved returns the nodes that cannot have a volume of a class. It returns none if no node can, since that says that
// the driver is not installed yet, or is of a kind that leaves no trace.
func (t Traces) Unserved(fleet *topology.Fleet, class *storagev1.StorageClass, now time.Time) *topology.NodeSet {
	s := &search{fleet: fleet, class: class, bare: map[int]bool{}}
	anyRegistered := false
	for i := range fleet.Existing() {
		node := fleet.Node(i)
		if t.Registered(node.Name, class.Provisioner) {
			anyRegistered = true
		} else if isSettled(node, now) && (!t.Forgetful || !isRestarting(node, now)) {
			s.bare[i] = true
		}
	}
	driver := t.Driver(class.Provisioner)
	driverIsNew := driver != nil && !isSettled(driver, now)
	if len(s.bare) == 0 || driverIsNew || !isSettled(class, now) {
		return nil
	}

	anyCapacity := s.findCapacities(t.Capacities())
	// A provisioner such as local-path registers nowhere. That a node has none of its volumes then says nothing.
	leavesTraces := anyRegistered || anyCapacity || class.Provisioner == volume.NotSupportedProvisioner
	if !leavesTraces {
		return nil
	}
	s.findVolumes(t.Volumes())
	isBeingRolledOut := !anyRegistered && (s.firstTrace == nil || now.Sub(s.firstTrace.Time) < Grace)
	if isBeingRolledOut {
		return nil
	}
	return topology.SetOf(slices.Collect(maps.Keys(s.bare))...)
}

// isRestarting reports whether a node is down, or has only just become ready. A kubelet that starts drops its drivers' registrations.
func isRestarting(node *v1.Node, now time.Time) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(condition v1.NodeCondition) bool {
		isSteady := condition.Status == v1.ConditionTrue && now.Sub(condition.LastTransitionTime.Time) >= Grace
		return condition.Type == v1.NodeReady && !isSteady
	})
}

func isSettled(object metav1.Object, now time.Time) bool {
	return now.Sub(object.GetCreationTimestamp().Time) >= Grace
}

func (s *search) findCapacities(capacities []*storagev1.CSIStorageCapacity) (found bool) {
	for _, capacity := range capacities {
		// That berth-agent does not run on a node says nothing of the provisioner.
		if capacity.StorageClassName == s.class.Name && capacity.NodeTopology != nil && !measured.IsFigure(capacity) {
			found = true
			s.found(capacity, asNodeSelector(capacity.NodeTopology))
		}
	}
	return found
}

func (s *search) findVolumes(volumes []*v1.PersistentVolume) {
	for _, pv := range volumes {
		ofDriver := pv.Spec.CSI != nil && pv.Spec.CSI.Driver == s.class.Provisioner
		isPremade := s.class.Provisioner == volume.NotSupportedProvisioner
		switch {
		case !ofDriver && volume.GetPersistentVolumeClass(pv) != s.class.Name:
		case pv.Spec.NodeAffinity != nil && pv.Spec.NodeAffinity.Required != nil:
			s.found(pv, pv.Spec.NodeAffinity.Required)
		case isPremade:
			s.found(pv, nil)
		}
	}
}

// found notes a trace on the nodes that a selector matches. A nil one matches all.
func (s *search) found(trace metav1.Object, selector *v1.NodeSelector) {
	created := trace.GetCreationTimestamp()
	if s.firstTrace == nil || created.Before(s.firstTrace) {
		s.firstTrace = &created
	}
	if selector == nil {
		clear(s.bare)
	}
	if len(s.bare) == 0 {
		return
	}
	matching := s.fleet.Matching(selector)
	if matching.Len() == 1 {
		delete(s.bare, matching.First())
		return
	}
	maps.DeleteFunc(s.bare, func(node int, _ bool) bool { return matching.Has(node) })
}

// asNodeSelector returns nil for a selector that matches every node.
func asNodeSelector(selector *metav1.LabelSelector) *v1.NodeSelector {
	var all []v1.NodeSelectorRequirement
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		all = append(all, v1.NodeSelectorRequirement{Key: key, Operator: v1.NodeSelectorOpIn, Values: []string{selector.MatchLabels[key]}})
	}
	for _, r := range selector.MatchExpressions {
		all = append(all, v1.NodeSelectorRequirement{Key: r.Key, Operator: v1.NodeSelectorOperator(r.Operator), Values: r.Values})
	}
	if len(all) == 0 {
		return nil
	}
	return &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: all}}}
}
