// Package group derives groups and their members from pods, claims, volumes and StatefulSets. It reads indexed stores,
// and uses no API client.
package group

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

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
)

// Key names a database: one group, or several that overlap.
type Key struct {
	Namespace string
	// Kind says how the database was found: KindLabel, KindStatefulSet or the name of a recogniser.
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
	set := ""
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == KindStatefulSet {
		set = owner.Name
	}
	return x.identify(pod.Namespace, pod.Name, pod.Labels, set)
}

// IdentifySet returns the identity of a StatefulSet's pod with the given ordinal, whether that exists or not.
func (x *Index) IdentifySet(set *appsv1.StatefulSet, ordinal int) (Identity, bool) {
	return x.identify(set.Namespace, PodName(set, ordinal), set.Spec.Template.Labels, set.Name)
}

func (x *Index) identify(namespace, name string, labels map[string]string, set string) (Identity, bool) {
	id := Identity{Member: cmp.Or(labels[berth.LabelMember], name), Groups: 1}
	match, verdict := x.Recognisers.Pod(name, labels)
	if verdict == recognise.Member {
		id.Member = cmp.Or(labels[berth.LabelMember], match.Member)
	}
	switch {
	case labels[berth.LabelGroup] != "":
		id.Key = Key{namespace, KindLabel, labels[berth.LabelGroup]}
	case verdict == recognise.Member:
		id.Key, id.Groups = Key{namespace, match.Recogniser.Name, match.Database}, match.Groups
	case verdict == recognise.Stranger && set != "":
		id.Key = Key{namespace, KindStatefulSet, set}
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
		return Identity{Key{claim.Namespace, KindLabel, name}, member, 1}, true
	}
	if recognised {
		return Identity{Key{claim.Namespace, match.Recogniser.Name, match.Database}, member, match.Groups}, true
	}
	return Identity{}, false
}

// declaredSize returns the size that a pod's annotation declares, or 0.
func declaredSize(pod *v1.Pod) (int, error) {
	text, ok := pod.Annotations[berth.AnnotationMembers]
	if !ok {
		return 0, nil
	}
	size, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || size < 1 || size > MaxMembers {
		return 0, fmt.Errorf("annotation %s of pod %s is %.40q; set it to a whole number from 1 to %d, or remove it",
			berth.AnnotationMembers, pod.Name, text, MaxMembers)
	}
	return size, nil
}

// Validate checks the labels and annotations that Berth reads from a pod. Those of other pods are ignored where they
// are malformed.
func Validate(pod *v1.Pod) error {
	for _, key := range []string{berth.LabelGroup, berth.LabelMember} {
		if value, ok := pod.Labels[key]; ok && value == "" {
			return fmt.Errorf("label %s of pod %s is empty; give it a name, or remove it", key, pod.Name)
		}
	}
	if value, ok := pod.Annotations[berth.AnnotationRetiring]; ok && value != "true" && value != "false" {
		return fmt.Errorf(`annotation %s of pod %s is %.40q; set it to "true" or "false", or remove it`,
			berth.AnnotationRetiring, pod.Name, value)
	}
	_, err := declaredSize(pod)
	return err
}
