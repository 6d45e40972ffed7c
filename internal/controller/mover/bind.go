package mover

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// bind ties a new move to the claims that its member has now. A move that finds none is refused for good: it must not lie in wait
// for a database that is made later.
func (s *step) bind(ctx context.Context) error {
	if s.first == nil {
		reading, err := s.Groups.Fresh(ctx, s.Reader, s.namespace)
		if err != nil {
			return err
		}
		s.first = reading
	}
	scene, member, err := s.findMember(ctx)
	if err != nil {
		return err
	}
	if member == nil {
		return s.end(ctx, berth.MoveRefused, because(reasonNoSuchMember,
			"spec.pod: no member of a database has a pod named %s; kubectl berth audit -o yaml lists the members", s.move.Spec.Pod))
	}
	if err := scene.Describe(s.move, member); err != nil {
		return s.end(ctx, berth.MoveRefused, because(reasonInvalid, "%s", err))
	}
	claims := move.ClaimsOf(member)
	if why := s.cannotBind(scene, claims); why != nil {
		return s.end(ctx, berth.MoveRefused, why)
	}

	s.move.Status.Claims = move.Identify(claims)
	err = s.editMetadata(ctx, func(m *metav1.ObjectMeta) {
		metav1.SetMetaDataAnnotation(m, move.AnnotationBound, move.Binding(s.move.Status.Claims))
	})
	if err != nil {
		return err
	}
	why := scene.Check(s.move, member)
	if why == nil || (why.Reason == move.Primary && scene.CanSwitchOver(member)) {
		why = because(reasonChecking, "the move is about to take its turn")
	}
	return s.wait(ctx, why)
}

// findMember returns the member that the move names, or nil.
func (s *step) findMember(ctx context.Context) (*move.Scene, *group.Member, error) {
	index := s.first.Index
	for _, key := range index.KeysIn(s.namespace) {
		if move.MemberOfPod(index.Resolve(key, nil, s.Groups.Fleet()), s.move.Spec.Pod) == nil {
			continue
		}
		scene, err := s.sceneIn(ctx, s.first, key)
		if err != nil {
			return nil, nil, err
		}
		return scene, move.MemberOfPod(scene.Database, s.move.Spec.Pod), nil
	}
	return nil, nil, nil
}

// cannotBind returns why the move is not meant for the claims that its member has, or nil.
func (s *step) cannotBind(scene *move.Scene, claims []*v1.PersistentVolumeClaim) *move.Obstacle {
	member := s.move.Status.Member
	if s.isDone(scene) {
		return because(reasonAlreadyDone, "a MemberMove of this name has been carried out already; to move %s again, use another name", member)
	}
	bound, isBound := s.move.Annotations[move.AnnotationBound]
	isYounger := func(claim *v1.PersistentVolumeClaim) bool {
		return s.move.CreationTimestamp.Before(&claim.CreationTimestamp)
	}
	isOthers := isBound && bound != move.Binding(move.Identify(claims))
	if isOthers || slices.ContainsFunc(claims, isYounger) || slices.ContainsFunc(claims, isTerminating) {
		return s.outdated()
	}
	hasVolume := func(claim *v1.PersistentVolumeClaim) bool { return claim.Spec.VolumeName != "" }
	if !slices.ContainsFunc(claims, hasVolume) {
		return because(reasonNoVolumes, "%s has no volume that ties it down; evict its pod instead", member)
	}
	return nil
}

func (s *step) outdated() *move.Obstacle {
	return because(reasonOutdated, "%s no longer has the claims that this move was made for; to move it, create another", s.move.Status.Member)
}

// isDone reports whether an earlier move of this name has given up claims of the database. Its successor's claims say so or,
// while there are none, the volumes that are kept.
func (s *step) isDone(scene *move.Scene) bool {
	if descendant(scene.Database, s.move.Name) != nil {
		return true
	}
	for _, pv := range s.keptVolumes() {
		kept, _ := move.KeptOn(pv)
		isGivenUp := s.sameClaim(scene.Judge.Index, kept.Claim.Name, kept.Claim.UID) == nil
		earlier := move.HistoryOf(&v1.PersistentVolumeClaim{ObjectMeta: kept.Claim.ObjectMeta})
		isNamed := (kept.Move == s.move.Name && isGivenUp) || slices.Contains(earlier, s.move.Name)
		if isNamed && kept.Key() == scene.Database.Key {
			return true
		}
	}
	return false
}

// descendant returns the member of a database that has come from the move of a name, or nil.
func descendant(db *group.Database, name string) *group.Member {
	for _, m := range db.Members {
		if slices.Contains(move.HistoryOf(m.Claims...), name) {
			return m
		}
	}
	return nil
}

// boundMember returns the move's member, or nil unless that has just the claims that the move is bound to.
func (s *step) boundMember(scene *move.Scene) *group.Member {
	member := scene.Database.Member(s.move.Status.Member)
	if member == nil {
		return nil
	}
	claims := move.ClaimsOf(member)
	if move.Binding(move.Identify(claims)) != move.Binding(s.move.Status.Claims) || slices.ContainsFunc(claims, isTerminating) {
		return nil
	}
	return member
}
