package group

import (
	"slices"

	"berth.dev/berth/internal/model/survival"
)

// Counted returns the members that are certain to count when the subject is placed. It leaves out those that are lost,
// leaving or only presumed, so that a replacement can take the domain of one. A pod that is being placed always counts.
func (d *Database) Counted() []*Member {
	return slices.DeleteFunc(slices.Clone(d.Members), d.leftOut)
}

func (d *Database) leftOut(m *Member) bool {
	return (m.Lost || m.Leaving || m.Presumed) && m != d.Subject
}

// Awaited reports whether a member is left out of Counted, and may yet come back to its data: it is presumed, or is lost
// only because its Node object is gone. Nobody has given it up, and no declared size shows that it has been replaced.
func (d *Database) Awaited(m *Member) bool {
	return d.leftOut(m) && m.HasData() && !m.Leaving && !m.replaced && !m.givenUp()
}

// Vacancies gives, for each of the members that count and by group, how many right before it do not count and will come
// back under their ordinals, as those of a StatefulSet do. counted must be in the order of Members.
func (d *Database) Vacancies(counted []*Member) []map[int]int {
	vacancies := make([]map[int]int, len(counted))
	var run [survival.MaxGroups]int
	next := 0
	for _, m := range d.Members {
		counts := next < len(counted) && counted[next] == m
		for g := range m.Groups.All() {
			switch {
			case counts && run[g] > 0:
				if vacancies[next] == nil {
					vacancies[next] = map[int]int{}
				}
				vacancies[next][g] = run[g]
				run[g] = 0
			case !counts && m.set != nil:
				run[g]++
			}
		}
		if counts {
			next++
		}
	}
	return vacancies
}
