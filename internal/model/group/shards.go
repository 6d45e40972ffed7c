package group

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// A group that is split into shards stays, as the whole: it starts as one, is spread as evenly as its shards allow, and
// spares one member at a time. But only the shards have caps and verdicts. They follow the listed groups, and the group of
// their primaries, if there is one, comes last. So where caps contradict each other, a shard keeps its copies apart.

// splitIntoShards adds a group for each shard of the given members.
func (r *resolver) splitIntoShards(members []*Member) {
	db := r.db
	staying := len(slices.DeleteFunc(slices.Clone(members), func(m *Member) bool { return m.Leaving }))
	shardOf := func(m *Member) string { return r.shardOf(m, staying) }
	canSplit := r.nameParts(members, shardOf, r.lacksShard)
	if !canSplit {
		return
	}

	slices.SortFunc(members, compareOrdinals)
	var names []string
	for _, m := range members {
		if m.part != "" && len(names) <= berth.MaxShards && !slices.Contains(names, m.part) {
			names = append(names, m.part)
		}
	}
	if len(names) > berth.MaxShards {
		db.TooManyShards = true
		return
	}

	// A shard must stay the same group while its members arrive. Shorter names come first, so that numbers are in order.
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	db.shards = names
	var seen survival.Groups
	for _, m := range members {
		if m.part == "" {
			continue
		}
		shard := db.listedGroups() + slices.Index(names, m.part)
		m.Groups |= 1 << shard
		if db.hasPrimaries() && !seen.Has(shard) {
			m.Groups |= 1 << (db.listedGroups() + len(names))
		}
		seen |= 1 << shard
	}
}

// shardOf returns the shard of one of so many members, or "".
func (r *resolver) shardOf(m *Member, size int) string {
	shards := cmp.Or(r.db.Shape.Shards, &berth.Shards{})
	switch {
	case shards.Label != "":
		return m.label(shards.Label)
	case Unnamed(m.Name):
		return ""
	case shards.Count == 0 && len(shards.Ordinals) == 0:
		return r.computedShard(m, size)
	case m.ordinal == noOrdinal:
		return ""
	case shards.Count > 0:
		return strconv.Itoa(m.ordinal % int(shards.Count))
	}
	shard := slices.IndexFunc(shards.Ordinals, func(ordinals []int32) bool {
		return slices.ContainsFunc(ordinals, func(ordinal int32) bool { return int(ordinal) == m.ordinal })
	})
	if shard < 0 {
		return ""
	}
	return strconv.Itoa(shard)
}

// computedShard asks the recogniser's expression. The template comes before the pod, so that all the members of a set agree
// while it rolls.
func (r *resolver) computedShard(m *Member, size int) string {
	var spec *v1.PodSpec
	switch {
	case m.Leaving:
		return ""
	case m.set != nil:
		spec = &m.set.Spec.Template.Spec
	case m.Pod != nil:
		spec = &m.Pod.Spec
	default:
		return ""
	}
	shard, err := r.db.Recogniser.Shard(m.ordinal, size, m.labels, spec)
	if err != nil && r.db.Misfit == nil {
		r.db.Misfit = &refusal.InvalidInput{
			Problem: fmt.Sprintf("the shard of %s cannot be worked out: %.200s", m.Name, err.Error()),
			Remedy:  "give spec.shards in a PlacementPolicy",
		}
	}
	return shard
}

func (r *resolver) lacksShard(m *Member) refusal.InvalidInput {
	if shards := r.db.Shape.Shards; shards != nil && shards.Label != "" {
		return lacksLabel(m, shards.Label, "shard")
	}
	return refusal.InvalidInput{
		Problem: fmt.Sprintf("member %s is in none of the shards of group %s, which go by ordinal", m.Name, r.db.Key.Name),
		Remedy:  "give spec.shards in a PlacementPolicy, with every member's ordinal or with a label",
	}
}

func lacksLabel(m *Member, label, part string) refusal.InvalidInput {
	return refusal.InvalidInput{
		Problem: fmt.Sprintf("member %s lacks the label %s, which names its %s", m.Name, label, part),
		Remedy:  "label it, or name another label in a PlacementPolicy",
	}
}

func (d *Database) hasPrimaries() bool {
	return len(d.shards) > 0 && d.Shape.Shards != nil && d.Shape.Shards.Primaries != ""
}

func (d *Database) isShard(group int) bool {
	return group >= d.listedGroups() && group < d.listedGroups()+len(d.shards)
}

// Uncapped returns the group that has been split into shards, if any has.
func (d *Database) Uncapped() survival.Groups {
	if len(d.shards) == 0 {
		return 0
	}
	return 1 << d.shaped
}

// Whole returns the group that a shard, or the group of the primaries, is a part of. For any other it returns the group itself.
func (d *Database) Whole(group int) int {
	if group >= d.listedGroups() {
		return d.shaped
	}
	return group
}

// withShards turns the quorums of the listed groups into those of all. given is true if a policy gives that of the shaped one.
func (d *Database) withShards(quorums []berth.Quorum, given bool) []berth.Quorum {
	if len(d.shards) == 0 && !d.TooManyShards && d.Misfit == nil {
		return quorums
	}
	ofShard := quorums[d.shaped]
	isGuess := d.Recogniser == nil && !given
	if isGuess || ofShard == berth.QuorumSharded {
		ofShard = berth.QuorumAnyCopy
	}
	quorums[d.shaped] = berth.QuorumSharded
	quorums = append(quorums, slices.Repeat([]berth.Quorum{ofShard}, len(d.shards))...)
	if d.hasPrimaries() {
		quorums = append(quorums, d.Shape.Shards.Primaries)
	}
	return quorums
}
