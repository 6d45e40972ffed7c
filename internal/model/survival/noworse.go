package survival

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/topology"
)

// Caps are fixed from where the other members are, and a policy can turn them into preferences. So they alone do not keep a
// member that has a good place from leaving it for a worse one.

// NoWorse returns a test of whether a member that leaves a leaf for a domain has each of its groups survive no less. That is so
// if, at every level, the worst loss of one domain either costs no more copies than before, or no more than the group can spare.
//
// For a domain that is no leaf, the test is about a new leaf in it. Members that have no place yet are left out.
func (r *Rule) NoWorse(subject int, from *topology.Domain) func(to *topology.Domain) bool {
	var exposures []*exposure
	for group := range (r.members[subject].Groups &^ r.uncapped).All() {
		// A Sharded group may lose data with any two members, as in a drain.
		size := r.Size(group)
		spare := size - NeededDuringEvictions(r.quorums[group], size, size-r.spare(group, size))
		for level := range r.tree.Levels {
			e := r.exposureOf(group, level, subject)
			e.limit = max(e.lossWith(from), spare)
			exposures = append(exposures, e)
		}
	}
	return func(to *topology.Domain) bool {
		for _, e := range exposures {
			if to.Level >= e.level && e.lossWith(to) > e.limit {
				return false
			}
		}
		return true
	}
}

// exposure is what the loss of one domain of a level can cost a group, leaving aside one member.
type exposure struct {
	level int
	// own is the copy that the member is a part of.
	own int
	// unknown are the copies with a member in an unknown domain, which may be any other. known has the rest, by domain.
	unknown sets.Set[int]
	known   map[*topology.Domain]sets.Set[int]
	// fullest is the most copies in a known domain, and fullestOfOthers the same without the member's own.
	fullest, fullestOfOthers int
	// limit is the most copies that a loss may cost.
	limit int
}

func (r *Rule) exposureOf(group, level, subject int) *exposure {
	copyOf := func(member int) int {
		if r.copied.Has(group) {
			return r.members[member].Copy
		}
		return member
	}
	e := &exposure{level: level, own: copyOf(subject), unknown: sets.New[int](), known: map[*topology.Domain]sets.Set[int]{}}
	for i := range r.members {
		anchor := r.members[i].anchor()
		if i == subject || !r.members[i].Groups.Has(group) || anchor == nil || anchor.Level < level {
			continue
		}
		switch d := anchor.At(level); {
		case d.Unknown:
			e.unknown.Insert(copyOf(i))
		case e.known[d] == nil:
			e.known[d] = sets.New(copyOf(i))
		default:
			e.known[d].Insert(copyOf(i))
		}
	}
	for d, copies := range e.known {
		copies = copies.Difference(e.unknown)
		e.known[d] = copies
		e.fullest = max(e.fullest, copies.Len())
		e.fullestOfOthers = max(e.fullestOfOthers, copies.Clone().Delete(e.own).Len())
	}
	return e
}

// lossWith returns the most copies that one loss can cost, with the member in a domain.
func (e *exposure) lossWith(in *topology.Domain) int {
	d := in.At(e.level)
	switch {
	case e.unknown.Has(e.own) || e.known[d].Has(e.own):
		return e.unknown.Len() + e.fullest
	case d.Unknown:
		return e.unknown.Len() + 1 + e.fullestOfOthers
	default:
		return e.unknown.Len() + max(e.fullest, e.known[d].Len()+1)
	}
}

// Within returns a ranking that has only some of the nodes. The caps stay those of all, so they are no looser for it.
func (k *Ranking) Within(nodes *topology.NodeSet) *Ranking {
	confined := *k
	confined.nodes = k.nodes.Intersect(nodes)
	confined.whole = k.Whole()
	return &confined
}

// Whole returns the ranking that Within was called on, or else the ranking itself.
func (k *Ranking) Whole() *Ranking {
	if k.whole != nil {
		return k.whole
	}
	return k
}
