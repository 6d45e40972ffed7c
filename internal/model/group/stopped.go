package group

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"berth.dev/berth/internal/model/recognise"
)

// isStopped works out Database.Stopped. Most operators stop a database by scaling its StatefulSets to zero, while their
// resource goes on giving the full size.
func (r *resolver) isStopped(sets []*appsv1.StatefulSet) bool {
	if slices.ContainsFunc(r.declared, func(d recognise.Declared) bool { return d.Stopped }) {
		return slices.ContainsFunc(r.db.Members, func(m *Member) bool { return !live(m.Pod) })
	}
	wantsPods := func(set *appsv1.StatefulSet) bool { return OrdinalsOf(set).Count > 0 }
	stays := func(m *Member) bool { return live(m.Pod) && !m.Leaving }
	return len(sets) > 0 && !slices.ContainsFunc(sets, wantsPods) && !slices.ContainsFunc(r.db.Members, stays)
}
