package problem

import "slices"

// A member with data whose volumes several nodes reach, as with a zonal disk, is first held to the caps like a new member,
// and then freed of them. Returning gives both readings.

// Returning returns a copy in which the caps bind the subject, which has data, or in which only survive does.
func (p *Problem) Returning(keepsCaps bool) *Problem {
	changed := *p
	changed.Survival.Members = slices.Clone(p.Survival.Members)
	changed.Survival.Members[p.Subject].Pinned = !keepsCaps
	return &changed
}
