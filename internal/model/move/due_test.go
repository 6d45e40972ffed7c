package move_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// lostAfter is the policies' default.
const lostAfter = 10 * time.Minute

func lostFor(i int, d time.Duration) func(*stage) {
	return all(lost(i), recorded(i, move.Host{UID: "gone", Gone: new(metav1.NewTime(now.Add(-d)))}))
}

// crowded puts db-2 in the zone of db-0, and has the move of db-2 cost the least.
func crowded(s *stage) {
	s.nodes[2].Labels[v1.LabelTopologyZone] = "a"
	s.pods[0].Labels["role"] = "primary"
}

func TestWhichMovesAreDueUnasked(t *testing.T) {
	const long = lostAfter + time.Second
	leader := func(s *stage) { s.pods[0].Labels["role"] = "primary" }
	ended := func(member string, cause move.Cause, phase berth.MovePhase, ago time.Duration) func(*stage) {
		return func(s *stage) {
			m := s.addMove(member, phase)
			m.Labels = map[string]string{berth.LabelCause: string(cause)}
			m.Status.Successor = member
			m.Status.Since = new(metav1.NewTime(now.Add(-ago)))
		}
	}
	for name, c := range map[string]struct {
		change func(*stage)
		want   string
		// next is how soon a lost member will be due.
		next time.Duration
	}{
		"nothing is wrong":              {change: all()},
		"lost for long enough":          {change: all(allows(berth.AllowReplaceLost), lostFor(1, long)), want: "db-1 Lost"},
		"lost, but for rounding":        {change: lostFor(1, lostAfter), next: time.Second},
		"the second is due sooner":      {change: all(lostFor(0, 0), lostFor(1, lostAfter)), next: time.Second},
		"the first is due sooner":       {change: all(lostFor(0, lostAfter), lostFor(1, 0)), next: time.Second},
		"the loss is not on record yet": {change: lost(1)},
		"its node is only down":         {change: nodeDown(1)},
		"lost, without consent":         {change: all(allows(berth.AllowOnRequest), lostFor(1, long))},
		"its replacement was undone":    {change: all(lostFor(1, long), ended("db-1", "", berth.MoveUndone, 0))},
		"another member's move was":     {change: all(lostFor(1, long), ended("db-0", "", berth.MoveUndone, 0)), want: "db-1 Lost"},
		"its node is to be left":        {change: evacuated(1), want: "db-1 Evacuate"},
		"that needs more consent":       {change: all(allows(berth.AllowReplaceLost), evacuated(1))},
		"that node has only the name":   {change: all(evacuated(1), nodeReplaced(1))},
		"the lost first, the primary last": {
			change: all(leader, evacuated(0), evacuated(1), lostFor(2, long)), want: "db-2 Lost, db-1 Evacuate, db-0 Evacuate",
		},
		"two share a zone":            {change: crowded, want: "db-2 AtRisk c"},
		"one has a disk that follows": {change: all(crowded, func(s *stage) { s.volumes[2].Spec.NodeAffinity = nil }), want: "db-2 AtRisk c"},
		"a repair needs consent":      {change: all(crowded, allows(berth.AllowReplaceLost))},
		"a repair was undone":         {change: all(crowded, ended("db-2", move.CauseAtRisk, berth.MoveUndone, 0))},
		"that member is lost":         {change: all(crowded, nodeReplaced(2))},
		"it was repaired lately":      {change: all(crowded, ended("db-2", move.CauseAtRisk, berth.MoveSucceeded, 23*time.Hour))},
		"it was repaired a day ago": {
			change: all(crowded, ended("db-2", move.CauseAtRisk, berth.MoveSucceeded, 24*time.Hour)), want: "db-2 AtRisk c",
		},
		"another was repaired":       {change: all(crowded, ended("db-1", move.CauseAtRisk, berth.MoveSucceeded, 0)), want: "db-2 AtRisk c"},
		"it was moved on request":    {change: all(crowded, ended("db-2", "", berth.MoveSucceeded, 0)), want: "db-2 AtRisk c"},
		"its repair was refused":     {change: all(crowded, ended("db-2", move.CauseAtRisk, berth.MoveRefused, 0)), want: "db-2 AtRisk c"},
		"a member only has to start": {change: noPod(1)},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, 3)
			c.change(s)

			due, next := s.scene().Due()

			var got []string
			for _, d := range due {
				got = append(got, strings.TrimSpace(fmt.Sprint(d.Member.Name, " ", d.Cause, " ", d.To[v1.LabelTopologyZone])))
			}
			if strings.Join(got, ", ") != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if next.IsZero() != (c.next == 0) || (c.next > 0 && next.Sub(now) != c.next) {
				t.Errorf("the next is due at %s, want it in %s", next, c.next)
			}
		})
	}
}

func TestAMoveThatIsDueHasOneNameUntilItsMemberHasMoved(t *testing.T) {
	request := func(change func(*stage)) *berth.MemberMove {
		s := newStage(t, 3)
		all(operated(rebuilds), change)(s)
		_, member := s.member()
		return move.Due{Member: member, Cause: move.CauseEvacuate, To: map[string]string{"pool": "new"}}.Request(fixture.Namespace)
	}
	first := request(all())
	isBound := first.Annotations[move.AnnotationBound] == "uid-data-db-1"
	if !isBound || move.CauseOf(first) != move.CauseEvacuate || first.Spec.Pod != "db-1" || first.Spec.To.MatchLabels["pool"] != "new" {
		t.Errorf("got %+v", first)
	}
	if again := request(down(1)); again.Name != first.Name {
		t.Errorf("it is named %s and then %s", first.Name, again.Name)
	}
	for name, change := range map[string]func(*stage){
		"new claims":   func(s *stage) { s.claims[1].UID = "later" },
		"another node": all(zonal(1), func(s *stage) { s.pods[1].Spec.NodeName = s.nodes[4].Name }),
		"a history":    func(s *stage) { s.claims[1].Annotations = map[string]string{move.AnnotationHistory: first.Name} },
		"a long name":  func(s *stage) { s.pods[1].Name = strings.Repeat("a", 199) + "." + strings.Repeat("b", 53) },
	} {
		if got := request(change).Name; got == first.Name || len(validation.IsDNS1123Subdomain(got)) > 0 {
			t.Errorf("with %s it is named %s", name, got)
		}
	}
	first.CreationTimestamp = metav1.NewTime(longAgo)
	if got := move.PhaseBegan(first); !got.Equal(longAgo) {
		t.Errorf("its first phase began at %s", got)
	}
}

func TestAutomaticMovesPauseWhileManyNodesOrAWholeZoneAreInTrouble(t *testing.T) {
	// Each node is its zone, or "-" for none, and then "!" if it is down, "~" if it is being deleted, or "x" if it has been.
	healthy := func(count int) string { return strings.Repeat(" a b c", count/3) }
	for layout, want := range map[string]string{
		healthy(3):                "",
		healthy(3) + " a! bx":     "",
		healthy(9) + " a! b~ cx":  "Paused: many nodes",
		healthy(12) + " a! b~ cx": "",
		healthy(12) + " d! dx":    "Paused: all nodes of zone d",
		healthy(12) + " d! dx d":  "",
		healthy(12) + " dx":       "",
		healthy(12) + " -! -x":    "",
	} {
		var nodes, deleted []*v1.Node
		for word := range strings.FieldsSeq(layout) {
			node := fixture.Nodes(strings.TrimPrefix(word[:1], "-"))[0]
			nodes = append(nodes, node)
			switch word[1:] {
			case "!":
				node.Status.Conditions[0].Status = v1.ConditionUnknown
			case "~":
				node.DeletionTimestamp = new(metav1.NewTime(now))
			case "x":
				nodes = slices.Delete(nodes, len(nodes)-1, len(nodes))
				deleted = append(deleted, node)
			}
		}
		t.Run(layout, func(t *testing.T) { wantObstacle(t, move.Turmoil(nodes, deleted), want) })
	}
}
