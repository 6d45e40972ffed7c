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
	// NameSuffixes are cut from the value of the first of GroupLabels, where that names a part of the database, as db-leader
	// and db-follower do.
	NameSuffixes []string `json:"nameSuffixes,omitempty"`
	// MemberLabels name the member, on pods and claims: the first that is present does. If there are any, a member has
	// one. If there are none, the member is the pod's name.
	MemberLabels []string `json:"memberLabels,omitempty"`
	// PrimarySelector matches the pod, or the claims, of a primary. Reports name it, and no move takes it away.
	PrimarySelector string `json:"primarySelector,omitempty"`
	// OneAtATime says that the operator makes no other pod of a database while one is Pending, not even to bring a member
	// back. Berth then places that pod beyond the caps rather than keep the member away.
	OneAtATime bool `json:"oneAtATime,omitempty"`
	// PodNamePattern is a regular expression whose one group captures the member from the name of a pod that works for it,
	// such as a Job's. It is for pods without MemberLabels. One whose name does not match is the member of that name.
	PodNamePattern string `json:"podNamePattern,omitempty"`
	// Groups are the groups of one database. A pod may be in several. List a quorum group before the data group.
	Groups []RecognisedGroup `json:"groups,omitempty"`
	// Levels replaces the default levels, for a database that spreads itself over the wider ones.
	Levels []berth.LabelKey `json:"levels,omitempty"`

	// Shape is as in a PlacementPolicy. Its shards, copies and needed are about the last of Groups. Shards and copies that
	// go by a label apply only to a database whose members have it.
	berth.Shape `json:",inline"`
	// ShardOf is a CEL expression that gives a member's shard, as a number or a name, in place of the label, count and
	// ordinals of shards. It may use `ordinal`, `size`, which is the number of members, the pod's `labels`, and `env`, which
	// has the values that the pod's containers give literally, or export in their scripts. An empty name, for every member,
	// means no shards.
	ShardOf string `json:"shardOf,omitempty"`
	// ShardPerMemberOf names one of Groups, in place of shards and shardOf. There are as many shards as that has members, and
	// any member's shard is its ordinal modulo that number.
	ShardPerMemberOf string `json:"shardPerMemberOf,omitempty"`

	// Claims finds the claims of a member that has no pod. A StatefulSet's claims are found without it.
	Claims *RecognisedClaims `json:"claims,omitempty"`
	// Size reads how many members the operator's resource declares, and how many of them it needs.
	Size *RecognisedSize `json:"size,omitempty"`
	// Moves says how a member is rebuilt. Without it, none is.
	Moves *RecognisedMoves `json:"moves,omitempty"`

	// Plan derives pods and claims from the operator's resource, for kubectl berth plan. The scheduler only validates it.
	Plan *RecognisedPlan `json:"plan,omitempty"`
}

// RecognisedGroup is one group of a database.
type RecognisedGroup struct {
	// Name is the word for its members, such as "controllers".
	Name string `json:"name"`
	// Selectors match its pods: any one is enough. With none, every member is in it.
	Selectors []string `json:"selectors,omitempty"`
	// Quorum says how many members it needs in order to serve.
	Quorum berth.Quorum `json:"quorum"`
	// Votes is for a quorum group whose operator does not let all that Selectors match vote.
	Votes *RecognisedVotes `json:"votes,omitempty"`
}

// RecognisedVotes limits the votes of a group. Members outside the cluster count towards the limits. The members that lose
// their votes, from the highest ordinal down, are not in the group, and stay in their other groups.
type RecognisedVotes struct {
	// Most is the greatest number of votes.
	Most int32 `json:"most,omitempty"`
	// Odd takes one vote from an even number.
	Odd bool `json:"odd,omitempty"`
	// TakenFrom matches the pods that can lose their votes. One that is in no other group never does.
	TakenFrom string `json:"takenFrom"`
}

// RecognisedClaims describes the claims that an operator creates itself. They carry the GroupLabels.
type RecognisedClaims struct {
	// Selector matches the members' claims.
	Selector string `json:"selector"`
	// MemberLabel has the name of the member's pod, on claims. It is for an operator without MemberLabels.
	MemberLabel string `json:"memberLabel,omitempty"`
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
	// An entry may add "stopped": true for a database that is shut down on purpose.
	// An entry may add "outside", the members that are no pods of this cluster, and "quorum", which replaces that of their groups.
	// It may be left out if there is Needed. The size is then that of the StatefulSets.
	Members string `json:"members,omitempty"`
	// Needed is a CEL expression like Members. Each count is how many members of the groups with those labels must be up for
	// the database to take writes, if that is more than their quorum. An entry may add "failover": how many must be up to
	// replace a primary that is lost.
	Needed string `json:"needed,omitempty"`
}
