package planner

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/model/allowance"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/scheduler/cycle"
	"berth.dev/berth/internal/scheduler/planner/probe"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/scheduler/state/promises"
	"berth.dev/berth/internal/source/objects"
)

// mostResumed bounds the members of one group that get their seats back, since every pod waits while that is worked out.
const mostResumed = 2 * allowance.MaxAhead

// unfinished is a group that started less than seatTimeout ago, and has members with neither a node nor data.
type unfinished struct {
	// view has one of those members as its subject, and model is what its pod will look like.
	view  *promises.View
	model *v1.Pod
	age   time.Duration
}

// Resume plans the seats again that an earlier scheduler had given to the groups of a profile. Their first volumes were made
// on the promise of that room, so call it before any pod is placed. The seats expire when the earlier ones would have.
func Resume(ctx context.Context, s *state.State, profile *probe.Profile, profileName string, nodes []fwk.NodeInfo) {
	var groups []unfinished
	for _, key := range s.Promises.Databases() {
		g, found := findUnfinished(s, key)
		if found && g.model.Spec.SchedulerName == profileName {
			groups = append(groups, g)
		}
	}
	// A seat yields to a higher priority. Among equals, the older group had its room first.
	slices.SortFunc(groups, func(a, b unfinished) int {
		return cmp.Or(
			cmp.Compare(corev1helpers.PodPriority(b.model), corev1helpers.PodPriority(a.model)),
			cmp.Compare(b.age, a.age),
			cmp.Compare(a.view.Key.String(), b.view.Key.String()))
	})

	for _, g := range groups {
		// No pod is in a cycle for the group. A stand-in takes the subscriptions that the filters make.
		standIn := *g.model
		standIn.UID = types.UID("resume/" + g.view.Key.String())
		candidate, err := cycle.Begin(ctx, s, framework.NewCycleState(), &standIn)
		if err != nil {
			return // The scheduler is stopping.
		}
		candidate.Key = g.view.Key
		prospects := s.Horizon.Prospects(g.view.Fleet)
		g.view.Fleet = prospects.Fleet
		p := &Planner{State: s, Candidate: candidate, View: g.view, Prospects: prospects, Prober: profile.Begin(candidate, g.view.Fleet, nodes)}
		p.resume(ctx, g.age)
		s.Waker.Forget(standIn.UID)
	}
}

func findUnfinished(s *state.State, key group.Key) (_ unfinished, found bool) {
	view := s.Promises.View(key)
	next := slices.IndexFunc(view.Members, func(member *group.Member) bool {
		return member.Groups&view.Started != 0 && member.Node == "" && !member.Pin.Pinned() && !member.Lost
	})
	if next < 0 || view.Err != nil {
		return unfinished{}, false
	}
	now := s.Clock.Now()
	var age time.Duration
	for _, member := range view.Members {
		if since, placed := placedAt(s, member); placed {
			age = max(age, now.Sub(since))
		}
	}
	view.Subject = view.Members[next]
	model := view.Models([]*group.Member{view.Subject})[0].Pod
	return unfinished{view: view, model: model, age: age}, model != nil && age < s.Profiles.SeatTimeout()
}

// placedAt returns when a member was first given a place. Its volumes say so best, since they outlast its pods.
func placedAt(s *state.State, member *group.Member) (_ time.Time, placed bool) {
	var times []time.Time
	for _, claim := range member.Claims {
		pv := s.Objects.Volume(claim.Spec.VolumeName)
		switch {
		case pv != nil:
			times = append(times, boundAt(pv, claim))
		case claim.Annotations[volume.AnnSelectedNode] != "":
			times = append(times, selectedAt(claim))
		}
	}
	if len(times) > 0 {
		// A claim that needed no pod can be much older than the others.
		return slices.MaxFunc(times, time.Time.Compare), true
	}
	if member.Pod == nil || member.Node == "" {
		return time.Time{}, false
	}
	return objects.ScheduledAt(member.Pod), true
}

// boundAt allows for a pre-made volume, which is older than its binding.
func boundAt(pv *v1.PersistentVolume, claim *v1.PersistentVolumeClaim) time.Time {
	times := []time.Time{pv.CreationTimestamp.Time, claim.CreationTimestamp.Time}
	if changed := pv.Status.LastPhaseTransitionTime; changed != nil {
		times = append(times, changed.Time)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// selectedAt returns when a claim was given its node, as the API server has noted it. The claim may have waited long for that.
func selectedAt(claim *v1.PersistentVolumeClaim) time.Time {
	for _, entry := range claim.ManagedFields {
		if entry.Time != nil && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), volume.AnnSelectedNode) {
			return entry.Time.Time
		}
	}
	return claim.CreationTimestamp.Time
}

// resume seats as many members of a started group as fit without preemption. It has no probe for a subject, so every member
// is judged as a sibling is.
func (p *Planner) resume(ctx context.Context, age time.Duration) {
	policy := p.State.Profiles.Policy(p.View.Database, p.Candidate.Pod)
	whole := problem.New(p.View.Database, policy, p.View.Fleet, p.State.Objects)
	p.use(whole.Expect(p.Prospects, p.State.Objects, allExpected).Narrow(p.surroundings(), nil))
	p.start = p.startRule()

	// The members of a group that overlaps this one, and is still new, must be planned by their own rule.
	members := slices.DeleteFunc(p.toBePlanned(), func(i int) bool { return p.problem.Members[i].Groups&p.View.Started == 0 })
	members = p.withoutSurplus(members, 1)
	members = members[:min(len(members), mostResumed)]
	if len(members) == 0 {
		return
	}
	w := p.newWorld(ctx, members)
	w.mustFinish = true
	w.search(1)
	seating := p.seatingOf(w.best)
	p.seat(seating, age)
	klog.FromContext(ctx).V(2).Info("Planned the seats of a started group again", "group", p.View.Key, "age", age, "nodes", seating.nodes())
}
