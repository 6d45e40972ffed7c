package planner

import (
	"cmp"
	"maps"
	"slices"

	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/scheduler/planner/search"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// requireSubject makes later searches place the subject first, and never leave it out.
func (w *world) requireSubject() {
	subject := w.planner.problem.Subject
	others := slices.DeleteFunc(w.members, func(index int) bool { return index == subject })
	w.members = slices.Insert(others, 0, subject)
	w.subjectRequired = true
}

// search looks for a plan in which at least need members count, and leaves the best that it finds in best.
func (w *world) search(need int) search.Result {
	w.best = nil
	// With preemption the limits do not nest: what may be evicted on one node depends on what is evicted on the others.
	limitsNest := !w.evict
	if w.evict && w.allAlike() {
		// They do nest if nobody has had a victim, as where it is disk that is lacking.
		greedy := search.Greedy(w, w.describe())
		evicts := func(place placement) bool { return place.Evicts != nil }
		if !slices.ContainsFunc(w.best, evicts) {
			return greedy
		}
	}
	result := search.Search(w, w.describe(), limitsNest)
	if result.Counted >= need || !result.Exhausted || result.Bound < need {
		return result
	}
	return w.searchBySize(need, result)
}

// searchBySize follows a search that has reached its limit, and so has only ever moved the last few members. It makes two
// greedy passes: the largest members first, which suits a plan for all, and the smallest first, which suits a quorum.
func (w *world) searchBySize(need int, exhausted search.Result) search.Result {
	members := w.members
	best := w.best
	defer func() { w.members = members }()

	w.members = w.largestFirst()
	for range 2 {
		result := search.Greedy(w, w.describe())
		if result.Counted >= need {
			return result
		}
		slices.Reverse(w.members)
	}
	w.best = best
	return exhausted
}

// largestFirst returns the members by how few nodes they may take, and then by their CPU, memory and disk.
func (w *world) largestFirst() []int {
	problem := w.planner.problem
	keys := make(map[int][]int64, len(w.members))
	for _, index := range w.members {
		size := promises.SizeOf(problem.Models[index].Pod)
		var disk int64
		for _, claim := range problem.Models[index].Claims {
			disk = storage.Plus(disk, storage.Size(claim))
		}
		keys[index] = []int64{int64(problem.Survival.Members[index].Nodes.Len()), -size.MilliCPU, -size.Memory, -disk}
	}
	return slices.SortedFunc(maps.Keys(keys), func(a, b int) int { return cmp.Or(slices.Compare(keys[a], keys[b]), cmp.Compare(a, b)) })
}

// othersCouldStart reports whether there is a plan without the subject, after a search has found none with it.
func (w *world) othersCouldStart(need int) bool {
	if w.allAlike() {
		return false
	}
	w.subjectRequired = false
	return w.search(need).Counted >= need
}

func (w *world) allAlike() bool {
	return !slices.ContainsFunc(w.members, func(index int) bool { return w.shapes[index] != w.shapes[w.members[0]] })
}

// describe returns the members as the search knows them.
func (w *world) describe() []search.Member {
	p := w.planner
	members := make([]search.Member, len(w.members))
	for position, index := range w.members {
		members[position] = search.Member{
			Shape:    w.shapes[index],
			Counts:   p.start.counts(p.problem.Members[index]),
			Required: w.subjectRequired && index == p.problem.Subject,
		}
	}
	return members
}
