package simulate

import (
	"context"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/scheduler/planner"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// remake plays the controllers of a move that has its seat: it takes the member away, and has its successor made and placed. That
// keeps the member's name. Without a node it changes nothing, and says what is in the way.
func (s *Simulation) remake(ctx context.Context, successor *planner.Successor) (node, lacks string, _ error) {
	m := successor.Move
	d := s.draftOfSuccessor(successor)
	pod := successor.Member.Pod
	isAbsent := pod == nil
	if isAbsent {
		// A trial starts from a pod.
		pod = d.pod
		s.admission.admit(pod)
		s.addPod(pod)
		s.limits.adjustUsage(podEvaluator, pod, quota.Add)
	}

	var old []*v1.PersistentVolumeClaim
	if m.Status.Method != berth.MethodEvict {
		old = s.claimsOfMove(m)
	}
	trial, err := s.tryWith(ctx, pod, old, slices.Concat(replacements(old, successor.Model.Claims), d.claims))
	if err != nil {
		return "", "", err
	}
	if trial.Attempt != nil && trial.Node != "" {
		if err := trial.Keep(ctx); err != nil {
			return "", "", err
		}
		s.pinNewClaims(trial.Pod, trial.Node)
		return trial.Node, "", nil
	}

	trial.Undo()
	if isAbsent {
		s.deletePod(pod)
	}
	return "", trial.obstacle(), nil
}

func (s *Simulation) claimsOfMove(m *berth.MemberMove) []*v1.PersistentVolumeClaim {
	var claims []*v1.PersistentVolumeClaim
	for _, listed := range m.Status.Claims {
		if claim := s.Cluster.Claim(m.Namespace, listed.Name); claim != nil && move.IsAmong(claim, m.Status.Claims) {
			claims = append(claims, claim)
		}
	}
	return claims
}

// replacements returns empty claims for the old ones, as they were planned.
func replacements(old, planned []*v1.PersistentVolumeClaim) []*v1.PersistentVolumeClaim {
	var claims []*v1.PersistentVolumeClaim
	for _, claim := range old {
		empty := emptyLike(claim)
		isNamesake := func(other *v1.PersistentVolumeClaim) bool { return other.Name == claim.Name }
		if i := slices.IndexFunc(planned, isNamesake); i >= 0 {
			empty.Spec = *planned[i].Spec.DeepCopy()
		}
		claims = append(claims, empty)
	}
	return claims
}

// draftOfSuccessor returns the pod that a member would get if it has none, and the claims that it may lack. Without a StatefulSet
// those are a sibling's, with the member's name for the sibling's.
func (s *Simulation) draftOfSuccessor(successor *planner.Successor) draft {
	member := successor.Member
	if set := member.StatefulSet(); set != nil {
		return draftOfSet(set, &set.Spec.Template, member.PodName())
	}
	if member.Pod != nil {
		return draft{}
	}

	sibling := successor.Model.Pod
	rename := strings.NewReplacer(sibling.Name, successor.Move.Spec.Pod).Replace
	renameLabels := func(labels map[string]string) map[string]string {
		renamed := map[string]string{}
		for key, value := range labels {
			renamed[key] = rename(value)
		}
		return renamed
	}
	d := draft{pod: unborn(sibling)}
	d.pod.Name = successor.Move.Spec.Pod
	d.pod.Labels = renameLabels(sibling.Labels)
	for _, podVolume := range d.pod.Spec.Volumes {
		source := podVolume.PersistentVolumeClaim
		if source == nil {
			continue
		}
		if claim := s.Cluster.Claim(sibling.Namespace, source.ClaimName); claim != nil {
			empty := emptyLike(claim)
			empty.Name = rename(claim.Name)
			empty.Labels = renameLabels(claim.Labels)
			d.claims = append(d.claims, empty)
		}
		source.ClaimName = rename(source.ClaimName)
	}
	return d
}

// pinNewClaims ties a placed pod's new claims to its node. Its reservation has their disk already.
func (s *Simulation) pinNewClaims(pod *v1.Pod, node string) {
	claims, _ := s.Cluster.LastingClaimsOf(pod) // A pod that is placed has all its claims.
	for _, claim := range claims {
		if !storage.Unplaced(claim) {
			continue
		}
		pinned := claim.DeepCopy()
		metav1.SetMetaDataAnnotation(&pinned.ObjectMeta, volume.AnnSelectedNode, node)
		utilruntime.Must(s.Cluster.Claims.Update(pinned)) // A store in memory does not fail.
	}
	s.State.Promises.Mark(s.Cluster.KeyOf(pod))
}

// obstacle says why a trial has found no node.
func (t *Trial) obstacle() string {
	if t.Attempt == nil {
		return t.Rejection
	}
	if t.Refusal != nil {
		return t.Refusal.Words().Message
	}
	parts := []string{"no node can take its new pod"}
	for _, hint := range t.Hints {
		parts = append(parts, hint.Words().Message)
	}
	return strings.Join(parts, "; ")
}
