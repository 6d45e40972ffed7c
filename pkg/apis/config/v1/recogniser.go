package v1

import berth "berth.dev/berth/pkg/apis/berth/v1alpha1"

// Recogniser tells Berth how one operator labels its databases. Selectors are written as for kubectl's --selector.
type Recogniser struct {
	// Name identifies the recogniser in events, and in order to replace it.
	Name string `json:"name"`
	// Disabled turns off the built-in recogniser of this name. No other field is needed with it.
	Disabled bool `json:"disabled,omitempty"`

	// Selector matches all the operator's pods. Those that are not members, such as poolers, are then not taken for the
	// members of a plain StatefulSet either.
	Selector string `json:"selector,omitempty"`
	// GroupLabels are the labels whose values, together, name one database. A member has them all.
	GroupLabels []string `json:"groupLabels,omitempty"`
	// MemberLabels name the member, on pods and claims: the first that is present does. If there are any, a member has
	// one. If there are none, the member is the pod's name.
	MemberLabels []string `json:"memberLabels,omitempty"`
	// BootstrapLabels mark a pod that fills a member's volumes, and serves no copy: any one of them does, with any value.
	// A Job's pod is taken for one without them.
	BootstrapLabels []string `json:"bootstrapLabels,omitempty"`
	// Groups are the groups of one database. A pod may be in several. List a quorum group before the data group.
	Groups []RecognisedGroup `json:"groups,omitempty"`
	// Levels replaces the default levels, for a database that spreads itself over the wider ones.
	Levels []berth.LabelKey `json:"levels,omitempty"`
	// ScaleDown says which members the operator removes when a database shrinks. By default it is the highest ordinals.
	ScaleDown *RecognisedScaleDown `json:"scaleDown,omitempty"`

	// Claims finds the claims of a member that has no pod. A StatefulSet's claims are found without it.
	Claims *RecognisedClaims `json:"claims,omitempty"`
	// Size reads how many members the operator's resource declares, and how many of them it needs.
	Size *RecognisedSize `json:"size,omitempty"`
}

// RecognisedGroup is one group of a database.
type RecognisedGroup struct {
	// Name is the word for its members, such as "controllers".
	Name string `json:"name"`
	// Selectors match its pods: any one is enough. With none, every member is in it.
	Selectors []string `json:"selectors,omitempty"`
	// Quorum says how many members it needs in order to serve.
	Quorum berth.Quorum `json:"quorum"`
}

// RecognisedScaleDown is the order in which an operator removes members. Berth spreads those that are left at each size.
type RecognisedScaleDown struct {
	// Removes is Highest, Lowest or Any. Members are ordered by their ordinals and then by their names.
	Removes Removal `json:"removes"`
	// OrdinalLabel has a member's ordinal, on pods and claims. Without it, that is the number at the end of its name.
	OrdinalLabel string `json:"ordinalLabel,omitempty"`
}

// Removal is which member goes first.
type Removal string

// The removals. With RemovesAny no layout can allow for a scale-down, and plan and the audit say so.
const (
	RemovesHighest Removal = "Highest"
	RemovesLowest  Removal = "Lowest"
	RemovesAny     Removal = "Any"
)

// RecognisedClaims describes the claims that an operator creates itself. They carry the GroupLabels.
type RecognisedClaims struct {
	// Selector matches the members' claims.
	Selector string `json:"selector"`
	// NamePattern is a regular expression whose one group captures the member from a claim's name. It is for claims
	// without MemberLabels.
	NamePattern string `json:"namePattern,omitempty"`
	// PoolLabel is a label, on pods and claims, whose value is shared by members that are in the same groups.
	PoolLabel string `json:"poolLabel,omitempty"`
	// UnfilledAnnotations mark a claim that holds no copy yet: any one of them does, with the given value.
	UnfilledAnnotations map[string]string `json:"unfilledAnnotations,omitempty"`
}

// RecognisedSize reads the members that an operator's resource declares.
type RecognisedSize struct {
	// Resource is the resource to list and watch, as "plural.version.group".
	Resource string `json:"resource"`
	// Kind is the kind of the resource's objects, such as "Cluster", by which kubectl berth finds them among others.
	// If it is left out, it is any kind of the resource's group whose regular plural is the resource.
	Kind string `json:"kind,omitempty"`
	// Members is a CEL expression over `object`. It gives a list of {"count": n, "labels": {...}}: that many members
	// will have those labels, which must include the GroupLabels and whatever the groups' Selectors ask for.
	// It may be left out if there is Needed. The size is then that of the StatefulSets.
	Members string `json:"members,omitempty"`
	// Needed is a CEL expression like Members. Each count is how many members of the groups with those labels must be up for
	// the database to take writes, if that is more than their quorum. An entry may add "failover": how many must be up to
	// replace a primary that is lost.
	Needed string `json:"needed,omitempty"`
}
