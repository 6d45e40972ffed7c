package survival

import (
	"encoding/binary"
	"slices"

	"berth.dev/berth/internal/model/topology"
)

// Most domains of a large cluster are alike, and the rule need look at only one of each kind. A shape is a number for
// such a kind. Two leaves have the same shape if the same members can go to them. Two wider domains have the same shape
// if their children do, shape for shape. (This is the usual test of whether two trees are isomorphic.)
//
// For example, zones a and b have 100 nodes each and zone c has 40, and every member can go anywhere. All nodes have
// shape 1. Zones a and b are "100 of shape 1" and share a shape, and zone c has another.

// noShape is the shape of a domain to which no member can go.
const noShape int32 = 0

// survey has the shapes of a tree before any member is placed. It costs a pass over the tree, and serves every group with
// the same eligible nodes. It is immutable.
type survey struct {
	// shapes are by the domain's ID. They go from 1 to lastShape.
	shapes    []int32
	lastShape int32
	// children tallies the shapes of each domain's children.
	children map[*topology.Domain][]tally
	scope
}

type tally struct {
	shape int32
	count int
}

// surveyKey identifies a survey in a tree's memo. One for more kinds of member than this is not kept.
type surveyKey [4]*topology.Reach

// surveyOf returns the survey for members with the given reaches.
func surveyOf(tree *topology.Tree, reaches []*topology.Reach) *survey {
	var key surveyKey
	if len(reaches) > len(key) {
		return newSurvey(tree, reaches)
	}
	copy(key[:], reaches)
	return tree.Memo(key, func() any { return newSurvey(tree, reaches) }).(*survey)
}

func newSurvey(tree *topology.Tree, reaches []*topology.Reach) *survey {
	s := &survey{
		shapes:   make([]int32, len(tree.Domains)),
		children: map[*topology.Domain][]tally{},
		scope:    scope{known: make([][]*topology.Domain, len(tree.Levels))},
	}
	var shapes numbering
	var traits []int32
	// Backward, children come before their parents.
	for _, d := range slices.Backward(tree.Domains) {
		if d.IsLeaf() {
			traits = appendReaches(traits[:0], d, reaches)
		} else {
			traits = s.appendChildShapes(traits[:0], d)
		}
		if len(traits) == 0 {
			continue
		}
		if !d.IsLeaf() {
			s.children[d] = tallied(traits)
		}
		s.shapes[d.ID] = shapes.of(append(traits, labelling(d)))
		s.add(d)
	}
	s.lastShape = int32(len(shapes.numbers))
	return s
}

// appendReaches lists the reaches that have a leaf. Their numbers are negative, so that none is taken for a shape.
func appendReaches(traits []int32, leaf *topology.Domain, reaches []*topology.Reach) []int32 {
	for i, reach := range reaches {
		if reach.Has(leaf) {
			traits = append(traits, -int32(i)-1)
		}
	}
	return traits
}

// appendChildShapes lists, in ascending order, the shapes of the children to which a member can go.
func (s *survey) appendChildShapes(traits []int32, d *topology.Domain) []int32 {
	for _, child := range d.Children {
		if shape := s.shapes[child.ID]; shape != noShape {
			traits = append(traits, shape)
		}
	}
	slices.Sort(traits)
	return traits
}

// width returns how many children of a domain a member can go to.
func (s *survey) width(d *topology.Domain) int {
	width := 0
	for _, kind := range s.children[d] {
		width += kind.count
	}
	return width
}

func tallied(sorted []int32) []tally {
	var tallies []tally
	for i, shape := range sorted {
		if i == 0 || sorted[i-1] != shape {
			tallies = append(tallies, tally{shape: shape})
		}
		tallies[len(tallies)-1].count++
	}
	return tallies
}

// labelling tells apart what the rule treats differently: unknown domains, and those without a label.
func labelling(d *topology.Domain) int32 {
	const unknown, unlabelled = 1, 2
	var kind int32
	if d.Unknown {
		kind |= unknown
	}
	if d.Value == "" {
		kind |= unlabelled
	}
	return kind
}

// numbering gives equal lists equal numbers, from 1. The zero value is ready for use.
type numbering struct {
	numbers map[string]int32
	// key is a buffer, so that a list that has been seen allocates nothing.
	key []byte
}

func (n *numbering) of(list []int32) int32 {
	n.key = n.key[:0]
	for _, item := range list {
		n.key = binary.AppendVarint(n.key, int64(item))
	}
	if number, ok := n.numbers[string(n.key)]; ok {
		return number
	}
	if n.numbers == nil {
		n.numbers = map[string]int32{}
	}
	number := int32(len(n.numbers)) + 1
	n.numbers[string(n.key)] = number
	return number
}
