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
	return 1 << (len(r.db.Recogniser.Groups) - 1)
}

// applySize brings the members to the declared size: by annotation, else by the operator's resource, else by the
// StatefulSets, whose members are there already, else by a PodGroup.
func (r *resolver) applySize() {
	i := slices.IndexFunc(r.db.Members, func(m *Member) bool { return m.Pod != nil })
	model := r.db.Subject
	if model == nil && i >= 0 {
		model = r.db.Members[i]
	}
	resizeAll := func(size int) {
		r.resize(func(*Member) bool { return true }, size, Member{Groups: model.Groups, pool: model.pool}, false)
	}
	switch size := r.annotatedSize(); {
	case size > 0:
		resizeAll(size)
	case len(r.declared) > 0:
		r.applyDeclared()
	case !r.db.Declared && model != nil && r.Gang != nil && r.Gang(model.Pod) > 0:
		resizeAll(r.Gang(model.Pod))
	}
	if len(r.db.Members) > MaxMembers {
		r.tooLarge("group "+r.db.Key.Name+" has", len(r.db.Members))
	}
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

func (r *resolver) applyDeclared() {
	counts := map[string]int{}
	kinds := map[string]Member{}
	for _, d := range r.declared {
		kind := cmp.Or(d.Pool, fmt.Sprint("/", d.Groups))
		counts[kind] += min(d.Count, MaxMembers+1)
		kinds[kind] = Member{Groups: d.Groups, pool: d.Pool}
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		like := kinds[kind]
		// While a pool's roles change, its pods still have the old ones, and are its members all the same.
		r.resize(func(m *Member) bool { return m.pool == like.pool && (m.pool != "" || m.Groups == like.Groups) },
			counts[kind], like, true)
	}
}

// resize brings the members that match to a number. It adds unnamed ones like the given one, or drops some that have
// no pod, from the highest ordinal down. That includes lost ones and, with leftovers, any of which only claims remain:
// first those whose claims were never filled.
func (r *resolver) resize(matches func(*Member) bool, size int, like Member, leftovers bool) {
	r.db.Declared = true
	surplus := -size
	for _, m := range r.db.Members {
		if matches(m) {
			surplus++
		}
	}
	if total := len(r.db.Members) - surplus; total > MaxMembers {
		r.tooLarge("group "+r.db.Key.Name+" declares at least", total)
		return
	}
	for i := range -surplus {
		unnamed := like
		unnamed.Name = fmt.Sprintf("%s%s/%d/%d", unnamedPrefix, like.pool, like.Groups, i)
		r.db.Members = append(r.db.Members, &unnamed)
	}
	for _, spare := range []func(*Member) bool{
		func(m *Member) bool { return m.Lost && (leftovers || m.set == nil) },
		func(m *Member) bool { return len(m.Claims) == 0 },
		func(m *Member) bool { return m.set == nil && leftovers && m.Bootstrapping },
		func(m *Member) bool { return m.set == nil && leftovers },
	} {
		for i := len(r.db.Members) - 1; i >= 0 && surplus > 0; i-- {
			if m := r.db.Members[i]; m.Pod == nil && matches(m) && spare(m) {
				r.db.Members = slices.Delete(r.db.Members, i, i+1)
				surplus--
			}
		}
	}
}
