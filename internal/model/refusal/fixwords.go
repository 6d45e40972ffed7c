package refusal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/text"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// String gives "on node n1, free 1 cpu and add 6Gi of disk, and add room in zone c".
func (f Fix) String() string {
	var clauses []string
	// clauseOf has the clause that begins with each node.
	clauseOf := map[string]int{}
	for _, step := range f.Steps {
		onNode := step.onNode()
		i, begun := clauseOf[step.Node]
		switch {
		case onNode == "":
			clauses = append(clauses, step.alone())
		case begun:
			clauses[i] += " and " + onNode
		default:
			clauseOf[step.Node] = len(clauses)
			clauses = append(clauses, "on node "+step.Node+", "+onNode)
		}
	}
	if f.Partial {
		clauses = append(clauses, "Berth looks for a node again")
	}
	return strings.Join(clauses, ", and ")
}

// onNode words a step that follows "on node n1,". It is empty for any other.
func (s Step) onNode() string {
	if s.Node == "" {
		return ""
	}
	switch s.Action {
	case Relieve:
		return "end the condition behind the taint " + s.Taint.Key
	case RemoveTaint:
		return "remove the taint " + s.Taint.ToString()
	case AddLabel:
		if s.Driver != "" {
			return "have driver " + s.Driver + " register, which sets " + theLabels(s.Labels)
		}
		return "add " + theLabels(s.Labels)
	case Free:
		if s.Resource == v1.ResourcePods {
			return "remove " + text.Count(int(s.Amount), "pod")
		}
		return "free " + amountOf(s.Resource, s.Amount)
	case FreePort:
		return "free " + hostPort(s.Port)
	case Detach:
		return "detach " + text.Count(int(s.Amount), "volume") + " of driver " + s.Driver
	case AddDisk:
		return "add " + formatAmount(v1.ResourceStorage, s.Amount) + " of disk to class " + s.Class
	case AddLargerDisk:
		return "give class " + s.Class + " a disk that holds a volume of " + formatAmount(v1.ResourceStorage, s.Amount)
	case AddVolume:
		return s.addVolume()
	case StartDriver:
		return "get the driver of class " + s.Class + " running"
	case StartAgent:
		return "get berth-agent to measure class " + s.Class
	default:
		return ""
	}
}

// alone words any step that onNode does not.
func (s Step) alone() string {
	switch s.Action {
	case Uncordon:
		return "run kubectl uncordon " + s.Node
	case Repair:
		return "get node " + s.Node + " ready again"
	case Restore:
		return "bring node " + s.Node + " back"
	case Fence:
		return fmt.Sprintf("power off node %s, then fence it with kubectl taint node %s %s=nodeshutdown:NoExecute "+
			"(if it still runs, two pods may write the same data)", s.Node, s.Node, v1.TaintNodeOutOfService)
	case ForceDelete:
		return fmt.Sprintf("power off node %s, then run kubectl delete pod %s --force "+
			"(if it still runs, two pods may act as one member)", s.Node, s.Pod)
	case DeletePod:
		return "delete pod " + s.Pod
	case AddRoom:
		return s.addRoom()
	case AddDomain:
		return s.addDomain()
	case AddRoomForGroup:
		return "add room for " + text.Count(s.Count, "more member") + ", spread as the caps ask"
	case SetPolicy:
		return s.setPolicy()
	case LowerGang:
		return "to start with fewer, lower minMember in its PodGroup to " + strconv.Itoa(s.Count)
	}
	return cmp.Or(s.onPod(), s.onClaims())
}

func (s Step) onPod() string {
	switch s.Action {
	case Tolerate:
		return "tolerate the taint " + s.Taint.ToString()
	case DropLabel:
		return "drop " + labelList(s.Labels) + " from its node selector or affinity"
	case Relax:
		if s.Field == FieldSpread {
			return "set its " + FieldSpread + " to ScheduleAnyway"
		}
		return "make its required " + s.Field + " a preference"
	case RelaxOther:
		return "have the required " + FieldPodAntiAffinity + " of " + podOrForeign(s.Pod) + " made a preference"
	case AskForLess:
		return "ask for at most " + amountOf(s.Resource, s.Amount)
	case RaisePriority:
		return "give it a higher PriorityClass than what holds that room"
	case Ungate:
		return "have whoever set the gate remove it from spec.schedulingGates"
	default:
		return ""
	}
}

func (s Step) onClaims() string {
	claims := theClaims(s.Claims)
	switch s.Action {
	case Unselect:
		return "remove the annotation " + volume.AnnSelectedNode + " from " + claims
	case CreateClaim:
		return "create " + claims + " (a StatefulSet does that when its pod is deleted)"
	case SetClass:
		return "set storageClassName on " + claims
	case CreateClass:
		return "create the storage class " + s.Class
	case AddVolume:
		return s.addVolume()
	case Provision:
		return "mend what kubectl describe pvc " + strings.Join(s.Claims, " ") + " reports"
	case CopyVolume:
		return "copy the data of " + claims + " to a volume that node " + s.Node + " reaches"
	case Rebuild:
		return "only if that disk is lost for good and another member has the data, delete the pod and its own claims"
	default:
		return string(s.Action)
	}
}

func (s Step) addVolume() string {
	return "add a PersistentVolume of class " + s.Class + " for " + theClaims(s.Claims)
}

func (s Step) sizes() []string {
	var sizes []string
	for _, name := range slices.Sorted(maps.Keys(s.Sizes)) {
		sizes = append(sizes, amountOf(name, s.Sizes[name])+" free")
	}
	return sizes
}

func (s Step) addRoom() string {
	with := s.sizes()
	var domains []string
	if len(s.Labels) > 0 {
		with = append(with, theLabels(s.Labels))
	}
	for _, domain := range s.Domains {
		domains = append(domains, domain.Name)
	}

	words := "add a node"
	switch {
	case s.Count > 1:
		words = "add " + text.Count(s.Count, "node")
	case len(with) == 0 && len(domains) > 0:
		words = "add room"
	}
	if len(domains) > 0 {
		words += " in " + text.List(domains, "or")
	}
	if len(with) > 0 {
		return words + " with " + strings.Join(with, " and ")
	}
	if len(domains) == 0 {
		return words + " that it can use"
	}
	return words
}

func (s Step) addDomain() string {
	level := topology.LevelName(s.Field)
	labels := append([]Label{{Key: s.Field, Operator: v1.NodeSelectorOpExists}}, s.Labels...)
	with := strings.Join(append(s.sizes(), theLabels(labels)), " and ")
	switch {
	case s.Field == v1.LabelHostname:
		return s.addRoom()
	case s.Count > 1:
		return fmt.Sprintf("add a node in each of %d more %ss, with %s", s.Count, level, with)
	default:
		return fmt.Sprintf("add a node in another %s, with %s", level, with)
	}
}

// StartWithAny and Prefer are the changes of policy that Berth advises.
var (
	StartWithAny = Step{Action: SetPolicy, Field: "start", Value: string(berth.StartAny)}
	Prefer       = Step{Action: SetPolicy, Field: "enforcement", Value: string(berth.EnforcementPreferred)}
)

// FieldReturnTimeout is the field that [ReturnAtOnce] sets.
const FieldReturnTimeout = "returnTimeout"

// ReturnAtOnce ends the wait of [KeepsCaps]. policy is the one that governs the member, or "".
func ReturnAtOnce(policy string) Step {
	return Step{Action: SetPolicy, Field: FieldReturnTimeout, Value: "0s", Policy: policy}
}

func (s Step) setPolicy() string {
	setting := s.Field + ": " + s.Value
	policy := "PlacementPolicy " + s.Policy
	switch s.Policy {
	case "":
		policy = "a PlacementPolicy"
	case berth.ScaffoldPartName:
		// berth-operator would undo a change to its policy. One with a selector comes before that.
		policy = "a new PlacementPolicy that selects the group"
	}
	switch s.Field {
	case StartWithAny.Field:
		return "to start with fewer, set " + setting + " in " + policy
	case FieldReturnTimeout:
		return "to end the wait now, set " + setting + " in " + policy
	default:
		return "to accept a layout that survives less, apply a PlacementPolicy with " + setting
	}
}

// podOrForeign names a pod of the reader's namespace. The empty name stands for any other.
func podOrForeign(name string) string {
	if name == "" {
		return "a pod in another namespace"
	}
	return "pod " + name
}

func theClaims(names []string) string {
	if len(names) == 1 {
		return "claim " + names[0]
	}
	return "claims " + text.List(names, "and")
}

func theLabels(labels []Label) string {
	if len(labels) == 1 {
		return "the label " + labelList(labels)
	}
	return "the labels " + labelList(labels)
}

// labelList gives "disk=nvme and zone in (a or b)".
func labelList(labels []Label) string {
	words := make([]string, len(labels))
	for i, label := range labels {
		switch {
		case label.Operator == v1.NodeSelectorOpExists:
			words[i] = label.Key
		case label.Operator == v1.NodeSelectorOpDoesNotExist:
			words[i] = "!" + label.Key
		case label.Operator == v1.NodeSelectorOpIn && len(label.Values) == 1:
			words[i] = label.Key + "=" + label.Values[0]
		default:
			words[i] = fmt.Sprintf("%s %s (%s)", label.Key, strings.ToLower(string(label.Operator)), text.List(label.Values, "or"))
		}
	}
	return text.List(words, "and")
}

func hostPort(port v1.ContainerPort) string {
	return fmt.Sprintf("host port %d/%s", port.HostPort, cmp.Or(port.Protocol, v1.ProtocolTCP))
}

// amountOf gives "500m cpu".
func amountOf(name v1.ResourceName, amount int64) string {
	return formatAmount(name, amount) + " " + string(name)
}

// formatAmount rounds bytes up to whole MiB, so that freeing or adding as much as it says is enough.
func formatAmount(name v1.ResourceName, amount int64) string {
	switch {
	case name == v1.ResourceCPU:
		return resource.NewMilliQuantity(amount, resource.DecimalSI).String()
	case amount > mebibyte:
		rounded := (amount + mebibyte - 1) / mebibyte * mebibyte
		return resource.NewQuantity(rounded, resource.BinarySI).String()
	default:
		return strconv.FormatInt(amount, 10)
	}
}
