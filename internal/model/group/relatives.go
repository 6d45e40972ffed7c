package group

import (
	"cmp"
	"regexp"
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

// mostTied is the most StatefulSets or pods that one tie may join. More than that are tenants, and not one database.
const mostTied = 100

// Relatives returns, in order, the databases that may hold copies of the same data as the given one.
func (x *Index) Relatives(db *Database) []Key {
	if !hasRelatives(db.Key) {
		return nil
	}
	var own []string
	for _, set := range lookup[*appsv1.StatefulSet](x.StatefulSets, byDatabase, db.Key.String()) {
		own = append(own, tiesOfSet(set)...)
	}
	if i := slices.IndexFunc(db.Members, func(m *Member) bool { return m.Pod != nil }); i >= 0 {
		own = append(own, tiesOfPod(db.Members[i].Pod)...)
	}

	var names []string
	for _, tie := range own {
		sets := lookup[*appsv1.StatefulSet](x.StatefulSets, byTie, tie)
		pods := lookup[*v1.Pod](x.Pods, byTie, tie)
		if len(sets)+len(pods) < 2 || len(sets)+len(pods) > mostTied {
			continue
		}
		for _, set := range sets {
			names = append(names, indexValues(x.IdentifySet(set, 0))...)
		}
		for _, pod := range pods {
			names = append(names, indexValues(x.Identify(pod))...)
		}
	}
	return slices.DeleteFunc(parseKeys(names), func(key Key) bool { return key == db.Key || !hasRelatives(key) })
}

// IsCloseTo reports whether a relative runs the same program, and so is far more likely to hold the same data.
func (d *Database) IsCloseTo(relative *Database) bool { return d.program() == relative.program() }

func (d *Database) program() string {
	for _, m := range d.Members {
		if m.set != nil {
			return programOf(&m.set.Spec.Template.Spec)
		}
		if m.Pod != nil {
			return programOf(&m.Pod.Spec)
		}
	}
	return ""
}

// hasRelatives is false for a database whose labels or recogniser say which members it has.
func hasRelatives(key Key) bool { return key.Kind == KindStatefulSet || key.Kind == KindOwner }

func tiesOfSet(set *appsv1.StatefulSet) []string {
	template := &v1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
	if len(set.Spec.VolumeClaimTemplates) == 0 && len(LastingClaimNames(template)) == 0 {
		return nil
	}
	return ties(set.Namespace, template, metav1.GetControllerOfNoCopy(set))
}

// tiesOfPod has none for a StatefulSet's pod, since the set has them.
func tiesOfPod(pod *v1.Pod) []string {
	if !mayHaveOwnerKey(pod) || setOf(pod) != "" {
		return nil
	}
	return ties(pod.Namespace, pod, metav1.GetControllerOfNoCopy(pod))
}

// clusterLabel matches the keys by which operators name a database, such as example.com/cluster.
var clusterLabel = regexp.MustCompile(`(?i)/(.*[-_.])?cluster([-_.]?name)?$`)

// ties returns those of a pod or a template. Only a release ties different programs. The owner may be nil.
func ties(namespace string, pod *v1.Pod, owner *metav1.OwnerReference) []string {
	var found []string
	add := func(parts ...string) { found = append(found, namespace+"/"+strings.Join(parts, "/")) }
	program := programOf(&pod.Spec)

	name := cmp.Or(pod.Labels["app.kubernetes.io/name"], pod.Labels["app"])
	instance := cmp.Or(pod.Labels["app.kubernetes.io/instance"], pod.Labels["release"])
	switch {
	case name != "" && instance != "":
		add("release", name, instance)
	case name != "":
		add("name", name, program)
	}
	if owner == nil {
		return found
	}
	add("owner", owner.Kind, owner.Name, program)
	// An operator with a resource for each member gives each its own owner, and often its own instance.
	for key, value := range pod.Labels {
		if clusterLabel.MatchString(key) {
			add("cluster", key, value, program)
		}
	}
	return found
}

// programOf returns the last part of the name of a pod's first image, without its version: "postgres".
func programOf(pod *v1.PodSpec) string {
	if len(pod.Containers) == 0 {
		return ""
	}
	image := pod.Containers[0].Image
	image = image[strings.LastIndexByte(image, '/')+1:]
	image, _, _ = strings.Cut(image, "@")
	image, _, _ = strings.Cut(image, ":")
	return image
}
