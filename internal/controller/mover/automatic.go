package mover

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/policy"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// keepEnded is how long an automatic move stays after it has succeeded or been refused.
const keepEnded = 7 * 24 * time.Hour

// makeDueMoves goes over the databases whose policies allow moves. A namespace without such a policy costs nothing.
func (p *pass) makeDueMoves(ctx context.Context) {
	if !slices.ContainsFunc(p.Groups.Policies(p.namespace), (*policy.Policy).AllowsMoves) {
		return
	}
	for _, key := range p.Groups.Index.KeysIn(p.namespace) {
		p.attempt(ctx, nil, func(ctx context.Context) error { return p.watchOver(ctx, key) })
	}
}

// watchOver records where a database's volumes are, and makes its most urgent move.
func (p *pass) watchOver(ctx context.Context, key group.Key) error {
	scene, err := p.sketch(ctx, key)
	if err != nil {
		return err
	}
	for _, member := range scene.Database.Members {
		if err := p.recordHost(ctx, scene, member); err != nil {
			return err
		}
	}
	due, next := scene.Due()
	p.at(next)
	due = slices.DeleteFunc(due, func(d move.Due) bool { return p.isForestalled(scene, d) })
	if len(due) == 0 {
		return nil
	}
	p.after(slowPoll)
	if turmoil := p.turmoil(); turmoil != nil {
		p.recordNotMade(due[0], turmoil)
		return nil
	}
	scene, err = p.sceneIn(ctx, p.cached, key)
	if err != nil {
		return err
	}
	return p.makeFirst(ctx, scene, due)
}

func (p *pass) recordHost(ctx context.Context, scene *move.Scene, member *group.Member) error {
	pv, host := scene.HostOf(member)
	if pv == nil || !scene.Policy(member).Moves.Allows(berth.AllowOnRequest) {
		return nil
	}
	// A claim can name any volume. Only one that names the claim in turn is its own.
	if !slices.ContainsFunc(member.Claims, func(claim *v1.PersistentVolumeClaim) bool { return isBoundTo(pv, claim.UID) }) {
		return nil
	}
	_, err := edit(ctx, p.Client, pv, func(edited *v1.PersistentVolume) {
		metav1.SetMetaDataAnnotation(&edited.ObjectMeta, move.AnnotationHost, host.String())
	})
	return err
}

// isForestalled reports whether an earlier move makes one that is due needless, or premature. A repair is worked out anew after
// every other move of its database. A member that has been lost again while it was refilled needs a second move.
func (p *pass) isForestalled(scene *move.Scene, due move.Due) bool {
	return slices.ContainsFunc(p.moves, func(m *berth.MemberMove) bool {
		isOfMember := m.Spec.Pod == due.Member.PodName() || m.Status.Successor == due.Member.Name
		switch {
		case move.Ended(m):
			return false
		case due.Cause == move.CauseAtRisk:
			return isOfMember || move.KeyOf(m) == scene.Database.Key
		default:
			return isOfMember && (due.Cause != move.CauseLost || m.Status.Phase != berth.MoveStalled)
		}
	})
}

// makeFirst creates the first of the moves that has a prospect of going ahead.
func (p *pass) makeFirst(ctx context.Context, scene *move.Scene, due []move.Due) error {
	for _, d := range due {
		member := scene.Database.Member(d.Member.Name)
		request := d.Request(p.namespace)
		exists := slices.ContainsFunc(p.moves, func(m *berth.MemberMove) bool { return m.Name == request.Name })
		if exists {
			p.recordNotMade(d, because(reasonAlreadyDone, "MemberMove %s has been tried; delete it to have it made again", request.Name))
		}
		if member == nil || exists || len(move.ClaimsOf(member)) == 0 {
			continue
		}
		trial := request.DeepCopy()
		if err := scene.Describe(trial, member); err != nil {
			return err
		}
		if why := scene.Check(trial, member); why != nil && (why.Lasts() || why.Reason == move.Paused) {
			p.recordNotMade(d, why)
			continue
		}
		if err := p.Client.Create(ctx, request); err != nil {
			return err
		}
		klog.FromContext(ctx).Info("Created a move", "move", klog.KObj(request), "group", scene.Database.Key, "cause", d.Cause)
		return nil
	}
	return nil
}

// isDue reports whether there is still a cause for an automatic move.
func isDue(scene *move.Scene, m *berth.MemberMove) bool {
	due, _ := scene.Due()
	return slices.ContainsFunc(due, func(d move.Due) bool {
		isSame := d.Member.Name == m.Status.Member && d.Cause == move.CauseOf(m)
		return isSame && equality.Semantic.DeepEqual(move.SelectorOf(d.To), m.Spec.To)
	})
}

// takeBack deletes an automatic move that is no longer needed, just as it was read.
func (s *step) takeBack(ctx context.Context) error {
	exactly := client.Preconditions{UID: &s.stored.UID, ResourceVersion: &s.stored.ResourceVersion}
	if err := s.Client.Delete(ctx, s.move, exactly); err != nil {
		return err
	}
	klog.FromContext(ctx).Info("Deleted an automatic move that is no longer needed", "move", klog.KObj(s.move), "group", move.KeyOf(s.move))
	return nil
}

// ended is for a move that is over. An undone one stays, since it keeps Berth from moving its member again.
func (s *step) ended(ctx context.Context) error {
	phase := s.move.Status.Phase
	if s.isToBeUndone() && phase != berth.MoveUndone {
		return s.refuseUndo(ctx, "it has ended as "+string(phase))
	}
	if !move.IsAutomatic(s.move) || phase == berth.MoveUndone {
		return nil
	}
	expires := move.PhaseBegan(s.move).Add(keepEnded)
	if s.Clock.Now().Before(expires) {
		s.at(expires)
		return nil
	}
	return s.takeBack(ctx)
}
