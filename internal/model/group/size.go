package group

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"berth.dev/berth/internal/model/survival"
)

// groupsOfPool tells the groups of a member of which only claims exist. It returns none for a pool that is gone.
func (r *resolver) groupsOfPool(pool string) survival.Groups {
	for _, d := range r.declared {
		if d.Pool == pool {
			return d.Groups
		}
	}
	for _, m := range r.db.Members {
		if m.pool == pool {
			return m.Groups
		}
	}
	if len(r.declared) > 0 {
		return 0
	}
	lastGroup := len(r.db.Recogniser.Groups) - 1 // That is the data group, if there are several.
	return 1 << lastGroup
}

// applySize brings the members to the declared size: by annotation, else by the operator's resource, else by the
// StatefulSets, whose members are there already, else by a PodGroup.
func (r *resolver) applySize() {
	annotated := r.annotatedSize()
	switch {
	case annotated > 0:
		r.resizeAll(annotated)
	case len(r.declared) > 0:
		r.applyDeclared()
	case !r.db.Declared:
		if gang := r.gangSize(); gang > 0 {
			r.resizeAll(gang)
		}
	}
	if len(r.db.Members) > MaxMembers {
		r.tooLarge("group "+r.db.Key.Name+" has", len(r.db.Members))
	}
}

// example returns a member with a pod, which is the subject if there is one, or nil.
func (r *resolver) example() *Member {
	if r.db.Subject != nil {
		return r.db.Subject
	}
	for _, m := range r.db.Members {
		if m.Pod != nil {
			return m
		}
	}
	return nil
}

// gangSize returns the size that a PodGroup gives, or 0.
func (r *resolver) gangSize() int {
	example := r.example()
	if example == nil || r.Gang == nil {
		return 0
	}
	return r.Gang(example.Pod)
}

// annotatedSize returns the size on the pod being placed, else the largest on any member, else 0.
func (r *resolver) annotatedSize() int {
	largest := 0
	for _, m := range r.db.Members {
		if m.Pod == nil {
			continue
		}
		size, _ := declaredSize(m.Pod) // A malformed one is reported on its own pod.
		if m == r.db.Subject && size > 0 {
			return size
		}
		largest = max(largest, size)
	}
	return largest
}

// sizing says how many members a part of a database has.
type sizing struct {
	size int
	// pool and groups are those of a member that has to be added.
	pool   string
	groups survival.Groups
	// byOperator is true for a size from the operator's resource. That covers only one pool or, where there are no pools,
	// one set of groups. It also shows that further claims are leftovers. Any other size is of the whole database.
	byOperator bool
}

func (s *sizing) covers(m *Member) bool {
	switch {
	case !s.byOperator:
		return true
	case s.pool != "":
		// While a pool's roles change, its pods still have the old ones, and are its members all the same.
		return m.pool == s.pool
	default:
		return m.pool == "" && m.Groups == s.groups
	}
}

// dropOrder lists the kinds of member without a pod that may be dropped to reach the size, first to last.
func (s *sizing) dropOrder() []func(*Member) bool {
	leftover := func(m *Member) bool { return s.byOperator && m.set == nil }
	return []func(*Member) bool{
		func(m *Member) bool { return m.Lost && (s.byOperator || m.set == nil) },
		func(m *Member) bool { return m.Presumed },
		func(m *Member) bool { return len(m.Claims) == 0 },
		// Claims that were never filled go before those that hold a copy.
		func(m *Member) bool { return leftover(m) && m.Bootstrapping },
		leftover,
	}
}

// resizeAll applies a size that a pod has given for the whole database.
func (r *resolver) resizeAll(size int) {
	example := r.example()
	r.resize(sizing{size: size, pool: example.pool, groups: example.Groups})
}

// applyDeclared applies the sizes from the operator's resources. Those for one part are added up.
func (r *resolver) applyDeclared() {
	parts := map[string]sizing{}
	for _, d := range r.declared {
		name := cmp.Or(d.Pool, fmt.Sprint("/", d.Groups))
		count := min(d.Count, MaxMembers+1) // An absurd count must not overflow the sum.
		parts[name] = sizing{size: parts[name].size + count, pool: d.Pool, groups: d.Groups, byOperator: true}
	}
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		r.resize(parts[name])
	}
}

// resize brings the members that a sizing covers to its size, as far as it can: a member with a pod is never dropped.
func (r *resolver) resize(s sizing) {
	r.db.Declared = true
	present := 0
	staying := 0
	for _, m := range r.db.Members {
		if !s.covers(m) {
			continue
		}
		present++
		if !m.Leaving {
			staying++
		}
	}
	missing := s.size - present
	if total := len(r.db.Members) + missing; total > MaxMembers {
		r.tooLarge("group "+r.db.Key.Name+" declares at least", total)
		return
	}
	for i := range missing {
		name := fmt.Sprintf("%s%s/%d/%d", unnamedPrefix, s.pool, s.groups, i)
		// The last name is the first to fall away, so it stands for the next member to come.
		ordinal := s.size - 1 - i
		m := &Member{Name: name, Groups: s.groups, pool: s.pool, labels: r.db.Recogniser.PoolLabels(s.pool), ordinal: ordinal}
		r.db.Members = append(r.db.Members, m)
	}
	surplus := r.drop(s, staying-s.size)
	for _, m := range r.db.Members {
		if !s.covers(m) {
			continue
		}
		m.Presumed = false
		if m.Lost && surplus > 0 {
			m.replaced = true
			surplus--
		}
	}
}

// drop removes up to so many members without a pod, and returns how many it could not. Within each kind it goes from the
// last member back.
func (r *resolver) drop(s sizing, surplus int) int {
	for _, droppable := range s.dropOrder() {
		for i := len(r.db.Members) - 1; i >= 0 && surplus > 0; i-- {
			m := r.db.Members[i]
			if m.Pod == nil && s.covers(m) && droppable(m) {
				r.db.Members = slices.Delete(r.db.Members, i, i+1)
				surplus--
			}
		}
	}
	return surplus
}
