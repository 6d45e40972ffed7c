package advice

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/volume"
	fwk "k8s.io/kube-scheduler/framework"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/storage"
)

// volumeObstacles is for the claims whose place is settled.
func (a *Advisor) volumeObstacles(node *v1.Node) []refusal.Obstacle {
	var obstacles []refusal.Obstacle
	for _, claim := range a.claims {
		selected := claim.Annotations[volume.AnnSelectedNode]
		terms := a.whereabouts(claim)
		unmet := leastUnmet(node, terms)
		lacking := unregistered(node, terms)
		switch {
		case claim.Spec.VolumeName == "" && selected != "" && selected != node.Name:
			obstacles = append(obstacles, refusal.SelectedElsewhere(claim.Name, selected))
		case len(unmet) == 0:
		case len(lacking) > 0:
			obstacles = append(obstacles, refusal.Unregistered(node.Name, claim.Name, a.csiDriverOf(claim), lacking))
		default:
			obstacles = append(obstacles, refusal.OutOfReach(node.Name, claim.Name, unmet))
		}
	}
	return obstacles
}

// csiDriverOf returns the driver of a claim's volume or, if it has none yet, of its class. It may be empty.
func (a *Advisor) csiDriverOf(claim *v1.PersistentVolumeClaim) string {
	if pv := a.State.Objects.Volume(claim.Spec.VolumeName); pv != nil {
		if pv.Spec.CSI != nil {
			return pv.Spec.CSI.Driver
		}
		return pv.Annotations[volume.AnnMigratedTo]
	}
	if class := a.State.Objects.ClassOf(claim); class != nil {
		return class.Provisioner
	}
	return ""
}

// classObstacles is for the claims whose class makes no volume where the node is.
func (a *Advisor) classObstacles(node *v1.Node) []refusal.Obstacle {
	var obstacles []refusal.Obstacle
	for _, claim := range a.claims {
		class := a.State.Objects.ClassOf(claim)
		if class == nil || claim.Spec.VolumeName != "" {
			continue
		}
		terms := make([]term, len(class.AllowedTopologies))
		for i, allowed := range class.AllowedTopologies {
			for _, label := range allowed.MatchLabelExpressions {
				terms[i] = append(terms[i], oneOf(label.Key, label.Values...))
			}
		}
		if unmet := leastUnmet(node, terms); len(unmet) > 0 {
			obstacles = append(obstacles, refusal.OutsideClass(node, class.Name, unmet))
		}
	}
	return obstacles
}

// diskObstacles asks the ledger again without the claims that it has refused, since it stops at the first class.
func (in *inspector) diskObstacles(node *v1.Node) []refusal.Obstacle {
	var obstacles []refusal.Obstacle
	request := in.aside.Storage
	request.Claims = slices.Clone(request.Claims)
	for range len(request.Claims) {
		_, shortfall := in.State.Ledger.Fit(&request, node)
		if shortfall == nil {
			break
		}
		why := refusal.Storage{Shortfall: *shortfall}
		if shortfall.InFlight > 0 {
			why.Holders = refusal.ClaimsSeenFrom(in.Pod.Namespace, in.State.Ledger.Holders(&request, shortfall.Class, node))
		}
		o := why.OnNode(node.Name)
		if shortfall.Obstacle == storage.NoPool {
			o = in.withDriverLabel(o, node, shortfall.Class)
		}
		obstacles = append(obstacles, o)
		request.Claims = slices.DeleteFunc(request.Claims, func(claim *v1.PersistentVolumeClaim) bool {
			return slices.Contains(shortfall.Claims, claim.Name)
		})
	}
	return obstacles
}

// withDriverLabel names a label that a node lacks, of those by which the driver of a class has registered on another.
func (a *Advisor) withDriverLabel(o refusal.Obstacle, node *v1.Node, className string) refusal.Obstacle {
	class := a.State.Objects.Class(className)
	if class == nil {
		return o
	}
	for index := range min(a.fleet.Existing(), mostSampled) {
		driver := a.State.Objects.DriverOn(a.fleet.Node(index).Name, class.Provisioner)
		if driver == nil {
			continue
		}
		if i := slices.IndexFunc(driver.TopologyKeys, func(key string) bool { return node.Labels[key] == "" }); i >= 0 {
			return refusal.WithoutDriverLabel(o, driver.TopologyKeys[i])
		}
	}
	return o
}

// limitObstacles counts, by driver, the claims of the pod and of those on the node. The filter also counts volumes that
// are still attached for pods that have gone, and for those there is no figure.
func (a *Advisor) limitObstacles(info fwk.NodeInfo) []refusal.Obstacle {
	attached := map[string]sets.Set[string]{}
	for _, other := range info.GetPods() {
		claims, _ := a.State.Objects.ClaimsOf(other.GetPod()) // One that is missing is not attached.
		a.addByDriver(attached, claims)
	}
	wanted := map[string]sets.Set[string]{}
	a.addByDriver(wanted, a.claims)

	var obstacles []refusal.Obstacle
	node := info.Node().Name
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		driver := a.State.Objects.DriverOn(node, name)
		if driver == nil || driver.Allocatable == nil || driver.Allocatable.Count == nil {
			continue
		}
		limit := int(*driver.Allocatable.Count)
		more := wanted[name].Difference(attached[name]).Len()
		if more > 0 && attached[name].Len()+more > limit {
			obstacles = append(obstacles, refusal.AtVolumeLimit(node, name, limit, attached[name].Len(), more))
		}
	}
	if len(obstacles) > 0 {
		return obstacles
	}
	return a.driverObstacles(node)
}

func (a *Advisor) addByDriver(byDriver map[string]sets.Set[string], claims []*v1.PersistentVolumeClaim) {
	for _, claim := range claims {
		driver := a.csiDriverOf(claim)
		if byDriver[driver] == nil {
			byDriver[driver] = sets.New[string]()
		}
		byDriver[driver].Insert(storage.Key(claim))
	}
}

// driverObstacles is for the drivers that want no pod on a node on which they have not registered.
func (a *Advisor) driverObstacles(node string) []refusal.Obstacle {
	var obstacles []refusal.Obstacle
	for _, claim := range a.claims {
		name := a.csiDriverOf(claim)
		driver := a.State.Objects.Driver(name)
		insists := driver != nil && ptr.Deref(driver.Spec.PreventPodSchedulingIfMissing, false)
		if insists && a.State.Objects.DriverOn(node, name) == nil {
			obstacles = append(obstacles, refusal.WithoutDriver(node, volume.GetPersistentVolumeClaimClass(claim), name))
		}
	}
	return obstacles
}

// exclusiveClaimObstacles is for the ReadWriteOncePod claims that other pods have.
func (a *Advisor) exclusiveClaimObstacles() []refusal.Obstacle {
	var obstacles []refusal.Obstacle
	for _, claim := range a.claims {
		if !v1helper.ContainsAccessMode(claim.Spec.AccessModes, v1.ReadWriteOncePod) {
			continue
		}
		for _, user := range a.otherUsers(claim) {
			obstacles = append(obstacles, refusal.ClaimInUse(claim.Name, a.removal(user)))
		}
	}
	return obstacles
}
