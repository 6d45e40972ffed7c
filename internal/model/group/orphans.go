package group

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A StatefulSet's claim templates cannot be changed, so people delete it with --cascade=orphan and create it again. In
// between, its pods are orphans: they have no owner, and are the same database.

// setOf returns the name of the StatefulSet that controls a pod or has orphaned it, or "".
func setOf(pod *v1.Pod) string {
	owner := metav1.GetControllerOfNoCopy(pod)
	switch {
	case owner != nil && owner.Kind == KindStatefulSet:
		return owner.Name
	case owner != nil || pod.Labels[appsv1.StatefulSetPodNameLabel] != pod.Name:
		return ""
	}
	set, ordinal := splitOrdinal(pod.Name)
	if ordinal == noOrdinal {
		return ""
	}
	return set
}

// Orphaning reports whether a StatefulSet is being deleted without its pods.
func Orphaning(set *appsv1.StatefulSet) bool {
	return set.DeletionTimestamp != nil && slices.Contains(set.Finalizers, metav1.FinalizerOrphanDependents)
}

// addOrphanedSets adds the members that deleted StatefulSets wanted, as far as their orphans tell.
func (r *resolver) addOrphanedSets() {
	orphans := map[string][]*Member{}
	for _, m := range r.db.Members {
		if m.set != nil || !live(m.Pod) || metav1.GetControllerOfNoCopy(m.Pod) != nil {
			continue
		}
		name := setOf(m.Pod)
		if name != "" && get[appsv1.StatefulSet](r.StatefulSets, m.Pod.Namespace+"/"+name) == nil {
			orphans[name] = append(orphans[name], m)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(orphans)) {
		r.addOrphanedSet(name, orphans[name])
	}
}

// addOrphanedSet adds the noted ordinals of one set that have no pod. Without a note, it adds those below the highest
// orphan that still have claims.
func (r *resolver) addOrphanedSet(name string, orphans []*Member) {
	noted := r.notedSet(name, orphans)
	hasPod := map[int]bool{}
	highest := 0
	for _, m := range orphans {
		m.orphanOf = noted
		_, ordinal := splitOrdinal(m.Pod.Name)
		hasPod[ordinal] = true
		highest = max(highest, ordinal)
	}

	ordinals := noted.Ordinals()
	if noted.Replicas > 0 {
		r.db.Declared = true
	} else {
		count := min(highest, MaxMembers)
		ordinals = Ordinals{Start: highest - count, Count: count}
	}
	like := orphans[0]
	for _, ordinal := range ordinals.List() {
		if len(r.db.Members) > MaxMembers {
			return // applySize reports it.
		}
		podName := name + "-" + strconv.Itoa(ordinal)
		if hasPod[ordinal] {
			continue
		}
		claims := r.claimsLike(like, podName)
		if len(claims) == 0 && noted.Replicas == 0 {
			continue
		}
		m := r.ensureMember(Identity{Key: r.db.Key, Member: podName, Groups: like.Groups}, like.Pod.Labels)
		for _, claim := range claims {
			m.Claims = addClaim(m.Claims, claim)
		}
	}
}

// notedSet returns what the orphans' claims say of their set. Where they differ the smallest size holds, whose caps are the
// strictest. The scheduler brings the notes up to date when it sees a set being orphaned.
func (r *resolver) notedSet(name string, orphans []*Member) SetNote {
	noted := SetNote{Name: name}
	for _, m := range orphans {
		for _, claim := range m.Claims {
			note, _ := r.NoteOn(claim) // Without one, it names no set.
			hasSize := note.Set.Name == name && note.Set.Replicas > 0
			if hasSize && (noted.Replicas == 0 || note.Set.Replicas < noted.Replicas) {
				noted = note.Set
			}
		}
	}
	return noted
}

// claimsLike returns the claims that the templates of an orphan's set have made for another of its pods.
func (r *resolver) claimsLike(orphan *Member, podName string) []*v1.PersistentVolumeClaim {
	var claims []*v1.PersistentVolumeClaim
	for _, own := range orphan.Claims {
		template, fromTemplate := strings.CutSuffix(own.Name, "-"+orphan.Pod.Name)
		claim := r.Claim(own.Namespace, template+"-"+podName)
		if fromTemplate && claim != nil {
			claims = append(claims, claim)
		}
	}
	return claims
}
