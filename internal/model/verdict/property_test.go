package verdict_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/cli/audit"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/world"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/model/verdict"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

var levelKeys = []string{v1.LabelTopologyZone, topology.LabelRack, v1.LabelHostname}

// trial is one random group on a random fleet, with what is needed to judge it by trying everything.
type trial struct {
	*world.World
	pods     []*v1.Pod
	at       []int
	eligible [][]int
	needed   int
	survive  bool
}

func newTrial(random *rand.Rand) *trial {
	var paths []string
	zones := 1 + random.IntN(4)
	for range 1 + random.IntN(6) {
		paths = append(paths, fmt.Sprintf("z%d/r%d", random.IntN(zones), random.IntN(2)))
	}
	c := &trial{World: world.New(paths...), survive: random.IntN(6) == 0}
	picky := random.IntN(2) == 0
	for range 1 + random.IntN(5) {
		nodes := random.Perm(len(paths))
		if picky {
			nodes = nodes[:1+random.IntN(len(nodes))]
		}
		c.at, c.eligible = append(c.at, nodes[0]), append(c.eligible, nodes)
		if random.IntN(10) == 0 {
			c.at[len(c.at)-1] = world.Pending
		}
	}
	c.pods = c.Set("db", c.at...)
	for i, pod := range c.pods {
		var names []string
		for _, node := range c.eligible[i] {
			names = append(names, c.Nodes[node].Name)
		}
		required := fixture.OnNodes(names...)
		pod.Spec.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
		if random.IntN(8) == 0 {
			pod.Status.Conditions = nil
		}
	}
	placement := berth.Placement{Quorum: berth.QuorumAnyCopy}
	c.needed = 1
	if random.IntN(3) > 0 {
		placement.Quorum = berth.QuorumMajority
		c.needed = len(c.at)/2 + 1
	}
	if c.survive {
		placement.Survive = v1.LabelTopologyZone
	}
	c.Policy(placement)
	return c
}

func (c *trial) together(a, b, level int) bool {
	return !slices.ContainsFunc(levelKeys[:level+1], func(key string) bool { return c.Nodes[a].Labels[key] != c.Nodes[b].Labels[key] })
}

// survives removes the domain of each node in turn.
func (c *trial) survives(layout []int, level int) bool {
	for lost := range c.Nodes {
		left := 0
		for _, node := range layout {
			if node != world.Pending && !c.together(node, lost, level) {
				left++
			}
		}
		if left < c.needed {
			return false
		}
	}
	return true
}

func (c *trial) survived(layout []int) (levels int) {
	for level := range levelKeys {
		if c.survives(layout, level) {
			levels++
		}
	}
	return levels
}

// best returns the most levels that any layout survives, and the fewest placed members that have to move for it.
func (c *trial) best() (levels, moves int) {
	levels, moves = -1, math.MaxInt
	layout := make([]int, len(c.at))
	var fill func(member, moved int)
	fill = func(member, moved int) {
		if member == len(layout) {
			survived := c.survived(layout)
			asGoodWithFewerMoves := survived == levels && moved < moves
			if survived > levels || asGoodWithFewerMoves {
				levels, moves = survived, moved
			}
			return
		}
		for _, layout[member] = range c.eligible[member] {
			if c.at[member] == world.Pending || c.at[member] == layout[member] {
				fill(member+1, moved)
			} else {
				fill(member+1, moved+1)
			}
		}
	}
	fill(0, 0)
	return levels, moves
}

func (c *trial) verdict() verdict.Verdict {
	best, _ := c.best()
	policyUnmet := c.survive && !c.survives(c.at, 0)
	if best > c.survived(c.at) || policyUnmet {
		return verdict.AtRisk
	}
	nodes := slices.Concat(c.eligible...)
	for level, key := range levelKeys {
		several := slices.ContainsFunc(nodes, func(node int) bool { return !c.together(node, nodes[0], level) })
		if (several || key == v1.LabelHostname) && !c.survives(c.at, level) {
			return verdict.Limited
		}
	}
	return verdict.Safe
}

func eachTrial(t *testing.T, check func(seed uint64, random *rand.Rand, c *trial)) {
	t.Helper()
	for seed := uint64(0); seed < 3000 && !t.Failed(); seed++ {
		random := rand.New(rand.NewPCG(seed, 0))
		check(seed, random, newTrial(random))
	}
}

func (c *trial) run(t *testing.T, loss verdict.Loss) *audit.Report {
	t.Helper()
	report, err := audit.Run(c.Snapshot, audit.Options{Loss: loss})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestVerdictsMatchBruteForce(t *testing.T) {
	seen := map[verdict.Verdict]int{}
	eachTrial(t, func(seed uint64, _ *rand.Rand, c *trial) {
		g := c.run(t, verdict.Loss{}).Groups[0]
		seen[g.Verdict]++
		if g.Verdict != c.verdict() {
			t.Errorf("seed %d: got %s (%s), want %s", seed, g.Verdict, g.Reason, c.verdict())
		}
		for _, l := range g.Levels {
			if want := c.survives(c.at, slices.Index(levelKeys, l.Key)); (l.Outcome == survival.Survives) != want {
				t.Errorf("seed %d: %s is %s, want survival to be %t", seed, l.Key, l.Outcome, want)
			}
		}
	})
	if min(seen[verdict.AtRisk], seen[verdict.Safe], seen[verdict.Limited]) < 100 {
		t.Errorf("the trials hardly reach some verdict: %v", seen)
	}
}

func TestMovesAreTheFewestThatReachTheBestLayout(t *testing.T) {
	eachTrial(t, func(seed uint64, _ *rand.Rand, c *trial) {
		g := c.run(t, verdict.Loss{}).Groups[0]
		wantLevels, wantMoves := c.best()
		layout, moves := slices.Clone(c.at), 0
		for _, move := range g.Moves {
			member := slices.IndexFunc(c.pods, func(pod *v1.Pod) bool { return pod.Name == move.Member })
			to := slices.IndexFunc(c.eligible[member], func(node int) bool {
				return labels.SelectorFromSet(move.To.Labels).Matches(labels.Set(c.Nodes[node].Labels))
			})
			if to < 0 {
				t.Fatalf("seed %d: %s has no eligible node in %s", seed, move.Member, move.To.Name)
			}
			layout[member] = c.eligible[member][to]
			if move.Action == verdict.ActionMove {
				moves++
			}
		}
		if got := c.survived(layout); got != wantLevels || moves != wantMoves {
			t.Errorf("seed %d: %q survives %d levels with %d moves, want %d with %d", seed, g.Advice(), got, moves, wantLevels, wantMoves)
		}
	})
}

// effect counts the ready members before and after some nodes are lost.
func (c *trial) effect(lost func(*v1.Node) bool) verdict.AfterLoss {
	before, after := 0, 0
	for i, node := range c.at {
		if len(c.pods[i].Status.Conditions) > 0 {
			before++
			if !lost(c.Nodes[node]) {
				after++
			}
		}
	}
	effects := []bool{before >= c.needed && after < c.needed, before < c.needed, false, after < before, true}
	return verdict.AfterLoss{Effect: verdict.Effects()[slices.Index(effects, true)], Ready: after}
}

func TestLossesMatchBruteForce(t *testing.T) {
	eachTrial(t, func(seed uint64, random *rand.Rand, c *trial) {
		key := levelKeys[random.IntN(len(levelKeys))]
		value, name := c.Nodes[random.IntN(len(c.Nodes))].Labels[key], c.Nodes[random.IntN(len(c.Nodes))].Name
		report := c.run(t, verdict.Loss{Labels: []verdict.Label{{Key: key, Value: value}}, Nodes: []string{name}})
		want := c.effect(func(node *v1.Node) bool { return node.Labels[key] == value || node.Name == name })
		if got := *report.Groups[0].AfterLoss; got != want {
			t.Errorf("seed %d: without %s=%s and %s, got %v, want %v", seed, key, value, name, got, want)
		}
		for domains := report.Map.Children; len(domains) > 0; domains = slices.Concat(domains[1:], domains[0].Children) {
			d := domains[0]
			want := c.effect(func(node *v1.Node) bool { return labels.SelectorFromSet(d.Labels).Matches(labels.Set(node.Labels)) })
			if (d.Down == 1) != (want.Effect == verdict.Down) || (d.Degraded == 1) != (want.Effect == verdict.Degraded) {
				t.Errorf("seed %d: %s takes %d down and degrades %d, want %v", seed, d.Name, d.Down, d.Degraded, want)
			}
		}
	})
}
