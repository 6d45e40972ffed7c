package moveplan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/cli/audit"
	"berth.dev/berth/internal/cli/output"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/verdict"
	"berth.dev/berth/internal/source/config"
	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Input is what every plan is made from.
type Input struct {
	Cluster  *snapshot.Snapshot
	Settings *config.Settings
	// WaitForRoom plans a move even if nothing has room for it, and no autoscaler can be asked.
	WaitForRoom bool
}

// planner fills in one plan. Its judge sees the cluster as it is, and its room as the moves planned so far leave it.
type planner struct {
	Input
	judge *verdict.Judge
	room  *room
	// moves are all that exist.
	moves []*berth.MemberMove
	plan  *Plan
}

func newPlan() *Plan { return &Plan{TypeMeta: output.TypeMeta("MovePlan"), Moves: []*Step{}} }

// newPlanner returns a planner whose simulation, if it needs one, ends with the context of its first question.
func newPlanner(in Input) (*planner, error) {
	judge, err := audit.NewJudge(in.Cluster, audit.Options{
		Recognisers:   in.Settings.Recognisers,
		PassingTaints: in.Settings.PassingTaints,
		DefaultPolicy: in.Settings.DefaultPolicy,
	})
	if err != nil {
		return nil, err
	}
	return &planner{
		Input: in,
		judge: judge,
		room:  &room{cluster: in.Cluster, profiles: in.Settings.Configuration.Profiles},
		moves: in.Cluster.MemberMoves(),
		plan:  newPlan(),
	}, nil
}

// require refuses to plan without some resources of a namespace, or for "" of all.
func (in Input) require(namespace string, resources ...string) error {
	for _, resource := range resources {
		if in.Cluster.Lacks(resource, namespace) {
			return fmt.Errorf("no plan can be made without the %s: %s", resource, in.Cluster.Missing[resource])
		}
	}
	return nil
}

// databases returns those of a namespace, or for "" of all, in order.
func (p *planner) databases(namespace string) []*group.Database {
	keys := p.judge.Index.Keys()
	slices.SortFunc(keys, func(a, b group.Key) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	var databases []*group.Database
	for _, key := range keys {
		if namespace == "" || key.Namespace == namespace {
			databases = append(databases, p.judge.Index.Resolve(key, nil, p.judge.Fleet))
		}
	}
	return databases
}

func (p *planner) sceneOf(db *group.Database) *move.Scene {
	around := move.Surroundings{Moves: p.moves, Serves: p.Settings.Serves, HandsOver: p.handsOver(db)}
	if db.Recogniser != nil {
		around.Objects = p.Cluster.ReadBy(db.Recogniser)
	}
	return move.NewScene(p.judge, db, around)
}

// handsOver reports whether the webhook gives a database's new pods to Berth. If its namespace was not read, a pod that names Berth
// is the only sign of that.
func (p *planner) handsOver(db *group.Database) bool {
	for _, namespace := range p.Cluster.Of(v1.Resource(snapshot.Namespaces)) {
		if namespace.GetName() == db.Key.Namespace {
			return namespace.GetLabels()[berth.LabelSchedule] == "enabled"
		}
	}
	return slices.ContainsFunc(db.Members, func(m *group.Member) bool { return m.Pod != nil && p.Settings.Serves(m.Pod.Spec.SchedulerName) })
}

// openMoves returns the moves of a database that have not ended. One that the controller has yet to see is known by its pod.
func (p *planner) openMoves(db *group.Database) []*berth.MemberMove {
	var open []*berth.MemberMove
	for _, m := range p.moves {
		if m.Namespace != db.Key.Namespace || move.Ended(m) {
			continue
		}
		if move.KeyOf(m) == db.Key || move.MemberOfPod(db, m.Spec.Pod) != nil {
			open = append(open, m)
		}
	}
	return open
}

// openMoveOf returns the move that a member is in, as the one that leaves or as its successor, or nil.
func (p *planner) openMoveOf(db *group.Database, member *group.Member) *berth.MemberMove {
	for _, m := range p.openMoves(db) {
		if m.Spec.Pod == member.PodName() || m.Status.Member == member.Name || m.Status.Successor == member.Name {
			return m
		}
	}
	return nil
}

// follow adds an existing move to the plan, once.
func (p *planner) follow(m *berth.MemberMove) {
	isIt := func(t *Tracked) bool { return t.Namespace == m.Namespace && t.Name == m.Name }
	if !slices.ContainsFunc(p.plan.Existing, isIt) {
		p.plan.Existing = append(p.plan.Existing, Track(m))
	}
}

// refuseFor refuses a member because of what its existing move does.
func (p *planner) refuseFor(existing *berth.MemberMove, does string) {
	p.plan.Refused = append(p.plan.Refused, Refusal{
		Namespace: existing.Namespace,
		Pod:       existing.Spec.Pod,
		Group:     existing.Status.Group,
		Reason:    move.AnotherMove,
		Message:   "its MemberMove " + existing.Name + " " + does,
	})
}

func (p *planner) note(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if !slices.Contains(p.plan.Notes, note) {
		p.plan.Notes = append(p.plan.Notes, note)
	}
}

// add checks the move of a member, looks for room, and adds the outcome to the plan.
func (p *planner) add(ctx context.Context, scene *move.Scene, member *group.Member, to map[string]string) (*candidate, error) {
	c, err := p.checkAndSeat(ctx, scene, member, move.SelectorOf(to))
	if err != nil {
		return nil, err
	}
	hasLabels := func(node *v1.Node) bool { return labels.SelectorFromSet(to).Matches(labels.Set(node.Labels)) }
	if len(p.Cluster.Nodes) > 0 && !slices.ContainsFunc(p.Cluster.Nodes, hasLabels) {
		p.note("No node has %s. Give a label's whole key, such as %s.", labels.Set(to), v1.LabelTopologyZone)
	}
	p.settle(c)
	return c, nil
}

func (p *planner) checkAndSeat(ctx context.Context, scene *move.Scene, member *group.Member, to *berth.Selector) (*candidate, error) {
	c, err := p.check(scene, member, to)
	if err != nil {
		return nil, err
	}
	return c, p.seat(ctx, scene, c)
}

// seat looks for room for a candidate that has passed the checks. If there is some, later candidates find it taken.
func (p *planner) seat(ctx context.Context, scene *move.Scene, c *candidate) error {
	if c.step == nil {
		return nil
	}
	if unread := p.room.unread(); unread != "" {
		p.note("Room is not checked, since not all %s could be read. The scheduler checks it before anything is given up.", unread)
		return nil
	}
	if len(p.unreadFor(scene)) > 0 {
		return nil
	}

	result, err := p.room.try(ctx, c.draft)
	if err != nil {
		return err
	}
	c.step.Room = RoomFree
	if result.Node == "" {
		c.step.Room = RoomLacking
	}
	c.step.Node = result.Node
	c.step.Lacks = result.Lacks
	c.step.DiskUnknown = result.DiskUnknown
	return nil
}

// settle adds a candidate to the plan, as a move or as a refusal. A move without room is refused unless room may come.
func (p *planner) settle(c *candidate) {
	lacksRoom := c.step != nil && c.step.Room == RoomLacking
	switch {
	case lacksRoom && p.room.mayGrow():
		c.step.Room = RoomToCome
	case lacksRoom && !p.WaitForRoom:
		c.refuse(NoRoom, c.step.Lacks)
		p.note("With --wait-for-room, a move is created although it has no room, and waits until there is some.")
	}
	if c.step == nil {
		// Each group of a member may have asked for its move.
		if !slices.Contains(p.plan.Refused, *c.refusal) {
			p.plan.Refused = append(p.plan.Refused, *c.refusal)
		}
		return
	}

	p.plan.Moves = append(p.plan.Moves, c.step)
	if p.Cluster.LacksMoves(c.step.Namespace) {
		p.note("The MemberMoves could not be read, so a member may have one already. The controller moves it only once.")
	}
}

// byTurn orders the members of one database. Those that are lost or down come first, since every other move waits for them, and
// a primary comes last, so that one switchover is enough.
func byTurn(scene *move.Scene) func(a, b *group.Member) int {
	turn := func(m *group.Member) int {
		return slices.Index([]bool{scene.IsLost(m), !scene.IsUp(m), !scene.IsPrimary(m), true}, true)
	}
	return func(a, b *group.Member) int { return cmp.Compare(turn(a), turn(b)) }
}
