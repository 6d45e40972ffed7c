package group

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/model/survival"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// MaxMembers is the largest database that Berth places.
const MaxMembers = 2000

// The kinds of Key that are not a recogniser's name.
const (
	KindLabel       = "Label"
	KindStatefulSet = "StatefulSet"
	// KindOwner and KindClaims are inferred. See inferred.go.
	KindOwner  = "Owner"
	KindClaims = "Claims"
)

// onlyGroup is the set of groups of a member whose database has just one.
const onlyGroup survival.Groups = 1

// Key names a database: one group, or several that overlap.
type Key struct {
	Namespace string
	// Kind says how the database was found: one of the kinds above, or the name of a recogniser.
	Kind string
	Name string
}

func (k Key) String() string { return k.Namespace + "/" + k.Kind + "/" + k.Name }

// Identity says which member of which database a pod or a claim is.
type Identity struct {
	Key    Key
	Member string
	Groups survival.Groups
}

// Identify returns the identity of a pod, if it is a member.
func (x *Index) Identify(pod *v1.Pod) (Identity, bool) {
	id, isMember := x.identifyPlainly(pod)
	switch {
	case !isMember:
		return x.infer(pod)
	case x.isGuestOfSets(pod, id):
		return x.identifyGuest(pod, id.Key)
	default:
		return id, true
	}
}

// identifyPlainly returns the identity that a pod's own labels or its StatefulSet give it.
func (x *Index) identifyPlainly(pod *v1.Pod) (Identity, bool) {
	if isHook(pod) {
		return Identity{}, false
	}
	return x.identify(pod.Namespace, pod.Name, pod.Labels, setOf(pod))
}

// helmHook is the annotation of what a chart runs at an install, an upgrade or a test.
const helmHook = "helm.sh/hook"

// isHook reports whether a pod only runs to an end, and has no claim to fill. Charts give such pods their database's labels.
func isHook(pod *v1.Pod) bool {
	isTask := controlledBy(pod, "batch", "Job") || (metav1.HasAnnotation(pod.ObjectMeta, helmHook) && setOf(pod) == "")
	return isTask && len(LastingClaimNames(pod)) == 0
}

// IdentifySet returns the identity of a StatefulSet's pod with the given ordinal, whether that exists or not.
func (x *Index) IdentifySet(set *appsv1.StatefulSet, ordinal int) (Identity, bool) {
	return x.identify(set.Namespace, PodName(set, ordinal), set.Spec.Template.Labels, set.Name)
}

// identify takes the first that names a database: the group label, a recogniser, or the pod's StatefulSet, which may
// be empty. A pod that its operator runs beside the database, such as a pooler, is no member even if a StatefulSet owns it.
func (x *Index) identify(namespace, name string, labels map[string]string, set string) (Identity, bool) {
	id := Identity{Member: cmp.Or(labels[berth.LabelMember], name), Groups: onlyGroup}
	match, role := x.Recognisers.Pod(name, labels)
	if role == recognise.Member {
		id.Member = cmp.Or(labels[berth.LabelMember], match.Member)
	}
	switch {
	case labels[berth.LabelGroup] != "":
		id.Key = Key{Namespace: namespace, Kind: KindLabel, Name: labels[berth.LabelGroup]}
	case role == recognise.Member:
		id.Key = Key{Namespace: namespace, Kind: match.Recogniser.Name, Name: match.Database}
		id.Groups = match.Groups
	case role == recognise.Stranger && set != "":
		id.Key = Key{Namespace: namespace, Kind: KindStatefulSet, Name: set}
	default:
		return Identity{}, false
	}
	return id, true
}

// identifyClaim returns the identity that a claim's labels give it. Its Groups may be empty.
func (x *Index) identifyClaim(claim *v1.PersistentVolumeClaim) (Identity, bool) {
	match, recognised := x.Recognisers.Claim(&claim.ObjectMeta)
	member := cmp.Or(claim.Labels[berth.LabelMember], match.Member, claim.Name)
	if name := claim.Labels[berth.LabelGroup]; name != "" {
		key := Key{Namespace: claim.Namespace, Kind: KindLabel, Name: name}
		return Identity{Key: key, Member: member, Groups: onlyGroup}, true
	}
	if recognised {
		key := Key{Namespace: claim.Namespace, Kind: match.Recogniser.Name, Name: match.Database}
		return Identity{Key: key, Member: member, Groups: match.Groups}, true
	}
	return Identity{}, false
}
