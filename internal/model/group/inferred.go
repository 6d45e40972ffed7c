package group

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"berth.dev/berth/internal/model/recognise"
)

// A pod that has no group label, no recogniser and no StatefulSet is still a member in two cases:
//
//   - A controller that Berth does not know keeps it running, and it has a claim of its own. The pods of that controller are a
//     database, or one for each component or program.
//   - It runs to an end, and fills a claim that is named as a StatefulSet would name it, such as data-db-1. It is
//     then that set's member. If the set is still to come, the claims that are named alike stand for it.
//
// Each has a part that the pod alone decides, under which the index files it, and a part that depends on other objects.

// infer returns the identity of such a pod.
func (x *Index) infer(pod *v1.Pod) (Identity, bool) {
	if key, found := x.ownerKey(pod); found {
		return Identity{Key: key, Member: pod.Name, Groups: onlyGroup}, x.hasOwnClaim(pod)
	}
	if name, found := numberedClaim(pod); found {
		return x.identifyByClaim(pod, name)
	}
	return Identity{}, false
}

// CandidateKey returns the database that a pod is or may be a member of, whatever other objects there are.
func (x *Index) CandidateKey(pod *v1.Pod) (Key, bool) {
	if id, isMember := x.identifyPlainly(pod); isMember {
		return id.Key, true
	}
	if key, found := x.ownerKey(pod); found {
		return key, true
	}
	name, found := numberedClaim(pod)
	prefix, _ := splitOrdinal(name)
	return Key{Namespace: pod.Namespace, Kind: KindClaims, Name: prefix}, found
}

// onlyByClaims reports whether nothing but the name of a claim can make a pod a member.
func (x *Index) onlyByClaims(pod *v1.Pod) bool {
	if _, found := numberedClaim(pod); !found {
		return false
	}
	_, isPlain := x.identifyPlainly(pod)
	return !isPlain
}

// RunsToAnEnd reports whether a pod can finish by itself, as a Job's does.
func RunsToAnEnd(pod *v1.Pod) bool {
	return pod.Spec.RestartPolicy == v1.RestartPolicyNever || pod.Spec.RestartPolicy == v1.RestartPolicyOnFailure
}

// controlledBy reports whether a pod's controller is of a kind.
func controlledBy(pod *v1.Pod, apiGroup, kind string) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && kindOf(owner) == schema.GroupKind{Group: apiGroup, Kind: kind}
}

func kindOf(owner *metav1.OwnerReference) schema.GroupKind {
	return schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
}

// mayHaveOwnerKey reports whether a pod has claims, and a controller that keeps it serving. Kubernetes' own controllers do not
// count: but for a StatefulSet, they give all their pods the same claims. Some operators restart their pods themselves, and only
// a probe tells those from the steps of a workflow.
func mayHaveOwnerKey(pod *v1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || slices.Contains([]string{"", "apps", "batch"}, kindOf(owner).Group) {
		return false
	}
	isProbed := func(c v1.Container) bool { return c.ReadinessProbe != nil || c.LivenessProbe != nil }
	serves := !RunsToAnEnd(pod) || slices.ContainsFunc(pod.Spec.Containers, isProbed)
	return serves && len(LastingClaimNames(pod)) > 0
}

// ownerKey returns the database of a pod's controller, for the pod's component or else for its program.
func (x *Index) ownerKey(pod *v1.Pod) (Key, bool) {
	if !mayHaveOwnerKey(pod) {
		return Key{}, false
	}
	if _, role := x.Recognisers.Pod(pod.Name, pod.Labels); role != recognise.Stranger {
		return Key{}, false
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	name := strings.ToLower(owner.Kind) + "/" + owner.Name
	if part := cmp.Or(pod.Labels["app.kubernetes.io/component"], pod.Labels["component"], programOf(&pod.Spec)); part != "" {
		name += "/" + part
	}
	return Key{Namespace: pod.Namespace, Kind: KindOwner, Name: name}, true
}

// hasOwnClaim reports whether a pod mounts a claim that only one node can, or one that is named for it. A claim that does not
// exist yet is taken to be such.
func (x *Index) hasOwnClaim(pod *v1.Pod) bool {
	return slices.ContainsFunc(LastingClaimNames(pod), func(name string) bool {
		claim := x.Claim(pod.Namespace, name)
		return claim == nil || !Shareable(claim) || strings.Contains("-"+name+"-", "-"+pod.Name+"-")
	})
}

// numberedClaim returns the first of a pod's claims whose name has the form <template>-<set>-<ordinal>. The pod must run to
// an end, as a Job's or as nobody's, and all such claims must have one ordinal.
func numberedClaim(pod *v1.Pod) (name string, found bool) {
	isLoneTask := metav1.GetControllerOfNoCopy(pod) == nil && RunsToAnEnd(pod)
	if !isLoneTask && !controlledBy(pod, "batch", "Job") {
		return "", false
	}
	only := noOrdinal
	for _, candidate := range LastingClaimNames(pod) {
		prefix, ordinal := splitOrdinal(candidate)
		if ordinal == noOrdinal || !strings.Contains(prefix, "-") {
			continue
		}
		if found && ordinal != only {
			return "", false
		}
		if !found || candidate < name {
			name = candidate
		}
		only = ordinal
		found = true
	}
	return name, found
}

// isGuestOfSets reports whether a pod is a Job's that names no member, in a database whose members are those of StatefulSets.
// Its labels are then only its chart's, and its claims say whether it works for a member.
func (x *Index) isGuestOfSets(pod *v1.Pod, id Identity) bool {
	if id.Member != pod.Name || !controlledBy(pod, "batch", "Job") {
		return false
	}
	hasTemplates := func(set *appsv1.StatefulSet) bool { return len(set.Spec.VolumeClaimTemplates) > 0 }
	return slices.ContainsFunc(lookup[*appsv1.StatefulSet](x.StatefulSets, byDatabase, id.Key.String()), hasTemplates)
}

// identifyGuest returns the member of a database whose claim such a pod fills, if there is one.
func (x *Index) identifyGuest(pod *v1.Pod, key Key) (Identity, bool) {
	name, found := numberedClaim(pod)
	if !found {
		return Identity{}, false
	}
	id, isMember := x.identifyByClaim(pod, name)
	return id, isMember && id.Key == key
}

// identifyByClaim returns the identity that the name of one of a pod's claims gives it.
func (x *Index) identifyByClaim(pod *v1.Pod, name string) (Identity, bool) {
	if !x.fills(pod, x.Claim(pod.Namespace, name)) {
		return Identity{}, false
	}
	prefix, ordinal := splitOrdinal(name)
	sets := lookup[*appsv1.StatefulSet](x.StatefulSets, byPrefix, pod.Namespace+"/"+prefix)
	if len(sets) == 0 {
		key := Key{Namespace: pod.Namespace, Kind: KindClaims, Name: prefix}
		return Identity{Key: key, Member: name, Groups: onlyGroup}, x.beginsASet(key)
	}
	first := slices.MinFunc(sets, func(a, b *appsv1.StatefulSet) int { return cmp.Compare(a.Name, b.Name) })
	return x.IdentifySet(first, ordinal)
}

// beginsASet reports whether some claims are numbered from 0, as those of a StatefulSet are, and are for one node each. Claims
// that are numbered by date or by build are not.
func (x *Index) beginsASet(key Key) bool {
	first := x.Claim(key.Namespace, key.Name+"-0")
	return first != nil && !Shareable(first)
}

// fills reports whether a pod decides, or has decided, where a claim's volume is. One that comes to a volume later, such as a
// backup's, is no member. The claim may be nil.
func (x *Index) fills(pod *v1.Pod, claim *v1.PersistentVolumeClaim) bool {
	if claim == nil {
		return true
	}
	volume := x.Volume(claim.Spec.VolumeName)
	if volume == nil {
		return !isBound(claim)
	}
	return !isBound(claim) || !volume.CreationTimestamp.Before(&pod.CreationTimestamp)
}

// isBeingFilled reports whether a database of claims has a pod.
func (x *Index) isBeingFilled(key Key) bool {
	return slices.ContainsFunc(lookup[*v1.Pod](x.Pods, byDatabase, key.String()), func(pod *v1.Pod) bool {
		id, isMember := x.Identify(pod)
		return isMember && id.Key == key && !Finished(pod)
	})
}

// claimsKeys returns the databases that stand for a StatefulSet's claims for as long as it does not exist.
func claimsKeys(set *appsv1.StatefulSet) []Key {
	var keys []Key
	for i := range set.Spec.VolumeClaimTemplates {
		name := set.Spec.VolumeClaimTemplates[i].Name + "-" + set.Name
		keys = append(keys, Key{Namespace: set.Namespace, Kind: KindClaims, Name: name})
	}
	return keys
}

// DatabasesOfSet returns the databases that change with a StatefulSet: its own, and any that has stood for it.
func (x *Index) DatabasesOfSet(set *appsv1.StatefulSet) []Key {
	keys := slices.DeleteFunc(claimsKeys(set), func(key Key) bool { return !x.beginsASet(key) })
	if id, isDatabase := x.IdentifySet(set, 0); isDatabase {
		keys = append(keys, id.Key)
	}
	return keys
}

// addClaimsByName adds, to a database that stands for a StatefulSet still to come, the claims that are named like its own and
// that nothing else explains. It adds none while no pod fills one.
func (r *resolver) addClaimsByName() {
	key := r.db.Key
	if key.Kind != KindClaims || len(r.db.Members) == 0 {
		return
	}
	prefix := key.Namespace + "/" + key.Name
	isForeign := func(pod *v1.Pod) bool {
		candidate, _ := r.CandidateKey(pod)
		return !Finished(pod) && candidate != key
	}
	for _, claim := range lookup[*v1.PersistentVolumeClaim](r.Claims, byPrefix, prefix) {
		if slices.ContainsFunc(r.Mounting(claim), isForeign) {
			continue
		}
		m := r.ensureMember(Identity{Key: key, Member: claim.Name, Groups: onlyGroup}, claim.Labels)
		m.Claims = addClaim(m.Claims, claim)
	}
}
