package group

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// A database's shape says how it keeps its copies: see [berth.Shape]. Policies select pods, but a database has one shape. So
// the first of its StatefulSets, pods and claims for which the policies give any decides, and its recogniser gives the rest.

// specimen is an object of the database by whose labels policies are chosen.
type specimen struct {
	labels map[string]string
	groups survival.Groups
}

// chooseShape sets the database's Shape, and the group that it is about.
func (r *resolver) chooseShape(sets []*appsv1.StatefulSet, pods []*v1.Pod) {
	db := r.db
	db.shaped = db.listedGroups() - 1
	if db.Recogniser != nil {
		db.Shape = db.Recogniser.Shape
	}
	if r.Policies == nil {
		return
	}
	policies := r.Policies(db.Key.Namespace)
	if !slices.ContainsFunc(policies, (*policy.Policy).HasShape) {
		return
	}
	for _, s := range r.specimens(sets, pods) {
		shape := policy.Resolve(policies, berth.Placement{}, policy.Operator{}, s.labels).Shape
		if reflect.ValueOf(shape).IsZero() {
			continue
		}
		db.Shape = policy.FillShape(shape, db.Shape)
		r.splitByPolicy = shape.Shards != nil || shape.Copies != nil
		if r.splitByPolicy || shape.Needed > 0 {
			db.shaped = db.lastListed(cmp.Or(s.groups, 1<<db.shaped))
		}
		return
	}
}

// specimens lists the database's StatefulSets, pods and labelled claims, each kind by name.
func (r *resolver) specimens(sets []*appsv1.StatefulSet, pods []*v1.Pod) []specimen {
	byName := map[string]specimen{}
	for _, set := range sets {
		id, _ := r.IdentifySet(set, 0)
		byName["1/"+set.Name] = specimen{labels: set.Spec.Template.Labels, groups: id.Groups}
	}
	for _, pod := range pods {
		id, _ := r.Identify(pod)
		byName["2/"+pod.Name] = specimen{labels: pod.Labels, groups: id.Groups}
	}
	for _, claim := range lookup[*v1.PersistentVolumeClaim](r.Claims, byDatabase, r.db.Key.String()) {
		id, _ := r.identifyClaim(claim)
		byName["3/"+claim.Name] = specimen{labels: claim.Labels, groups: id.Groups}
	}
	var specimens []specimen
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		specimens = append(specimens, byName[name])
	}
	return specimens
}

// listedGroups returns the number of groups that a database has before it is split into shards.
func (d *Database) listedGroups() int {
	if d.Recogniser == nil {
		return 1
	}
	return len(d.Recogniser.Groups)
}

// listed leaves out of a set the groups that a split into shards has added.
func (d *Database) listed(groups survival.Groups) survival.Groups {
	return groups & (1<<d.listedGroups() - 1)
}

// lastListed returns the last of the listed groups in a set, which must have one.
func (d *Database) lastListed(groups survival.Groups) int {
	return slices.Max(slices.Collect(d.listed(groups).All()))
}

// split gives the members of the shaped group their shards or their copies, if the database has any.
func (r *resolver) split() {
	outside := func(m *Member) bool { return !m.Groups.Has(r.db.shaped) }
	switch shape := r.db.Shape; {
	case r.db.Err != nil:
	case shape.Copies != nil:
		r.joinCopies(slices.DeleteFunc(slices.Clone(r.db.Members), outside))
	case shape.Shards != nil || r.db.Recogniser.ComputesShards():
		r.splitIntoShards(slices.DeleteFunc(slices.Clone(r.db.Members), outside))
	}
}

// nameParts sets the part, which is the shard or the copy, of each member for which one is known, and reports whether the
// database can be split by them. name gives a member's part, and lacking words its absence.
//
// A recogniser's parts may be those of only some databases, as when a chart has zones as an option, and its copies may be
// those of only some members, as while that option is being turned on. Any other pod without a part is a misfit, since it
// would be placed as if it had no copies. A member without a pod may yet get a label that its template lacks.
func (r *resolver) nameParts(members []*Member, name func(*Member) string, lacking func(*Member) refusal.InvalidInput) bool {
	var without *Member
	anyHas := false
	for _, m := range members {
		m.part = name(m)
		if m.part == "" && m.Pod == nil {
			m.part = r.notedPart(m)
		}
		anyHas = anyHas || m.part != ""
		if m.part == "" && m.Pod != nil && !m.Leaving {
			without = cmp.Or(without, m)
		}
	}
	needsAll := r.splitByPolicy || (anyHas && r.db.Shape.Copies == nil)
	if without != nil && needsAll && r.db.Misfit == nil {
		r.db.Misfit = new(lacking(without))
	}
	return anyHas && r.db.Misfit == nil
}

// label returns the value of a label on the member's pod or template, or else on one of its claims.
func (m *Member) label(key string) string {
	value := m.labels[key]
	for _, claim := range m.Claims {
		value = cmp.Or(value, claim.Labels[key])
	}
	return value
}

// notedPart returns the part that the notes on an absent member's claims give, or "".
func (r *resolver) notedPart(m *Member) string {
	for _, claim := range m.Claims {
		note, found := r.NoteOn(claim)
		if found && note.Part != "" {
			return note.Part
		}
	}
	return ""
}

// Need returns what a group needs beyond its quorum, by its operator's resource and by the database's shape.
func (d *Database) Need(group int) recognise.Need {
	switch {
	case d.isShard(group):
		group = d.shaped
	case group >= d.listedGroups() || d.Uncapped().Has(group):
		return recognise.Need{}
	}
	need := d.Needs[group]
	if group == d.shaped {
		need.Write = max(need.Write, int(d.Shape.Needed))
	}
	return need
}

// IsLast reports whether a group is a member's, and a policy's quorum for that member is about it. See [Database.Quorums].
func (d *Database) IsLast(m *Member, group int) bool {
	return m.Groups.Has(group) && d.listed(m.Groups)>>d.Whole(group) == 1
}
