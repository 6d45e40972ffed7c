package mover

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// handshakeTimeout is how long a move may take from the start of Releasing to its eviction. The scheduler's word that it holds
	// room and steers the pod is no older than that when the member goes down.
	handshakeTimeout = time.Minute
	// stopTimeout is how long a pod may outlast its grace period, and then how long the deletion of its claims may keep failing.
	stopTimeout = 5 * time.Minute
	// setbackPause keeps a move from going round between Waiting and Releasing as fast as the API server answers.
	setbackPause = 10 * time.Second
	// mostSetbacks is how often a member is evicted in vain before its move is given up.
	mostSetbacks = 3
)

// releasing takes the member from its node. Each pass makes all the checks again on fresh reads, until a claim has been deleted.
func (s *step) releasing(ctx context.Context) error {
	s.after(poll)
	scene, err := s.freshScene(ctx, move.KeyOf(s.move))
	if err != nil {
		return err
	}
	if s.isPastReturn(scene) {
		return s.finishReleasing(ctx, scene)
	}
	if s.isToBeUndone() {
		return s.end(ctx, berth.MoveUndone, because(reasonUndone, "the move was called off before it had deleted anything"))
	}
	member := s.boundMember(scene)
	if member == nil {
		return s.end(ctx, berth.MoveRefused, s.outdated())
	}
	if why := s.recheck(scene, member); why != nil {
		return s.fallBack(ctx, scene, why)
	}

	claims := move.ClaimsOf(member)
	if s.rebuilds() && !s.areMarked(claims) {
		return s.prepare(ctx, claims)
	}
	running := withNodes(s.podsOf(scene, member))
	isOverdue := s.Clock.Since(move.PhaseBegan(s.move)) > handshakeTimeout
	switch {
	case isOverdue && !s.hasEvicted(scene):
		return s.fallBack(ctx, scene, because(reasonNotSteered, "the move did not begin in time; check that berth-scheduler runs"))
	case !s.holds(berth.ConditionSteered):
		return nil
	case len(running) > 0:
		return s.stop(ctx, scene, running[0])
	default:
		return s.commit(ctx, scene, claims)
	}
}

// podsOf returns the pods that must be gone before a member has left.
func (s *step) podsOf(scene *move.Scene, member *group.Member) []*v1.Pod {
	if s.rebuilds() {
		return move.UsersOf(scene.Judge.Index, move.ClaimsOf(member))
	}
	if member.Pod == nil {
		return nil
	}
	return []*v1.Pod{member.Pod}
}

// recheck returns what would keep the move Waiting.
func (s *step) recheck(scene *move.Scene, member *group.Member) *move.Obstacle {
	if s.describeAnew(scene, member) || s.hasLeft(scene, member) {
		return because(reasonChecking, "the place of %s has changed", member.Name)
	}
	if why := s.check(scene, member); why != nil {
		return why
	}
	return s.checkRoom()
}

// fallBack gives the member its place back. The marks and the records come off once that is stored: see tidy.go.
func (s *step) fallBack(ctx context.Context, scene *move.Scene, why *move.Obstacle) error {
	status := &s.move.Status
	if s.hasEvicted(scene) {
		status.Setbacks++
	}
	status.Evicted = ""
	status.Siblings = nil
	status.NotBefore = new(metav1.NewTime(s.Clock.Now().Add(setbackPause)))
	if status.Setbacks >= mostSetbacks {
		return s.end(ctx, berth.MoveRefused, because(reasonSetbacks, "%s was evicted %d times and each time given its place back, "+
			"the last time because %s", status.Member, status.Setbacks, why.Message))
	}
	return s.wait(ctx, why)
}

// hasEvicted reports whether the eviction that the status records has taken place.
func (s *step) hasEvicted(scene *move.Scene) bool {
	evicted := s.move.Status.Evicted
	stillRuns := func(pod *v1.Pod) bool { return pod.UID == evicted && !isTerminating(pod) }
	return evicted != "" && !slices.ContainsFunc(scene.Judge.Index.PodsIn(s.namespace), stillRuns)
}

func (s *step) areMarked(claims []*v1.PersistentVolumeClaim) bool {
	return !slices.ContainsFunc(claims, func(claim *v1.PersistentVolumeClaim) bool { return move.MarkOn(claim) != s.move.Name })
}

// prepare retains the volumes, and then marks the claims.
func (s *step) prepare(ctx context.Context, claims []*v1.PersistentVolumeClaim) error {
	if err := s.retain(ctx, claims, s.move.Status.Claims); err != nil {
		return err
	}
	for _, claim := range claims {
		if err := s.annotate(ctx, claim, move.AnnotationMark, s.move.Name); err != nil {
			return err
		}
	}
	return nil
}

// stop evicts the member's pod, and waits until that is gone.
func (s *step) stop(ctx context.Context, scene *move.Scene, pod *v1.Pod) error {
	status := &s.move.Status
	if status.Evicted != "" && status.Evicted != pod.UID {
		return s.fallBack(ctx, scene, because(reasonNotSteered, "the next pod of %s has gone back to its old volumes", status.Member))
	}
	if isTerminating(pod) && s.Clock.Since(pod.DeletionTimestamp.Time) > stopTimeout {
		return s.fallBack(ctx, scene, because(reasonEvicting, "pod %s does not stop; check its node and its finalizers", pod.Name))
	}
	status.Evicted = pod.UID
	err := s.report(ctx, berth.MoveReleasing, because(reasonEvicting, "pod %s is being evicted from node %s", pod.Name, pod.Spec.NodeName))
	if err != nil || isTerminating(pod) {
		return err
	}
	refusal, err := s.evict(ctx, pod, forReal)
	if refusal != nil {
		return s.fallBack(ctx, scene, refusal)
	}
	return err
}

// commit takes the step that cannot be taken back. Storing the status just before fails if the move has been deleted or called off.
func (s *step) commit(ctx context.Context, scene *move.Scene, claims []*v1.PersistentVolumeClaim) error {
	if !s.rebuilds() {
		return s.finishReleasing(ctx, scene)
	}
	status := &s.move.Status
	if reasonOf(s.move) != reasonDeleting {
		// The condition is made anew, so that its time says since when the pod has been gone.
		meta.RemoveStatusCondition(&status.Conditions, berth.ConditionProgressing)
		s.setCondition(berth.ConditionProgressing, true, because(reasonDeleting, "the claims of %s are being deleted", status.Member))
	}
	if s.Clock.Since(meta.FindStatusCondition(status.Conditions, berth.ConditionProgressing).LastTransitionTime.Time) > stopTimeout {
		return s.fallBack(ctx, scene, because(reasonDeleting, "the claims of %s could not be deleted; the events say why", status.Member))
	}
	if err := s.store(ctx); err != nil {
		return err
	}
	isAskedByPod := len(scene.Database.Recogniser.RebuildAnnotations()) > 0
	if isAskedByPod && len(move.UsersOf(scene.Judge.Index, claims)) == 0 {
		return nil
	}
	return s.finishReleasing(ctx, scene)
}

// isPastReturn reports whether the member cannot be given its place back any more. A claim that somebody else has deleted before
// the others were marked does not count.
func (s *step) isPastReturn(scene *move.Scene) bool {
	if !s.rebuilds() {
		return s.hasEvicted(scene)
	}
	claims := s.surviving(scene.Judge.Index, s.move.Status.Claims)
	annotations := scene.Database.Recogniser.RebuildAnnotations()
	isAnnotated := func(pod *v1.Pod) bool { return len(annotations) > 0 && hasAll(pod.Annotations, annotations) }
	hasAsked := slices.ContainsFunc(move.UsersOf(scene.Judge.Index, claims), isAnnotated)
	return s.areMarked(claims) && (hasAsked || anyIsDeleted(s.move.Status.Claims, claims))
}

func hasAll(have, want map[string]string) bool {
	for key, value := range want {
		if have[key] != value {
			return false
		}
	}
	return true
}

func (s *step) finishReleasing(ctx context.Context, scene *move.Scene) error {
	if s.rebuilds() {
		if err := s.giveUpClaims(ctx, scene); err != nil {
			return err
		}
	}
	return s.report(ctx, berth.MoveRebuilding, because(reasonRefilling, "%s has yet to be made again", s.move.Status.Member))
}

// giveUpClaims deletes the move's claims, or has the operator do so. The scene must be fresh.
func (s *step) giveUpClaims(ctx context.Context, scene *move.Scene) error {
	// Without its mark a claim may be in use again, and nothing has been checked for that.
	isUnmarked := func(claim *v1.PersistentVolumeClaim) bool { return move.MarkOn(claim) != s.move.Name }
	claims := slices.DeleteFunc(s.surviving(scene.Judge.Index, s.move.Status.Claims), isUnmarked)
	if err := s.retain(ctx, claims, s.move.Status.Claims); err != nil {
		return err
	}
	annotations := scene.Database.Recogniser.RebuildAnnotations()
	if len(annotations) == 0 {
		return s.deleteClaims(ctx, claims)
	}
	volumes, err := s.ownVolumes(ctx, s.move.Status.Claims)
	if err != nil {
		return err
	}
	if err := s.amend(ctx, volumes, func(kept *move.Kept) { kept.Asked = true }); err != nil {
		return err
	}
	for _, pod := range move.UsersOf(scene.Judge.Index, slices.DeleteFunc(claims, isTerminating)) {
		_, err := edit(ctx, s.Client, pod, func(edited *v1.Pod) {
			for key, value := range annotations {
				metav1.SetMetaDataAnnotation(&edited.ObjectMeta, key, value)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
