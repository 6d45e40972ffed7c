package group

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// takenClaims returns the names of the claims that members have so far.
func (r *resolver) takenClaims() sets.Set[string] {
	taken := sets.New[string]()
	for _, m := range r.db.Members {
		for _, claim := range m.Claims {
			taken.Insert(claim.Name)
		}
	}
	return taken
}

// addLabelledClaims adds the claims that name the database, unless a StatefulSet or a pod has said whose they are.
func (r *resolver) addLabelledClaims() {
	taken := r.takenClaims()
	claims := lookup[*v1.PersistentVolumeClaim](r.Claims, byDatabase, r.db.Key.String())
	slices.SortFunc(claims, func(a, b *v1.PersistentVolumeClaim) int { return cmp.Compare(a.Name, b.Name) })
	for _, claim := range claims {
		if !taken.Has(claim.Name) {
			r.addLabelledClaim(claim)
		}
	}
}

func (r *resolver) addLabelledClaim(claim *v1.PersistentVolumeClaim) {
	id, _ := r.identifyClaim(claim)
	sets, _ := r.setsOf(claim)
	if len(sets) > 0 && len(r.declared) == 0 {
		return // A scale-down left it behind.
	}
	namesNoMember := id.Member == claim.Name
	if namesNoMember {
		id.Member = cmp.Or(r.notedMember(claim), claim.Name)
	}
	pods := slices.DeleteFunc(r.Mounting(claim), Finished)
	slices.SortFunc(pods, oldestFirst)
	usedByMember := false
	for _, pod := range pods {
		// Such a pod is terminating, or it would have brought the claim. The latest decides.
		if owner, isMember := r.Identify(pod); isMember && owner.Key == id.Key {
			id = owner
			usedByMember = true
		}
	}
	if len(pods) > 0 && !usedByMember && namesNoMember {
		return // A pod from outside the database uses it.
	}
	pool := r.db.Recogniser.Pool(claim.Labels)
	if id.Groups == 0 {
		id.Groups = r.groupsOfPool(pool)
	}
	poolIsGone := id.Groups == 0 || (pool != "" && r.groupsOfPool(pool) == 0)
	if poolIsGone {
		return
	}
	m := r.ensureMember(id, claim.Labels)
	m.Claims = addClaim(m.Claims, claim)
}

// notedMember returns the absent member that a claim's note names in this database, or "".
func (r *resolver) notedMember(claim *v1.PersistentVolumeClaim) string {
	note, found := r.NoteOn(claim)
	if !found || note.Identity(claim.Namespace).Key != r.db.Key {
		return ""
	}
	if m := r.byName[note.Member]; m != nil && m.Pod != nil {
		return ""
	}
	return note.Member
}
