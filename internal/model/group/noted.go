package group

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/topology"
)

// A note keeps a member while its pod is away. But a claim that a scale-down or a replacement has left behind has the same
// note, and only a declared size tells the two apart. So a member of which only notes speak is presumed:
//
//   - A declared size confirms it, or drops it as one too many.
//   - Otherwise it is a member only while a pod of the database waits for a node, and takes no part in a verdict at rest.
//
// The scheduler erases a note that has long made no member. See [Index.IdleNotes].

// notedClaim is a claim with its note.
type notedClaim struct {
	*v1.PersistentVolumeClaim
	note Note
}

// notedClaims returns the claims whose notes name a database, in order.
func (x *Index) notedClaims(key Key) []notedClaim {
	byName := map[string]notedClaim{}
	// A draft is removed only after its claim shows the note. So with the drafts read first, no note is missed.
	if x.Drafts != nil {
		for _, draft := range lookup[*v1.PersistentVolumeClaim](x.Drafts, byNote, key.String()) {
			claim := x.Claim(draft.Namespace, draft.Name)
			if claim != nil && claim.UID == draft.UID {
				note, _ := x.readNote(draft) // It would not be in the index otherwise.
				byName[claim.Name] = notedClaim{PersistentVolumeClaim: claim, note: note}
			}
		}
	}
	for _, claim := range lookup[*v1.PersistentVolumeClaim](x.Claims, byNote, key.String()) {
		note, found := x.NoteOn(claim)
		if found && note.Identity(claim.Namespace).Key == key {
			byName[claim.Name] = notedClaim{PersistentVolumeClaim: claim, note: note}
		}
	}
	var claims []notedClaim
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		claims = append(claims, byName[name])
	}
	return claims
}

// addNotedClaims gives the claims that nothing else has explained to the members that their notes name.
func (r *resolver) addNotedClaims() {
	claims := r.notedClaims(r.db.Key)
	if len(claims) == 0 {
		return
	}
	taken := r.takenClaims()
	for _, claim := range claims {
		if !taken.Has(claim.Name) && r.noteSpeaks(claim.PersistentVolumeClaim) {
			r.addNotedClaim(claim)
		}
	}
}

// noteSpeaks reports whether a claim has a place, and nothing live says that it is another's by now.
func (r *resolver) noteSpeaks(claim *v1.PersistentVolumeClaim) bool {
	hasPlace := claim.Spec.VolumeName != "" || claim.Annotations[volume.AnnSelectedNode] != ""
	_, labelled := r.identifyClaim(claim)
	sets, _ := r.setsOf(claim)
	return hasPlace && !labelled && len(sets) == 0 && !slices.ContainsFunc(r.Mounting(claim), r.reusesClaim)
}

// reusesClaim reports whether a pod has taken over a claim that it mounts. One that runs to an end, such as a backup's, has not.
func (r *resolver) reusesClaim(pod *v1.Pod) bool {
	if Finished(pod) {
		return false
	}
	if id, isMember := r.Identify(pod); isMember {
		return id.Key != r.db.Key
	}
	return !RunsToAnEnd(pod)
}

func (r *resolver) addNotedClaim(claim notedClaim) {
	m := r.byName[claim.note.Member]
	switch {
	case m == nil && claim.note.Set.Name != "":
		return // Its StatefulSet no longer wants it.
	case m == nil:
		m = r.ensureMember(claim.note.Identity(claim.Namespace), nil)
		m.pool = claim.note.Pool
		m.Presumed = true
	case m.Pod != nil:
		return // The member has moved on to other claims.
	case m.set != nil && !mounts(&v1.Pod{Spec: m.set.Spec.Template.Spec}, claim.Name):
		return // So has its template.
	}
	m.Claims = addClaim(m.Claims, claim.PersistentVolumeClaim)
}

// dropPresumed removes the presumed members, unless they could bear on where a pod goes.
func (r *resolver) dropPresumed() {
	isPending := func(m *Member) bool { return live(m.Pod) && m.Node == "" }
	anyPending := slices.ContainsFunc(r.db.Members, isPending)
	r.db.Members = slices.DeleteFunc(r.db.Members, func(m *Member) bool {
		return m.Presumed && (!anyPending || !m.Pin.Pinned())
	})
}

// IdleNotes returns the claims whose notes name a database in which they are no member's, or only a presumed one's.
func (x *Index) IdleNotes(fleet *topology.Fleet) []*v1.PersistentVolumeClaim {
	var idle []*v1.PersistentVolumeClaim
	for _, key := range parseKeys(x.Claims.ListIndexFuncValues(byNote)) {
		inUse := map[string]bool{}
		for _, m := range x.Resolve(key, nil, fleet).Members {
			for _, claim := range slices.Concat(m.Claims, m.Shared) {
				inUse[claim.Name] = !m.Presumed
			}
		}
		for _, claim := range x.notedClaims(key) {
			if !inUse[claim.Name] {
				idle = append(idle, claim.PersistentVolumeClaim)
			}
		}
	}
	return idle
}
