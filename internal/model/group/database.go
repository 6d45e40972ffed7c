package group

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// unnamedPrefix starts the name of a member that is only declared. No label value or object name can.
const unnamedPrefix = "#"

// Database is one group, or several that overlap, with every member that it has or declares.
type Database struct {
	Key Key
	// Recogniser is nil unless a known operator runs it.
	Recogniser *recognise.Recogniser
	// Members are in the order of their ordinals, or whichever puts last those that a scale-down removes.
	Members []*Member
	// Subject is the member of the pod that is being placed, if any.
	Subject *Member
	// Retained are no members, but the ordinals that a scale-down has removed and whose claims remain. They come back if
	// their StatefulSet grows. They are only listed for a subject that is not pinned.
	Retained []*Member
	// Declared is false if nothing says how many members there will be.
	Declared bool
	// Outside is true if its operator's resource lists members that are no pods of this cluster.
	Outside bool
	// Needs are, by group, what its operator's resource says that it needs. Its quorum may ask for more.
	Needs [recognise.MaxGroups]recognise.Need
	// Shape is what its policies and its recogniser say of how it keeps its copies. See shape.go.
	Shape berth.Shape
	// Copied has the group in which several members make one copy, if there is one.
	Copied survival.Groups
	// Misfit is set if a member has no place in its Shape, and TooManyShards if it has more than Berth tells apart. Either way
	// it is not split, and counts as a Sharded group.
	Misfit        *refusal.InvalidInput
	TooManyShards bool
	// Stopped is true if it is shut down on purpose, as by hibernation or a scale to zero.
	Stopped bool
	// Err is set if the database is too large. Members is then incomplete.
	Err error

	// quorums are, by group, those that its operator's resource gives in place of its recogniser's.
	quorums [recognise.MaxGroups]berth.Quorum
	// withoutVote counts, by group, the members whose votes have been taken.
	withoutVote [recognise.MaxGroups]int
	// shaped is the group that the shards, copies and needed of Shape are about.
	shaped int
	// shards are the names of the shards that it is split into.
	shards []string
}

// Member is an identity that holds a copy of the data, with or without a pod.
type Member struct {
	Name   string
	Groups survival.Groups
	// Pod is nil while the member is absent, or does not exist yet.
	Pod *v1.Pod
	// Claims are those that exist and hold its data. Shared are the others that it mounts, which pin nobody.
	Claims, Shared []*v1.PersistentVolumeClaim
	Pin            Pin
	// Node is where its pod is. A scheduler also sets it for a pod that it has assumed.
	Node string
	// Lost is true if its data is gone or going, or its node is gone. Its replacement may take its domain.
	Lost bool
	// Leaving is true if its StatefulSet no longer wants its pod. It holds no domain, and is a copy for as long as it runs.
	Leaving bool
	// Presumed is true if only the notes on its claims say that it is a member. See noted.go.
	Presumed bool
	// Bootstrapping is true while it holds a place and is no copy: its pod only fills its volumes, or its operator says that
	// they have never been filled.
	Bootstrapping bool
	// Copy numbers, from 1, the copy that it is a part of, in a group that is [Database.Copied].
	Copy int

	// labels are those of its pod, else of its template, else of a claim.
	labels map[string]string
	// part names its shard or its copy, if the database has any.
	part string
	// ordinal is the number at the end of its name, or noOrdinal.
	ordinal int
	// pool is the part of the database, as its operator sizes it, that the member is in. Most operators have none.
	pool string
	// reach is empty unless its shared volumes are confined to some nodes.
	reach *topology.NodeSet
	// set is the StatefulSet that wants the member, and podName the name that it gives the pod.
	set     *appsv1.StatefulSet
	podName string
	// orphanOf is the deleted StatefulSet that has left its pod behind, if any.
	orphanOf SetNote
	// used is true if a pod has used one of its volumes.
	used bool
	// replaced is true if it is lost, and the declared size is reached without it.
	replaced bool
}

// Unnamed reports whether a member's name only stands for one that a declared size promises.
func Unnamed(member string) bool { return strings.HasPrefix(member, unnamedPrefix) }

// Member returns the member with the given name, or nil.
func (d *Database) Member(name string) *Member {
	if i := slices.IndexFunc(d.Members, func(m *Member) bool { return m.Name == name }); i >= 0 {
		return d.Members[i]
	}
	return nil
}

// Size returns the number of members of a group.
func (d *Database) Size(group int) int { return SizeAmong(d.Members, group) }

// SizeAmong returns how many of some members are in a group.
func SizeAmong(members []*Member, group int) int {
	size := 0
	for _, m := range members {
		if m.Groups.Has(group) {
			size++
		}
	}
	return size
}

// Quorums returns the quorum of each group. An override, from a policy, is for the last group of the given member: its
// data group, if it is a voter too.
func (d *Database) Quorums(override berth.Quorum, of *Member) []berth.Quorum {
	quorums := []berth.Quorum{berth.QuorumMajority}
	if d.Recogniser != nil {
		quorums = quorums[:0]
		for i, g := range d.Recogniser.Groups {
			quorums = append(quorums, cmp.Or(d.quorums[i], g.Quorum))
		}
	}
	if override == "" {
		return d.withShards(quorums, false)
	}
	overridden := d.lastListed(of.Groups)
	quorums[overridden] = override
	return d.withShards(quorums, overridden == d.shaped)
}

// Operator returns what the database's recogniser contributes to its policy.
func (d *Database) Operator() policy.Operator {
	if d.Recogniser == nil {
		return policy.Operator{}
	}
	return policy.Operator{Known: true, Levels: d.Recogniser.Levels}
}

// GroupName names one of the groups for people. It is the database's name unless there are members of another group.
func (d *Database) GroupName(group int) string {
	if d.isShard(group) {
		return d.Key.Name + " (shard " + d.shards[group-d.listedGroups()] + ")"
	}
	if kind := d.kindOf(group); kind != "" {
		return d.Key.Name + " (" + kind + ")"
	}
	return d.Key.Name
}

// Noun returns the word for what a group's size counts, such as "members" or "controllers".
func (d *Database) Noun(group int) string {
	switch {
	case d.Copied.Has(group):
		return d.Counting(group)
	case d.isShard(group):
		return "members of shard " + d.shards[group-d.listedGroups()]
	default:
		return cmp.Or(d.kindOf(group), "members")
	}
}

// kindOf returns the word that tells the members of a group, which is no shard, from the others. It is "" if there are no others.
func (d *Database) kindOf(group int) string {
	if group >= d.listedGroups() {
		return "primaries"
	}
	var all survival.Groups
	for _, m := range d.Members {
		all |= d.listed(m.Groups)
	}
	if all == 1<<group {
		return ""
	}
	return d.Recogniser.Groups[group].Name
}

// StatefulSet returns the set that wants the member, or nil.
func (m *Member) StatefulSet() *appsv1.StatefulSet { return m.set }

// Ordinal returns the number at the end of the member's name. It is negative if there is none.
func (m *Member) Ordinal() int { return m.ordinal }

// PodName returns the name of the member's pod, as far as it is known.
func (m *Member) PodName() string {
	if m.Pod != nil {
		return m.Pod.Name
	}
	return cmp.Or(m.podName, m.Name)
}

// Title names the member for people.
func (m *Member) Title() string {
	if Unnamed(m.Name) {
		return "a member still to come"
	}
	return m.Name
}
