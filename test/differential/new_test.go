package differential

import (
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/model/refusal"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	whole          = "placed whole"
	refusedByStock = "refused by stock too"
)

func TestANewMemberIsRefusedOnlyForATrueReason(t *testing.T) {
	wanted := []string{whole, refusedByStock}
	for _, reason := range []refusal.Reason{refusal.ReasonCaps, refusal.ReasonCannotStart, refusal.ReasonStorage, refusal.ReasonSeat} {
		wanted = append(wanted, string(reason))
	}
	forSeeds(t, wanted, func(t *testing.T, d dice) []string {
		t.Helper()
		c := newCluster(d, false)
		form := onNode
		if c.disks.class == zonal {
			form = pick(d, inZone, byZoneLabel, migrated)
		}
		siblings := pick(d, 0, d.IntN(c.size()))
		for ordinal := range siblings {
			c.addSibling(ordinal, form)
		}
		g := grow(t, c, siblings)

		refused := g.advance()
		if refused == nil {
			return []string{whole}
		}
		oracle := g.oracle()
		if len(oracle.passedByStock(nil)) == 0 {
			return []string{refusedByStock}
		}
		words := said(g.berth, refused)
		confirmed, err := oracle.confirm()
		if err != nil {
			t.Fatalf("%s is refused, but %v: %s%v", refused.Pod.Name, err, words, c)
		}
		var named []string
		for _, why := range refusals(refused) {
			if slices.Contains(confirmed, why.Reason()) {
				named = append(named, string(why.Reason()))
			}
		}
		if len(named) == 0 {
			t.Fatalf("%s is refused for %v, and told: %s%v", refused.Pod.Name, confirmed, words, c)
		}
		return named
	})
}

func TestAnIdleClusterTakesEveryGroupThatStockWould(t *testing.T) {
	forSeeds(t, []string{whole, refusedByStock}, func(t *testing.T, d dice) []string {
		t.Helper()
		c := newCluster(d, true)
		g := grow(t, c, 0)
		isSure := g.oracle().stockIsSureToFinish()
		refused := g.advance()
		if refused == nil {
			return []string{whole}
		}
		if isSure {
			t.Fatalf("%s waits for ever: %s%v", refused.Pod.Name, said(g.berth, refused), c)
		}
		return []string{refusedByStock}
	})
}

// growth is an ordered set whose new members are placed one after another.
type growth struct {
	t       *testing.T
	cluster *cluster
	berth   *rig.Rig
	stock   *rig.Stock
	// next is the ordinal of the first member that has no place.
	next int
}

func grow(t *testing.T, c *cluster, first int) *growth {
	t.Helper()
	c.policy.Start = pick(c.dice, "", "", berth.StartAll)
	c.tell("start: %q", c.policy.Start)
	var toCome []*v1.PersistentVolumeClaim
	for ordinal := first; ordinal < c.size(); ordinal++ {
		_, lasting, ephemeral := c.member(ordinal)
		toCome = slices.Concat(toCome, lasting, ephemeral)
	}
	g := &growth{t: t, cluster: c, next: first}
	g.berth, g.stock = c.start(t, toCome)
	return g
}

func (g *growth) oracle() *oracle { return newOracle(g.cluster, g.stock, g.next) }

// advance places as many members as it can, and returns the attempt of the one that is refused, or nil.
func (g *growth) advance() *rig.Attempt {
	c := g.cluster
	for ; g.next < c.size(); g.next++ {
		pod, lasting, ephemeral := c.member(g.next)
		attempt := g.berth.Try(arrive(g.berth, pod, slices.Concat(lasting, ephemeral)...))
		if attempt.Node == "" {
			return attempt
		}
		passed := g.stock.Passes(pod, c.nodes, c.running)
		if !slices.Contains(passed, attempt.Node) {
			g.t.Fatalf("Berth gives %s the node %s, and stock passes only %v%v", pod.Name, attempt.Node, passed, c)
		}
		if g.next == 0 && !g.oracle().couldStart() {
			g.t.Fatalf("%s starts the group on %s, though too few members fit%v", pod.Name, attempt.Node, c)
		}
		status := g.berth.Reserve(attempt)
		if !status.IsSuccess() {
			g.t.Fatalf("%s waits at Permit for pods that do not exist: %v%v", pod.Name, status, c)
		}
		g.berth.Add(on(attempt.Pod, attempt.Node))
		c.run(pod, attempt.Node)
		c.disks.room[attempt.Node] -= c.disks.claims
	}
	return nil
}

// said runs the PostFilters of a refused pod, and returns what they tell its owner.
func said(r *rig.Rig, attempt *rig.Attempt) string {
	if attempt.Node != "" {
		return "placed"
	}
	_, status := r.PostFilter(attempt)
	return fmt.Sprint(attempt.Diagnosis.PreFilterMsg, " ", status.Message())
}

// refusals returns what Berth has named, once the PostFilters have run.
func refusals(attempt *rig.Attempt) []refusal.Refusal {
	named := attempt.Candidate.Hints()
	if why := attempt.Candidate.Refusal(); why != nil {
		named = append(named, why)
	}
	return named
}
