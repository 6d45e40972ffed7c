package moveplan

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/verdict"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// layout is where a group's members will be once its advice is followed. It tells which other members and domains would do as well
// as the advised ones. A place is the labels of a node, or of a domain.
type layout struct {
	judge *verdict.Judge
	group *verdict.Group
	// moved has the place of each member that is to move. The others stay where they are.
	moved map[*group.Member]map[string]string
}

func newLayout(judge *verdict.Judge, g *verdict.Group) *layout {
	l := &layout{judge: judge, group: g, moved: map[*group.Member]map[string]string{}}
	for i := range g.Moves {
		l.moved[g.MemberOf(&g.Moves[i])] = g.Moves[i].To.Labels
	}
	return l
}

// record notes that some advice is followed with a member and a place, which may not be the advised ones.
func (l *layout) record(advice *verdict.Move, member *group.Member, to map[string]string) {
	delete(l.moved, l.group.MemberOf(advice))
	l.moved[member] = to
}

// levelsOf returns the label keys of the advised domain, widest first.
func (l *layout) levelsOf(advice *verdict.Move) []string {
	levels := slices.Clone(l.group.Effective.Levels)
	if !slices.Contains(levels, v1.LabelHostname) {
		levels = append(levels, v1.LabelHostname)
	}
	return slices.DeleteFunc(levels, func(key string) bool { return advice.To.Labels[key] == "" })
}

// domainOf returns a node's domain at the level of some advice. It is nil if the node is gone, or lacks one of the labels.
func (l *layout) domainOf(name string, advice *verdict.Move) map[string]string {
	node := l.judge.Cluster.Node(name)
	if node == nil {
		return nil
	}
	domain := map[string]string{}
	for key := range advice.To.Labels {
		if node.Labels[key] == "" {
			return nil
		}
		domain[key] = node.Labels[key]
	}
	return domain
}

// movers returns the advised member and then, in an order, those that stay in its domain and could leave it in its stead.
func (l *layout) movers(advice *verdict.Move, order func(a, b *group.Member) int) []*group.Member {
	db := l.group.Database
	advised := l.group.MemberOf(advice)
	home := l.domainOf(move.PlaceOf(advised), advice)
	// Nobody can be replaced for a lost member, and the parts of one copy do not stand for each other.
	if home == nil || advice.Action == verdict.ActionReplace || db.Copied.Has(l.group.Index) {
		return []*group.Member{advised}
	}

	var others []*group.Member
	for _, m := range db.Members {
		stays := l.moved[m] == nil && !m.Lost
		if stays && m.Groups.Has(l.group.Index) && maps.Equal(home, l.domainOf(move.PlaceOf(m), advice)) {
			others = append(others, m)
		}
	}
	slices.SortStableFunc(others, order)
	return append([]*group.Member{advised}, others...)
}

// asGood selects the nodes outside the advised domain that would do as well, or returns nil if there are none. At no level may
// their domain have more of the other members than the advised one.
func (l *layout) asGood(advice *verdict.Move) *berth.Selector {
	if l.group.Database.Copied.Has(l.group.Index) {
		return nil // The part of a copy belongs with its other parts.
	}
	advised := l.group.MemberOf(advice)
	home := l.domainOf(move.PlaceOf(advised), advice)
	levels := l.levelsOf(advice)
	others := l.placesWithout(advised, advice)
	isAsGood := func(domain map[string]string) bool {
		for depth := range levels {
			keys := levels[:depth+1]
			if countIn(others, domain, keys) > countIn(others, advice.To.Labels, keys) {
				return false
			}
		}
		return true
	}

	var hosts []berth.LabelValue
	for i := range l.judge.Fleet.Len() {
		node := l.judge.Fleet.Node(i)
		domain := l.domainOf(node.Name, advice)
		isHome := maps.Equal(domain, home) && advice.Action != verdict.ActionReplace
		isOther := domain != nil && !isHome && !maps.Equal(domain, advice.To.Labels)
		if isOther && isAsGood(domain) {
			hosts = append(hosts, berth.LabelValue(node.Labels[v1.LabelHostname]))
		}
	}
	if len(hosts) == 0 {
		return nil
	}
	return &berth.Selector{MatchExpressions: []berth.Requirement{{Key: v1.LabelHostname, Operator: metav1.LabelSelectorOpIn, Values: hosts}}}
}

// placesWithout returns where the group's members will be, but for one.
func (l *layout) placesWithout(member *group.Member, advice *verdict.Move) []map[string]string {
	var places []map[string]string
	for _, m := range l.group.Database.Members {
		switch {
		case m == member || !m.Groups.Has(l.group.Index):
		case l.moved[m] != nil:
			places = append(places, l.moved[m])
		case !m.Lost:
			places = append(places, l.domainOf(move.PlaceOf(m), advice))
		}
	}
	return places
}

// countIn counts the places that agree with a domain in some labels.
func countIn(places []map[string]string, domain map[string]string, keys []string) int {
	count := 0
	for _, place := range places {
		if !slices.ContainsFunc(keys, func(key string) bool { return place[key] != domain[key] }) {
			count++
		}
	}
	return count
}
