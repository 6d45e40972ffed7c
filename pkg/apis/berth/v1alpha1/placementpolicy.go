package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Quorum says how many members a group needs in order to serve.
// +kubebuilder:validation:Enum=Majority;AnyCopy;Sharded
type Quorum string

const (
	// QuorumMajority is for groups that need more than half of their members.
	QuorumMajority Quorum = "Majority"
	// QuorumAnyCopy is for a primary with standbys, of which one is enough.
	QuorumAnyCopy Quorum = "AnyCopy"
	// QuorumSharded is for databases that decide themselves which members hold which copies.
	QuorumSharded Quorum = "Sharded"
)

// Enforcement says whether a member waits for a safe place.
// +kubebuilder:validation:Enum=Required;Preferred
type Enforcement string

const (
	// EnforcementRequired makes a member wait rather than break a cap.
	EnforcementRequired Enforcement = "Required"
	// EnforcementPreferred turns every cap into a preference.
	EnforcementPreferred Enforcement = "Preferred"
)

// Start says how many members must fit before a new group gets its first volume.
// +kubebuilder:validation:Enum=Quorum;All;Any
type Start string

const (
	// StartQuorum needs room for the members that the group needs in order to serve.
	StartQuorum Start = "Quorum"
	// StartAll needs room for every member.
	StartAll Start = "All"
	// StartAny places whichever member fits.
	StartAny Start = "Any"
)

// LabelKey is the key of a node label.
// +kubebuilder:validation:MaxLength=317
// +kubebuilder:validation:XValidation:rule="!format.qualifiedName().validate(self).hasValue()",message="must be the key of a node label, such as topology.kubernetes.io/zone"
type LabelKey string

// SurviveNone is the value of survive that asks for no level, whatever the default policy says.
const SurviveNone LabelKey = "None"

// Placement is what a group must survive.
// +kubebuilder:validation:XValidation:rule="!has(self.survive) || self.survive == 'None' || !has(self.levels) || self.survive in self.levels",message="must be one of spec.levels, or None",fieldPath=".survive"
type Placement struct {
	// quorum says how many members the group needs in order to serve. Majority needs more than half, as etcd does.
	// AnyCopy needs one, as a primary with standbys does. Sharded leaves it to the database, and gets the most even
	// spread. The default is what Berth knows of the group's operator, and else Majority.
	// +optional
	Quorum Quorum `json:"quorum,omitempty"`

	// levels are up to 8 node labels, widest first. Each value of such a label is a failure domain: a set of nodes that can
	// fail together. The default is topology.kubernetes.io/region, topology.kubernetes.io/zone, topology.kubernetes.io/rack
	// and kubernetes.io/hostname. A level that defaultPolicy says to survive is added to them, unless survive is set.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a == b))",message="must name each label once"
	// +kubebuilder:validation:XValidation:rule="!('kubernetes.io/hostname' in self) || self[size(self) - 1] == 'kubernetes.io/hostname'",message="must go from widest to narrowest, so kubernetes.io/hostname comes last"
	Levels []LabelKey `json:"levels,omitempty"`

	// survive is one of the levels. The group must survive the loss of any one of its domains, so the cap on the members in
	// one domain is never relaxed, at this level or a narrower one. A member then waits for a domain that has no nodes yet.
	// Nodes without this label are refused. Without survive, Berth does the best that the cluster allows. None
	// asks for that in spite of defaultPolicy.
	// +optional
	Survive LabelKey `json:"survive,omitempty"`

	// enforcement is Required (the default) or Preferred. Preferred turns every cap into a preference, which is the
	// override for an outage. Preferred in any policy that matches a pod overrides all others, survive included.
	// +optional
	Enforcement Enforcement `json:"enforcement,omitempty"`

	// start says how many members must fit before a new group is started: Quorum, All or Any. The default is Quorum for
	// a group with node-local volumes, and else Any.
	// +optional
	Start Start `json:"start,omitempty"`

	// returnTimeout is for a member whose volume several nodes reach, such as a zonal disk. For this long it waits for a
	// node that keeps the caps. Then it shares a node with another member, unless survive forbids that. The default is 2m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && duration(self) >= duration('0s') && duration(self) <= duration('168h')",message="must be a duration from 0s to 168h, such as 2m"
	ReturnTimeout *metav1.Duration `json:"returnTimeout,omitempty"`

	// disruptionBudget makes berth-controller keep a PodDisruptionBudget for each group, with minAvailable at the quorum
	// of its declared size. It makes none where another budget covers the pods, or where one would block every drain. The
	// condition DisruptionBudgets then says why. false turns off a budget that defaultPolicy asks for.
	// +optional
	DisruptionBudget *bool `json:"disruptionBudget,omitempty"`
}

// PlacementPolicySpec selects member pods and says what their groups must survive.
// +kubebuilder:validation:XValidation:rule="!has(self.survive) || has(self.levels) || self.survive in ['None', 'topology.kubernetes.io/region', 'topology.kubernetes.io/zone', 'topology.kubernetes.io/rack', 'kubernetes.io/hostname']",message="must be topology.kubernetes.io/region, topology.kubernetes.io/zone, topology.kubernetes.io/rack, kubernetes.io/hostname or None, unless spec.levels lists it",fieldPath=".survive"
// +kubebuilder:validation:XValidation:rule="self.?moves.allow.orValue('Never') == 'Never' || size(self.?selector.matchLabels.orValue({})) > 0 || size(self.?selector.matchExpressions.orValue([])) > 0",message="needs a spec.selector, since a policy for a whole namespace cannot know that each database there refills an empty member",fieldPath=".moves.allow"
type PlacementPolicySpec struct {
	// selector picks member pods by their labels. An empty one selects the whole namespace. Where several policies
	// match, each field comes from the first that sets it: one with a selector before one without, and then the oldest.
	// +optional
	Selector *Selector `json:"selector,omitempty"`

	Placement `json:",inline"`
	Shape     `json:",inline"`

	// moves allows berth-controller to rebuild members, which deletes their claims. It is taken whole from the first matching
	// policy that has it.
	// +optional
	Moves *Moves `json:"moves,omitempty"`
}

// PlacementPolicy says what the databases in its namespace must survive. A group is the replicas that hold copies of the
// same data, and each of them is a member. A policy governs the members that are still to be placed. It moves none unless
// spec.moves allows that.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=berth
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Quorum",type=string,JSONPath=`.spec.quorum`
// +kubebuilder:printcolumn:name="Survive",type=string,JSONPath=`.spec.survive`
// +kubebuilder:printcolumn:name="Enforcement",type=string,JSONPath=`.spec.enforcement`
// +kubebuilder:printcolumn:name="Start",type=string,JSONPath=`.spec.start`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Active")].reason`
// +kubebuilder:printcolumn:name="Groups",type=integer,JSONPath=`.status.groups`
// +kubebuilder:printcolumn:name="Safe",type=integer,JSONPath=`.status.safe`
// +kubebuilder:printcolumn:name="Limited",type=integer,JSONPath=`.status.limited`
// +kubebuilder:printcolumn:name="Unknown",type=integer,JSONPath=`.status.unknown`
// +kubebuilder:printcolumn:name="AtRisk",type=integer,JSONPath=`.status.atRisk`
// +kubebuilder:printcolumn:name="Health",type=string,JSONPath=`.status.conditions[?(@.type=="Healthy")].reason`
// +kubebuilder:printcolumn:name="Budgets",type=string,JSONPath=`.status.conditions[?(@.type=="DisruptionBudgets")].reason`,priority=1
// +kubebuilder:printcolumn:name="Selector",type=string,JSONPath=`.spec.selector`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PlacementPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec selects member pods and says what their groups must survive. Every field is optional. One that is left out
	// comes from another matching policy, else from defaultPolicy in the scheduler's configuration, and else has the
	// default that its description gives.
	// +optional
	Spec PlacementPolicySpec `json:"spec,omitempty"`

	// status says how the groups that the policy governs stand. It is absent unless berth-controller runs.
	// +optional
	Status *PlacementPolicyStatus `json:"status,omitempty"`
}

// PlacementPolicyList is a list of PlacementPolicy objects.
// +kubebuilder:object:root=true
type PlacementPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PlacementPolicy `json:"items"`
}
