package v1alpha1

// MaxShards is the most shards that Berth tells apart in one database.
const MaxShards = 50

// Shape says how a database keeps its copies, where it is not so that each member is one. A policy and a recogniser declare
// it alike, and the policy's fields come first.
// +kubebuilder:validation:XValidation:rule="!has(self.shards) || !has(self.copies)",message="cannot be set together with shards",fieldPath=".copies"
type Shape struct {
	// shards splits the members into shards, which hold different data. Each shard becomes a group of its own, whose quorum
	// is AnyCopy unless one is given.
	// +optional
	Shards *Shards `json:"shards,omitempty"`

	// copies says that several members are one copy together, as are the ingesters of one zone of Mimir. The quorum and the
	// caps then count copies. A copy stays together, and copies keep apart.
	// +optional
	Copies *Copies `json:"copies,omitempty"`

	// needed is how many copies must be up for the database to take writes, if that is more than its quorum. It is 2 for a
	// primary that waits for one synchronous standby. With shards, it holds for each.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2000
	Needed int32 `json:"needed,omitempty"`

	// bootstrapLabels mark a pod that fills a member's volumes, and serves no copy: any one of them does, with any value.
	// A Job's pod is taken for one without them.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=317
	// +kubebuilder:validation:items:XValidation:rule="!format.qualifiedName().validate(self).hasValue()",message="must be the key of a pod label"
	BootstrapLabels []string `json:"bootstrapLabels,omitempty"`

	// scaleDown says which members go when the database shrinks. By default it is the highest ordinals.
	// +optional
	ScaleDown *ScaleDown `json:"scaleDown,omitempty"`
}

// Shards says which members hold the same data, by one of label, count and ordinals.
// +kubebuilder:validation:XValidation:rule="[has(self.label), has(self.count), has(self.ordinals)].exists_one(set, set)",message="must have exactly one of label, count and ordinals"
type Shards struct {
	// label is a pod label whose value names a member's shard.
	// +optional
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule="!format.qualifiedName().validate(self).hasValue()",message="must be the key of a pod label"
	Label string `json:"label,omitempty"`

	// count is the number of shards, if a member's shard is its ordinal modulo that number.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=50
	Count int32 `json:"count,omitempty"`

	// ordinals lists the ordinals of each shard, as in [[0, 4], [1, 5], [2, 3]].
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=50
	// +kubebuilder:validation:items:MinItems=1
	// +kubebuilder:validation:items:MaxItems=9
	// +kubebuilder:validation:XValidation:rule="self.all(a, a.all(n, n >= 0 && self.exists_one(b, n in b)))",message="must have each ordinal in one shard, and none below 0"
	Ordinals [][]int32 `json:"ordinals,omitempty"`

	// primaries makes a further group of each shard's first member, with this quorum. It is Majority for Redis Cluster, whose
	// masters vote on a failover.
	// +optional
	Primaries Quorum `json:"primaries,omitempty"`
}

// Copies says which members are one copy together.
type Copies struct {
	// label is a pod label whose value names a member's copy.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule="!format.qualifiedName().validate(self).hasValue()",message="must be the key of a pod label"
	Label string `json:"label"`

	// count is how many copies there will be at least. With it, the first copy leaves room for those that do not exist yet.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=50
	Count int32 `json:"count,omitempty"`
}

// ScaleDown is the order in which members are removed. Berth spreads those that are left at each size.
type ScaleDown struct {
	// removes says which member goes first. Members are ordered by their ordinals and then by their names.
	Removes Removal `json:"removes"`

	// ordinalLabel has a member's ordinal, on pods and claims. Without it, that is the number at the end of its name.
	// +optional
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule="!format.qualifiedName().validate(self).hasValue()",message="must be the key of a pod label"
	OrdinalLabel string `json:"ordinalLabel,omitempty"`
}

// Removal is which member goes first.
// +kubebuilder:validation:Enum=Highest;Lowest;Any
type Removal string

// The removals. With RemovesAny no layout can allow for a scale-down, and plan and the audit say so.
const (
	RemovesHighest Removal = "Highest"
	RemovesLowest  Removal = "Lowest"
	RemovesAny     Removal = "Any"
)
