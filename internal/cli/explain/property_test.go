package explain_test

import (
	"context"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"

	"berth.dev/berth/internal/cli/explain"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/simulate"
	"berth.dev/berth/internal/source/config"
)

var seeds = flag.Int("seeds", 200, "how many random clusters TestEveryFixPlacesThePod makes")

var defaultProfiles = sync.OnceValue(func() simulate.Profiles {
	config.InstallDefaults()
	configuration, err := latest.Default()
	if err != nil {
		panic(err)
	}
	return configuration.Profiles
})

// outcome is what becomes of the subject of a cluster.
type outcome struct {
	placed bool
	// event is what Berth's plugins put into the pod's event, and fixes are those of the event and of explain.
	event  string
	why    string
	reason refusal.Reason
	// shown is all else that explain prints.
	shown string
	fixes []refusal.Fix
	// hopeless is true if the pod's data is on one node, and what cannot be moved from there leaves no room at all.
	hopeless bool
}

func (s *stuck) simulate(ctx context.Context) (outcome, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sim, err := simulate.Start(ctx, s.Snapshot, defaultProfiles())
	if err != nil {
		return outcome{}, err
	}
	if err := sim.Run(ctx, nil); err != nil {
		return outcome{}, err
	}
	pod := sim.Cluster.Pod(s.subject.Namespace, s.subject.Name)
	if sim.NodeOf(pod) != "" {
		return outcome{placed: true}, nil
	}

	attempt, err := sim.Try(ctx, pod)
	if err != nil {
		return outcome{}, err
	}
	if attempt.Node != "" && len(pod.Spec.SchedulingGates) == 0 {
		return outcome{placed: true}, nil
	}
	diagnosis := explain.Diagnose(ctx, sim, attempt)
	o := outcome{why: diagnosis.Why, reason: diagnosis.Reason, shown: fmt.Sprint(diagnosis.Domains, diagnosis.Fix), fixes: diagnosis.Fixes}
	if attempt.Refusal != nil {
		o.event = attempt.Refusal.Words().Message + ". "
	}
	for _, hint := range attempt.Hints {
		o.event += hint.Words().Message + ", "
		advice, isAdvice := hint.(refusal.Advice)
		o.hopeless = o.hopeless || (slices.ContainsFunc(advice.Nearest, refusal.Place.Hopeless) && s.hasLocalData())
		if !isAdvice || len(pod.Spec.SchedulingGates) > 0 {
			continue
		}
		for _, fix := range advice.Fixes {
			if !slices.Contains(diagnosis.Fix, fix.String()) {
				o.fixes = append(o.fixes, fix)
			}
		}
	}
	return o, nil
}

func (s *stuck) hasLocalData() bool {
	return s.storage != zonalDisks && s.ownClaims()[0].Spec.VolumeName != ""
}

// trial follows the advice for the cluster of one seed.
type trial struct {
	t     *testing.T
	seed  uint64
	build func(seed uint64) *stuck
	// log has the advice so far. It is shown only if the trial fails.
	log []string
	// reasons are those for which the pod has been refused.
	reasons sets.Set[refusal.Reason]
	// applied has the actions that have been part of a fix that worked.
	applied sets.Set[refusal.Action]
}

// madeUp matches the name of a node that is only expected, and its zone where that passes for a label's value.
var madeUp = regexp.MustCompile(`new node \d|(zone |=|\()a (second )?new zone|=\?`)

// fail reports a failure, after the advice that has led to it.
func (r *trial) fail(format string, args ...any) {
	r.t.Helper()
	r.t.Errorf("%s\nFAILED: %s", strings.Join(r.log, "\n"), fmt.Sprintf(format, args...))
	r.log = nil
}

// follow applies some fixes in turn, and then each one that is offered next. Only a partial fix may leave any to offer.
func (r *trial) follow(taken ...refusal.Fix) {
	s := r.build(r.seed)
	story := fmt.Sprint("seed ", r.seed)
	for _, fix := range taken {
		story += "\n  after: " + fix.String()
		for _, step := range fix.Steps {
			if err := s.apply(step); err != nil {
				r.fail("%s\n  %v", story, err)
				return
			}
		}
	}
	o, err := s.simulate(r.t.Context())
	const mostPartial = 3
	switch {
	case err != nil:
		r.fail("%s\n  %v", story, err)
	case o.placed:
		for _, fix := range taken {
			for _, step := range fix.Steps {
				r.applied.Insert(step.Action)
			}
		}
	case len(taken) > mostPartial || (len(taken) > 0 && !taken[len(taken)-1].Partial):
		r.fail("%s\n  the pod is still refused: %s", story, o.event)
	case strings.Contains(o.event, foreign):
		r.fail("%s\n  the event names another namespace's object: %s", story, o.event)
	case len(o.fixes) == 0 && len(s.Nodes) > 0 && !o.hopeless:
		r.fail("%s\n  no fix is offered: %s", story, o.event)
	case madeUp.MatchString(fmt.Sprint(o.event, o.why, o.shown)):
		r.fail("%s\n  a made-up name is shown: %s\n  %s\n  %s", story, o.event, o.why, o.shown)
	default:
		r.reasons.Insert(o.reason)
		r.log = append(r.log, fmt.Sprintf("%s\n  event: %s\n  why: %s\n  fixes: %q", story, o.event, o.why, refusal.Wordings(o.fixes)))
		for _, fix := range o.fixes {
			r.follow(append(slices.Clip(taken), fix)...)
		}
	}
}

// runTrials follows the advice in so many clusters. It returns the actions that have worked, and the reasons that were given.
func runTrials(t *testing.T, count int, build func(uint64) *stuck) (sets.Set[refusal.Action], sets.Set[refusal.Reason]) {
	t.Helper()
	trials := make([]trial, count)
	// A simulation spends most of its time waiting for its informers.
	const workers = 16
	workqueue.ParallelizeUntil(t.Context(), workers, len(trials), func(i int) {
		trials[i] = trial{t: t, seed: uint64(i), build: build, applied: sets.New[refusal.Action](), reasons: sets.New[refusal.Reason]()}
		trials[i].follow()
	})
	applied := sets.New[refusal.Action]()
	reasons := sets.New[refusal.Reason]()
	for _, r := range trials {
		applied = applied.Union(r.applied)
		reasons = reasons.Union(r.reasons)
	}
	return applied, reasons
}

func TestEveryFixEndsAWait(t *testing.T) {
	t.Parallel()
	applied, reasons := runTrials(t, *seeds/2, newWaiting)
	if !reasons.HasAll(refusal.ReasonAwaitsNode, refusal.ReasonKeepsCaps) {
		t.Errorf("the clusters have led only to %v, want both waits", sets.List(reasons))
	}
	if !applied.HasAll(refusal.AddRoom, refusal.AddDomain, refusal.Uncordon, refusal.Free, refusal.SetPolicy) {
		t.Errorf("the clusters have led only to fixes with %v", sets.List(applied))
	}
}

func TestEveryFixPlacesThePod(t *testing.T) {
	t.Parallel()
	applied, _ := runTrials(t, *seeds, newStuck)
	untried := sets.New(
		refusal.Uncordon, refusal.Repair, refusal.Relieve, refusal.RemoveTaint, refusal.AddLabel, refusal.Free, refusal.FreePort,
		refusal.Detach, refusal.AddDisk, refusal.AddVolume, refusal.AddRoom, refusal.AddDomain, refusal.Tolerate, refusal.DropLabel,
		refusal.Relax, refusal.RelaxOther, refusal.AskForLess, refusal.RaisePriority, refusal.Ungate, refusal.SetPolicy, refusal.Unselect)
	untried = untried.Difference(applied)
	if untried.Len() > 0 {
		t.Errorf("no cluster has led to a fix with %v", sets.List(untried))
	}
}
