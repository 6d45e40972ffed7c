package survival

import (
	"encoding/binary"
	"slices"

	"berth.dev/berth/internal/model/topology"
)

// survey describes the part of a tree that some members can reach, before any is placed. It costs a pass over the
// tree, and serves every group with the same eligible nodes.
type survey struct {
	// shapes numbers the domains, by ID, so that two with the same number have interchangeable subtrees. It is 0 where no
	// member can go.
	shapes []int32
	count  int32
	// children tallies the shapes of each domain's children.
	children map[*topology.Domain][]tally
	// known lists for each level the domains that are not unknown, and unknown says whether there are others.
	known   [][]*topology.Domain
	unknown [topology.MaxLevels]bool
}

type tally struct {
	shape int32
	count int
}

// surveyKey identifies a survey in a tree's memo. One for more kinds of member than this is not kept.
type surveyKey [4]*topology.Reach

func surveyOf(tree *topology.Tree, reaches []*topology.Reach) *survey {
	var key surveyKey
	if copy(key[:], reaches) < len(reaches) {
		return newSurvey(tree, reaches)
	}
	return tree.Memo(key, func() any { return newSurvey(tree, reaches) }).(*survey)
}

func newSurvey(tree *topology.Tree, reaches []*topology.Reach) *survey {
	s := &survey{
		shapes: make([]int32, len(tree.Domains)), children: map[*topology.Domain][]tally{},
		known: make([][]*topology.Domain, len(tree.Levels)),
	}
	numbers := numbering{}
	var parts []int32
	for _, d := range slices.Backward(tree.Domains) {
		parts = parts[:0]
		for i, reach := range reaches {
			if len(d.Children) == 0 && reach.Has(d) {
				parts = append(parts, -int32(i)-1)
			}
		}
		for _, child := range d.Children {
			if s.shapes[child.ID] != 0 {
				parts = append(parts, s.shapes[child.ID])
			}
		}
		if len(parts) == 0 {
			continue
		}
		if len(d.Children) > 0 {
			slices.Sort(parts)
			s.children[d] = tallied(parts)
		}
		s.shapes[d.ID] = numbers.of(append(parts, labelling(d)))
		s.note(d)
	}
	s.count = int32(len(numbers.numbers))
	return s
}

func (s *survey) note(d *topology.Domain) {
	switch {
	case d.Level < 0:
	case d.Unknown:
		s.unknown[d.Level] = true
	default:
		s.known[d.Level] = append(s.known[d.Level], d)
	}
}

func tallied(sorted []int32) []tally {
	var tallies []tally
	for _, shape := range sorted {
		if len(tallies) == 0 || tallies[len(tallies)-1].shape != shape {
			tallies = append(tallies, tally{shape: shape})
		}
		tallies[len(tallies)-1].count++
	}
	return tallies
}

// labelling tells apart what the rule treats differently: unknown domains, and those without a label.
func labelling(d *topology.Domain) int32 {
	var kind int32
	if d.Unknown {
		kind |= 1
	}
	if d.Value == "" {
		kind |= 2
	}
	return kind
}

// numbering gives equal lists equal numbers, from 1.
type numbering struct {
	numbers map[string]int32
	key     []byte
}

func (n *numbering) of(parts []int32) int32 {
	n.key = n.key[:0]
	for _, part := range parts {
		n.key = binary.AppendVarint(n.key, int64(part))
	}
	number, ok := n.numbers[string(n.key)]
	if !ok {
		if n.numbers == nil {
			n.numbers = map[string]int32{}
		}
		number = int32(len(n.numbers)) + 1
		n.numbers[string(n.key)] = number
	}
	return number
}
