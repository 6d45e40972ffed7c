package move

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/verdict"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Cause is why Berth moves a member unasked. It is the value of the label berth.dev/cause.
type Cause string

// The causes, most urgent first.
const (
	CauseLost     Cause = "Lost"
	CauseEvacuate Cause = "Evacuate"
	CauseAtRisk   Cause = "AtRisk"
)

// repairPause is how long a member that was moved for a better layout stays where it has gone. Should the scheduler and the
// verdict ever disagree, it is then rebuilt once a day and not without end.
const repairPause = 24 * time.Hour

// Due is a move that a policy has Berth make.
type Due struct {
	Member *group.Member
	Cause  Cause
	// To has the labels of the domain that a repair needs it in.
	To map[string]string
}

// Due returns the moves that the database is due, most urgent first, and when the next lost member will be. Whether they can go
// ahead is for [Scene.Check] to say.
func (s *Scene) Due() (due []Due, next time.Time) {
	var leaving []Due
	for _, m := range s.Database.Members {
		moves := s.Policy(m).Moves
		since, isLost := s.LostSince(m)
		// The record is cut to the second, so the node may have been gone for a second less.
		deadline := since.Add(moves.LostAfter + time.Second)
		node := s.Judge.Cluster.Node(PlaceOf(m))
		switch {
		case !moves.Allows(berth.AllowReplaceLost) || s.wasUndone(m, since):
		case isLost && !s.Judge.Now.Before(deadline):
			due = append(due, Due{Member: m, Cause: CauseLost})
		case isLost:
			if next.IsZero() || deadline.Before(next) {
				next = deadline
			}
		case moves.Allows(berth.AllowAutomatic) && node != nil && IsToBeLeft(node) && !s.IsLost(m):
			leaving = append(leaving, Due{Member: m, Cause: CauseEvacuate})
		}
	}
	// The primary goes last, so that it is switched over once.
	isPrimary := func(d Due) bool { return s.IsPrimary(d.Member) }
	isStandby := func(d Due) bool { return !isPrimary(d) }
	primaries := slices.DeleteFunc(slices.Clone(leaving), isStandby)
	return slices.Concat(due, slices.DeleteFunc(leaving, isPrimary), primaries, s.repairs()), next
}

// repairs returns the moves that the verdicts advise for members that run.
func (s *Scene) repairs() []Due {
	var due []Due
	for _, g := range s.Groups {
		for i, advised := range g.Moves {
			m := g.MemberOf(&g.Moves[i])
			isMove := advised.Action == verdict.ActionMove || advised.Action == verdict.ActionRestart
			isAllowed := s.Policy(m).Moves.Allows(berth.AllowAutomatic)
			if isMove && isAllowed && !s.IsLost(m) && !s.wasUndone(m, time.Time{}) && !s.wasRepairedLately(m) {
				due = append(due, Due{Member: m, Cause: CauseAtRisk, To: advised.To.Labels})
			}
		}
	}
	return due
}

// wasUndone reports whether a move of a member has been undone since a moment, which may be zero. Berth does not overrule that
// while the MemberMove exists.
func (s *Scene) wasUndone(m *group.Member, since time.Time) bool {
	return slices.ContainsFunc(s.Moves(), func(other *berth.MemberMove) bool {
		return other.Status.Member == m.Name && other.Status.Phase == berth.MoveUndone && !PhaseBegan(other).Before(since)
	})
}

func (s *Scene) wasRepairedLately(m *group.Member) bool {
	return slices.ContainsFunc(s.Moves(), func(other *berth.MemberMove) bool {
		isRepair := CauseOf(other) == CauseAtRisk && other.Status.Phase == berth.MoveSucceeded
		return isRepair && other.Status.Successor == m.Name && s.Judge.Now.Before(PhaseBegan(other).Add(repairPause))
	})
}

// CauseOf returns why Berth made a move, or "" if it did not.
func CauseOf(m *berth.MemberMove) Cause { return Cause(m.Labels[berth.LabelCause]) }

// PhaseBegan returns when a move's phase began.
func PhaseBegan(m *berth.MemberMove) time.Time {
	if m.Status.Since == nil {
		return m.CreationTimestamp.Time
	}
	return m.Status.Since.Time
}

// Request returns the MemberMove for a move that is due. Its name follows from the member's claims, so it is made only once.
func (d Due) Request(namespace string) *berth.MemberMove {
	const longestPrefix = 200
	claims := ClaimsOf(d.Member)
	bound := Binding(Identify(claims))
	sum := sha256.Sum256(fmt.Append(nil, d.Cause, d.To, bound, PlaceOf(d.Member), HistoryOf(claims...)))
	pod := d.Member.PodName()
	prefix := strings.TrimRight(pod[:min(len(pod), longestPrefix)], ".-")
	return &berth.MemberMove{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   namespace,
			Name:        prefix + "-" + hex.EncodeToString(sum[:4]),
			Labels:      map[string]string{berth.LabelCause: string(d.Cause)},
			Annotations: map[string]string{AnnotationBound: bound},
		},
		Spec: berth.MemberMoveSpec{Pod: pod, To: SelectorOf(d.To)},
	}
}

// Binding returns the value of AnnotationBound for some claims.
func Binding(claims []berth.MovedClaim) string {
	var uids []string
	for _, claim := range claims {
		uids = append(uids, string(claim.UID))
	}
	return strings.Join(uids, " ")
}
