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
//     database, or one for each component.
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

func runsToAnEnd(pod *v1.Pod) bool {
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

// ownerKey returns the database of a pod's controller. Kubernetes' own controllers give none: but for a StatefulSet, they give
// all their pods the same claims.
func (x *Index) ownerKey(pod *v1.Pod) (Key, bool) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || len(LastingClaimNames(pod)) == 0 {
		return Key{}, false
	}
	isBuiltin := slices.Contains([]string{"", "apps", "batch"}, kindOf(owner).Group)
	if isBuiltin || runsToAnEnd(pod) {
		return Key{}, false
	}
	if _, role := x.Recognisers.Pod(pod.Name, pod.Labels); role != recognise.Stranger {
		return Key{}, false
	}
	name := strings.ToLower(owner.Kind) + "/" + owner.Name
	if component := cmp.Or(pod.Labels["app.kubernetes.io/component"], pod.Labels["component"]); component != "" {
		name += "/" + component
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
	isLoneTask := metav1.GetControllerOfNoCopy(pod) == nil && runsToAnEnd(pod)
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

// identifyByClaim returns the identity that the name of one of a pod's claims gives it.
func (x *Index) identifyByClaim(pod *v1.Pod, name string) (Identity, bool) {
	prefix, ordinal := splitOrdinal(name)
	sets := lookup[*appsv1.StatefulSet](x.StatefulSets, byPrefix, pod.Namespace+"/"+prefix)
	if len(sets) == 0 {
		key := Key{Namespace: pod.Namespace, Kind: KindClaims, Name: prefix}
		return Identity{Key: key, Member: name, Groups: onlyGroup}, x.beginsASet(key)
	}
	if !x.fills(pod, x.Claim(pod.Namespace, name)) {
		return Identity{}, false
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
// that nothing else explains. It adds none once the last pod that has named the database is gone.
func (r *resolver) addClaimsByName() {
	key := r.db.Key
	if key.Kind != KindClaims || !r.beginsASet(key) {
		return
	}
	prefix := key.Namespace + "/" + key.Name
	isNamed := r.db.Subject != nil || len(lookup[*v1.Pod](r.Pods, byDatabase, key.String())) > 0
	if !isNamed || len(lookup[*appsv1.StatefulSet](r.StatefulSets, byPrefix, prefix)) > 0 {
		return
	}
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
