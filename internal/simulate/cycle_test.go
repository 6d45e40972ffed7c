package simulate_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/simulate"
)

// tried is what an attempt comes to.
type tried struct {
	Node    string
	Victims []string
	Refusal refusal.Reason
	Hints   []refusal.Reason
	// Planned is true if the planner has run.
	Planned bool
}

func summarise(attempt *simulate.Attempt) tried {
	summary := tried{Node: attempt.Node, Planned: attempt.Problem() != nil}
	for _, victim := range attempt.Victims {
		summary.Victims = append(summary.Victims, victim.Name)
	}
	if attempt.Refusal != nil {
		summary.Refusal = attempt.Refusal.Reason()
	}
	for _, hint := range attempt.Hints {
		summary.Hints = append(summary.Hints, hint.Reason())
	}
	return summary
}

func TestTrySaysWhatWouldHappenAndPlacesNothing(t *testing.T) {
	node := fixture.NodeName(0)
	withoutClaim, _ := fixture.Member(fixture.StatefulSet("db", 1, "1", "1Gi"), 0)
	withoutClaim.OwnerReferences = nil

	// The pod that is tried is db-0.
	for name, c := range map[string]struct {
		zones []string
		pods  []*v1.Pod
		sets  []*appsv1.StatefulSet
		want  tried
	}{
		"a pod fits": {
			zones: []string{"a"},
			pods:  []*v1.Pod{podWith("db-0", "3")},
			want:  tried{Node: node},
		},
		"a member fits": {
			zones: []string{"a"},
			sets:  []*appsv1.StatefulSet{fixture.StatefulSet("db", 1, "3", "1Gi")},
			want:  tried{Node: node, Planned: true},
		},
		"there are no nodes": {
			pods: []*v1.Pod{podWith("db-0", "3")},
			want: tried{Refusal: refusal.ReasonNoNodes},
		},
		"a stock filter refuses every node": {
			zones: []string{"a"},
			pods:  []*v1.Pod{podWith("db-0", "9")},
			want:  tried{Hints: []refusal.Reason{refusal.ReasonNoRoom}},
		},
		"a stock PreFilter refuses the pod": {
			zones: []string{"a"},
			pods:  []*v1.Pod{withoutClaim},
			want:  tried{Refusal: refusal.ReasonUpstream},
		},
		"a member that fits nowhere gets hints": {
			zones: []string{"a"},
			sets:  []*appsv1.StatefulSet{fixture.StatefulSet("db", 1, "1", "200Gi")},
			want:  tried{Hints: []refusal.Reason{refusal.ReasonNoRoom, refusal.ReasonStorage}, Planned: true},
		},
		"a group cannot start": {
			zones: []string{"a"},
			sets:  []*appsv1.StatefulSet{fixture.StatefulSet("db", 3, "3", "1Gi")},
			want:  tried{Refusal: refusal.ReasonCannotStart, Hints: []refusal.Reason{refusal.ReasonNoRoom}, Planned: true},
		},
		"a pod would preempt": {
			zones: []string{"a"},
			pods:  []*v1.Pod{podWith("web", "3", onNode(0)), podWith("db-0", "3", priority(1))},
			want:  tried{Node: node, Victims: []string{"web"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := startScene(t, c.zones, c.pods, c.sets...)
			attempt, err := s.Try(t.Context(), s.pod("db-0"))
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.want, summarise(attempt)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if placed := s.placed(); len(placed) > 0 {
				t.Errorf("it placed %v", placed)
			}
			for _, pod := range c.pods {
				if s.pod(pod.Name) == nil {
					t.Errorf("it evicted %s", pod.Name)
				}
			}
		})
	}
}
