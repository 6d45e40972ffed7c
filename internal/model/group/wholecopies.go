package group

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// joinCopies numbers the copies that the given members make together. For each copy that is promised and has no member yet
// it adds one, so that the others leave it a place.
func (r *resolver) joinCopies(members []*Member) {
	db := r.db
	label := db.Shape.Copies.Label
	copyOf := func(m *Member) string { return m.label(label) }
	canJoin := r.nameParts(members, copyOf, func(m *Member) refusal.InvalidInput { return lacksLabel(m, label, "copy") })
	if !canJoin {
		return
	}
	db.Copied = 1 << db.shaped

	// A member of which nothing says more is taken for a copy of its own.
	numbers := map[string]int{}
	var sizes []int
	var unnamed []*Member
	for _, m := range members {
		if Unnamed(m.Name) {
			unnamed = append(unnamed, m)
			continue
		}
		if m.part == "" || numbers[m.part] == 0 {
			sizes = append(sizes, 0)
			numbers[m.part] = len(sizes)
		}
		m.Copy = numbers[m.part]
		sizes[m.Copy-1]++
	}

	toCome := max(int(db.Shape.Copies.Count)-len(sizes), 0)
	sizes = append(sizes, make([]int, toCome)...)
	for i := len(unnamed); i < toCome; i++ {
		m := &Member{Name: fmt.Sprint(unnamedPrefix, "copy/", i), Groups: members[0].Groups, pool: members[0].pool}
		db.Members = append(db.Members, m)
		unnamed = append(unnamed, m)
	}
	for _, m := range unnamed {
		smallest := slices.Index(sizes, slices.Min(sizes))
		m.Copy = smallest + 1
		sizes[smallest]++
	}
}

// CopiesAmong returns how many copies of a group some members make. That is the number of members, unless several make one.
func (d *Database) CopiesAmong(members []*Member, group int) int {
	alone := 0
	joined := sets.New[int]()
	for _, m := range members {
		switch {
		case !m.Groups.Has(group):
		case d.Copied.Has(group):
			joined.Insert(m.Copy)
		default:
			alone++
		}
	}
	return alone + joined.Len()
}

// NeededDuringEvictions returns how many members of a group must stay up while others are evicted, given how many copies it
// needs in order to serve.
//
// Where several members make one copy, any two may be of different copies. So the group spares one at a time, as a Sharded one.
func (d *Database) NeededDuringEvictions(group int, quorum berth.Quorum, needed int) int {
	size := d.Size(group)
	if !d.Copied.Has(group) {
		return survival.NeededDuringEvictions(quorum, size, needed)
	}
	if needed >= d.CopiesAmong(d.Members, group) {
		return size
	}
	return size - 1
}

// Counting returns what a group's size counts: "members" or "copies".
func (d *Database) Counting(group int) string {
	if d.Copied.Has(group) {
		return "copies"
	}
	return "members"
}
