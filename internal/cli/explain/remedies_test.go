package explain_test

import (
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/kubernetes/pkg/apis/scheduling"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/refusal"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// apply does what a step says, and no more. Where the step leaves a choice, it takes any.
func (s *stuck) apply(step refusal.Step) error {
	if s.applyToNode(step) || s.applyToStorage(step) || s.applyToCluster(step) {
		return nil
	}
	known := changeSpec(&s.subject.Spec, step)
	if !known {
		return fmt.Errorf("the test cannot apply %s", step.Action)
	}
	changeSpec(&s.set.Spec.Template.Spec, step)
	return nil
}

func (s *stuck) node(name string) *v1.Node {
	return s.Nodes[slices.IndexFunc(s.Nodes, func(node *v1.Node) bool { return node.Name == name })]
}

func untaint(node *v1.Node, key string) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint v1.Taint) bool { return taint.Key == key })
}

func label(node *v1.Node, labels []refusal.Label) {
	for _, l := range labels {
		switch l.Operator {
		case v1.NodeSelectorOpIn:
			node.Labels[l.Key] = l.Values[0]
		case v1.NodeSelectorOpExists:
			node.Labels[l.Key] = "any"
		}
	}
}

func quantity(name v1.ResourceName, amount int64) resource.Quantity {
	if name == v1.ResourceCPU {
		return *resource.NewMilliQuantity(amount, resource.DecimalSI)
	}
	return *resource.NewQuantity(amount, resource.BinarySI)
}

func (s *stuck) podsOn(node string) []*v1.Pod {
	return slices.DeleteFunc(slices.Clone(s.Pods), func(pod *v1.Pod) bool { return pod.Spec.NodeName != node })
}

func (s *stuck) applyToNode(step refusal.Step) (known bool) {
	switch step.Action {
	case refusal.Uncordon:
		s.node(step.Node).Spec.Unschedulable = false
		untaint(s.node(step.Node), v1.TaintNodeUnschedulable)
	case refusal.Repair:
		s.node(step.Node).Status.Conditions[0].Status = v1.ConditionTrue
		untaint(s.node(step.Node), v1.TaintNodeUnreachable)
	case refusal.Relieve, refusal.RemoveTaint:
		untaint(s.node(step.Node), step.Taint.Key)
	case refusal.AddLabel:
		label(s.node(step.Node), step.Labels)
	case refusal.Free:
		s.free(step.Node, step.Resource, quantity(step.Resource, step.Amount))
	case refusal.FreePort:
		for _, pod := range s.podsOn(step.Node) {
			pod.Spec.Containers[0].Ports = nil
		}
	case refusal.Detach:
		*s.csiNode(step.Node).Spec.Drivers[0].Allocatable.Count += int32(step.Amount)
	default:
		return false
	}
	return true
}

// free takes an amount from the pods on a node that can be moved.
func (s *stuck) free(node string, name v1.ResourceName, amount resource.Quantity) {
	for _, pod := range s.podsOn(node) {
		if len(pod.OwnerReferences) > 0 && pod.OwnerReferences[0].Kind == "DaemonSet" {
			continue
		}
		requests := pod.Spec.Containers[0].Resources.Requests
		left := requests[name].DeepCopy()
		taken := amount.DeepCopy()
		if left.Cmp(taken) < 0 {
			taken = left.DeepCopy()
		}
		left.Sub(taken)
		amount.Sub(taken)
		requests[name] = left
	}
}

func (s *stuck) applyToStorage(step refusal.Step) (known bool) {
	switch step.Action {
	case refusal.AddDisk:
		s.pool(step.Node).Capacity.Add(quantity(v1.ResourceStorage, step.Amount))
	case refusal.AddLargerDisk:
		s.pool(step.Node).MaximumVolumeSize = new(quantity(v1.ResourceStorage, step.Amount))
		s.pool(step.Node).Capacity.Add(quantity(v1.ResourceStorage, step.Amount))
	case refusal.StartDriver:
		s.addPool(s.node(step.Node))
	case refusal.AddVolume:
		for range step.Claims {
			s.addFreeVolume(step.Node)
		}
	case refusal.CreateClass:
		s.Classes[0].Name = step.Class
	case refusal.Unselect:
		for _, name := range step.Claims {
			delete(s.claim(name).Annotations, volume.AnnSelectedNode)
		}
	case refusal.CreateClaim:
		claim := s.set.Spec.VolumeClaimTemplates[0].DeepCopy()
		claim.Namespace, claim.Name = fixture.Namespace, step.Claims[0]
		s.Claims = append(s.Claims, claim)
	case refusal.CopyVolume:
		for _, name := range step.Claims {
			s.volumeOf(s.claim(name)).Spec.NodeAffinity.Required = fixture.OnNodes(step.Node)
		}
	case refusal.Rebuild:
		for _, claim := range s.ownClaims() {
			s.Volumes = slices.DeleteFunc(s.Volumes, func(pv *v1.PersistentVolume) bool { return pv.Name == claim.Spec.VolumeName })
			claim.Spec.VolumeName = ""
		}
	default:
		return false
	}
	return true
}

func (s *stuck) applyToCluster(step refusal.Step) (known bool) {
	switch step.Action {
	case refusal.Restore:
		s.Nodes = append(s.Nodes, s.gone...)
		s.gone = nil
	case refusal.AddRoom:
		for range step.Count {
			s.addRoom(step)
		}
	case refusal.AddDomain:
		for range step.Count {
			step.Domains = []refusal.Domain{{Labels: map[string]string{step.Field: fmt.Sprint("new", len(s.Nodes))}}}
			s.addRoom(step)
		}
	case refusal.AddRoomForGroup:
		for _, zone := range slices.Repeat(s.zones, step.Count) {
			s.addRoom(refusal.Step{Domains: []refusal.Domain{{Labels: map[string]string{v1.LabelTopologyZone: zone}}}})
		}
	case refusal.DeletePod, refusal.Fence, refusal.ForceDelete:
		s.Pods = slices.DeleteFunc(s.Pods, func(pod *v1.Pod) bool { return pod.Name == step.Pod })
	case refusal.RelaxOther:
		for _, pod := range s.Pods {
			if pod.Name == step.Pod || (step.Pod == "" && pod.Namespace == foreign) {
				pod.Spec.Affinity = nil
			}
		}
	case refusal.SetPolicy:
		s.setPolicy(step)
	default:
		return false
	}
	return true
}

// addRoom adds a node that the subject selects. It is larger than the others only if the step says so.
func (s *stuck) addRoom(step refusal.Step) {
	node := s.addNode(pick(s, s.zones...))
	maps.Copy(node.Labels, s.subject.Spec.NodeSelector)
	if affinity := s.subject.Spec.Affinity.NodeAffinity; affinity != nil {
		label(node, affinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchExpressions)
	}
	if len(step.Domains) > 0 {
		maps.Copy(node.Labels, pick(s, step.Domains...).Labels)
		node.Labels[driverZone] = node.Labels[v1.LabelTopologyZone]
	}
	label(node, step.Labels)
	node.Labels[v1.LabelTopologyZone] = node.Labels[driverZone]
	for name, amount := range step.Sizes {
		node.Status.Allocatable[name] = quantity(name, amount)
	}
}

func (s *stuck) setPolicy(step refusal.Step) {
	switch {
	case step.Field == refusal.Prefer.Field:
		s.addPolicy("outage", berth.Placement{Enforcement: berth.Enforcement(step.Value)})
	case step.Field == refusal.FieldReturnTimeout && step.Policy == "":
		s.addPolicy("soon", berth.Placement{ReturnTimeout: &metav1.Duration{}})
	case step.Field == refusal.FieldReturnTimeout:
		s.Policies[0].Spec.ReturnTimeout = &metav1.Duration{}
	case step.Policy != "":
		s.Policies[0].Spec.Start = berth.Start(step.Value)
	default:
		s.addPolicy("start", berth.Placement{Start: berth.Start(step.Value)})
	}
}

func changeSpec(spec *v1.PodSpec, step refusal.Step) (known bool) {
	switch {
	case step.Action == refusal.Tolerate:
		spec.Tolerations = append(spec.Tolerations, v1.Toleration{Key: step.Taint.Key, Value: step.Taint.Value, Effect: step.Taint.Effect})
	case step.Action == refusal.DropLabel && step.Labels[0].Key == "pool":
		spec.Affinity.NodeAffinity = nil
	case step.Action == refusal.DropLabel:
		delete(spec.NodeSelector, step.Labels[0].Key)
	case step.Action == refusal.AskForLess:
		spec.Containers[0].Resources.Requests[step.Resource] = quantity(step.Resource, step.Amount)
	case step.Action == refusal.RaisePriority:
		spec.Priority = new(scheduling.HighestUserDefinablePriority)
	case step.Action == refusal.Ungate:
		spec.SchedulingGates = nil
	case step.Field == refusal.FieldPodAffinity:
		spec.Affinity.PodAffinity = nil
	case step.Field == refusal.FieldPodAntiAffinity:
		spec.Affinity.PodAntiAffinity = nil
	case step.Field == refusal.FieldSpread:
		spec.TopologySpreadConstraints = nil
	default:
		return false
	}
	return true
}
