package refusal

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// Fix is a change that gets a pod its node. It takes all its steps, since several obstacles can stand together.
type Fix struct {
	Steps []Step
	// Partial is true if its cause kept Berth from looking at the nodes, so that another obstacle may show after it. The
	// wording says so.
	Partial bool
}

// Action is a kind of [Step]. The comment of each names the fields that it reads.
type Action string

// The actions on the step's Node.
const (
	Uncordon Action = "Uncordon"
	// Repair gets the node ready, and Restore brings back one that no longer exists.
	Repair  Action = "Repair"
	Restore Action = "Restore"
	// Relieve ends the condition for which Kubernetes has set Taint. Such a taint comes back if it is only removed.
	Relieve     Action = "Relieve"
	RemoveTaint Action = "RemoveTaint"
	// AddLabel makes the node meet Labels. Driver, if set, is the one that should have.
	AddLabel Action = "AddLabel"
	// Free frees Amount of Resource, FreePort frees Port, and Detach frees Amount volumes of Driver.
	Free     Action = "Free"
	FreePort Action = "FreePort"
	Detach   Action = "Detach"
	// AddDisk adds Amount bytes to the pool of Class, and AddLargerDisk lets it make one volume of that size.
	AddDisk       Action = "AddDisk"
	AddLargerDisk Action = "AddLargerDisk"
	// AddVolume adds a PersistentVolume of Class for each of Claims.
	AddVolume Action = "AddVolume"
	// StartDriver has the driver of Class register there, and publish its capacity.
	StartDriver Action = "StartDriver"
	// StartAgent has berth-agent measure Class there.
	StartAgent Action = "StartAgent"
	// Fence declares a dead node out of service, which removes Pod from it.
	Fence Action = "Fence"
)

// The actions that add nodes. Each node is one that the pod can use, and has room for it.
const (
	// AddRoom adds Count nodes, which meet Labels and have Sizes free, in any of Domains or, without those, anywhere.
	AddRoom Action = "AddRoom"
	// AddDomain adds a node, which meets Labels and has Sizes free, in each of Count new domains of the level Field.
	AddDomain Action = "AddDomain"
	// AddRoomForGroup adds room for Count more members, wherever the caps allow them.
	AddRoomForGroup Action = "AddRoomForGroup"
)

// The actions on the pod, and on the template of its siblings.
const (
	// Tolerate adds a toleration of Taint, and DropLabel takes Labels out of the node selector and the node affinity.
	Tolerate  Action = "Tolerate"
	DropLabel Action = "DropLabel"
	// Relax makes a preference of the rule in Field.
	Relax Action = "Relax"
	// AskForLess lowers the request of Resource to Amount.
	AskForLess    Action = "AskForLess"
	RaisePriority Action = "RaisePriority"
	Ungate        Action = "Ungate"
)

// The actions on Pod, which is of the same namespace.
const (
	DeletePod   Action = "DeletePod"
	ForceDelete Action = "ForceDelete"
	// RelaxOther makes a preference of the anti-affinity of Pod. If Pod is empty, it is of those of other namespaces.
	RelaxOther Action = "RelaxOther"
)

// The actions on what governs the group.
const (
	// SetPolicy sets Field to Value in a PlacementPolicy: in Policy, if that is set, since another would not govern.
	SetPolicy Action = "SetPolicy"
	// LowerGang lowers minMember to Count.
	LowerGang Action = "LowerGang"
)

// The actions on Claims.
const (
	// Unselect removes the annotation that names their node.
	Unselect    Action = "Unselect"
	CreateClaim Action = "CreateClaim"
	// SetClass gives them a class, CreateClass creates Class, and Provision has its driver make their volumes.
	SetClass    Action = "SetClass"
	CreateClass Action = "CreateClass"
	Provision   Action = "Provision"
	// CopyVolume puts their data on volumes that Node reaches.
	CopyVolume Action = "CopyVolume"
	// Rebuild deletes the pod and all the claims that are its own. It is the one action that loses data.
	Rebuild Action = "Rebuild"
)

// The rules of a pod that [Relax] applies to.
const (
	FieldPodAffinity     = "podAffinity"
	FieldPodAntiAffinity = "podAntiAffinity"
	FieldSpread          = "topologySpreadConstraints"
)

// Step is one thing to do. Its Action says which other fields are set.
type Step struct {
	Action Action

	Node    string
	Domains []Domain
	Count   int

	Labels []Label
	Taint  v1.Taint
	Port   v1.ContainerPort

	// Amount is in thousandths for CPU, and otherwise whole.
	Resource v1.ResourceName
	Amount   int64
	Sizes    map[v1.ResourceName]int64

	Claims []string
	Class  string
	Driver string

	Pod    string
	Field  string
	Value  string
	Policy string
}

// Label is what a selector asks of one label of a node.
type Label = v1.NodeSelectorRequirement

// Domain is a failure domain: its name, such as "zone c", and the labels that put a node in it.
type Domain struct {
	Name   string
	Labels map[string]string
}

// Has reports whether any step has one of the actions.
func (f Fix) Has(actions ...Action) bool {
	return slices.ContainsFunc(f.Steps, func(step Step) bool { return slices.Contains(actions, step.Action) })
}

// Forced returns the fix with the pods on dead nodes deleted by force, instead of the nodes fenced.
func (f Fix) Forced() Fix {
	f.Steps = slices.Clone(f.Steps)
	for i := range f.Steps {
		if f.Steps[i].Action == Fence {
			f.Steps[i].Action = ForceDelete
		}
	}
	return f
}
