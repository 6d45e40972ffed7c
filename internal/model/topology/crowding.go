package topology

// Crowding has, by domain ID, a number that orders the leaves by how much their domains hold, widest level first. Each level
// has a bit field, so a node with 2 in its zone and 1 on itself has 2<<width | 1.
type Crowding []uint64

// Crowding returns the crowding of the tree by some things. each must call add with the domains that have any, and how many.
func (t *Tree) Crowding(each func(add func(d *Domain, count int))) Crowding {
	counts := make(Crowding, len(t.Domains))
	each(func(d *Domain, count int) {
		for ; !d.IsRoot(); d = d.Parent {
			counts[d.ID] += uint64(count)
		}
	})

	// A parent comes before its children, so its fields are complete when they are shifted.
	width := 64 / max(len(t.Levels), 2)
	for _, d := range t.Domains[1:] {
		own := min(counts[d.ID], 1<<width-1)
		counts[d.ID] = counts[d.Parent.ID]<<width | own
	}
	return counts
}
