package group

import (
	"cmp"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A chart or an operator often makes one database of several StatefulSets, such as a primary's and its standbys'. Without a
// recogniser or a label, Berth cannot tell those from separate databases, and must not join them. It calls them relatives, and
// prefers to keep them apart.
//
// Two databases are relatives if they have a tie in common. Only what has lasting claims has ties, so a front end is none.

// mostRelatives bounds the work for one member.
const mostRelatives = 100

// Relatives returns, in order, the databases that may hold copies of the same data as the given one.
func (x *Index) Relatives(db *Database) []Key {
	if !hasRelatives(db.Key) {
		return nil
	}
	var ties []string
	for _, set := range lookup[*appsv1.StatefulSet](x.StatefulSets, byDatabase, db.Key.String()) {
		ties = append(ties, tiesOfSet(set)...)
	}
	if i := slices.IndexFunc(db.Members, func(m *Member) bool { return m.Pod != nil }); i >= 0 {
		ties = append(ties, tiesOfPod(db.Members[i].Pod)...)
	}
	slices.Sort(ties)

	var names []string
	for _, tie := range slices.Compact(ties) {
		for _, set := range lookup[*appsv1.StatefulSet](x.StatefulSets, byTie, tie) {
			names = append(names, indexValues(x.IdentifySet(set, 0))...)
		}
		for _, pod := range lookup[*v1.Pod](x.Pods, byTie, tie) {
			isOwn := db.Key.Kind == KindStatefulSet && setOf(pod) == db.Key.Name
			if !isOwn {
				names = append(names, indexValues(x.Identify(pod))...)
			}
		}
	}
	keys := slices.DeleteFunc(parseKeys(names), func(key Key) bool { return key == db.Key || !hasRelatives(key) })
	return keys[:min(len(keys), mostRelatives)]
}

// hasRelatives is false for a database whose labels or recogniser say which members it has.
func hasRelatives(key Key) bool { return key.Kind == KindStatefulSet || key.Kind == KindOwner }

// tiesOfSet returns a StatefulSet's ties. Besides those of its pods, a set of one replica is tied to others of its name, since
// that is how an operator with a set for each member labels them.
func tiesOfSet(set *appsv1.StatefulSet) []string {
	template := &v1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
	if len(set.Spec.VolumeClaimTemplates) == 0 && len(LastingClaimNames(template)) == 0 {
		return nil
	}
	ties := commonTies(set.Namespace, template, metav1.GetControllerOfNoCopy(set))
	name, instance := releaseOf(template)
	if OrdinalsOf(set).Count == 1 && name != "" && instance == "" {
		ties = append(ties, tie(set.Namespace, "name", name, programOf(template)))
	}
	return ties
}

func tiesOfPod(pod *v1.Pod) []string {
	if len(LastingClaimNames(pod)) == 0 {
		return nil
	}
	if setOf(pod) != "" {
		return commonTies(pod.Namespace, pod, nil)
	}
	return commonTies(pod.Namespace, pod, metav1.GetControllerOfNoCopy(pod))
}

// commonTies ties a pod to the others of its release that have its name, and to the others of its owner that run its program.
// The owner may be nil.
func commonTies(namespace string, pod *v1.Pod, owner *metav1.OwnerReference) []string {
	var ties []string
	if name, instance := releaseOf(pod); name != "" && instance != "" {
		ties = append(ties, tie(namespace, "release", name, instance))
	}
	if owner != nil {
		ties = append(ties, tie(namespace, "owner", owner.Kind, owner.Name, programOf(pod)))
	}
	return ties
}

func tie(parts ...string) string { return strings.Join(parts, "/") }

// releaseOf returns the name of a pod's application and of its instance, by Kubernetes' labels or by Helm's older ones.
func releaseOf(pod *v1.Pod) (name, instance string) {
	name = cmp.Or(pod.Labels["app.kubernetes.io/name"], pod.Labels["app"])
	instance = cmp.Or(pod.Labels["app.kubernetes.io/instance"], pod.Labels["release"])
	return name, instance
}

// programOf returns the last part of the name of a pod's first image, without its version: "postgres".
func programOf(pod *v1.Pod) string {
	if len(pod.Spec.Containers) == 0 {
		return ""
	}
	image := path.Base(pod.Spec.Containers[0].Image)
	image, _, _ = strings.Cut(image, "@")
	image, _, _ = strings.Cut(image, ":")
	return image
}
