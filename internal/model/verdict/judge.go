package verdict

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Cluster is what a verdict depends on, besides the members.
type Cluster interface {
	problem.Classes
	Policies(namespace string) []*policy.Policy
	// Node returns a node with its current status, or nil.
	Node(name string) *v1.Node
	// Lacks reports whether a namespace's objects of a resource could not be read. Resources are named as in a snapshot.
	Lacks(resource, namespace string) bool
}

// Judge gives verdicts, on a snapshot or on the caches of a running program.
type Judge struct {
	Cluster Cluster
	Index   *group.Index
	Fleet   *topology.Fleet
	// DefaultPolicy returns the policy for the pods that name a scheduler, where no PlacementPolicy selects them.
	DefaultPolicy func(scheduler string) berth.Placement

	// StrayNode, if set, is a node that a pod is on and that the Fleet lacks, as when a file holds only some of the nodes.
	StrayNode string
}

// The resources that a verdict rests on, as [Cluster.Lacks] is asked about them and as [Group.Missing] names them.
const (
	resourceNodes        = "nodes"
	resourcePods         = "pods"
	resourceClaims       = "persistentvolumeclaims"
	resourceVolumes      = "persistentvolumes"
	resourceStatefulSets = "statefulsets"
	resourceClasses      = "storageclasses"
	resourcePolicies     = "placementpolicies"
)

// blind reports whether the nodes could not be read. The fleet then has only the names that pods give.
func (j *Judge) blind() bool { return j.Cluster.Lacks(resourceNodes, "") }

// Groups judges the groups of a database.
func (j *Judge) Groups(db *group.Database) []*Group {
	if db.Err != nil {
		return []*Group{{
			Namespace: db.Key.Namespace, Name: db.Key.Name, Source: db.Key.Kind, Quorum: db.Quorums("", nil)[0], Verdict: Unknown,
			Reason: db.Err.Error(), Missing: []string{db.Err.Error()}, Levels: []Level{}, Members: []Member{}, partial: true,
			Basis: Basis{Database: db, Pod: &v1.Pod{}},
		}}
	}
	models := models(db)
	// An override is for placing members in an outage. It changes nothing of what the group should survive.
	policies := slices.DeleteFunc(slices.Clone(j.Cluster.Policies(db.Key.Namespace)), (*policy.Policy).OnlyOverrides)
	operatorUnread := j.operatorUnread(db)
	eligible, missing := j.eligible(models), j.missing(db, operatorUnread)
	var groups []*Group
	for index := range db.Quorums("", nil) {
		// A policy's quorum is for a member's last group, so the member that speaks for a group is one of those.
		speaker := slices.IndexFunc(db.Members, func(m *group.Member) bool { return m.Groups>>index == 1 })
		if speaker < 0 {
			speaker = slices.IndexFunc(db.Members, func(m *group.Member) bool { return m.Groups.Has(index) })
		}
		if speaker < 0 {
			continue
		}
		pod := models[speaker].Pod
		effective := policy.Resolve(policies, j.DefaultPolicy(pod.Spec.SchedulerName), db.Operator(), pod.Labels)
		g := &Group{
			Namespace: db.Key.Namespace, Name: db.GroupName(index), Source: db.Key.Kind, Policy: effective.Name,
			Quorum: db.Quorums(effective.Quorum, db.Members[speaker])[index], Missing: slices.Clip(missing),
			tree: j.tree(effective.Levels), partial: len(missing) > 0,
			Basis: Basis{Database: db, Index: index, Pod: pod, Effective: effective, NeedsUnknown: operatorUnread && db.Recogniser.ReadsNeed()},
		}
		standings := make([]survival.Standing, 0, len(db.Members))
		for i, m := range db.Members {
			if m.Groups.Has(index) {
				member := j.member(m)
				g.Members, standings = append(g.Members, member), append(standings, j.standing(g.tree, m, member, m.Within(eligible[i])))
			}
		}
		g.Size, g.Ready = len(g.Members), g.count(Ready)
		g.Needed, g.NeededWithPrimary = db.Needed(index, g.Quorum, g.Size), db.NeededWithPrimary(index, g.Quorum, g.Size)
		j.decide(g, standings, effective.Survive)
		groups = append(groups, g)
	}
	return groups
}

// tree always has the hosts, since a verdict speaks of them whatever levels a policy names.
func (j *Judge) tree(levels []string) *topology.Tree {
	if !slices.Contains(levels, v1.LabelHostname) && len(levels) < topology.MaxLevels {
		levels = append(slices.Clip(levels), v1.LabelHostname)
	}
	return j.Fleet.Tree(levels)
}

// operatorUnread reports whether the operator's resource, which says how many members a database has or needs, could not be read.
func (j *Judge) operatorUnread(db *group.Database) bool {
	if db.Recogniser == nil || db.Recogniser.Size == nil {
		return false
	}
	return j.Cluster.Lacks(db.Recogniser.Resource.GroupResource().String(), db.Key.Namespace) || db.NeedsUnseen()
}

// missing names what keeps the view of a database from being whole.
func (j *Judge) missing(db *group.Database, operatorUnread bool) []string {
	resources := []string{resourceNodes, resourcePods, resourceStatefulSets, resourcePolicies, resourceClaims}
	if slices.ContainsFunc(db.Members, func(m *group.Member) bool { return len(m.Claims) > 0 }) {
		resources = append(resources, resourceVolumes, resourceClasses)
	}
	missing := slices.DeleteFunc(resources, func(resource string) bool { return !j.Cluster.Lacks(resource, db.Key.Namespace) })
	if operatorUnread {
		missing = append(missing, db.Recogniser.Resource.GroupResource().String())
	}
	if !db.Declared {
		missing = append(missing, "its size (annotate its pods with "+berth.AnnotationMembers+")")
	}
	if db.Outside {
		missing = append(missing, "the members outside this cluster")
	}
	for _, m := range db.Members {
		if len(missing) > 0 || m.Lost {
			continue
		}
		if m.Pin.Unseen != "" {
			missing = append(missing, "the volume of claim "+m.Pin.Unseen)
		} else if m.Node != "" {
			if _, complete := j.Index.ClaimsOf(m.Pod); !complete {
				missing = append(missing, "a claim of pod "+m.Pod.Name)
			}
		}
	}
	return missing
}

// decide gives the verdict: the first of AtRisk, Unknown, Safe and Limited that fits.
func (j *Judge) decide(g *Group, standings []survival.Standing, survive string) {
	now := survival.Assess(g.tree, g.Quorum, g.Needed, survive, standings)
	for _, l := range now.Levels {
		g.Levels = append(g.Levels, Level{Key: g.tree.Levels[l.Level], Outcome: l.Outcome, Domains: l.Domains, Spread: l.Spread})
	}
	assessment := now
	if g.count(Bootstrapping) > 0 {
		assessment = survival.Assess(g.tree, g.Quorum, g.Needed, survive, g.onceFilled(standings))
	}
	var unmet, failed *survival.LevelAssessment
	for i := range assessment.Levels {
		l := &assessment.Levels[i]
		key := g.tree.Levels[l.Level]
		if l.Outcome == survival.Fails && key == survive {
			unmet = l
		}
		if l.Outcome == survival.Fails && (l.Domains > 1 || key == v1.LabelHostname) {
			failed = l
		}
		switch {
		case j.blind() || l.Outcome == survival.Survives || g.Size <= g.Needed:
		case l.Unlabelled && key != v1.LabelHostname:
			g.Missing = append(g.Missing, "the label "+key+" on some of its nodes")
		case j.StrayNode != "" && !slices.Contains(g.Missing, "node "+j.StrayNode):
			g.Missing = append(g.Missing, "node "+j.StrayNode) // With all the nodes, more might be possible.
		}
	}
	// Members still to come do not excuse a policy that would be unmet with them too.
	growing := g.onlyGrowing(assessment.Moves) && (unmet == nil || assessment.Better.Level <= unmet.Level)
	if growing || !sameOutcomes(now, assessment) {
		g.Missing = append(g.Missing, g.awaitedCopies())
	}

	switch {
	case j.Cluster.Lacks(resourcePods, g.Namespace): // No member seems to be placed, which proves nothing.
		g.Verdict, g.Reason, g.Levels = Unknown, "missing: "+strings.Join(g.Missing, ", "), []Level{}
	case assessment.Better != nil && !growing:
		g.Verdict, g.Reason = AtRisk, g.weakness(assessment.Better, assessment.Uneven)
		g.addMoves(assessment.Moves, standings)
	case unmet != nil && !growing:
		g.Verdict, g.Unmeetable = AtRisk, true
		g.Reason = fmt.Sprintf("its policy says to survive a %s, but %s", topology.LevelName(survive), g.limit(unmet))
	case len(g.Missing) > 0:
		g.Verdict, g.Reason = Unknown, "missing: "+strings.Join(g.Missing, ", ")
	case failed == nil:
		g.Verdict = Safe
	default:
		g.Verdict, g.Reason = Limited, g.limit(failed)
	}
}

func (g *Group) count(states ...State) int {
	count := 0
	for _, m := range g.Members {
		if slices.Contains(states, m.State) {
			count++
		}
	}
	return count
}

// weakness says what is wrong at a level.
func (g *Group) weakness(l *survival.LevelAssessment, uneven bool) string {
	down := g.count(Unplaced, Lost)
	if l.Fullest == nil || g.Size-down < g.Needed && !uneven {
		return fmt.Sprintf("%d of %d members are placed, and it needs %d", g.Size-down, g.Size, g.Needed)
	}
	held := 0
	for _, m := range g.Members {
		if m.node != noNode && l.Fullest.Contains(g.tree.Leaf(m.node)) {
			held++
		}
	}
	text := fmt.Sprintf("%s holds %d of %d", g.tree.Describe(l.Fullest), held, g.Size)
	if uneven {
		return text + ", more than its share"
	}
	if down > 0 {
		text += fmt.Sprintf(", with %d down", down)
	}
	return text + g.synchronousNeed()
}

// synchronousNeed ends a reason, for a group that needs more than its quorum would suggest. It is otherwise empty.
func (g *Group) synchronousNeed() string {
	if g.Needed == survival.Needed(g.Quorum, g.Size) {
		return ""
	}
	return fmt.Sprintf(", and its synchronous replication needs %d", g.Needed)
}

// limit says why no layout survives a level.
func (g *Group) limit(l *survival.LevelAssessment) string {
	level := topology.LevelName(g.tree.Levels[l.Level])
	switch {
	case g.Size == 1:
		return "it has one member"
	case g.Size <= g.Needed && g.synchronousNeed() != "":
		return fmt.Sprintf("it has %d members", g.Size) + g.synchronousNeed()
	case g.Size == g.Needed:
		return "a majority of 2 is both"
	case l.Domains == 1:
		return "it can use only one " + level
	case l.Domains == 0:
		return g.weakness(l, false)
	}
	return fmt.Sprintf("no layout of its %d members on the %d %ss that they can use outlives one", g.Size, l.Domains, level) +
		g.synchronousNeed()
}

func (g *Group) addMoves(moves []survival.Move, standings []survival.Standing) {
	for _, move := range moves {
		member, home, action := g.Members[move.Member], standings[move.Member].Home, ActionMove
		if member.State == Lost {
			action = ActionReplace
		} else if home == nil || move.To.Contains(home) || home.Contains(move.To) {
			action = ActionStart
		}
		g.Moves = append(g.Moves, Move{Action: action, Member: member.Name, To: domainOf(g.tree, move.To)})
	}
}

// sturdiness counts the levels that a group does not fail, and is least for one that has no quorum now.
func (g *Group) sturdiness() int {
	if g.Ready < g.neededWithout(nothing) {
		return -1
	}
	count := 0
	for i := range g.Levels {
		if g.Levels[i].Outcome != survival.Fails {
			count++
		}
	}
	return count
}
